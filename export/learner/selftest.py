"""The right answers of the self-test, worked out by the host's forecaster."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from device.foretick.selftest import CYCLE, EVERY, finish, replay
from export.learner import Settings, native
from export.program import Program
from export.program.units import LARGEST

# When it loads, an engine replays one forecast's worth of samples. A learner needs more before it has
# learned, and waits for the model's window. A higher limit covers it beside longer ones, and loads slower.
_LEARNING, _LOAD_LIMIT = 24, 128
_LEVELS = 165  # the signal's largest magnitude, where 128 is the edge of a model's range
_LEARNER_UNIT = 1000  # of a level, for a learner alone


class Answer(NamedTuple):
    samples: int
    checksum: int


class Answers(NamedTuple):
    start: Answer
    whole: Answer


def ranges(program: Program | None, channels: int) -> tuple[tuple[int, int], ...]:
    """Each channel's middle, and 1/128 of the synthetic signal's amplitude."""
    if program is None:
        return ((0, _LEARNER_UNIT),) * channels
    scaling = program.scaling
    units = np.minimum((scaling.high - scaling.low) // 256, (LARGEST - np.abs(scaling.middle)) // _LEVELS)
    return tuple(zip(scaling.middle.tolist(), np.maximum(units, 1).tolist(), strict=True))


@lru_cache(8)  # the C library and the MicroPython package ask for the same
def answers(program: Program | None, learner: Settings | None, compact: bool = False) -> Answers:
    """The test has one cycle of its signal after the window is full, or two to let a learner move centres."""
    forecaster = native.Forecaster(program, learner, compact)
    signal = ranges(program, forecaster.channels)
    depth = program.depth if program else 0
    first = min(depth + _LEARNING, _LOAD_LIMIT) if learner else EVERY
    samples = depth + CYCLE * (2 if learner else 1)
    crc = replay(forecaster, signal, range(first))
    start = Answer(first, finish(crc, forecaster.save()))
    crc = replay(forecaster, signal, range(first, samples), crc)
    return Answers(start, Answer(samples, finish(crc, forecaster.save())))
