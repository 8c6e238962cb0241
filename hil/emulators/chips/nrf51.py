"""The nRF51's UART, TIMER0, ADC and flash controller."""

from collections.abc import Callable

from unicorn import Uc

from device.boards import Board
from hil.emulators.chips.cortex import SYSTEM_CONTROL, Cortex

CLOCK_HFCLKSTART, CLOCK_HFCLKSTARTED = 0x4000_0000, 0x4000_0100
UART_STARTRX, UART_RXDRDY, UART_TXDRDY, UART_INTENSET = 0x4000_2000, 0x4000_2108, 0x4000_211C, 0x4000_2304
UART_ENABLE, UART_RXD, UART_TXD = 0x4000_2500, 0x4000_2518, 0x4000_251C
ADC_END, ADC_RESULT = 0x4000_7100, 0x4000_7508
TIMER_CAPTURE0, TIMER_CC0, TIMER_CC1 = 0x4000_8040, 0x4000_8540, 0x4000_8544
NVMC_READY, NVMC_CONFIG, NVMC_ERASEPAGE = 0x4001_E400, 0x4001_E504, 0x4001_E508
PAGE = 1024


class Peripherals(Cortex):
    regions = (0x4000_0000, 0x2_0000), (0x5000_0000, 0x1000), SYSTEM_CONTROL
    uart_irq, timer_irq = 2, 8

    def __init__(self, cpu: Uc, board: Board, clock: Callable[[], float]):
        super().__init__(cpu, board, clock)
        self.store = bytearray(b"\xff" * board.store)  # the only flash that firmware may change
        self._store_start = board.flash_origin + board.flash
        cpu.mmio_map(self._store_start, board.store, self._load, None, self._program, None)

    def reset(self) -> int:
        self.readers |= {
            CLOCK_HFCLKSTARTED: lambda: self.registers[CLOCK_HFCLKSTART],
            UART_RXDRDY: lambda: bool(self.received),
            UART_RXD: self.take,
            UART_TXDRDY: lambda: 1,
            ADC_END: lambda: 1,
            ADC_RESULT: self.convert,
            NVMC_READY: lambda: 1,
        }
        self.writers |= {
            UART_TXD: self.transmit,
            TIMER_CAPTURE0: self._capture,
            TIMER_CC1: self._compare,
            NVMC_ERASEPAGE: self._erase,
        }
        return super().reset()

    def listening(self) -> bool:
        started = self.registers[UART_ENABLE] == 4 and self.registers[UART_STARTRX]
        return bool(started and self.registers[UART_INTENSET] & 4) and self.enabled(self.uart_irq)

    def change_flash(self, offset: int, content: bytes) -> None:
        """Every erase and every write of the store ends here."""
        self.store[offset : offset + len(content)] = content

    def _capture(self, _: int) -> None:
        self.registers[TIMER_CC0] = int(self.clock() * 1e6) & 0xFFFF_FFFF

    def _compare(self, count: int) -> None:
        now = self.clock()
        if self.enabled(self.timer_irq):
            self.alarm = now + ((count - int(now * 1e6)) & 0xFFFF_FFFF) / 1e6

    def _load(self, cpu: Uc, offset: int, size: int, _: None) -> int:
        return int.from_bytes(self.store[offset : offset + size], "little")

    def _program(self, cpu: Uc, offset: int, size: int, value: int, _: None) -> None:
        if self.registers[NVMC_CONFIG] == 1 and size == 4:  # writing only ever clears bits
            self.change_flash(offset, (self._load(cpu, offset, 4, None) & value).to_bytes(4, "little"))

    def _erase(self, address: int) -> None:
        offset = address - self._store_start
        if self.registers[NVMC_CONFIG] == 2 and offset in range(0, len(self.store), PAGE):
            self.change_flash(offset, b"\xff" * PAGE)
