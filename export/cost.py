"""What a model will cost on a core, without compiling it."""

from dataclasses import dataclass

import numpy as np

from export import kernels
from export.model import Model
from export.program import Products, Program, Sums
from export.quantise import quantise

# The portable C under gcc -O2, fitted to measurements, by core and the bits of a word and of a sum.
# Instructions, then cycles, for each: multiply-add, neuron with a table, neuron without, monomial, input,
# pass. Last, the bytes of code.
PORTABLE = {
    ("cortex-m4", 16, 32): ((5, 37, 30, 10, 4, 49), (9, 46, 41, 13, 7, 88), 350),
    ("cortex-m4", 32, 32): ((6, 40, 22, 10, 3, 52), (10, 50, 29, 13, 5, 100), 370),
    ("cortex-m4", 32, 64): ((5, 44, 30, 10, 3, 56), (9, 55, 39, 13, 5, 102), 410),
    ("cortex-m0", 16, 32): ((7, 49, 36, 17, 5, 60), (11, 62, 51, 24, 9, 118), 350),
    ("cortex-m0", 32, 32): ((28, 104, 45, 39, 4, 75), (32, 121, 59, 46, 8, 150), 530),
    ("cortex-m0", 32, 64): ((48, 117, 63, 39, 4, 82), (58, 156, 98, 46, 8, 156), 630),
    ("rv32im", 16, 32): ((7, 36, 27, 14, 5, 45), (11.2, 42, 21, 19, 5, 73), 360),
    ("rv32im", 32, 32): ((7, 31, 18, 14, 5, 49), (11.2, 38, 13, 18, 5, 73), 350),
    ("rv32im", 32, 64): ((12, 36, 25, 14, 5, 62), (17.2, 46, 19, 18, 5, 84), 460),
}
PORTABLE_STACK = 96  # besides the values
CALL = 2  # the instructions that hand a kernel its arguments


@dataclass(frozen=True)
class Cost:
    instructions: int  # of one pass
    cycles: int
    flash: int  # bytes of the pass, its tables and the intervals
    ram: int  # bytes of the predictor's memory and the pass's stack


def estimate(model: Model | Program, core: str, bits: int | None = None, compact: bool = False) -> Cost:
    """A kernel is counted instruction by instruction. The `compact` form gives up speed for flash."""
    program = quantise(model, bits, core) if isinstance(model, Model) else model
    if kernel := kernels.kernel(program, core, compact):
        one = Cost(kernel.instructions + CALL, kernel.cycles + CALL, kernel.flash, kernel.stack)
    else:
        one = _portable(program, core)
    intervals = 0 if program.interval is None else 4 * program.interval.size
    return Cost(one.instructions, one.cycles, one.flash + intervals, one.ram + predictor_bytes(program))


def outgrows(program: Program, core: str, flash: int) -> bool:
    """Whether the fast form takes more than so much `flash`, and the compact one is smaller."""
    fast = estimate(program, core).flash
    return fast > flash and estimate(program, core, compact=True).flash < fast


def predictor_bytes(program: Program) -> int:
    """Those of FTK_PREDICTOR_MEMORY."""
    return 4 * program.width * (2 * program.depth + program.depth // 4 + program.steps + 1)


def _portable(program: Program, core: str) -> Cost:
    word, sum_bits = program.bits // 8, program.sum_bits
    instructions, cycles, code = PORTABLE[core, program.bits, sum_bits]
    sums = [stage for stage in program.stages if isinstance(stage, Sums)]
    entries = sum(stage.table.size for stage in sums if stage.table is not None)
    weights, neurons = sum(stage.weight.size for stage in sums), sum(len(stage.bias) for stage in sums)
    linear = sum(len(stage.bias) for stage in sums if stage.table is None)
    products = sum(len(stage.pairs) for stage in program.stages if isinstance(stage, Products))
    counts = np.array([weights, neurons - linear, linear, products, program.reads, 1])
    flash = code + word * (weights + entries) + sum_bits // 8 * neurons + 4 * products
    stack = PORTABLE_STACK + word * program.values
    return Cost(round(counts @ instructions), round(counts @ cycles), flash, stack)
