"""The processor cores, as unicorn knows them."""

from dataclasses import dataclass

import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from device import cores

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

    def repair_it_state(self, cpu: unicorn.Uc) -> None:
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


def _describe(architecture: str, model: str) -> Core:
    if architecture == "arm":
        return Core(
            unicorn.UC_ARCH_ARM,
            unicorn.UC_MODE_THUMB,
            getattr(arm, f"UC_CPU_ARM_{model}"),
            thumb=1,
            pc=arm.UC_ARM_REG_PC,
            sp=arm.UC_ARM_REG_SP,
            link=arm.UC_ARM_REG_LR,
            arguments=tuple(range(arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R3 + 1)),
        )
    return Core(
        unicorn.UC_ARCH_RISCV,
        unicorn.UC_MODE_RISCV32,
        getattr(riscv, f"UC_CPU_RISCV32_{model}"),
        thumb=0,
        pc=riscv.UC_RISCV_REG_PC,
        sp=riscv.UC_RISCV_REG_SP,
        link=riscv.UC_RISCV_REG_RA,
        arguments=tuple(range(riscv.UC_RISCV_REG_A0, riscv.UC_RISCV_REG_A7 + 1)),
    )


CORES = {
    name: _describe(core.architecture, core.unicorn) for name, core in cores.CORES.items() if core.unicorn
}
