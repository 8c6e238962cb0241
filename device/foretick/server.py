"""The device's side of the protocol: the twin of `device/firmware/server.c`."""

import struct

from .protocol import (
    FREEZE,
    HELLO,
    MALFORMED,
    NEXT,
    NOT_GREETED,
    NOT_NOW,
    REFUSED,
    REPLY,
    RESET,
    RESTORE,
    RUN,
    SAVE,
    TIMES,
    Decoder,
    encode,
    report,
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
        self.layout = "<" + "i" * forecaster.channels
        self.expected = -1  # the next sequence number, once greeted
        self.replies = [(-1, b"")] * 2
        self.moving = b""  # a checkpoint on its way in or out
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
            sampling = self.identity[1] & 2 and kind in (RUN, NEXT)  # it has a source of its own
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
        if kind == RUN and size >= 3:
            return self._run(payload)
        if kind == NEXT and size == 1 and 4 * len(self.row) * payload[0] <= self.capacity:
            return self._forecast(payload[0], self.micros())
        if kind == RESET and size == 0:
            self.forecaster.reset()
            return b""
        if kind == FREEZE and size == 1:
            self.forecaster.freeze(payload[0] != 0)
            return b""
        if kind == TIMES and size == 0:
            reply = struct.pack("<QII", self.total, self.timed, self.worst)
            self.timed = self.total = self.worst = 0
            return reply
        if (kind == SAVE and size == 4) or (kind == RESTORE and size > 4):
            return self._transfer(struct.unpack("<I", payload[:4])[0], payload[4:])
        return None

    def _run(self, payload: bytes) -> "bytes | None":
        first, every, steps, width = payload[0], payload[1], payload[2], 4 * len(self.row)
        count = (len(payload) - 3) // width
        if not every or 3 + count * width != len(payload):
            return None
        due = range(first, count, every)
        if 2 * count + len(due) * steps * width > self.capacity:
            return None
        reply = b""
        for index in range(count):
            start = self.micros()
            status = self.forecaster.push(struct.unpack_from(self.layout, payload, 3 + index * width))
            reply += report(status, self.forecaster.anomaly)
            if index in due:
                self.timed += 1
                self.latest = 0
                reply += self._forecast(steps, start)
        return reply

    def _forecast(self, steps: int, start: int) -> bytes:
        rows = b""
        for _ in range(steps):
            self.forecaster.next(self.row)
            rows += struct.pack(self.layout, *self.row)
        elapsed = (self.micros() - start) & 0x3FFFFFFF
        self.total += elapsed
        self.latest += elapsed
        self.worst = max(self.worst, self.latest)
        return rows

    def _transfer(self, offset: int, piece: bytes) -> bytes:
        if not piece:
            if not offset:
                self.moving = self.checkpoint.save(self.forecaster)
            return self.moving[offset : offset + self.capacity]
        self.moving = self.moving[:offset] + piece
        if len(self.moving) < self.checkpoint.size(self.forecaster):
            return b"\x01"
        try:
            self.checkpoint.restore(self.forecaster, self.moving)
        except ValueError as error:
            return bytes([error.code])  # type: ignore[attr-defined]
        return b"\x00"
