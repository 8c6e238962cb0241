"""What the models of all chips share."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable

from unicorn import Uc, UcError
from unicorn.unicorn_py3 import unicorn as binding

from device.boards import Board


class Chip(ABC):
    """A chip's UART, timer and ADC. A register without a reader or a writer is plain memory."""

    regions: tuple[tuple[int, int], ...]  # the start and size of each block of registers

    def __init__(self, cpu: Uc, board: Board, clock: Callable[[], float]):
        self.cpu, self.board = cpu, board
        self.clock = clock  # seconds since power-on
        self.registers: defaultdict[int, int] = defaultdict(int)
        self.readers: dict[int, Callable[[], int]] = {}
        self.writers: dict[int, Callable[[int], None]] = {}
        self.received: deque[int] = deque()
        self.sent = bytearray()
        self.alarm: float | None = None  # when the timer will interrupt
        self._conversions = 0
        # Uc.mmio_map puts two more Python calls around each access, which doubles the cost of a UART's byte.
        read, write = self._callbacks = (
            binding.MMIO_READ_CFUNC(self._read),
            binding.MMIO_WRITE_CFUNC(self._write),
        )
        for start, size in self.regions:
            if status := binding.uclib.uc_mmio_map(cpu._uch, start, size, read, start, write, start):
                raise UcError(status)

    def reset(self) -> int:
        """Clear the registers and return the address of the first instruction."""
        self.registers.clear()
        self.received.clear()
        self.alarm = None
        return self.board.flash_origin

    @abstractmethod
    def listening(self) -> bool:
        """Whether a byte on the receive line would raise an interrupt."""

    @abstractmethod
    def interrupt(self, timer: bool, back: int) -> int:
        """Set up the timer's or the UART's interrupt to return to `back`, and give its handler's address."""

    def take(self) -> int:
        return self.received.popleft() if self.received else 0

    def transmit(self, value: int) -> None:
        self.sent.append(value & 0xFF)

    def convert(self) -> int:
        """The analogue pin carries a sine wave of 50 conversions."""
        self._conversions += 1
        return int((0.5 + 0.4 * math.sin(math.tau * self._conversions / 50)) * 2**self.board.adc_bits)

    def _read(self, _: int, offset: int, size: int, start: int) -> int:
        reader = self.readers.get(start + offset)
        return reader() if reader else self.registers[start + offset]

    def _write(self, _: int, offset: int, size: int, value: int, start: int) -> None:
        if writer := self.writers.get(start + offset):
            writer(value)
        else:
            self.registers[start + offset] = value
