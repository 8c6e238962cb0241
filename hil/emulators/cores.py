"""The processor cores, as unicorn knows them."""

from dataclasses import dataclass

import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

_IT_STATE = 0x0600_FC00


@dataclass(frozen=True)
class Core:
    architecture: int
    mode: int
    model: int
    thumb: int  # 1 where a jump's address has its low bit set
    pc: int
    sp: int
    link: int
    arguments: tuple[int, ...]

    def create(self) -> unicorn.Uc:
        # UC_MODE_MCLASS would override the model, and let a Cortex-M0 divide.
        cpu = unicorn.Uc(self.architecture, self.mode)
        cpu.ctl_set_cpu_model(self.model)
        return cpu

    def mend(self, cpu: unicorn.Uc) -> None:
        """Call from a hook on a load or a store. For those, unicorn writes the state of a Thumb IT block to
        the status register and never clears it, so later instructions would be skipped."""
        if self.thumb and (status := cpu.reg_read(arm.UC_ARM_REG_CPSR)) & _IT_STATE:
            cpu.reg_write(arm.UC_ARM_REG_CPSR, status & ~_IT_STATE)

    def lengths(self, code: bytes) -> list[int]:
        """The size of each instruction in `code`."""
        sizes, at = [], 0
        while at < len(code):
            wide = code[at + 1] >= 0xE8 if self.thumb else code[at] & 3 == 3
            sizes.append(4 if wide else 2)
            at += sizes[-1]
        return sizes


def _cortex(model: int) -> Core:
    registers = arm.UC_ARM_REG_PC, arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR
    arguments = tuple(range(arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R3 + 1))
    return Core(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB, model, 1, *registers, arguments)


CORES = {
    "cortex-m4": _cortex(arm.UC_CPU_ARM_CORTEX_M4),
    "cortex-m0": _cortex(arm.UC_CPU_ARM_CORTEX_M0),
    "rv32im": Core(
        unicorn.UC_ARCH_RISCV,
        unicorn.UC_MODE_RISCV32,
        riscv.UC_CPU_RISCV32_SIFIVE_E31,
        0,
        riscv.UC_RISCV_REG_PC,
        riscv.UC_RISCV_REG_SP,
        riscv.UC_RISCV_REG_RA,
        tuple(range(riscv.UC_RISCV_REG_A0, riscv.UC_RISCV_REG_A7 + 1)),
    ),
}
