"""Count what each part of one sample costs on each core, apart from the network's pass."""

import argparse
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import probe
from benchmarks.markdown import print_table
from device import boards
from device.foretick import protocol
from export import c
from export.learner import METHODS, choose
from export.model import Ints
from export.program import Program
from export.quantise import quantise
from hil import image
from hil.firmware import Firmware
from tests.models import random_model

BOARDS = {"Cortex-M4": "stm32f4", "Cortex-M0": "microbit", "RV32IM": "hifive1", "AVR, cycles": "mega"}
WINDOWS = ((3, 1), (1, 8), (1, 64), (1, 512))  # channels and depth
HORIZON = 1000
WARM, LEARNED = 300, 100  # samples before a learner is counted, and while it is
FRAME = 8  # samples
WORDS = 1300  # of memory, for the longest window or for a short one and a learner
_ENTRIES = (
    "start",
    "start_learner",
    "repeat_newest",
    "push",
    "step",
    "learn_and_step",
    "checksum",
    "receive",
    "send",
)

Row = list[object]


class Chip:
    """A board's core with the runtime, built as its firmware is."""

    def __init__(self, name: str) -> None:
        board = boards.load(name)
        sources = Firmware(name, 1, learner=choose("rlms", 1)).sources()
        del sources["bench.c"], sources["setup.c"], sources["server.c"]
        sources["board.h"] = board.sources()["board.h"]
        sources["sample.c"] = (Path(__file__).parent / "c/sample.c").read_text("utf-8")
        sources["config.h"] += f"#define CONFIG_WORDS {WORDS}\n"
        programs = [_signal(channels, bits)[0] for channels in (1, 3) for bits in (16, 32)]
        for program in programs:
            sources |= c.model_sources(program, compact=True)
        entries = [*_ENTRIES, *(f"{program.name}_model" for program in programs)]
        self.core = probe.build(sources, board.core, entries, flags=image.flags(board))
        self.exact = board.core == "avr"

    def count(self, function: str, *arguments: np.ndarray | int) -> int:
        call = self.core.call(function, *arguments)
        return call.cycles if self.exact else call.instructions

    def each(self, function: str, rows: Ints) -> Ints:
        return np.array([self.count(function, row.copy()) for row in rows])

    def start(self, channels: int, depth: int, bits: int) -> Ints:
        """Set up a predictor and fill its window. Returns more samples."""
        program, samples = _signal(channels, bits)
        self.core.call("start", self.core.symbols[f"{program.name}_model"].address, depth)
        self.each("push", samples[:depth])
        return samples[depth:]


@cache
def _signal(channels: int, bits: int) -> tuple[Program, Ints]:
    model = random_model(channels, (), lags=(0, 511), name=f"signal{channels}_{bits}")
    program = quantise(model, bits)
    return program, program.units.encode(model.examples).astype(np.int32)


def predictor(chip: Chip, channels: int, depth: int, bits: int) -> dict[str, float]:
    samples = chip.start(channels, depth, bits)
    pushes = chip.each("push", samples[: max(3 * depth, 60)])
    steps = chip.each("step", samples[:HORIZON])
    steps -= chip.count("repeat_newest", np.zeros((depth, channels), np.int32), samples[0].copy())
    return {"Push": pushes.mean(), "Push, at worst": pushes.max(), "Step": steps.mean()}


def learner(chip: Chip, method: str) -> float:
    """What it adds to a push and one step."""
    samples, settings = chip.start(*WINDOWS[1], 16), choose(method, 1, corrects=True)
    alone = np.mean([chip.count("push", row) + chip.count("step", row.copy()) for row in samples[:LEARNED]])
    chip.core.call("start_learner", int(method == "adaptive"), settings.lags, settings.centers)
    return float(chip.each("learn_and_step", samples[: WARM + LEARNED])[WARM:].mean() - alone)


def link(chip: Chip) -> dict[str, float]:
    """One channel comes in, and a report and a one-step forecast go out."""
    samples = _signal(1, 16)[1][:FRAME]
    request = bytes([0, 1, 1]) + samples.tobytes()
    reply = b"".join(bytes([0, 1]) + row.tobytes() for row in samples)

    def arguments(data: bytes) -> tuple[np.ndarray, int]:
        return np.frombuffer(data, np.uint8), len(data)

    frame = arguments(protocol.encode(protocol.RUN, 0, request))
    if not chip.core.call("receive", *frame).result:
        raise RuntimeError("the frame was refused")
    both = chip.count("receive", *frame) + chip.count("send", *arguments(reply))
    checksums = sum(
        chip.count("checksum", *arguments(data)) for data in (bytes(6) + request, bytes(2) + reply)
    )
    return {"Framing": (both - checksums) / FRAME, "Checksums": checksums / FRAME}


def _rows(labels: Row, by_core: list[dict[str, float]]) -> Iterator[Row]:
    for part in by_core[0]:
        yield [*labels, part, *(round(counts[part]) for counts in by_core)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--part", nargs="+", choices=(parts := ("predictor", "learner", "link")), default=parts
    )
    chosen, chips = parser.parse_args().part, [Chip(name) for name in BOARDS.values()]
    if "predictor" in chosen:
        rows = (
            row
            for window in WINDOWS
            for bits in (16, 32)
            for row in _rows([*window, bits], [predictor(chip, *window, bits) for chip in chips])
        )
        print_table(["Channels", "Depth", "Bits", "Part", *BOARDS], rows)
    if "learner" in chosen:
        learners = [{f"`{method}`": learner(chip, method) for method in METHODS} for chip in chips]
        print_table(["Learner", *BOARDS], _rows([], learners))
    if "link" in chosen:
        print_table(["Part", *BOARDS], _rows([], [link(chip) for chip in chips]))


if __name__ == "__main__":
    main()
