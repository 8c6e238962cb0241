"""A board that runs Foretick's firmware, seen from the host."""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import serial

from device.foretick import protocol
from export.base import limits
from export.errors import UserError
from export.model import Ints
from export.program.units import LARGEST, NO_SAMPLE
from export.protocol.identity import Identity
from hil.link import TIMEOUT, Link, LinkError, Request

_RESTORED, _INCOMPLETE, _DAMAGED = 0, 1, 2
_REFUSALS = {
    _DAMAGED: "is damaged",
    3: "was saved by a newer version of Foretick",
    4: "was saved with another model, learner or settings",
}
_MOST_OPERATIONS = 255  # in one request
# Two requests should fit the window, with a tenth to spare for escapes.
_WINDOW_SHARE = 0.45
# Replies grow while they take less than the first share of the time-out, and shrink beyond the second. Larger
# shares spend fewer frames on a slow board, and come nearer to taking it for a silent one.
_QUICK, _SLOW = 0.1, 0.3


@dataclass(frozen=True, eq=False)
class Outputs:
    """What a forecaster gives for a run of samples."""

    status: Ints  # (rows,) the flags of ftk_status
    scores: Ints  # (rows,) anomaly scores, where 16 is usual, up to protocol.LARGEST_SCORE
    forecasts: Ints  # (forecasts, horizon, channels) samples
    blame: Ints | None = None  # (rows,) the channel with the highest score
    widths: Ints | None = None  # as `forecasts`: half the width of the 90% interval, or NO_SAMPLE

    @classmethod
    def joined(cls, parts: Sequence["Outputs"]) -> "Outputs":
        """Of runs that followed one another."""
        fields: list[Any] = list(zip(*(vars(part).values() for part in parts), strict=True))
        joined: list[Any] = [None if field[0] is None else np.concatenate(field) for field in fields]
        return cls(*joined)


@dataclass(frozen=True)
class Times:
    """Microseconds, by the chip's timer, to take one sample and make its forecast."""

    mean: float
    worst: int


class Device:
    """Shakes hands on creation. Samples are 32-bit integers; `export.program.units.Units` converts them."""

    def __init__(self, port: serial.SerialBase, timeout: float = TIMEOUT) -> None:
        self.link = Link(port, timeout)
        self.identity = self.link.identity
        self._room = 0

    def require(self, expected: Identity) -> None:
        """Raise unless the board runs the firmware that `expected` describes. A user's own has no board."""
        if not self.identity.board:
            expected = replace(expected, board="")
        if str(self.identity) != str(expected):
            raise LinkError(
                f"wrong firmware. Flash the board with hil.flash.\n  it runs   {self.identity}\n"
                f"  expected  {expected}"
            )

    def run(
        self,
        samples: Ints,
        horizon: int = 1,
        every: int = 1,
        first: int = 0,
        advance: Callable[[int], object] = id,
        *,
        intervals: bool = False,
        ahead: Ints | None = None,
    ) -> Outputs:
        """Push `(rows, channels)` samples, and forecast after rows `first`, `first + every` and so on.

        A forecast's inputs are those of the later rows, then of the rows `ahead`, and then hold their last
        values. `advance` is told how many bytes of results each reply brought.
        """
        rows, channels = len(samples), self.identity.channels
        limits.require("the horizon", horizon, limits.HORIZON)
        limits.require("the spacing of forecasts", every, limits.ROWS)
        if not 0 <= first <= limits.ROWS:
            raise UserError(f"the first forecast must follow a row from 0 to {limits.ROWS:,}, not {first:,}.")
        self._require_samples(samples)
        later = samples[:0] if ahead is None else self._require_samples(ahead[:horizon])
        inputs = np.concatenate([part[:, self.identity.input_columns] for part in (samples, later)])
        inputs = np.concatenate([inputs, inputs[-1:].repeat(horizon, axis=0)])
        origins = range(first, rows, every)
        stream = bytearray()
        for reply in self.link.exchange(self._requests(samples, inputs, origins, horizon, intervals)):
            stream += reply
            advance(len(reply))
        if len(stream) != self.reply_bytes(rows, len(origins), horizon, intervals):
            raise LinkError("wrong firmware: the board's replies do not have the length that was asked for.")

        # The replies join into one stream: a report for each sample, then its forecast if one is due.
        data, earlier = np.frombuffer(stream, np.uint8), np.searchsorted(np.array(origins), np.arange(rows))
        starts = self.reply_bytes(np.arange(rows), earlier, horizon, intervals)
        places = starts[:, None] + np.arange(protocol.report_bytes(channels))
        reports = data[places].astype(np.int64)
        values = np.delete(data, places.ravel()).view("<i4").astype(np.int64)
        steps = values.reshape(len(origins), horizon, 2 if intervals else 1, channels)
        return Outputs(
            status=reports[:, 0] & 15,
            scores=reports[:, 0] >> 4 | reports[:, 1] << 4,
            forecasts=steps[:, :, 0],
            blame=reports[:, 2] if channels > 1 else np.zeros(rows, np.int64),
            widths=steps[:, :, 1] if intervals else None,
        )

    def reply_bytes(self, rows: Any, forecasts: Any, horizon: int, intervals: bool = False) -> Any:
        """The size of the results of so many rows and forecasts, which may be arrays."""
        channels = self.identity.channels
        return rows * protocol.report_bytes(channels) + forecasts * horizon * channels * (
            8 if intervals else 4
        )

    def reset(self) -> None:
        """Forget every sample and all that was learned, and thaw."""
        self.link.ask(protocol.RESET)

    def accept(self) -> None:
        """Take the signal as it is now for normal, which ends an alarm."""
        self.link.ask(protocol.ACCEPT)

    def freeze(self, frozen: bool = True) -> None:
        """Stop learning, or resume it. Forecasts and anomaly scores go on."""
        self.link.ask(protocol.FREEZE, bytes([frozen]))

    def save(self) -> bytes:
        """A checkpoint, from which any board with the same model and learner continues bit for bit."""
        checkpoint = b""
        while True:
            piece = self.link.ask(protocol.SAVE, struct.pack("<I", len(checkpoint)))
            checkpoint += piece
            if len(piece) < self.identity.capacity:
                return checkpoint

    def restore(self, checkpoint: bytes) -> None:
        """Continue from a checkpoint. If it is refused, the board keeps the state that it had."""
        before = self.save()  # pieces overwrite the state as they come, since RAM has no room for a copy
        outcome = self._send(checkpoint)
        if outcome != _RESTORED:
            self._send(before)
            raise UserError(f"the checkpoint {_REFUSALS.get(outcome, 'is cut short')}.")

    def times(self) -> Times | None:
        """Over the forecasts since the last call. None if there were none, or the timer stood still."""
        total, count, worst = struct.unpack("<QII", self.link.ask(protocol.TIMES))
        return Times(total / count, worst) if total and count else None

    def _send(self, checkpoint: bytes) -> int:
        # MicroPython's capacity is more than its window, and half the window leaves room for escapes.
        size, outcome = min(self.identity.capacity, self.identity.window // 2 + 2) - 4, _INCOMPLETE
        for offset in range(0, len(checkpoint), size):
            if outcome != _INCOMPLETE:
                return outcome or _DAMAGED
            (outcome,) = self.link.ask(
                protocol.RESTORE, struct.pack("<I", offset) + checkpoint[offset:][:size]
            )
        return outcome

    def _require_samples(self, samples: Ints) -> Ints:
        channels = self.identity.channels
        if samples.shape != (len(samples), channels):
            raise UserError(f"the board takes samples of shape (rows, {channels}), not {samples.shape}.")
        if not np.array_equal(samples, np.trunc(samples).clip(NO_SAMPLE, LARGEST)):
            raise UserError("the board takes whole numbers of 32 bits. Convert a signal with Units.encode.")
        return samples

    def _pace(self) -> int:
        """The bytes of results to ask for next. They start few, and stay few on a board that is slow."""
        share = self.link.waited / self.link.timeout
        if share < _QUICK:
            self._room = self._room * 3 // 2
        elif share > _SLOW:
            self._room //= 2
        self._room = min(max(self._room, self.reply_bytes(1, 1, 1)), self.identity.capacity)
        return self._room

    def _requests(
        self, samples: Ints, inputs: Ints, origins: range, horizon: int, intervals: bool
    ) -> Iterator[Request]:
        """The schedule, and then the operations, as many in each frame as it and its reply can hold."""
        yield Request(
            protocol.SCHEDULE, struct.pack("<IIHB", origins.start, origins.step, horizon, intervals)
        )
        identity = self.identity
        longest = min(identity.capacity, int(_WINDOW_SHARE * identity.window) - protocol.OVERHEAD) - 1
        count, data, size, room = 0, b"", 0, self._pace()
        for rows, is_forecast in _operations(samples, inputs, origins, horizon):
            takes = 4 * rows.shape[1]
            gives = self.reply_bytes(0, 1, 1, intervals) if is_forecast else self.reply_bytes(1, 0, 0)
            while len(rows):
                fitting = min(len(rows), _MOST_OPERATIONS - count, (room - size) // gives)
                if takes:
                    fitting = min(fitting, (longest - len(data)) // takes)
                if fitting < 1 and count:
                    yield Request(protocol.RUN, bytes([count]) + data, size)
                    count, data, size, room = 0, b"", 0, self._pace()
                    continue
                fitting = max(fitting, 1)  # a frame always has room for one
                count, size = count + fitting, size + fitting * gives
                data += rows[:fitting].tobytes()
                rows = rows[fitting:]
        if count:
            yield Request(protocol.RUN, bytes([count]) + data, size)


def _operations(
    samples: Ints, inputs: Ints, origins: range, horizon: int
) -> Iterator[tuple[np.ndarray, bool]]:
    """In turn, the rows to push up to an origin, and the inputs of its forecast's steps."""
    packed_samples, packed_inputs, start = samples.astype("<i4"), inputs.astype("<i4"), 0
    for origin in origins:
        yield packed_samples[start : origin + 1], False
        start = origin + 1
        yield packed_inputs[start : start + horizon], True
    yield packed_samples[start:], False
