"""From a float model to an integer program."""

from contextlib import suppress

from export.errors import UserError
from export.model import Model
from export.program import Program
from export.quantise.chain import compile_chain
from export.quantise.loss import negligible
from export.quantise.precision import PRECISIONS, cheapest_first


def quantise(
    model: Model, bits: int | None = None, core: str | None = None, precision: str | None = None
) -> Program:
    """Compile at the cheapest precision that costs next to nothing, unless one is named.

    `bits` or `precision` overrides the model's settings. The program runs on any core: `core` only says
    which one's costs to go by.
    """
    if bits not in (None, 16, 32):
        raise UserError(f"words have 16 or 32 bits, not {bits}.")
    if name := precision or (None if bits else model.precision):
        if name not in PRECISIONS:
            raise UserError(f"there is no precision {name!r}. Choose from {', '.join(PRECISIONS)}.")
        return compile_chain(model, PRECISIONS[name])
    *cheaper, finest = cheapest_first(bits or model.bits, core)
    for cheap in cheaper:
        with suppress(UserError):
            program = compile_chain(model, cheap)
            if negligible(model, program):
                return program
    return compile_chain(model, finest)
