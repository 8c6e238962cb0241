"""A check that an engine gives the host's bits: as `device/link/ftk_self_test.c` has it."""

import struct
from array import array

from .crc import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# The signal repeats every CYCLE samples. At first it follows the forecast, with noise, since a model that
# lost to the last value would not be heard. Then it is a noisy triangle wave, with one gap, and then a fault.
CYCLE, WAVE, GAP, FAULT = 128, 48, 100, 112
EVERY, STEPS = 8, 3  # samples from one forecast of several steps to the next, and its length


def differs(core: "Any", whole: bool) -> bool:
    """From the host, on the `whole` of the self-test or on its start. `core` is left reset."""
    from .settings import CHECKSUMS, RANGES
    from .store import checkpoints

    samples, checksum = CHECKSUMS[core.method][whole]
    found = finish(replay(core, RANGES, range(samples)), checkpoints(core).checksum(core))
    core.reset()
    return found != checksum


def replay(core: "Any", ranges: "Sequence[tuple[int, int]]", indices: range, crc: int = 0) -> int:
    """Push the samples at `indices`, and add to `crc` all that `core` gives.

    `ranges` holds each channel's middle and 1/128 of its amplitude.
    """
    channels = range(core.channels)
    inputs = [channel for channel in channels if core.inputs >> channel & 1]
    row = array("i", channels)
    for index in indices:
        core.rewind()
        core.next(row)
        for c in channels:
            crc = crc32(struct.pack("<i", row[c]), crc)
            row[c] = _signal(index, c, ranges, None if c in inputs else row[c])
        status = core.push(row)
        crc = crc32(struct.pack("<II", status, core.anomaly << 8 | core.blame), crc)
        if index % EVERY == EVERY - 1:
            for step in range(1, STEPS + 1):
                plan = array("i", [_signal(index + step, c, ranges, None) for c in inputs])
                core.next(row, plan if inputs else None)
                for c in channels:
                    crc = crc32(struct.pack("<ii", row[c], core.interval(step, c)), crc)
    return crc


def finish(crc: int, checkpoint: bytes) -> int:
    """A learner that is not trusted shows only in the state, whose checkpoint ends with a CRC of it all."""
    return crc32(checkpoint[-4:], crc)


def _signal(index: int, channel: int, ranges: "Sequence[tuple[int, int]]", forecast: "int | None") -> int:
    """`forecast` is None for an input, which is always the wave."""
    middle, unit = ranges[channel]
    at = index % CYCLE
    phase = (at + 5 * channel) % 16
    triangle = min(phase, 16 - phase) * 16 - 64
    noise = (at * at + 7 * channel) % 11 - 5
    if forecast is not None and at < WAVE:
        return max(middle - 96 * unit, min(forecast, middle + 96 * unit)) + noise * unit
    if at == GAP:
        return -0x80000000
    return middle + (triangle + noise + (96 if at >= FAULT else 0)) * unit
