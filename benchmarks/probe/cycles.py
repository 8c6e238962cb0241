"""Estimating the cycles that a run of instructions takes, from the timing tables in each core's manual.

Memory has no wait states, and every fetch hits the cache.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import capstone
from capstone import arm, riscv

from device.cores import CORES


@dataclass(frozen=True)
class Instruction:
    address: int
    size: int
    name: str  # without a condition or a width
    operands: str
    registers: tuple[int, ...]  # its register operands, in the order written
    pointers: tuple[int, ...]  # the registers inside its brackets
    writes_back: bool = False


Trace = Sequence[Instruction]


def decode(core: str, code: bytes, address: int) -> Iterator[Instruction]:
    if CORES[core].architecture == "riscv":
        decoder = capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC)
        register, memory = riscv.RISCV_OP_REG, riscv.RISCV_OP_MEM
    else:
        decoder = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
        register, memory = arm.ARM_OP_REG, arm.ARM_OP_MEM
    decoder.detail = True
    for found in decoder.disasm(code, address):
        bracketed = [operand.mem for operand in found.operands if operand.type == memory]
        yield Instruction(
            found.address,
            found.size,
            found.insn_name().removeprefix("c."),
            found.op_str,
            tuple(operand.reg for operand in found.operands if operand.type == register),
            tuple(r for inside in bracketed for r in (inside.base, getattr(inside, "index", 0)) if r),
            getattr(found, "writeback", False),
        )


def _with_jumps(trace: Trace) -> Iterator[tuple[Instruction, bool]]:
    """Each instruction, and whether it jumped. The last one is the return."""
    for this, following in pairwise(trace):
        yield this, following.address != this.address + this.size
    for last in trace[-1:]:
        yield last, True


def _words_moved(instruction: Instruction) -> int:
    """The words that a load or store of several registers moves; 0 for any other instruction."""
    if "{" not in instruction.operands:
        return 0
    listed = instruction.operands.partition("{")[2]
    return (listed.count(",") + 1) * (2 if listed.startswith("d") else 1)


def _cortex_m0(trace: Trace) -> int:
    """With the single-cycle multiplier."""
    cycles = 0
    for instruction, jumped in _with_jumps(trace):
        single = instruction.name.startswith(("ldr", "str"))
        cycles += 1 + single + _words_moved(instruction) + 2 * jumped + (instruction.name == "bl")
    return cycles


_M4_REFILL = 2  # the manual gives 1 to 3
_M4_SLOW = {
    **dict.fromkeys(["sdiv", "udiv"], 7),  # 2 to 12
    **dict.fromkeys(["ldrd", "strd", "vmla", "vmls", "vnmla", "vnmls", "vfma", "vfms", "vfnma", "vfnms"], 3),
    **dict.fromkeys(["tbb", "tbh"], 2),
    **dict.fromkeys(["vdiv", "vsqrt"], 14),
}


def _cortex_m4(trace: Trace) -> int:
    cycles = 0
    loaded = None  # the register that the last instruction loaded, if the next access can overlap that load
    for instruction, jumped in _with_jumps(trace):
        name, last, loaded = instruction.name, loaded, None
        if name in _M4_SLOW:
            cycles += _M4_SLOW[name]
        elif name.startswith(("ldr", "vldr", "str", "vstr")):
            overlaps = last is not None and last not in instruction.pointers
            buffered = "str" in name and len(instruction.pointers) == 1
            cycles += 1 if overlaps or buffered else 2
            if "ldr" in name and not instruction.writes_back:
                loaded = instruction.registers[0]
        else:
            cycles += 1 + _words_moved(instruction)
        cycles += _M4_REFILL * jumped
    return cycles


_E31_MISPREDICTED = 3
_E31_LATENCY = {
    **dict.fromkeys(["lw", "lwsp"], 2),
    **dict.fromkeys(["lh", "lhu", "lb", "lbu"], 3),
    **dict.fromkeys(["mul", "mulh", "mulhu", "mulhsu"], 5),
    **dict.fromkeys(["div", "divu", "rem", "remu"], 18),  # 2 to 33
}


def _sifive_e31(trace: Trace) -> int:
    """An instruction waits for its registers, and the multiplier does one job at a time."""
    now = multiplier_free = 0
    ready: dict[int, int] = {}
    history: dict[int, int] = {}  # a two-bit counter for each branch
    for instruction, jumped in _with_jumps(trace):
        now = max([now, *(ready.get(r, 0) for r in instruction.registers + instruction.pointers)])
        if latency := _E31_LATENCY.get(instruction.name):
            if not instruction.name.startswith("l"):
                now = max(now, multiplier_free)
                multiplier_free = now + latency
            ready[instruction.registers[0]] = now + latency
        elif instruction.name.startswith("b"):
            count = history.get(instruction.address, 1)
            now += _E31_MISPREDICTED * ((count >= 2) != jumped)
            history[instruction.address] = min(count + 1, 3) if jumped else max(count - 1, 0)
        now += 1
    return now


MODELS: dict[str, Callable[[Trace], int]] = {
    "cortex-m0": _cortex_m0,
    "cortex-m4": _cortex_m4,
    "cortex-m33": _cortex_m4,  # Arm publishes no table for it
    "rv32im": _sifive_e31,
}
