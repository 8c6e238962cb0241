"""Compiling one dense layer, with the proof that no sum overflows."""

from dataclasses import dataclass, replace

import numpy as np

from export.errors import UserError
from export.model import Dense, Floats, Ints, Layer
from export.program import Sums, limb_bits, word_limit
from export.quantise import tables
from export.quantise.precision import Precision
from export.quantise.rounding import Rounder

MARGIN = 1.15  # room beyond the largest value that a hidden layer was seen to take
WIDEST_TWO_LIMBS = 128  # inputs. More leave each weight too few bits in two limbs.
LIMB_HEADROOM = 0.9  # of the range of a sum in limbs that is used. Less costs the weights' precision.

Solution = tuple[Sums, Floats | float]  # the layer, and what one count of each of its outputs is worth


@dataclass(frozen=True)
class Problem:
    words: Ints  # the layer's inputs, on every example
    weight: Floats  # per count of those
    exact: Floats  # the float model's sums on those examples, and then on some that only set the ranges
    activation: str | None
    following: Layer | None

    @property
    def wanted(self) -> Floats:
        return self.exact[: len(self.words)]

    @property
    def span(self) -> tuple[float, float]:
        slack = (MARGIN - 1) * np.ptp(self.exact) / 2
        return self.exact.min() - slack, self.exact.max() + slack


def solve(problem: Problem, precision: Precision) -> Solution:
    clips = problem.activation is None or (problem.activation == "relu" and not precision.limbs)
    for bound in _sum_bounds(precision, problem.words.shape[1]):
        if solution := (_clipped if clips else _tabulated)(problem, precision, bound):
            return solution
    bits = precision.bits
    way_out = "Use --bits 32." if bits == 16 else "Train it with more regularisation, or a lower degree."
    raise UserError(f"the model's weights are too large for {bits}-bit arithmetic. {way_out}")


def _sum_bounds(precision: Precision, inputs: int) -> list[float]:
    """The bounds to try for a sum's magnitude."""
    if precision.truncates:  # rounding down takes up to 1 from each high word, and the bias makes up for it
        return [(2.0**31 - 2 * inputs - 2) * 2**32]
    if not precision.limbs:
        return [2.0**31 - 1]
    limbs = range(precision.limbs if inputs <= WIDEST_TWO_LIMBS else 3, 4)
    return [LIMB_HEADROOM * 2.0 ** (46 + min(16, (count - 1) * limb_bits(inputs))) for count in limbs]


def _tabulated(problem: Problem, precision: Precision, bound: float) -> Solution | None:
    assert problem.activation
    unit = 2.0 ** (2 * precision.bits - 32)  # at 32 bits, the table spans high words
    spare_bits = 4 if precision.limbs else 16  # a table's segment spans at least this many bits of a sum
    for most in range(precision.most_index_bits, tables.FEWEST_INDEX_BITS - 1, -1):
        table = tables.fit(
            problem.activation, problem.span, precision, isinstance(problem.following, Dense), most
        )
        gain = unit / table.width
        rounder = Rounder(problem.words, problem.weight * gain, (problem.wanted - table.low) * gain)
        if stage := _fit(rounder, range(30, table.index_bits + spare_bits - 1, -1), precision, bound):
            return replace(stage, table=table.entries), table.step
    return None


def _clipped(problem: Problem, precision: Precision, bound: float) -> Solution | None:
    """A layer with no activation, or with ReLU."""
    bits, ranges = precision.bits, np.ones(len(problem.weight))
    if problem.activation:  # the same for all, or a neuron that is hardly ever active would get none
        ranges *= problem.span[1] - min(problem.exact.max(), 0)
    elif problem.following:
        ranges *= MARGIN * np.abs(problem.exact).max(axis=0)
    step = np.maximum(ranges, 2.0**-20) / word_limit(bits)
    # The half makes the shift round to nearest.
    rounder = Rounder(problem.words, problem.weight / step[:, None], problem.wanted / step + 0.5)
    shifts = range(15, -1, -1) if bits == 16 else range(32, 15, -1)
    stage = _fit(rounder, shifts, precision, bound)
    if not stage:
        return None
    shift = 32 - stage.shift if stage.truncates else stage.shift
    return replace(stage, shift=shift, rectifies=bool(problem.activation)), step


def _fit(rounder: Rounder, shifts: range, precision: Precision, bound: float) -> Sums | None:
    """Weights and biases at the first of `shifts` for which no input can take a sum beyond `bound`."""
    bits, truncates = precision.bits, precision.truncates
    # A Cortex-M0 needs the spare bit of a weight to truncate, and is spared the low half of an exact bias.
    largest = word_limit(bits - 1 if truncates else bits)
    grain = 2 ** (32 if truncates else bits - 16)

    def fits(weight: Floats, bias: Floats) -> bool:
        reach = np.abs(weight).sum(axis=1) * 2.0 ** (bits - 1) + np.abs(bias)
        return bool(reach.max() <= bound and np.abs(weight).max() <= largest)

    for shift in shifts:
        if fits(rounder.weight * 2.0**shift, rounder.bias * 2.0**shift):
            weight, bias = rounder.rounded(2.0**shift)
            grains = np.rint(bias / grain).astype(np.int64)
            if fits(weight, grains * float(grain)):
                whole = grains + (weight.shape[1] + 1) // 2 if truncates else grains * grain
                return Sums(0, 0, weight.astype(np.int64), whole, shift, truncates=truncates)
    return None
