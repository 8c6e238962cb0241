"""A program as the two arrays that `device.foretick.predictor` runs."""

import struct
from collections.abc import Iterator

import numpy as np

from device.foretick.predictor import DENSE_16, DENSE_32, DENSE_64, FIELDS, GATHER, OFFSET, PRODUCTS, SCALE
from export.model import Ints
from export.program import Products, Program, Sums
from export.program.units import LARGEST

SCALING_FIELDS = 6


def tables(program: Program) -> bytes:
    """The lengths of the plan and of the words, and then both, little-endian."""
    plan, words, memory = _Pool(FIELDS), _Pool(), _Memory(program)
    stages = [plan.add(stage) for stage in _pass(program, memory, plan, words)]
    channels, calibration = len(program.channels), program.calibration
    to_words, to_samples = (plan.add(scalings) for scalings in _row_scalings(program))
    calibration_start = 0 if calibration is None else plan.add(calibration)
    header = [
        *(program.bits, channels, program.width, program.states),
        *(memory.history, memory.window, memory.rows, memory.end, 0),
        plan.add(np.array([memory.sample, memory.window, channels, 1, to_words, SCALING_FIELDS])),
        plan.add(np.array([memory.rows, memory.sample, channels, 1, to_samples, SCALING_FIELDS])),
        *(memory.first, 0, plan.add(np.array([*stages, 0])), memory.sums, memory.ahead),
        *(program.id, *map(program.mask, (program.inputs, program.targets, program.relative))),
        *(program.context, program.horizon, 0 if program.interval is None else plan.add(program.interval)),
        *(calibration_start, 0 if calibration is None else calibration_start + calibration.size),
    ]
    parts = [np.array(header, "<u4").tobytes() + plan.packed(32), words.packed(program.bits)]
    return struct.pack("<II", len(parts[0]) // 4, 8 * len(parts[1]) // program.bits) + b"".join(parts)


class _Memory:
    """Where each part of the predictor's memory starts. A pass's values come first."""

    def __init__(self, program: Program) -> None:
        widest = max(len(stage.bias) for stage in program.stages if isinstance(stage, Sums))
        self.sums = program.values
        self.sample = self.sums + (2 * widest if program.sum_bits == 64 else 0)
        self.first = self.sample + len(program.channels)
        self.ahead = self.first + program.width
        self.history = self.ahead + len(program.channels)
        self.window = self.history + program.width * program.depth
        self.rows = self.window + program.width * program.depth
        self.end = self.rows + program.width * program.steps


def _scalings(program: Program) -> tuple[Ints, Ints]:
    """For each channel, the fields that turn a sample into a word, and those that turn it back."""
    scaling, zero = program.scaling, np.zeros(len(program.channels), np.int64)
    to_words = np.c_[scaling.low, scaling.high, scaling.middle, scaling.gain, scaling.shift, zero]
    shift = zero + program.bits - 1
    return to_words, np.c_[zero - LARGEST, zero + LARGEST, zero, scaling.span, shift, scaling.middle]


def _row_scalings(program: Program) -> tuple[Ints, Ints]:
    """The same for the window, which holds a relative channel's samples."""
    to_words, to_samples = _scalings(program)
    to_words[program.columns(program.relative)] = [1 - LARGEST, LARGEST - 1, 0, 1, 0, 0]
    to_samples[program.columns(program.relative)] = [-LARGEST, LARGEST, 0, 1, 0, 0]
    return to_words, to_samples


def _pass(program: Program, memory: _Memory, plan: "_Pool", words: "_Pool") -> Iterator[Ints]:
    to_words, to_samples = _scalings(program)
    relative, width, steps = program.columns(program.relative), program.width, program.steps
    newest = memory.rows - width

    def gather(source: int, places: Ints, target: int, stride: int = 1) -> Ints:
        return np.array([GATHER, source, target, len(places), stride, plan.add(places)])

    for column in program.input_columns:
        yield gather(memory.ahead, np.array([column]), memory.rows + column)
    for repeat in range(program.repeats):
        yield gather(memory.window + repeat, program.places, 0)
        for column in relative:
            if (taps := np.flatnonzero(program.read[:, 1] + repeat == column)).size:
                yield np.array([OFFSET, newest + column, taps[0], len(taps), 1, True])
                yield np.array([SCALE, taps[0], taps[0], len(taps), 1, plan.add(to_words[column]), 0])
        for stage in program.stages:
            if isinstance(stage, Products):
                yield np.r_[PRODUCTS, stage.target, stage.target + len(stage.pairs), stage.pairs.ravel()]
            else:
                whole_rows = stage is program.last and not program.scatters
                yield _dense(stage, memory.rows if whole_rows else stage.target, program.bits, words)
        for index, written in enumerate(program.written if program.scatters else ()):
            column, target = written + repeat, memory.rows + written + repeat
            yield gather(program.last.target + index, len(program.written) * np.arange(steps), target, width)
            if column in relative:
                yield np.array([SCALE, target, target, steps, width, plan.add(to_samples[column]), 0])
                yield np.array([OFFSET, newest + column, target, steps, width, False])


class _Pool:
    """Arrays laid end to end from `start`, equal ones only once."""

    def __init__(self, start: int = 0) -> None:
        self._end = start
        self._places: dict[bytes, int] = {}

    def add(self, numbers: Ints) -> int:
        content = numbers.astype(np.int64).tobytes()
        if content not in self._places:
            self._places[content] = self._end
            self._end += numbers.size
        return self._places[content]

    def packed(self, bits: int) -> bytes:
        return np.frombuffer(b"".join(self._places), np.int64).astype(f"<i{bits // 8}").tobytes()


def dense_kind(stage: Sums, bits: int) -> int:
    return DENSE_16 if bits == 16 else DENSE_32 if stage.truncates else DENSE_64


def _dense(stage: Sums, target: int, bits: int, words: _Pool) -> Ints:
    (outputs, inputs), kind = stage.weight.shape, dense_kind(stage, bits)
    if stage.table is not None:
        finish = [stage.segment_bits, words.add(stage.table), 0, (1 << stage.shift) - 1]
    else:
        finish = [stage.shift, -1, *(bound >> stage.shift * stage.truncates for bound in stage.bounds(bits))]
    bias = stage.bias.astype("<i8").view("<i4") if kind == DENSE_64 else stage.bias
    return np.r_[kind, stage.source, inputs, target, outputs, words.add(stage.weight), finish, bias]
