"""MicroPython's engines: time per sample on the unix port, and instructions on the emulated micro:bit."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from export import micropython
from export.atomic import write_file
from export.learner import Settings, choose
from export.micropython import Contents, Files, microbit
from export.micropython.flat import flatten
from export.micropython.package import modules
from export.micropython.tables import tables
from export.program import Program
from export.quantise import quantise
from export.units import Units
from hil.micropython import qemu
from hil.micropython.repl import connect
from hil.micropython.unix import interpreter
from host.systems import SYSTEMS
from tests.models import random_model

SHAPES = {
    "3-30-30-30-3": {},
    "24-32-32-24": {"channels": 1, "lags": range(24), "hidden": (32, 32), "steps": 24},
    "3-12-12-3": {"hidden": (12, 12)},
    "3-8-3": {"hidden": (8,)},
    "degree 6 in 3 channels": {"hidden": (), "degree": 6},
}

# The engines take turns, and each keeps its best round, so that a busy machine slows both alike.
_UNIX = """
import foretick, time
from array import array
samples = [array("i", row) for row in {samples}]
forecasters, best = [foretick.core(engine=engine) for engine in ("portable", "viper")], [1e9, 1e9]
for start in range(0, len(samples), 5):
    for at, forecaster in enumerate(forecasters):
        push, next, row, batch = forecaster.push, forecaster.next, forecaster.row, samples[start : start + 5]
        began = time.ticks_us()
        for sample in batch:
            push(sample)
            next(row)
        best[at] = best[at] if start < 500 else min(best[at], time.ticks_diff(time.ticks_us(), began) / 5)
print(*best)
"""

_MICROBIT = """
{make}
import time
def timed(push, next, row):
    began = time.ticks_us()
    for _ in range({count}):
        push(row)
        next(row)
    return time.ticks_diff(time.ticks_us(), began) * 1000 // {count}
print(timed(forecaster.push, forecaster.next, row))
"""
_THUMB = "import ftk_thumb\nforecaster = ftk_thumb.Forecaster('off')\nrow = forecaster.row"
_PORTABLE = """import ftk_portable, ftk_predictor, array
forecaster = ftk_predictor.load("tables.bin", ftk_portable.LOOPS)
row = array.array("i", range(forecaster.channels))"""


def on_unix(name: str, program: Program | None, learner: Settings | None, samples: np.ndarray) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = micropython.files(program, learner, samples.shape[1], embedded=False)
        for path, content in (files | {"main.py": _UNIX.format(samples=samples.tolist())}).items():
            write_file(Path(folder, path), content)
        printed = subprocess.check_output([interpreter(), "main.py"], cwd=folder)
    portable, viper = map(float, printed.split())
    print(f"| {name} | {portable:.1f} | {viper:.1f} | {portable / viper:.1f} |", flush=True)


def unix() -> None:
    print("| Forecaster | Portable, µs | Viper, µs | Ratio |\n|---|---|---|---|")
    for name, shape in SHAPES.items():
        for bits in (16, 32):
            model = random_model(**shape)
            program = quantise(model, bits)
            on_unix(f"{name}, {bits} bits", program, None, program.units.encode(model.examples[:1500]))
    signal = SYSTEMS["mackey-glass"].trajectory(1500)
    samples = Units.covering(signal.min(axis=0), signal.max(axis=0)).encode(signal)
    for method in ("rlms", "adaptive"):
        on_unix(f"{method} alone", None, choose(method, 1), samples)


def instructions(files: Files, make: str, count: int) -> int:
    """For one push and one step, or 0 if the heap is too small."""
    with qemu.microbit() as port, connect(port) as board:
        board.put(files)
        printed = qemu.boot(board, _MICROBIT.format(make=make, count=count))
    return 0 if "MemoryError" in printed else int(printed) // qemu.NANOSECONDS


def on_microbit() -> None:
    print("| Network | Portable, instructions | Thumb, instructions | Ratio |\n|---|---|---|---|")
    for name, bits in (("3-12-12-3", 16), ("3-8-3", 32), ("3-8-3", 16), ("degree 6 in 3 channels", 16)):
        program = quantise(random_model(**SHAPES[name]), bits)
        sources = flatten({name: modules()[name] for name in ("predictor.py", "portable.py")})
        portable = instructions({**sources, "tables.bin": tables(program)}, _PORTABLE, 20)
        code = {f"{part}-m0.bin": code for part, code in microbit.images(program, None, False).items()}
        thumb = instructions({**microbit.sources(Contents(program, None, 3), "thumb"), **code}, _THUMB, 500)
        figures = [f"{count:,}" if count else "no room" for count in (portable, thumb)]
        ratio = f"{portable / thumb:.0f}" if portable and thumb else ""
        print(f"| {name}, {bits} bits | {' | '.join(figures)} | {ratio} |", flush=True)


def main() -> None:
    parts = {"unix": unix, "microbit": on_microbit}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
