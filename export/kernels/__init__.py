"""Assembly for one pass of a program: one generator, and a description of each core and kind of sum."""

from functools import lru_cache

from device import cores
from export.kernels import avr, cortex_m0, cortex_m0_limbs, cortex_m4, rv32im, rv32im_carryless
from export.kernels.core import Core
from export.kernels.generator import Kernel, generate
from export.program import Products, Program, Sums

STAGES = {Sums.kind, Products.kind}  # a program with any other kind runs as portable C

# For 16-bit words, sums of high words, and 64-bit sums. A compiler takes the first core whose condition
# holds. Other cores run the portable C.
CORES: dict[str, tuple[type[Core], ...]] = {
    "cortex-m4": (cortex_m4.Short, cortex_m4.High, cortex_m4.Long),
    "cortex-m0": (cortex_m0.Short, cortex_m0.High, cortex_m0_limbs.Long),
    "rv32im": (rv32im.Short, rv32im.High, rv32im_carryless.Long),
}
# What stands in for those whose weights take more room than a word of the program's.
PACKED: dict[type[Core], type[Core] | None] = {
    cortex_m0.Short: cortex_m0.PackedShort,
    cortex_m0.High: cortex_m0.PackedHigh,
    cortex_m0_limbs.Long: None,
}


@lru_cache(maxsize=8)
def kernel(program: Program, core: str, compact: bool = False) -> Kernel | None:
    """None where the portable C runs. It is the `compact` form of monomials, which it reads from a table."""
    family, kinds = cores.CORES[core].kernels, {stage.kind for stage in program.stages}
    if family is None or not kinds <= STAGES:
        return None
    if family == "avr":  # its one form is compact
        return avr.generate(program)
    if compact and Products.kind in kinds:
        return None
    fast = program.by_sums(*CORES[family]).for_program(program)
    description = PACKED.get(fast, fast) if compact else fast
    return generate(program, description(compact)) if description else None


def stack_bytes(program: Program, core: str, compact: bool = False) -> int:
    """The stack that a kernel takes, which a compiler's own account leaves out."""
    found = kernel(program, core, compact)
    return found.stack if found else 0
