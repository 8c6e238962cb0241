"""What the nRF51 and nRF52 share: the UART, TIMER0 and the flash controller."""

from collections.abc import Callable

from unicorn import Uc

from device.boards import Board
from hil.emulators.chips.cortex import SYSTEM_CONTROL, Cortex
from hil.emulators.chips.registers import Uart

CLOCK_HFCLKSTART, CLOCK_HFCLKSTARTED = 0x4000_0000, 0x4000_0100
UART_STARTRX, UART_RXDRDY, UART_TXDRDY, UART_INTENSET = 0x4000_2000, 0x4000_2108, 0x4000_211C, 0x4000_2304
UART_ENABLE, UART_RXD, UART_TXD = 0x4000_2500, 0x4000_2518, 0x4000_251C
TIMER_CAPTURE0, TIMER_CC0, TIMER_CC1 = 0x4000_8040, 0x4000_8540, 0x4000_8544
NVMC_READY, NVMC_CONFIG, NVMC_ERASEPAGE = 0x4001_E400, 0x4001_E504, 0x4001_E508


class Nrf(Cortex):
    regions: tuple[tuple[int, int], ...] = (0x4000_0000, 0x2_0000), (0x5000_0000, 0x1000), SYSTEM_CONTROL
    serial_irq, timer_irq = 2, 8
    uart = Uart(UART_TXD, UART_TXDRDY, tx_ready=1, rx_data=UART_RXD, rx_status=UART_RXDRDY, rx_ready=1)
    page: int  # bytes that one erase clears

    def __init__(self, cpu: Uc, board: Board, clock: Callable[[], float]):
        super().__init__(cpu, board, clock)
        self.store = bytearray(b"\xff" * board.store)  # the only flash that firmware may change
        self._store_start = board.flash_origin + board.flash
        cpu.mmio_map(self._store_start, board.store, self._load, None, self._program, None)

    def reset(self) -> int:
        self.readers |= {
            CLOCK_HFCLKSTARTED: lambda: self.registers[CLOCK_HFCLKSTART],
            NVMC_READY: lambda: 1,
        }
        self.writers |= {
            TIMER_CAPTURE0: self._capture,
            TIMER_CC1: self._compare,
            NVMC_ERASEPAGE: self._erase,
        }
        return super().reset()

    def listening(self) -> bool:
        started = self.registers[UART_ENABLE] == 4 and self.registers[UART_STARTRX]
        return bool(started and self.registers[UART_INTENSET] & 4) and self.enabled(self.serial_irq)

    def change_flash(self, offset: int, content: bytes) -> None:
        """Every erase and every write of the store ends here."""
        self.store[offset : offset + len(content)] = content

    def _capture(self, _: int) -> None:
        self.registers[TIMER_CC0] = int(self.clock() * 1e6) & 0xFFFF_FFFF

    def _compare(self, count: int) -> None:
        if self.enabled(self.timer_irq):
            self.ring_at(count)

    def _load(self, cpu: Uc, offset: int, size: int, _: None) -> int:
        return int.from_bytes(self.store[offset : offset + size], "little")

    def _program(self, cpu: Uc, offset: int, size: int, value: int, _: None) -> None:
        if self.registers[NVMC_CONFIG] == 1 and size == 4:  # writing only ever clears bits
            self.change_flash(offset, (self._load(cpu, offset, 4, None) & value).to_bytes(4, "little"))

    def _erase(self, address: int) -> None:
        offset = address - self._store_start
        if self.registers[NVMC_CONFIG] == 2 and offset in range(0, len(self.store), self.page):
            self.change_flash(offset, b"\xff" * self.page)
