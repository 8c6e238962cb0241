"""Making sense of a stand-alone board's stream, from wherever it is joined."""

import struct
import time
from collections import deque
from dataclasses import dataclass

import numpy as np

from device.foretick import protocol
from device.foretick.forecaster import USUAL_ERROR
from export.base import limits
from export.model import Floats
from export.program.units import NO_SAMPLE
from export.protocol.description import Description

_HEAD = struct.Struct("<IIH")  # index, overruns, and the first two bytes of the report
_PIECE = struct.Struct("<HHIII")  # offset, size, the rate as samples and seconds, and the horizon
_HELD = 20_000  # records that may wait for the description: more than arrive while the longest goes round


@dataclass(frozen=True, eq=False)
class Record:
    """One sample and the forecast that followed it, in the signal's own units."""

    number: int  # periods since the board started; after a restart it goes on rising
    overruns: int  # periods in which the board took no sample, since it started
    status: int  # the flags of ftk_status
    score: float  # the anomaly score, where 1 is usual
    blame: int  # the channel that the score is due to
    sample: Floats  # (channels,) the readings
    forecast: Floats  # (horizon, channels)
    half_widths: Floats  # as `forecast`: of the 90% interval, or NaN
    description: Description


class Listener:
    """Feed it bytes. Records that come before the description is whole wait for it."""

    def __init__(self) -> None:
        self.restarts = 0
        self.lost = 0  # records that the board sent and the line dropped
        self.frames = 0
        self.replies: set[int] = set()  # the kinds of request that the board has answered
        self._last: tuple[int, int] | None = None  # the newest record's index and overruns
        self._number, self._heard = -1, 0.0
        self._rate = 0.0
        self.rejoin()

    def rejoin(self) -> None:
        """Call this after a break in the connection, since other firmware may be running by now."""
        self._decoder = protocol.Decoder(_HEAD.size + 1 + 8 * limits.CHANNELS * (1 + limits.HORIZON))
        self._forget()

    def feed(self, data: bytes) -> list[Record]:
        records: list[Record] = []
        for kind, _, payload in self._decoder.feed(data):
            self.frames += 1
            if kind == protocol.RECORD and len(payload) > _HEAD.size:
                self._take_record(payload)
            elif kind == protocol.DESCRIPTION and len(payload) > _PIECE.size and not self._description:
                self._take_piece(payload)
            elif protocol.REPLY < kind < protocol.RECORD:
                self.replies.add(kind - protocol.REPLY)
            if description := self._description:
                records += filter(None, [self._record(*held, description) for held in self._held])
                self._held.clear()
        return records

    def _forget(self) -> None:
        self._description: Description | None = None
        self._half_widths: Floats | None = None  # the newest, since not every record need have them
        self._pieces: dict[int, bytes] = {}
        self._held: deque[tuple[int, bytes]] = deque(maxlen=_HELD)

    def _take_record(self, payload: bytes) -> None:
        (index, overruns, _), now = _HEAD.unpack_from(payload), time.monotonic()
        if self._last is None:
            self._number = index
        elif index == self._last[0]:
            return
        elif index > self._last[0]:
            self._number += index - self._last[0]
            self.lost += max(0, index - self._last[0] - 1 - (overruns - self._last[1]))
        else:  # the board's count began again, so our clock says how long the gap was
            self._number += max(2, round((now - self._heard) * self._rate))
            self.restarts += 1
            self._forget()
        self._last, self._heard = (index, overruns), now
        self._held.append((self._number, payload))

    def _take_piece(self, payload: bytes) -> None:
        offset, size, samples, seconds, horizon = _PIECE.unpack_from(payload)
        self._pieces[offset] = payload[_PIECE.size :]
        if sum(map(len, self._pieces.values())) >= size:
            packed, self._pieces = b"".join(piece for _, piece in sorted(self._pieces.items())), {}
            try:
                self._description = Description.unpack(packed, samples / seconds, horizon)
            except (ValueError, ZeroDivisionError):
                return
            self._rate = self._description.rate

    def _record(self, number: int, payload: bytes, description: Description) -> Record | None:
        """None if it does not have the size that the description leads to."""
        channels, units = len(description.channels), description.units
        readings_at = 8 + protocol.report_bytes(channels)
        steps_at = readings_at + description.reading_bytes
        forecast_bytes = 4 * channels * description.horizon
        if len(payload) - steps_at not in (forecast_bytes, 2 * forecast_bytes):
            return None
        steps = np.frombuffer(payload, "<i4", offset=steps_at).reshape(description.horizon, -1)
        if steps.shape[1] > channels:
            widths = steps[:, channels:]
            self._half_widths = np.where(widths == NO_SAMPLE, np.nan, np.ldexp(widths, -units.fraction_bits))
        elif self._half_widths is None:
            self._half_widths = np.full(steps.shape, np.nan)
        _, overruns, report = _HEAD.unpack_from(payload)
        return Record(
            number,
            overruns,
            status=report & 15,
            score=(report >> 4) / USUAL_ERROR,
            blame=min(payload[_HEAD.size], channels - 1),
            sample=description.readings(payload[readings_at:steps_at]),
            forecast=units.decode(steps[:, :channels]),
            half_widths=self._half_widths,
            description=description,
        )
