"""MicroPython's engines beside an earlier release's: time on the unix port, or instructions under QEMU."""

import argparse
import math
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.markdown import print_table
from export import micropython
from export.learner import METHODS, choose
from export.micropython import Contents, Files, microbit
from export.model import Floats, Ints
from export.program import Program
from export.program.units import Units
from export.quantise import quantise
from hil.emulators.emulator import EmulatorError
from hil.micropython.repl import connect
from hil.micropython.unix import interpreter
from host.alarms import calibrate
from host.systems import SYSTEMS
from tests.hil.micropython import qemu_microbit
from tests.hil.micropython.qemu_port import printed
from tests.micropython import write
from tests.models import random_model

SHAPES: dict[str, dict[str, Any]] = {
    "3-30-30-30-3": {},
    "3-12-12-3": {"hidden": (12, 12)},
    "3-8-3": {"hidden": (8,)},
    "degree 6 in 3 channels": {"hidden": (), "degree": 6},
    "8-8-1": {"channels": 1, "lags": tuple(range(8)), "hidden": (8,)},
    "24-32-32-1": {"channels": 1, "lags": tuple(range(24)), "hidden": (32, 32)},
    "240-64-40-1": {"channels": 1, "lags": tuple(range(240)), "hidden": (64, 40)},
}
WARMUP, TIMED = 800, 400  # samples. By then a learner that does not help has fallen asleep
NOISE = 0.05  # of the model's scale
HEAPS = 220, 150, 100  # KB: about what a Pico, an ESP32 and a pyboard have free


@dataclass(frozen=True)
class Case:
    """A model, or else so many `channels` of a chaotic signal. A `drifted` one no longer suits its signal."""

    shape: str | None
    learner: str = "off"
    bits: int = 16
    channels: int = 1
    drifted: bool = False

    def __str__(self) -> str:
        if not self.shape:
            return f"{self.learner} alone, {self.channels} channel{'s' * (self.channels > 1)}"
        return f"{self.shape}, {self.bits} bits, {self.learner}{', drifted' if self.drifted else ''}"

    @cached_property
    def _model_and_signal(self) -> tuple[Program | None, Floats]:
        """The signal is the model's own forecast plus noise, so the model is as good as a trained one."""
        if not self.shape:
            return None, SYSTEMS["mackey-glass" if self.channels == 1 else "lorenz"].trajectory(
                WARMUP + TIMED
            )
        model = random_model(**SHAPES[self.shape])
        rng, depth = np.random.default_rng(0), model.context
        errors = NOISE * model.scale * rng.normal(size=(WARMUP + TIMED, len(model.channels)))
        signal = model.examples[: len(errors)].copy()
        for row in range(depth, len(signal)):
            signal[row] = model.forecast(signal[None, row - depth : row], 1)[0, 0] + errors[row]
        interval = np.quantile(np.abs(errors), [0.9], axis=0)
        model = replace(model, interval=interval, calibration=calibrate(model, errors, signal, 1e-4))
        return quantise(model, self.bits), model.examples[: len(errors)] if self.drifted else signal

    @property
    def program(self) -> Program | None:
        return self._model_and_signal[0]

    @property
    def signal(self) -> Floats:
        return self._model_and_signal[1]

    @property
    def samples(self) -> Ints:
        program, signal = self._model_and_signal
        units = program.units if program else Units.covering(signal.min(axis=0), signal.max(axis=0))
        return units.encode(signal)

    def files(self, embedded: bool = False) -> Files:
        channels, corrects = self.signal.shape[1], self.program is not None
        learner = None if self.learner == "off" else choose(self.learner, channels, corrects=corrects)
        return micropython.files(self.program, learner, channels, embedded)


CASES = [
    *(Case(None, method, channels=channels) for method in METHODS for channels in (1, 3)),
    *(Case(shape, method) for shape in ("8-8-1", "3-8-3") for method in ("off", *METHODS)),
    Case("3-8-3", "adaptive", drifted=True),
    Case("24-32-32-1"),
    Case("degree 6 in 3 channels", bits=32),
    Case("3-30-30-30-3"),
    Case("3-30-30-30-3", bits=32),
]

# Run in the folder of another release, whose `random_model` gives the same weights.
_EXPORT = """
import pickle, sys
from export import micropython
from export.learner import choose
from export.quantise import quantise
from tests.models import random_model
packages = []
for shape, bits, method, channels, embedded in pickle.load(sys.stdin.buffer):
    program = None if shape is None else quantise(random_model(**shape), bits)
    learner = None if method == "off" else choose(method, channels, corrects=shape is not None)
    packages.append(micropython.files(program, learner, channels, embedded))
pickle.dump(packages, sys.stdout.buffer)
"""

# The unix port's `time.clock` is processor time, so a busy machine matters little. It counts milliseconds.
_PROCESSOR_TIME = """
import foretick, gc, time
def mean(call):
    began, calls = time.clock(), 0
    while time.clock() - began < 0.15:
        call()
        calls += 1
    return (time.clock() - began) * 1e6 / calls
"""

_SAMPLES = f"""
import foretick, gc, time
from array import array
core = foretick.core(engine="{{engine}}")
values = array("i", range({WARMUP + TIMED} * core.channels))
open(foretick.__path__ + "/samples.bin", "rb").readinto(values)
def run(start, stop, push=core.push, step=core.next, row=core.row, channels=core.channels):
    for at in range(start * channels, stop * channels, channels):
        for channel in range(channels):
            row[channel] = values[at + channel]
        push(row)
        step(row)
run(0, {WARMUP})
gc.collect()
"""
_TIME = f"print(mean(lambda: run({WARMUP}, {WARMUP + TIMED})) / {TIMED})"
_COUNT = f"""
began = time.ticks_us()
run({WARMUP}, {WARMUP + TIMED})
print(time.ticks_diff(time.ticks_us(), began) * 1000 // {TIMED})
"""

# Each call is alone between two readings, so that the program's own integers do not count.
_ALLOCATED = f"""
def allocated(row=core.row, channels=core.channels, total=0):
    for at in range({WARMUP} * channels, len(values), channels):
        for channel in range(channels):
            row[channel] = values[at + channel]
        gc.collect()
        before = gc.mem_alloc()
        core.push(row)
        core.next(row)
        total += gc.mem_alloc() - before
    return total / {TIMED}
print(allocated())
"""

_LOAD = """
import gc, time
gc.collect()
ballast = bytearray(gc.mem_free() - {heap})
before, began = gc.mem_alloc(), time.ticks_us()
import foretick
forecaster = foretick.load({limit})
spent = time.ticks_diff(time.ticks_us(), began)
gc.collect()
core = forecaster.core
print(core.engine, ".viper" in type(core).__module__, (gc.mem_alloc() - before) // 1000, spent // 1000)
"""

_API = """
gc.collect()
heap = gc.mem_alloc()
forecaster = foretick.load()
gc.collect()
heap = gc.mem_alloc() - heap
def push(values):
    for value in values:
        forecaster.push(value)
push({warmup})
timed = {timed}
print(
    mean(foretick.load),
    mean(lambda: push(timed)) / len(timed),
    mean(lambda: forecaster.forecast({steps})),
    mean(forecaster.save),
    mean(forecaster.restore),
    heap / 1024,
)
"""

_MICROBIT = """
import foretick, gc, time
def timed(call):
    began = time.ticks_us()
    for _ in range(100):
        call()
    return time.ticks_diff(time.ticks_us(), began) * 10
f = foretick.load({limit})
print(timed(lambda: f.push({sample})), timed(f.forecast))
gc.collect()
print(gc.mem_free())
"""


def earlier_files(release: Path, cases: list[Case], embedded: bool) -> list[Files]:
    jobs = [
        (SHAPES[case.shape] if case.shape else None, case.bits, case.learner, case.signal.shape[1], embedded)
        for case in cases
    ]
    environment = os.environ | {"PYTHONPATH": str(release.resolve())}
    command = [sys.executable, "-c", _EXPORT]
    return pickle.loads(
        subprocess.check_output(command, input=pickle.dumps(jobs), cwd=release, env=environment)
    )


def on_unix(files: Files, main: str) -> list[float]:
    """The numbers that `main` prints."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), files | {"main.py": _PROCESSOR_TIME + main})
        return list(map(float, subprocess.check_output([interpreter(), "main.py"], cwd=folder).split()))


def on_qemu(machine: str, files: Files, main: str) -> list[str]:
    """The words of the last line that `main` prints, or none if it fails, as 0.2.0's RLMS does on RV32."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            return printed(machine, files, main, Path(folder), counts=True).splitlines()[-1].split()
        except (AssertionError, EmulatorError):
            return []


def per_sample(port: str, files: Files, samples: Ints, engine: str, allocation: bool = False) -> float:
    """Microseconds on the unix port, and elsewhere thousands of instructions. Or else bytes allocated."""
    files = files | {"foretick/samples.bin": samples.astype("<i4").tobytes()}
    main = _SAMPLES.format(engine=engine)
    if port == "unix":
        return on_unix(files, main + (_ALLOCATED if allocation else _TIME))[0]
    words = on_qemu(port, files, main + (_ALLOCATED if allocation else _COUNT))
    return float(words[0]) / (1 if allocation else 1000) if words else math.nan


def engines(options: argparse.Namespace) -> None:
    port, names, release, allocation = options.part, options.engines, options.release, options.allocation
    cases = [case for case in CASES if str(case).startswith(tuple(options.only))]
    embedded = "thumb" in names

    def row(case: Case, earlier: Files | None) -> Iterator[str]:
        yield str(case)
        files = case.files(embedded)
        if options.untranslated:
            files = {name: content for name, content in files.items() if name.count("/") == 1}
        for engine in names:
            yield f"{(now := per_sample(port, files, case.samples, engine, allocation)):,.1f}"
            if earlier:
                yield f"{(then := per_sample(port, earlier, case.samples, engine, allocation)):,.1f}"
                yield f"{now / then:.2f}" if then else ""

    beside = ["earlier", "ratio"] if release else []
    headings = ["Forecaster", *(heading for engine in names for heading in (f"`{engine}`", *beside))]
    packages = earlier_files(release, cases, embedded) if release else [None] * len(cases)
    print_table(headings, map(row, cases, packages))


def loading(release: Path | None) -> None:
    """What `load` chooses, keeps and spends, compiling included, when so much heap is free."""
    cases = [
        Case("8-8-1"),
        Case("8-8-1", "adaptive"),
        Case(None, "adaptive"),
        Case("3-30-30-30-3", "adaptive"),
    ]

    def cell(machine: str, files: Files, case: Case, heap: int) -> str:
        words = on_qemu(machine, files, _LOAD.format(heap=1000 * heap, limit="" if case.shape else "limit=9"))
        if not words:
            return "fails"
        engine, translated, kept, spent = words
        return f"{'translated' if translated == 'True' else engine}, {kept} KB, {spent} M"

    def row(machine: str, case: Case, earlier: Files | None) -> list[str]:
        files = case.files(embedded=True)
        cells = [cell(machine, files, case, heap) for heap in HEAPS]
        return [machine, str(case), *cells, *([cell(machine, earlier, case, HEAPS[0])] if earlier else [])]

    packages = earlier_files(release, cases, True) if release else [None] * len(cases)
    rows = (row(machine, *job) for machine in ("arm", "rv32") for job in zip(cases, packages, strict=True))
    headings = [*(f"{heap} KB free" for heap in HEAPS), *(["earlier"] if release else [])]
    print_table(["Port", "Forecaster", *headings], rows)


def api() -> None:
    def row(case: Case, steps: int) -> list[object]:
        values = case.signal[:, 0].tolist()
        figures = on_unix(
            case.files(), _API.format(warmup=values[:WARMUP], timed=values[WARMUP:], steps=steps)
        )
        return [f"{case.shape}, {steps} steps", case.learner, *map(round, figures)]

    calls = [f"`{call}`, µs" for call in ("load", "push", "forecast", "save", "restore")]
    jobs = ("24-32-32-1", 10), ("240-64-40-1", 100)
    rows = (row(Case(shape, learner), steps) for shape, steps in jobs for learner in ("off", METHODS[0]))
    print_table(["Network and horizon", "Learner", *calls, "Heap, KiB"], rows)


def first_microbit() -> None:
    def row(case: Case) -> list[object]:
        channels = case.signal.shape[1]
        learner = None if case.shape else choose(case.learner, channels)
        sample = (1,) * channels if channels > 1 else 1
        with qemu_microbit.microbit() as port, connect(port) as board:
            board.put(microbit.for_first(Contents(case.program, learner, channels)).files)
            said = qemu_microbit.boot(
                board, _MICROBIT.format(limit="" if case.shape else "limit=9", sample=sample)
            )
        push, forecast, free = map(int, said.split())
        return [str(case), push // qemu_microbit.NANOSECONDS, forecast // qemu_microbit.NANOSECONDS, free]

    cases = Case("8-8-1"), Case("3-8-3"), Case("3-12-12-3"), Case("3-8-3", bits=32)
    print_table(["Forecaster", "`push`", "`forecast`", "Bytes free"], map(row, cases))


def second_microbit() -> None:
    def row(shape: str | None) -> list[str]:
        case = Case(shape)
        program, channels = case.program, case.signal.shape[1]
        learners = [choose(METHODS[0], channels, program=program), *([None] if program else [])]
        cells = []
        for selection in (microbit.for_second(Contents(program, learner, channels)) for learner in learners):
            parts = [selection.learner.method] if selection.learner else []
            parts += ["`serve`"] if selection.serves else []
            parts += ["`stream`"] if selection.streams else []
            size = sum(map(len, selection.files.values()))
            cells.append(f"{', '.join(parts) or 'forecasts only'}: {size:,} bytes")
        return [shape or "None", *cells, *([] if program else [""])]

    shapes = None, "8-8-1", "3-12-12-3", "24-32-32-1", "3-30-30-30-3"
    print_table(["Model", "By default", "With `--learner off`"], map(row, shapes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("unix", "rv32", "arm", "load", "api", "microbit"))
    parser.add_argument("release", nargs="?", type=Path, help="a checkout of the release to compare with")
    parser.add_argument("--engines", nargs="+", default=["viper", "portable"], help="on Arm, also thumb")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="the rows that start with it")
    parser.add_argument("--allocation", action="store_true", help="bytes allocated, in place of time")
    parser.add_argument("--untranslated", action="store_true", help="viper as a short heap gets it")
    options = parser.parse_args()
    if options.part == "load":
        loading(options.release)
    elif options.part == "api":
        api()
    elif options.part == "microbit":
        first_microbit()
        second_microbit()
    else:
        engines(options)


if __name__ == "__main__":
    main()
