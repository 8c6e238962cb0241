"""The FE310's clocks, UART0, timer and interrupt controller."""

from unicorn import riscv_const as riscv

from hil.emulators.chips.chip import Chip
from hil.emulators.chips.registers import Uart

MTIMECMP_LOW, MTIMECMP_HIGH, MTIME_LOW, MTIME_HIGH = 0x0200_4000, 0x0200_4004, 0x0200_BFF8, 0x0200_BFFC
PLIC_UART_PRIORITY, PLIC_ENABLE, PLIC_CLAIM = 0x0C00_000C, 0x0C00_2000, 0x0C20_0004
PRCI_HFROSCCFG, PRCI_HFXOSCCFG, PRCI_PLLCFG = 0x1000_8000, 0x1000_8004, 0x1000_8008
UART_TXDATA, UART_RXDATA, UART_RXCTRL, UART_IE = 0x1001_3000, 0x1001_3004, 0x1001_300C, 0x1001_3010
UART_SOURCE = 3
TICK_HZ = 32_768
TOP = 1 << 31  # ready, locked, empty, or an interrupt as against a fault


class Peripherals(Chip):
    regions = (0x0200_0000, 0x1_0000), (0x0C00_0000, 0x40_0000), (0x1000_0000, 0x4_0000)
    uart = Uart(tx_data=UART_TXDATA, tx_status=UART_TXDATA, rx_data=UART_RXDATA, rx_empty=TOP)

    def reset(self) -> int:
        registers = self.registers
        self.readers |= {
            PRCI_HFROSCCFG: lambda: registers[PRCI_HFROSCCFG] | TOP,
            PRCI_HFXOSCCFG: lambda: registers[PRCI_HFXOSCCFG] | TOP,
            PRCI_PLLCFG: lambda: registers[PRCI_PLLCFG] | TOP,
            PLIC_CLAIM: lambda: UART_SOURCE,
            MTIME_LOW: lambda: int(self.clock() * TICK_HZ) & 0xFFFF_FFFF,
            MTIME_HIGH: lambda: int(self.clock() * TICK_HZ) >> 32,
        }
        self.writers |= {MTIMECMP_HIGH: self._compare}
        return super().reset()

    def listening(self) -> bool:
        routed = self.registers[PLIC_UART_PRIORITY] and self.registers[PLIC_ENABLE] >> UART_SOURCE & 1
        return bool(routed and self.registers[UART_RXCTRL] & 1 and self.registers[UART_IE] & 2)

    def interrupt(self, timer: bool, back: int) -> int:
        self.cpu.reg_write(riscv.UC_RISCV_REG_MCAUSE, TOP | (7 if timer else 11))
        self.cpu.reg_write(riscv.UC_RISCV_REG_MEPC, back)
        self.cpu.reg_write(riscv.UC_RISCV_REG_MSTATUS, 3 << 11)  # mret stays in machine mode
        return int(self.cpu.reg_read(riscv.UC_RISCV_REG_MTVEC))

    def _compare(self, high: int) -> None:
        self.alarm = None if high == 0xFFFF_FFFF else (high << 32 | self.registers[MTIMECMP_LOW]) / TICK_HZ
