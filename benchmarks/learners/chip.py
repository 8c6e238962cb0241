"""The bench on the emulated stm32f4, which fails unless every value matches the twin."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from export.model import Floats
from export.recording import read
from hil import bench

Table = Iterator[list[str]]  # the headings come first


def run(series: Floats, *args: Any, **options: Any) -> bench.Result:
    result = bench.run(series, *args, **options)
    if result.mismatches:
        raise RuntimeError(result.first_mismatch)
    return result


def recordings(folder: Path) -> Iterator[tuple[str, tuple[str, ...], Floats]]:
    for path in sorted(folder.glob("*.csv")):
        recording = read(path)
        yield path.stem, recording.channels, recording.values
