"""Calls on the 32-bit cores."""

from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from benchmarks.probe import cycles
from benchmarks.probe.calls import MOST_INSTRUCTIONS, Call, Fault, Probe
from device import cores
from export.compilers import elf
from hil.emulators.cores import CORES

_SIZE = 16 << 20  # of each region
_FLASH, _GLOBALS, _ARRAYS, _STACK = 0x08000000, 0x20000000, 0x22000000, 0x24000000
_RETURN = _FLASH + _SIZE - 4
_ENTRY_SP = _STACK + _SIZE - 256  # arguments that do not fit in registers lie above it

_SCRIPT = f"""
PHDRS {{ flash PT_LOAD; ram PT_LOAD; }}
SECTIONS {{
    .text {_FLASH:#x} : {{ *(.text* .rodata* .srodata*) }} :flash
    . = {_GLOBALS:#x};
    __data_start = .;
    .data : {{ *(.data* .sdata*) }} :ram
    .bss : {{ *(.bss* .sbss*) _end = .; }} :ram
    /DISCARD/ : {{ *(.ARM.exidx* .eh_frame*) }}
}}
"""


def _named(constants: object, prefix: str, letter: str, numbers: range) -> dict[str, int]:
    return {f"{letter}{n}": getattr(constants, f"{prefix}{letter.upper()}{n}") for n in numbers}


def _preserved(core: str) -> dict[str, int]:
    """The registers that a function must leave as it found them."""
    if cores.CORES[core].architecture == "riscv":
        fixed = {"gp": riscv.UC_RISCV_REG_GP, "tp": riscv.UC_RISCV_REG_TP}
        return _named(riscv, "UC_RISCV_REG_", "s", range(12)) | fixed
    floats = range(16, 32) if "-mfpu" in cores.CORES[core].gcc else range(0)
    return _named(arm, "UC_ARM_REG_", "r", range(4, 12)) | _named(arm, "UC_ARM_REG_", "s", floats)


def support(entries: Sequence[str]) -> dict[str, str]:
    """The files that turn some functions into a program."""
    names = [f'"{entry}"' for entry in entries]
    return {
        "probe.ld": f"ENTRY({names[0]})\nEXTERN({' '.join(names)}){_SCRIPT}",
        "memory.c": (files("device") / "boards/bare-metal/memory.c").read_text("utf-8"),
    }


class UnicornProbe(Probe):
    int_type = np.int32

    def __init__(self, program: Path, core: str, watched: bool) -> None:
        super().__init__(program)
        self._name, self._core = core, CORES[core]
        self._cpu = self._core.create()
        self._cpu.mem_map(_FLASH, _SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        for region in (_GLOBALS, _ARRAYS, _STACK):
            self._cpu.mem_map(region, _SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        for address, content in elf.segments(program):
            self.write(address, content)
        self._blocks: dict[tuple[int, int], list[cycles.Instruction]] = {}
        self._instructions: dict[int, cycles.Instruction] = {}
        self.trace: list[cycles.Instruction] = []  # what the last call executed
        self._arrays: list[range] = []
        self._lowest = _ENTRY_SP
        if watched:
            access = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
            self._cpu.hook_add(unicorn.UC_HOOK_BLOCK, self._on_block)
            self._cpu.hook_add(access, self._on_array, begin=_ARRAYS, end=_ARRAYS + _SIZE - 1)
            self._cpu.hook_add(access, self._on_stack, begin=_STACK, end=_STACK + _SIZE - 1)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._cpu.mem_read(address, size))

    def write(self, address: int, content: bytes) -> None:
        self._cpu.mem_write(address, content)

    def _free_memory(self) -> int:
        return _ARRAYS

    def _run(self, address: int, values: list[np.integer], arrays: list[range], returns: np.dtype) -> Call:
        cpu, core = self._cpu, self._core
        words = np.array([int(value) % 2**32 for value in values], "<u4")
        for register, word in zip(core.arguments, words.tolist(), strict=False):
            cpu.reg_write(register, word)
        self.write(_ENTRY_SP, words[len(core.arguments) :].tobytes())
        kept = {name: (register, 0x5AFE0000 + register) for name, register in _preserved(self._name).items()}
        kept["sp"] = core.sp, _ENTRY_SP
        for register, value in kept.values():
            cpu.reg_write(register, value)
        cpu.reg_write(core.link, _RETURN | core.thumb)

        self.trace, self._arrays, self._lowest = [], arrays, _ENTRY_SP
        try:
            cpu.emu_start(address | core.thumb, _RETURN)
        except unicorn.UcError as error:
            raise Fault(f"{error} near {cpu.reg_read(core.pc):#x} in {self.program}") from error

        if lost := [name for name, (register, value) in kept.items() if cpu.reg_read(register) != value]:
            raise Fault(f"it did not restore {', '.join(lost)}")
        result = np.array([cpu.reg_read(register) for register in core.arguments[:2]], "<u4").view(returns)[0]
        count_cycles = partial(cycles.MODELS[self._name], self.trace)
        return Call(int(result), len(self.trace), _ENTRY_SP - self._lowest, count_cycles)

    def _on_block(self, _cpu: unicorn.Uc, address: int, size: int, _: None) -> None:
        if address == _RETURN:
            return
        if (address, size) not in self._blocks:
            block = list(cycles.decode(self._name, self.read(address, size), address))
            self._instructions |= {instruction.address: instruction for instruction in block}
            if sum(instruction.size for instruction in block) != size:
                raise Fault(f"it ran into something other than code after {address:#x} in {self.program}")
            self._blocks[address, size] = block
        self.trace += self._blocks[address, size]
        self._stack_pointer()
        if len(self.trace) > MOST_INSTRUCTIONS:
            raise Fault("it did not return")

    def _on_array(
        self, _cpu: unicorn.Uc, _access: int, address: int, size: int, _value: int, _: None
    ) -> None:
        self._core.repair_it_state(self._cpu)
        if not any(address in array and address + size <= array.stop for array in self._arrays):
            raise Fault("it reached outside an array")

    def _on_stack(
        self, cpu: unicorn.Uc, _access: int, address: int, _size: int, _value: int, _: None
    ) -> None:
        self._core.repair_it_state(self._cpu)
        if address < self._stack_pointer():
            instruction = self._instructions[cpu.reg_read(self._core.pc)]
            # A push stores first and then moves the pointer, which no interrupt can come between.
            if not (
                "push" in instruction.name or ("sp" in instruction.operands and "!" in instruction.operands)
            ):
                raise Fault(f"`{instruction.name} {instruction.operands}` reached below the stack pointer")
            self._lowest = min(self._lowest, address)

    def _stack_pointer(self) -> int:
        pointer = self._cpu.reg_read(self._core.sp)
        if not _STACK <= pointer <= _ENTRY_SP:
            raise Fault("the stack pointer left the stack")
        self._lowest = min(self._lowest, pointer)
        return int(pointer)
