"""From a float model to an integer program."""

from contextlib import suppress

from export.errors import UserError
from export.loss import negligible
from export.model import Model
from export.program import Program
from export.quantise.chain import Precision, compile_chain

# Cheapest first. A third limb of weights costs a Cortex-M0 half as much again.
PRECISIONS = (
    Precision(bits=16, limbs=1, table_error=2.0**-17),
    Precision(bits=32, limbs=2, table_error=2.0**-26),
    Precision(bits=32, limbs=3, table_error=2.0**-29),
)


def quantise(model: Model, bits: int | None = None) -> Program:
    """Compile at the cheapest precision that costs next to nothing, within `bits` or the model's setting."""
    if bits not in (None, 16, 32):
        raise UserError(f"words have 16 or 32 bits, not {bits}.")
    *cheaper, finest = (p for p in PRECISIONS if (bits or model.bits) in (None, p.bits))
    for precision in cheaper:
        with suppress(UserError):
            program = compile_chain(model, precision)
            if negligible(model, program):
                return program
    return compile_chain(model, finest)
