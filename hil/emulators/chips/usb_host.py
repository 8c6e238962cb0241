"""A computer's end of a USB serial port. It holds the device to the rules of USB 2.0, chapter 8."""

import struct
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from hil.emulators.emulator import EmulatorError

IN = 0x80  # in an endpoint's address, or a request's type
DATA_IN, DATA_OUT = 0x82, 0x02
PACKET = 64
# bmRequestType, above bRequest.
CLEAR_HALT, SET_ADDRESS, SET_CONFIGURATION, SET_INTERFACE = 0x0201, 0x0005, 0x0009, 0x010B
SET_CONTROL_LINE_STATE = 0x2122


class UsbError(EmulatorError):
    """The device broke a rule."""


class Stalled(UsbError):
    pass


class Packet(NamedTuple):
    data: bytes
    odd: bool  # DATA1, as against DATA0


class Device(Protocol):
    def attached(self) -> bool: ...

    def address(self) -> int: ...

    def reset(self) -> None: ...

    def setup(self, request: bytes) -> None: ...

    def transact(self, endpoint: int, data: bytes = b"") -> Packet | None:
        """One packet in the endpoint's direction. None is a NAK."""


@dataclass
class Transfer:
    """A control transfer. Its `reply` stays None if the device stalls it."""

    request: int  # bmRequestType, above bRequest
    value: int = 0
    index: int = 0
    length: int = 0
    data: bytes = b""
    reply: bytes | None = None


class Host:
    """Opens the port, and then carries `line` to the device. None among `transfers` resets the bus."""

    def __init__(self, device: Device, line: bytearray):
        self.transfers: deque[Transfer | None] = deque(
            [
                None,
                Transfer(SET_ADDRESS, 1),
                Transfer(SET_CONFIGURATION, 1),
                Transfer(SET_CONTROL_LINE_STATE, 3),
            ]
        )
        self.reading = True  # whether a program takes what the device sends
        self._device, self._line = device, line
        self._address, self._configured = 0, False
        self._odd: dict[int, bool] = {}  # what each endpoint's next packet must be
        self._unfinished, self._heard = bytearray(), bytearray()
        self._steps = self._run()

    def advance(self) -> bool:
        """Make the next transaction. Returns False if there is none to make."""
        return self._device.attached() and next(self._steps)

    def collect(self) -> bytes:
        """What has been read since the last call. As on a computer, a read ends at a short packet."""
        heard = bytes(self._heard)
        self._heard.clear()
        return heard

    def _run(self) -> Generator[bool, None, None]:
        while True:
            if not self.transfers:
                yield self._configured and (self._read() or self._write())
            elif transfer := self.transfers.popleft():
                try:
                    yield from self._control(transfer)
                except Stalled:
                    transfer.reply = None
            else:
                self._device.reset()
                self._address, self._configured = 0, False
                yield True

    def _control(self, transfer: Transfer) -> Generator[bool, None, None]:
        kind, code = divmod(transfer.request, 256)
        length = transfer.length or len(transfer.data)
        self._device.setup(struct.pack("<BBHHH", kind, code, transfer.value, transfer.index, length))
        self._odd |= {0: True, IN: True}
        yield True
        reply = b""
        if kind & IN and length:
            while len(reply) < length:
                reply += (packet := self._demand(IN))
                yield True
                if len(packet) < PACKET:
                    break
            self._demand(0)
        else:
            for start in range(0, length, PACKET):
                self._demand(0, transfer.data[start : start + PACKET])
                yield True
            reply = self._demand(IN)
        if len(reply) > (length if kind & IN else 0):
            raise UsbError("the device sent more than was asked for")
        transfer.reply = reply
        self._follow(transfer)
        yield True

    def _follow(self, transfer: Transfer) -> None:
        """Keep the state that a request which succeeded has given the device."""
        if transfer.request == SET_ADDRESS:
            self._address = transfer.value
        if transfer.request == SET_CONFIGURATION:
            self._configured = bool(transfer.value)
        if transfer.request == SET_CONFIGURATION or (transfer.request == SET_INTERFACE and transfer.index):
            self._odd |= {DATA_IN: False, DATA_OUT: False}
        if transfer.request == CLEAR_HALT:
            self._odd[transfer.index] = False

    def _read(self) -> bool:
        packet = self._poll(DATA_IN) if self.reading else None
        if packet is None:
            return False
        self._unfinished += packet
        if len(packet) < PACKET:
            self._heard += self._unfinished
            self._unfinished.clear()
        return True

    def _write(self) -> bool:
        if not self._line or self._poll(DATA_OUT, bytes(self._line[:PACKET])) is None:
            return False
        del self._line[:PACKET]
        return True

    def _poll(self, endpoint: int, data: bytes = b"") -> bytes | None:
        """A halted endpoint carries nothing until a request clears it."""
        try:
            return self._transact(endpoint, data)
        except Stalled:
            return None

    def _demand(self, endpoint: int, data: bytes = b"") -> bytes:
        """The device has had its interrupt and gone to sleep, so a NAK would last for ever."""
        if (packet := self._transact(endpoint, data)) is None:
            raise UsbError("the device left a control transfer unfinished")
        return packet

    def _transact(self, endpoint: int, data: bytes) -> bytes | None:
        if self._device.address() != self._address:
            raise UsbError(f"the device does not answer at address {self._address}")
        if (packet := self._device.transact(endpoint, data)) is None:
            return None
        if packet.odd != self._odd[endpoint] or len(packet.data) > PACKET:
            raise UsbError(f"endpoint {endpoint:#04x} has a packet out of turn, or too long")
        self._odd[endpoint] = not packet.odd
        return packet.data
