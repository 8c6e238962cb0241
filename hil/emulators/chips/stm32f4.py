"""The STM32F4's clock controller, USART2, TIM2, SysTick and ADC1."""

from collections.abc import Callable

from unicorn import UC_PROT_READ, Uc

from device.boards import Board
from hil.emulators.chips.cortex import SYSTEM_CONTROL, Cortex
from hil.emulators.chips.registers import Uart

RCC_CR, RCC_CFGR = 0x4002_3800, 0x4002_3808
USART_SR, USART_DR, USART_CR1 = 0x4000_4400, 0x4000_4404, 0x4000_440C
USART_TXE = 0x4200_0000 + 32 * (USART_SR - 0x4000_0000) + 4 * 7  # one bit's word in the bit-band
RECEIVING = 0x2024  # UE, RXNEIE and RE in USART_CR1
TIM2_CNT = 0x4000_0024
ADC_SR, ADC_DR = 0x4001_2000, 0x4001_204C
SYSTICK_CSR, SYSTICK_RVR = 0xE000_E010, 0xE000_E014


class Peripherals(Cortex):
    regions = (0x4000_0000, 0x8_0000), SYSTEM_CONTROL
    serial_irq, timer_irq = 38, -1
    # The status has TXE and TC, and perhaps RXNE.
    uart = Uart(tx_data=USART_DR, rx_data=USART_DR, rx_status=USART_SR, rx_ready=0xE0, rx_empty=0xC0)

    def __init__(self, cpu: Uc, board: Board, clock: Callable[[], float]):
        super().__init__(cpu, board, clock)
        # There is always room to send. As plain memory, that is quickest to read.
        cpu.mem_map(USART_TXE & ~0xFFF, 0x1000, UC_PROT_READ)
        cpu.mem_write(USART_TXE, b"\1")

    def reset(self) -> int:
        registers = self.registers
        self.readers |= {
            RCC_CR: lambda: registers[RCC_CR] | (registers[RCC_CR] & 1 << 24) << 1,  # the PLL locks at once
            RCC_CFGR: lambda: registers[RCC_CFGR] | (registers[RCC_CFGR] & 3) << 2,
            TIM2_CNT: lambda: int(self.clock() * 1e6) & 0xFFFF_FFFF,
            ADC_SR: lambda: 2,
            ADC_DR: self.convert,
        }
        self.writers |= {SYSTICK_CSR: self._set_systick}
        return super().reset()

    def listening(self) -> bool:
        receiving = self.registers[USART_CR1] & RECEIVING == RECEIVING
        return receiving and self.enabled(self.serial_irq)

    def _set_systick(self, control: int) -> None:
        period = (self.registers[SYSTICK_RVR] + 1) / self.board.clock_hz
        self.alarm = self.clock() + period if control & 3 == 3 else None
