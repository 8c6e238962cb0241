"""Requests and replies over a serial port, each executed exactly once however bad the line."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import serial

from device.foretick import protocol
from export.errors import UserError
from export.protocol.identity import LARGEST_CAPACITY, Identity
from hil.link.ports import BAUD, POLL

TIMEOUT = 5.0  # seconds without a reply before giving up

_OTHER_BAUDS = (BAUD, 9600, 19_200, 38_400, 57_600, 230_400, 460_800, 921_600)
_HELLO_PERIOD = 0.25  # seconds. Shorter finds a board sooner after it boots, and sends its bootloader more.
_REFUSALS = {
    protocol.NOT_GREETED: "the board was reset in mid-run, and lost its state. Check its power supply.",
    protocol.NOT_NOW: "the board refused a request, because it is sampling a source of its own.",
}


class LinkError(UserError):
    """The board cannot be reached, or is not the one expected."""


class Request(NamedTuple):
    kind: int
    payload: bytes = b""
    reply_size: int = 0  # at least; it lets one read take the whole reply


@dataclass
class _Pending:
    """A request that has been sent."""

    request: Request
    sequence: int
    frame: bytes
    sent: float | None  # None once it has been sent again, since a reply could then be to either
    reply: bytes | None = None


def is_text(heard: bytes) -> bool:
    return len(heard) >= 8 and sum(32 <= byte < 127 or byte in b"\t\r\n" for byte in heard) > 0.9 * len(heard)


class Link:
    """Shakes hands on creation."""

    def __init__(self, port: serial.SerialBase, timeout: float = TIMEOUT) -> None:
        self.port, self.timeout = port, timeout
        self.sent = self.received = self.repeats = 0  # bytes, bytes and requests
        self.waited = 0.0  # seconds, for the last reply
        self._decoder = protocol.Decoder(LARGEST_CAPACITY)
        self._sequence = 1
        self._resend_after = 0.5  # seconds. It then follows three times the recent replies' delay.
        port.timeout = POLL
        self.identity = self._greet()

    def ask(self, kind: int, payload: bytes = b"") -> bytes:
        (reply,) = self.exchange([Request(kind, payload)])
        return reply

    def exchange(self, requests: Iterable[Request]) -> Iterator[bytes]:
        """Each request's reply, in order. The next request travels while the board works on this one."""
        pending: deque[_Pending] = deque()
        for request in requests:
            frame = protocol.encode(request.kind, self._sequence, request.payload)
            while len(pending) == 2 or (pending and len(pending[0].frame + frame) > self.identity.window):
                yield self._await_reply(pending)
            pending.append(_Pending(request, self._sequence, frame, time.monotonic()))
            self._sequence = (self._sequence + 1) % 256
            self._write(frame)
        while pending:
            yield self._await_reply(pending)

    def _await_reply(self, pending: deque[_Pending]) -> bytes:
        """Wait for the oldest request's reply, asking again whenever it is late."""
        oldest, heard = pending[0], self.received
        began = asked = time.monotonic()
        while True:
            if oldest.reply is None:
                missing = protocol.OVERHEAD + oldest.request.reply_size - len(self._decoder.pending) - 1
                for frame in self._decoder.feed(self._read(missing)):
                    self._accept(pending, *frame)
            if oldest.reply is not None:
                pending.popleft()
                self.waited = time.monotonic() - began
                return oldest.reply
            now = time.monotonic()
            if now - began > self.timeout:
                what = "fell silent" if self.received == heard else "sent nothing but damaged frames"
                raise LinkError(
                    f"the board {what} for {self.timeout:g} s in mid-run. Check its cable and power, or "
                    "raise --timeout if it is only slow."
                )
            if now - asked > self._resend_after:
                asked, self._resend_after = now, min(1.5 * self._resend_after, self.timeout / 4)
                for entry in pending:
                    if entry.reply is None:
                        entry.sent = None
                        self.repeats += 1
                        self._write(entry.frame)

    def _accept(self, pending: deque[_Pending], kind: int, sequence: int, payload: bytes) -> None:
        for entry in pending:
            if entry.sequence != sequence or entry.reply is not None:
                continue
            if kind == protocol.REFUSED:
                raise LinkError(
                    _REFUSALS.get(int.from_bytes(payload), "the board refused a malformed request.")
                )
            if kind == protocol.REPLY + entry.request.kind:
                entry.reply = payload
                if entry.sent is not None:
                    self._resend_after = max(
                        POLL, 3 * (time.monotonic() - entry.sent), 0.8 * self._resend_after
                    )

    def _greet(self) -> Identity:
        heard = bytearray()
        if (payload := self._say_hello(self.timeout, heard)) is None:
            raise LinkError(self._diagnose(bytes(heard)))
        try:
            return Identity.unpack(payload)
        except ValueError as error:
            way_out = "Flash it again with hil.flash, or export again and rebuild your own."
            raise LinkError(f"wrong firmware: the board {error}. {way_out}") from None

    def _say_hello(self, seconds: float, heard: bytearray) -> bytes | None:
        """Say hello until the board answers: opening a port can reset it, and its bootloader is deaf."""
        end, again = time.monotonic() + seconds, 0.0
        while (now := time.monotonic()) < end:
            if now >= again:
                self._write(protocol.encode(protocol.HELLO, 0))
                again = now + _HELLO_PERIOD
            data = self._read(protocol.OVERHEAD)
            heard += data[: 4096 - len(heard)]
            for kind, _, payload in self._decoder.feed(data):
                if kind == protocol.REPLY + protocol.HELLO:
                    return payload
        return None

    def _diagnose(self, heard: bytes) -> str:
        """Why nobody answered, from what came instead."""
        kinds = {kind for kind, _, _ in protocol.Decoder(LARGEST_CAPACITY).feed(heard)}
        if protocol.HELLO in kinds:
            return "wrong firmware: the port only echoes what it is sent. Flash the board with hil.flash."
        if kinds:
            return "the board sends, but does not hear. Check the wire to its RX pin."
        if is_text(heard):
            words = heard[:60].decode("ascii", "replace")
            return f"wrong firmware: the board says {words!r} and does not answer. Flash it with hil.flash."
        baud = self.port.baudrate
        if (right := self._find_baud()) is not None:
            return f"wrong baud rate: the board answers at {right}, not at {baud}. Give --baud {right}."
        if heard:
            return f"the board sends only garbage at {baud} baud: a wrong baud rate, or the wrong firmware."
        return (
            f"the board is silent: no answer in {self.timeout:g} s at {baud} baud. Check the port, the cable "
            "and the power, and flash the board with hil.flash."
        )

    def _find_baud(self) -> int | None:
        first = self.port.baudrate
        for baud in _OTHER_BAUDS:
            try:
                self.port.baudrate = baud
            except (OSError, ValueError):  # not every adapter has every rate
                continue
            if baud != first and self._say_hello(0.15, bytearray()) is not None:
                return baud
        return None

    def _write(self, frame: bytes) -> None:
        try:
            self.port.write(frame)
        except OSError as error:
            raise LinkError(f"the port was lost: {error}") from None
        self.sent += len(frame)

    def _read(self, expected: int) -> bytes:
        try:
            data: bytes = self.port.read(max(1, expected, self.port.in_waiting))
        except OSError as error:
            raise LinkError(f"the port was lost: {error}") from None
        self.received += len(data)
        return data
