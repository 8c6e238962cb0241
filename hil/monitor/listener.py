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
from export.protocol.description import Description

_HEAD = struct.Struct("<IIH")
_HELD = 20_000  # records that may wait for the description: more than arrive while the longest goes round


@dataclass(frozen=True, eq=False)
class Record:
    """One sample and the forecast that followed it, in the signal's own units."""

    number: int  # periods since the board started; after a restart it goes on rising
    overruns: int  # periods in which the board took no sample, since it started
    status: int  # the flags of ftk_status
    score: float  # the sample's forecast error, where 1 is usual
    sample: Floats  # (channels,)
    forecast: Floats  # (horizon, channels)
    description: Description


class Listener:
    """Feed it bytes. Records that come before the description is whole wait for it."""

    def __init__(self) -> None:
        self.restarts = 0
        self.lost = 0  # records that the board sent and the line dropped
        self.frames = 0
        self._last: tuple[int, int] | None = None  # the newest record's index and overruns
        self._number, self._heard = -1, 0.0
        self._rate = 0.0
        self.rejoin()

    def rejoin(self) -> None:
        """Call this after a break in the connection, since other firmware may be running by now."""
        self._decoder = protocol.Decoder(_HEAD.size + 4 * limits.CHANNELS * (1 + limits.HORIZON))
        self._forget()

    def feed(self, data: bytes) -> list[Record]:
        records = []
        for kind, _, payload in self._decoder.feed(data):
            self.frames += 1
            if kind == protocol.RECORD and len(payload) > _HEAD.size:
                self._take_record(payload)
            elif kind == protocol.DESCRIPTION and len(payload) > 4 and not self._description:
                self._take_piece(payload)
            if description := self._description:
                size = _HEAD.size + 4 * len(description.channels) * (1 + description.horizon)
                records += [_record(*held, description) for held in self._held if len(held[1]) == size]
                self._held.clear()
        return records

    def _forget(self) -> None:
        self._description: Description | None = None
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
        offset, size = struct.unpack_from("<HH", payload)
        self._pieces[offset] = payload[4:]
        if sum(map(len, self._pieces.values())) >= size:
            packed, self._pieces = b"".join(piece for _, piece in sorted(self._pieces.items())), {}
            try:
                self._description = Description.unpack(packed)
            except ValueError:
                return
            self._rate = self._description.rate


def _record(number: int, payload: bytes, description: Description) -> Record:
    _, overruns, report = _HEAD.unpack_from(payload)
    samples = np.frombuffer(payload, "<i4", offset=_HEAD.size).reshape(-1, len(description.channels))
    values = description.units.decode(samples)
    return Record(
        number, overruns, report & 15, (report >> 4) / USUAL_ERROR, values[0], values[1:], description
    )
