"""The precisions that a model can be compiled at."""

from dataclasses import dataclass

from device.cores import CORES


@dataclass(frozen=True)
class Precision:
    name: str
    bits: int
    table_error: float  # what is not worth a larger table, as a share of the output's range
    # With 64-bit sums, the half words that a core without a long multiply cuts each weight into.
    limbs: int | None = None
    most_index_bits: int = 8  # of a table

    @property
    def truncates(self) -> bool:
        return self.bits == 32 and not self.limbs


HALF_WORDS = Precision("half-words", 16, 2.0**-17)
HIGH_WORDS = Precision("high-words", 32, 2.0**-25)
FINE_HIGH_WORDS = Precision("fine-high-words", 32, 2.0**-28, most_index_bits=9)
TWO_LIMBS = Precision("two-limbs", 32, 2.0**-26, limbs=2)
THREE_LIMBS = Precision("three-limbs", 32, 2.0**-29, limbs=3)  # costs a Cortex-M0 half as much again

PRECISIONS = {p.name: p for p in (HALF_WORDS, HIGH_WORDS, FINE_HIGH_WORDS, TWO_LIMBS, THREE_LIMBS)}


def cheapest_first(bits: int | None, core: str | None) -> list[Precision]:
    """Those of that word length, if one is given, that pay on the core."""
    high_words = core is None or CORES[core].high_words
    return [p for p in PRECISIONS.values() if bits in (None, p.bits) and (high_words or not p.truncates)]
