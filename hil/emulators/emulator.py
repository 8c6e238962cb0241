"""What every emulated board offers, and the serial port that leads to it."""

from abc import ABC, abstractmethod
from typing import Self

import serial
from serial.serialutil import Timeout


class EmulatorError(serial.SerialException):
    """The emulator, or the firmware in it, has stopped."""


class Emulator(ABC):
    """A powered board. Talk to it through `port`, and close it or use it in a `with`."""

    counting = False  # whether calls to the watched functions are being counted
    keeps_time = True  # whether the chip's timer runs at its real rate

    def __init__(self, baud: int = 115_200):
        self.port = _Port(self, baud)

    @abstractmethod
    def send(self, data: bytes) -> None:
        """Put bytes on the board's receive line."""

    @abstractmethod
    def receive(self, timeout: float) -> bytes:
        """All that the board has sent, after waiting up to `timeout` seconds for the first byte."""

    @abstractmethod
    def reset(self) -> None:
        """Press the reset button. Flash keeps its content."""

    @abstractmethod
    def close(self) -> None: ...

    def instructions(self, function: str) -> float | None:
        """The mean for one call made while `counting`, with what it calls. None if there was none."""
        return None

    def peak_stack(self) -> int | None:
        """The most bytes of stack in use so far, where the emulator can tell."""
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Port(serial.SerialBase):
    def __init__(self, board: Emulator, baud: int):
        self._board = board
        self._unread = bytearray()
        super().__init__("emulator", baud, timeout=1)

    def open(self) -> None:
        self.is_open = True

    def close(self) -> None:
        self.is_open = False

    @property
    def in_waiting(self) -> int:
        self._unread += self._connected().receive(0)
        return len(self._unread)

    def read(self, size: int = 1) -> bytes:
        board, timeout = self._connected(), Timeout(self.timeout)
        while len(self._unread) < size:
            self._unread += board.receive(1 if self.timeout is None else timeout.time_left())
            if timeout.expired():
                break
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data

    def write(self, data: bytes) -> int:
        self._connected().send(bytes(data))
        return len(data)

    def reset_input_buffer(self) -> None:
        self.read(self.in_waiting)

    def _connected(self) -> Emulator:
        if not self.is_open:
            raise serial.PortNotOpenError
        return self._board

    def _ignore(self) -> None:
        """Nothing waits to be sent, and the line has no settings or control signals."""

    reset_output_buffer = _reconfigure_port = _ignore
    _update_rts_state = _update_dtr_state = _update_break_state = _ignore
