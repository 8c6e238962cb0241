"""A board that runs Foretick's firmware, seen from the host."""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import serial

from device.foretick import protocol
from export.base import limits
from export.errors import UserError
from export.model import Ints
from export.protocol.identity import Identity
from export.units import LARGEST, NO_SAMPLE
from hil.link import TIMEOUT, Link, LinkError, Request

_RESTORED, _INCOMPLETE, _DAMAGED = 0, 1, 2
_REFUSALS = {
    _DAMAGED: "is damaged",
    3: "was saved by a newer version of Foretick",
    4: "was saved with another model, learner or settings",
}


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
    """Shakes hands on creation. Samples are 32-bit integers; `export.units.Units` converts them."""

    def __init__(self, port: serial.SerialBase, timeout: float = TIMEOUT) -> None:
        self.link = Link(port, timeout)
        self.identity = self.link.identity
        self._room = 0

    def require(self, expected: Identity) -> None:
        """Raise unless the board runs the firmware that `expected` describes."""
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
    ) -> Outputs:
        """Push `(rows, channels)` samples, and forecast after rows `first`, `first + every` and so on.

        `advance` is told how many bytes of results each reply brought.
        """
        rows, channels = len(samples), self.identity.channels
        if samples.shape != (rows, channels):
            raise UserError(f"the board takes samples of shape (rows, {channels}), not {samples.shape}.")
        if not np.array_equal(samples, np.trunc(samples).clip(NO_SAMPLE, LARGEST)):
            raise UserError("the board takes whole numbers of 32 bits. Convert a signal with Units.encode.")
        limits.require("the horizon", horizon, limits.HORIZON)
        limits.require("the spacing of forecasts", every, limits.ROWS)
        origins = np.arange(first, rows, every)
        stream = bytearray()
        for reply in self.link.exchange(self._requests(samples, horizon, range(first, rows, every))):
            stream += reply
            advance(len(reply))

        # Replies join into one stream of 16-bit halves: a report for each sample, then its forecast if due.
        halves, size = np.frombuffer(stream[: len(stream) & ~1], "<u2"), 2 * horizon * channels
        if len(stream) != 2 * (rows + size * len(origins)):
            raise LinkError("wrong firmware: the board's replies do not have the length that was asked for.")
        places = np.arange(rows) + size * np.searchsorted(origins, np.arange(rows))
        reports = halves[places].astype(np.int64)
        forecasts = np.delete(halves, places).view("<i4").astype(np.int64)
        return Outputs(reports & 15, reports >> 4, forecasts.reshape(len(origins), horizon, channels))

    def reset(self) -> None:
        """Forget every sample and all that was learned, and thaw."""
        self.link.ask(protocol.RESET)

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

    def _pace(self) -> int:
        """The bytes of results to ask for next. They start few, and stay few on a board that is slow."""
        share = self.link.waited / self.link.timeout
        self._room = int(self._room * (1.5 if share < 0.1 else 1 if share < 0.3 else 0.5))
        self._room = min(max(self._room, 2 + 4 * self.identity.channels), self.identity.capacity)
        return self._room

    def _requests(self, samples: Ints, horizon: int, due: range) -> Iterator[Request]:
        """Fill each frame as far as its reply allows. A longer forecast goes on in NEXT frames."""
        width = 4 * self.identity.channels
        # Two requests should fit the window, with a tenth to spare for escapes.
        most = max(
            1,
            (min(self.identity.capacity, int(0.45 * self.identity.window) - protocol.OVERHEAD) - 3) // width,
        )
        data, start = samples.astype("<i4").tobytes(), 0
        while start < len(samples):
            stop, size, steps, first, capacity = start, 0, horizon, None, self._pace()
            while stop < min(start + most, len(samples)) and size + 2 <= capacity and steps == horizon:
                if stop in due:
                    fitting = min(horizon, (capacity - size - 2) // width)
                    if first is None:
                        first, steps = stop - start, fitting
                    elif fitting < horizon:
                        break
                    size += steps * width
                size, stop = size + 2, stop + 1
            head = bytes([255, 1, 0] if first is None else [first, min(due.step, 255), steps])
            yield Request(protocol.RUN, head + data[start * width : stop * width], size)
            while steps < horizon:
                more = min(self._pace() // width, horizon - steps)
                yield Request(protocol.NEXT, bytes([more]), more * width)
                steps += more
            start = stop
