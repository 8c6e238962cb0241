"""MicroPython's engines: time per sample on the unix port, and instructions on the emulated micro:bit."""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import product, starmap
from pathlib import Path
from typing import Any

from benchmarks.markdown import print_table
from export import micropython
from export.base.atomic import write_file
from export.learner import METHODS, Settings, choose
from export.micropython import Contents, Files, microbit
from export.micropython.flat import flatten
from export.micropython.images import smallest
from export.micropython.package import modules
from export.micropython.tables import tables
from export.model import Ints
from export.program import Program
from export.program.units import Units
from export.quantise import quantise
from hil.micropython import qemu
from hil.micropython.repl import connect
from hil.micropython.unix import interpreter
from host.systems import SYSTEMS
from tests.models import random_model

SHAPES: dict[str, dict[str, Any]] = {
    "3-30-30-30-3": {},
    "24-32-32-24": {"channels": 1, "lags": range(24), "hidden": (32, 32), "steps": 24},
    "3-12-12-3": {"hidden": (12, 12)},
    "3-8-3": {"hidden": (8,)},
    "degree 6 in 3 channels": {"hidden": (), "degree": 6},
}

# The usual job in the signal's units, and one with ten times its window, weights and horizon.
JOBS: dict[str, tuple[dict[str, Any], int]] = {
    "24-32-32-1, 10 steps": ({"lags": range(24), "hidden": (32, 32)}, 10),
    "240-64-40-1, 100 steps": ({"lags": range(240), "hidden": (64, 40)}, 100),
}

# The unix port's `time.clock` is processor time, so a busy machine matters little. It counts milliseconds.
_MEAN = """
import foretick, gc, time
def mean(call, count=1):
    began, calls = time.clock(), 0
    while time.clock() - began < 0.15:
        for _ in range(count):
            call()
        calls += count
    return (time.clock() - began) * 1e6 / calls
def cycle(items):
    while True:
        yield from items
"""

_UNIX = """
from array import array
values, core = cycle(array("i", {values})), foretick.core(engine="{engine}")
push, step, row, channels = {part}.push, {part}.next, core.row, range(core.channels)
def sample():
    for channel in channels:
        row[channel] = next(values)
    push(row)
    step(row)
for _ in range(600):
    sample()
gc.collect()
print(mean(sample, 25))
"""

_API = """
values = cycle({values})
gc.collect()
heap = gc.mem_alloc()
forecaster = foretick.load()
gc.collect()
heap = gc.mem_alloc() - heap
for _ in range(600):
    forecaster.push(next(values))
print(
    mean(foretick.load),
    mean(lambda: forecaster.push(next(values)), 25),
    mean(lambda: forecaster.forecast({steps})),
    mean(forecaster.save),
    mean(forecaster.restore),
    heap / 1024,
)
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


def on_unix(program: Program | None, learner: Settings | None, channels: int, main: str) -> list[float]:
    """The numbers that `main` prints."""
    with tempfile.TemporaryDirectory() as folder:
        files = micropython.files(program, learner, channels, embedded=False)
        for path, content in (files | {"main.py": _MEAN + main}).items():
            write_file(Path(folder, path), content)
        return list(map(float, subprocess.check_output([interpreter(), "main.py"], cwd=folder).split()))


def unix() -> None:
    def row(name: str, program: Program | None, learner: Settings | None, samples: Ints) -> list[str]:
        def micros(engine: str, part: str = "core") -> float:
            main = _UNIX.format(values=samples.ravel().tolist(), engine=engine, part=part)
            return on_unix(program, learner, samples.shape[1], main)[0]

        portable, viper = micros("portable"), micros("viper")
        bare = f"{micros('viper', 'core.predictor'):.1f}" if program else ""
        return [name, f"{portable:.0f}", f"{viper:.0f}", f"{portable / viper:.1f}", bare]

    def rows() -> Iterator[list[str]]:
        for (name, shape), bits in product(SHAPES.items(), (16, 32)):
            model = random_model(**shape)
            program = quantise(model, bits)
            samples = program.units.encode(model.examples[:1000])
            yield row(f"{name}, {bits} bits", program, None, samples)
        signal = SYSTEMS["mackey-glass"].trajectory(1000)
        samples = Units.covering(signal.min(axis=0), signal.max(axis=0)).encode(signal)
        for method in METHODS:
            yield row(f"{method} alone", None, choose(method, 1), samples)

    print_table(["Forecaster", "Portable, µs", "Viper, µs", "Ratio", "Predictor alone, µs"], rows())


def api() -> None:
    def rows() -> Iterator[list[object]]:
        for name, (shape, steps) in JOBS.items():
            model = random_model(channels=1, **shape)
            program, main = (
                quantise(model, 16),
                _API.format(values=model.examples[:, 0].tolist(), steps=steps),
            )
            for learner in (None, choose(METHODS[0], 1, corrects=True)):
                figures = on_unix(program, learner, 1, main)
                yield [name, learner.method if learner else "off", *map(round, figures)]

    calls = [f"`{call}`, µs" for call in ("load", "push", "forecast", "save", "restore")]
    print_table(["Network and horizon", "Learner", *calls, "Heap, KiB"], rows())


def instructions(files: Files, make: str, count: int) -> int:
    """For one push and one step, or 0 if the heap is too small."""
    with qemu.microbit() as port, connect(port) as board:
        board.put(files)
        printed = qemu.boot(board, _MICROBIT.format(make=make, count=count))
    return 0 if "MemoryError" in printed else int(printed) // qemu.NANOSECONDS


def on_microbit() -> None:
    def row(name: str, bits: int) -> list[object]:
        program = quantise(random_model(**SHAPES[name]), bits)
        sources = flatten({name: modules()[name] for name in ("predictor.py", "portable.py")})
        portable = instructions({**sources, "tables.bin": tables(program)}, _PORTABLE, 20)
        code = {f"{part}-m0.bin": code for part, code in smallest(program, None).items()}
        thumb = instructions({**microbit.sources(Contents(program, None, 3), "thumb"), **code}, _THUMB, 500)
        ratio = round(portable / thumb) if portable and thumb else ""
        return [f"{name}, {bits} bits", portable or "no room", thumb or "no room", ratio]

    cases = (("3-12-12-3", 16), ("3-8-3", 32), ("3-8-3", 16), ("degree 6 in 3 channels", 16))
    print_table(["Network", "Portable, instructions", "Thumb, instructions", "Ratio"], starmap(row, cases))


def main() -> None:
    parts = {"unix": unix, "api": api, "microbit": on_microbit}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
