"""The vector table and interrupt controller of a Cortex-M."""

from unicorn import arm_const as arm

from hil.emulators.chips.chip import Chip

SYSTEM_CONTROL = 0xE000_E000, 0x1000
VTOR = 0xE000_ED08
_NVIC_ENABLE = 0xE000_E100
_FRAME = 32  # bytes that the core pushes on taking an interrupt


class Cortex(Chip):
    serial_irq: int
    timer_irq: int  # -1 is SysTick

    def reset(self) -> int:
        super().reset()
        self._enabled = 0
        self.writers[_NVIC_ENABLE] = self._enable
        self.writers[_NVIC_ENABLE + 4] = lambda bits: self._enable(bits << 32)
        return self.boot()

    def boot(self) -> int:
        """Do what the chip does before it runs code from flash, and return that code's address."""
        self.registers[VTOR] = self.board.flash_origin
        self.cpu.reg_write(arm.UC_ARM_REG_SP, self._vector(0))
        return self._vector(1)

    def enabled(self, irq: int) -> bool:
        return bool(self._enabled >> irq & 1)

    def interrupt(self, timer: bool, back: int) -> int:
        frame = (self.cpu.reg_read(arm.UC_ARM_REG_SP) - _FRAME) & ~7
        self.cpu.mem_write(frame, bytes(_FRAME))
        self.cpu.reg_write(arm.UC_ARM_REG_SP, frame)
        self.cpu.reg_write(arm.UC_ARM_REG_LR, back | 1)
        return self._vector(16 + (self.timer_irq if timer else self.serial_irq))

    def _enable(self, bits: int) -> None:
        self._enabled |= bits

    def _vector(self, number: int) -> int:
        return int.from_bytes(self.cpu.mem_read(self.registers[VTOR] + 4 * number, 4), "little")
