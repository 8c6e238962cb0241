"""What the models of all chips share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

from unicorn import Uc

from device.boards import Board
from hil.emulators.chips.registers import Registers, Uart


class Chip(ABC):
    """A chip's serial port, timer and ADC."""

    regions: tuple[tuple[int, int], ...]  # the start and size of each block of registers
    uart = Uart()

    def __init__(self, cpu: Uc, board: Board, clock: Callable[[], float]):
        self.cpu, self.board = cpu, board
        self.clock = clock  # seconds since power-on
        self.bus = Registers(cpu, self.regions, self.uart)
        self.registers, self.readers, self.writers = self.bus.values, self.bus.readers, self.bus.writers
        self.line = bytearray()  # what the host has sent, and the chip has yet to receive
        self.alarm: float | None = None  # when the timer will interrupt
        self._conversions = 0

    def reset(self) -> int:
        """Clear the registers and return the address of the first instruction."""
        self.registers.clear()
        self.bus.receive(b"")
        self.alarm = None
        return self.board.flash_origin

    def listening(self) -> bool:
        """Whether a byte on the UART's receive line would raise an interrupt."""
        return False

    def advance(self) -> bool:
        """While the core sleeps, move the line on. Returns whether the serial port interrupts."""
        # The core sleeps only when its queue is empty, so this many at a time are never too many.
        burst = self.line[: self.board.receive_bytes]
        del self.line[: len(burst)]
        if burst and self.listening():
            self.bus.receive(bytes(burst))
            return True
        self.line.clear()
        return False

    def collect(self) -> bytes:
        """What the chip has sent since the last call."""
        return self.bus.transmitted()

    @abstractmethod
    def interrupt(self, timer: bool, back: int) -> int:
        """Set up the timer's or the port's interrupt to return to `back`. Returns its handler's address."""

    def ring_at(self, micros: int) -> None:
        """Set the alarm for when a 32-bit count of microseconds next has this value."""
        now = self.clock()
        self.alarm = now + ((micros - int(now * 1e6)) & 0xFFFF_FFFF) / 1e6

    def convert(self) -> int:
        """The analogue pin carries a sine wave of 50 conversions."""
        self._conversions += 1
        return int((0.5 + 0.4 * math.sin(math.tau * self._conversions / 50)) * 2**self.board.adc_bits)
