"""The device's side of the protocol: as `device/link/ftk_server.c` has it."""

import struct

from .crc import RESIDUE, crc32
from .protocol import (
    ACCEPT,
    FREEZE,
    HELLO,
    MALFORMED,
    NOT_GREETED,
    NOT_NOW,
    REFUSED,
    REPLY,
    RESET,
    RESTORE,
    RUN,
    SAVE,
    SCHEDULE,
    TIMES,
    Decoder,
    encode,
    pack_step,
    report,
    report_bytes,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Server:
    """Answers requests through `write`. `identity` is a packed `export.protocol.identity.Identity`.

    `micros` reads a clock in microseconds, which may wrap at any power of two from 2^30 up.
    `checkpoint` has the functions of the module of that name.
    """

    def __init__(
        self,
        forecaster: "Any",
        identity: bytes,
        write: "Callable[[bytes], Any]",
        micros: "Callable[[], Any]",
        checkpoint: "Any",
    ) -> None:
        self.checkpoint = checkpoint
        self.forecaster, self.identity, self.write, self.micros = forecaster, identity, write, micros
        self.capacity = identity[2] | identity[3] << 8
        self.decoder = Decoder(self.capacity)
        self.row = [0] * forecaster.channels
        self.inputs = bin(forecaster.inputs).count("1")
        self.wait = self.every = self.horizon = self.steps_left = 0  # the schedule of forecasts
        self.intervals = False
        self.expected = -1  # the next sequence number, once greeted
        self.replies = [(-1, b"")] * 2
        self.in_transit = b""  # a checkpoint on its way in or out
        self.crc = 0  # of the pieces that have come in
        self.timed = self.total = self.latest = self.worst = 0

    def feed(self, data: bytes) -> None:
        for kind, sequence, payload in self.decoder.feed(data):
            if kind < REPLY:
                self._serve(kind, sequence, payload)

    def _serve(self, kind: int, sequence: int, payload: bytes) -> None:
        if kind == HELLO:
            self.expected, self.replies = sequence, [(-1, b"")] * 2
        if self.expected < 0:
            self.write(encode(REFUSED, sequence, bytes([NOT_GREETED])))
        elif sequence == self.expected:
            sampling = self.identity[1] & 2 and kind == RUN  # it has a source of its own
            reply = None if sampling else self._execute(kind, payload)
            if reply is None:
                frame = encode(REFUSED, sequence, bytes([NOT_NOW if sampling else MALFORMED]))
            else:
                frame = encode(REPLY + kind, sequence, reply)
            self.replies[sequence & 1] = (sequence, frame)
            self.expected = (sequence + 1) & 255
        if self.replies[sequence & 1][0] == sequence:
            self.write(self.replies[sequence & 1][1])

    def _execute(self, kind: int, payload: bytes) -> "bytes | None":
        size = len(payload)
        if kind == HELLO:
            return self.identity
        if kind == RUN and size >= 1:
            return self._run(payload)
        if kind == TIMES and size == 0:
            reply = struct.pack("<QII", self.total, self.timed, self.worst)
            self.timed = self.total = self.worst = 0
            return reply
        if (kind == SAVE and size == 4) or (kind == RESTORE and size > 4):
            return self._transfer(struct.unpack("<I", payload[:4])[0], payload[4:])
        if kind == SCHEDULE and size == 11:
            self.wait, self.every, self.horizon, self.intervals = struct.unpack("<IIHB", payload)
            self.steps_left = 0
        elif kind == RESET and size == 0:
            self.forecaster.reset()
        elif kind == FREEZE and size == 1:
            self.forecaster.freeze(payload[0] != 0)
        elif kind == ACCEPT and size == 0:
            self.forecaster.accept()
        else:
            return None
        return b""

    def _run(self, payload: bytes) -> "bytes | None":
        """While a forecast has steps left, the next operation is a step, and otherwise a push."""
        forecaster, channels = self.forecaster, len(self.row)
        reply, at, start = b"", 1, self.micros()
        for remaining in range(payload[0], 0, -1):
            stepping = self.steps_left > 0
            count = self.inputs if stepping else channels
            gives = (8 if self.intervals else 4) * channels if stepping else report_bytes(channels)
            if at + 4 * count > len(payload) or len(reply) + gives > self.capacity:
                return None
            values = struct.unpack_from("<" + "i" * count, payload, at)
            at += 4 * count
            timed = stepping or self.wait == 0
            if stepping:
                self.steps_left -= 1
                step = self.horizon - self.steps_left
                reply += pack_step(forecaster, step, values or None, self.row, self.intervals)
            else:
                if timed:
                    self.wait, self.steps_left = self.every, self.horizon
                    self.timed += 1
                    self.latest, start = 0, self.micros()
                self.wait -= 1
                reply += report(forecaster.push(values), forecaster)
            if timed and (remaining == 1 or not self.steps_left):
                self._count_time(start)
        return reply if at == len(payload) else None

    def _count_time(self, start: int) -> None:
        elapsed = (self.micros() - start) & 0x3FFFFFFF
        self.total += elapsed
        self.latest += elapsed
        self.worst = max(self.worst, self.latest)

    def _transfer(self, offset: int, piece: bytes) -> bytes:
        if not piece:
            if not offset:
                self.in_transit = self.checkpoint.save(self.forecaster)
            return self.in_transit[offset : offset + self.capacity]
        self.in_transit = self.in_transit[:offset] + piece
        self.crc = crc32(piece, self.crc if offset else 0)
        # A checkpoint ends with its CRC, and one of an earlier version is shorter than those that we save.
        if self.crc != RESIDUE and len(self.in_transit) < self.checkpoint.size(self.forecaster):
            return b"\x01"
        try:
            self.checkpoint.restore(self.forecaster, self.in_transit)
        except ValueError as error:
            return bytes([error.code])  # type: ignore[attr-defined]
        return b"\x00"
