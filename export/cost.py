"""What a model will cost on a core, without compiling it."""

from dataclasses import dataclass

import numpy as np

from device.cores import CORES
from export import kernels
from export.model import Ints, Model
from export.program import Products, Program, Sums
from export.quantise import quantise

PORTABLE_STACK = 96  # besides the values
GATHERING_CODE = 560  # bytes
CALL = 2  # the instructions that hand a kernel its arguments
COPY = 4  # instructions to move a value into or out of a pass; a cycle and a half each


@dataclass(frozen=True)
class Cost:
    instructions: int  # of one pass, for every channel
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
    moves = _moves(program, core)
    tables = sum(4 * table.size for table in (program.interval, program.calibration) if table is not None)
    return Cost(
        one.instructions * program.repeats + moves.instructions,
        one.cycles * program.repeats + moves.cycles,
        one.flash + moves.flash + tables,
        one.ram + moves.ram + predictor_bytes(program),
    )


def outgrows(program: Program, core: str, flash: int) -> bool:
    """Whether the fast form takes more than so much `flash`, and the compact one is smaller."""
    fast = estimate(program, core).flash
    return fast > flash and estimate(program, core, compact=True).flash < fast


def predictor_bytes(program: Program) -> int:
    """Those of FTK_PREDICTOR_MEMORY."""
    return 4 * program.width * (2 * program.depth + program.depth // 4 + program.steps + 1)


def _moves(program: Program, core: str) -> Cost:
    """Gathering the chain's taps from the window, and scattering its outputs to their columns."""
    reads = program.read[:, 1] if program.gathers else np.array([], int)
    writes = np.repeat(program.written, program.steps) if program.scatters else np.array([], int)
    columns = np.concatenate([reads, writes])[:, None] + np.arange(program.repeats)
    scaled = int(np.isin(columns, program.columns(program.relative)).sum())
    instructions, cycles = CORES[core].relative_cost
    copies = COPY * (columns.size - scaled)
    code = (GATHERING_CODE + 2 * len(reads)) if program.gathers else 8 * len(writes)
    return Cost(copies + scaled * instructions, 3 * copies // 2 + scaled * cycles, code, 4 * len(columns))


def _portable(program: Program, core: str) -> Cost:
    each, counts = CORES[core].portable[program.bits, program.sum_bits], operations(program)
    flash, stack = each.code_bytes + table_bytes(program), PORTABLE_STACK + program.bits // 8 * program.values
    return Cost(round(np.dot(counts, each.instructions)), round(np.dot(counts, each.cycles)), flash, stack)


def operations(program: Program) -> Ints:
    """How often the portable C does each thing that a `PortableCost` has a figure for."""
    sums = [stage for stage in program.stages if isinstance(stage, Sums)]
    weights, neurons = sum(stage.weight.size for stage in sums), sum(len(stage.bias) for stage in sums)
    linear = sum(len(stage.bias) for stage in sums if stage.table is None)
    products = sum(len(stage.pairs) for stage in program.stages if isinstance(stage, Products))
    return np.array([weights, neurons - linear, linear, products, program.reads, 1])


def table_bytes(program: Program) -> int:
    """The portable C's weights, biases, activation tables and pairs of factors."""
    weights, tabulated, linear, products, _, _ = operations(program).tolist()
    tables = [stage.table for stage in program.stages if isinstance(stage, Sums)]
    entries = sum(table.size for table in tables if table is not None)
    return (
        program.bits // 8 * (weights + entries) + program.sum_bits // 8 * (tabulated + linear) + 4 * products
    )
