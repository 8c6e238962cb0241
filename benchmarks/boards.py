"""Build and bench the paper's network on every board: sizes, stack, and how long each step takes."""

import os
import tempfile
import time

import psutil

from benchmarks.markdown import print_table
from device import boards
from export.quantise import quantise
from hil import bench
from hil.firmware import fit
from hil.target import Target
from tests.models import random_model

SAMPLES = 1000
HEADINGS = "Board,Learner,Flash,Data,Stack bound,Peak stack,Mismatches,First build,Bench"


def processor_seconds() -> float:
    """With those of the compilers and emulators that have ended."""
    times = psutil.Process().cpu_times()
    return time.process_time() + times.children_user + times.children_system


def measure(name: str) -> list[object]:
    model, core = random_model(hidden=(30, 30, 30)), boards.load(name).core
    program = quantise(model, 16, core)
    began = processor_seconds()
    firmware = fit(name, 3, program)
    image, built = firmware.build(), processor_seconds()
    with Target(name).connect(3, program, firmware.learner or "off") as connection:
        mismatches = bench.check(connection, model.examples[:SAMPLES]).mismatches
        assert connection.emulator
        peak = connection.emulator.peak_stack()
    seconds = f"{built - began:.1f}", f"{processor_seconds() - built:.1f}"
    sizes = image.flash_bytes, image.static_bytes, image.stack_bytes, peak
    return [f"`{name}`", firmware.learner.method if firmware.learner else "off", *sizes, mismatches, *seconds]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FORETICK_CACHE"] = scratch
        print_table(HEADINGS.split(","), map(measure, boards.NAMES))


if __name__ == "__main__":
    main()
