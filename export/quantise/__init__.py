"""From a float model to an integer program."""

from export.errors import UserError
from export.loss import negligible
from export.model import Model
from export.program import Program
from export.quantise.chain import compile_chain


def quantise(model: Model, bits: int | None = None) -> Program:
    """Compile with words of `bits`: by default the model's setting, else 16 if that costs little."""
    if bits := bits or model.bits:
        return compile_chain(model, bits)
    try:
        short = compile_chain(model, 16)
    except UserError:
        return compile_chain(model, 32)
    return short if negligible(model, short) else compile_chain(model, 32)
