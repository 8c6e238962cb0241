"""Activations as tables, each fitted to the range that its layer uses."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from export.errors import UserError
from export.model import Floats, Ints, activations
from export.program import word_limit
from export.quantise.precision import Precision

FEWEST_INDEX_BITS = 3
HEADROOM = 1.002  # over the largest output at the fitted points, for what lies between them and for rounding
# Where each named activation is within 2^-16 of flat. It is within 2^-32 at twice that.
FLAT = {"elu": (-11, np.inf), "relu": (0, np.inf), "tanh": (-6, 6), "sigmoid": (-11, 11)}


@dataclass(frozen=True)
class Table:
    """`entries` span the inputs from `low` to `low + width`. One count of an output is worth `step`."""

    entries: Ints
    index_bits: int
    low: float
    width: float
    step: float
    error: float


def fit(
    kind: str, span: tuple[float, float], precision: Precision, centred: bool, most_index_bits: int
) -> Table:
    """The smallest table within the precision's error. Unless it is `centred`, word 0 stands for 0."""
    low, high = _without_flat_ends(kind, span, precision.bits)
    high = max(high, low + 2.0**-10)
    for index_bits in range(FEWEST_INDEX_BITS, most_index_bits + 1):
        table = _tabulate(kind, low, high, precision, centred, index_bits)
        if table.error <= precision.table_error:
            break
    return table


def _without_flat_ends(kind: str, span: tuple[float, float], bits: int) -> list[float]:
    if kind in FLAT:
        return np.clip(span, *np.multiply(FLAT[kind], bits // 16)).tolist()
    grid = np.linspace(*span, activations.GRID)
    values = activations.apply(kind, grid)
    if not np.isfinite(values).all():
        raise UserError(f"the activation {kind} is not finite from {span[0]:.3g} to {span[1]:.3g}.")
    left, right = (np.abs(values - end) > np.ptp(values) * 2.0**-bits for end in values[[0, -1]])
    return [grid[max(left.argmax() - 1, 0)], grid[::-1][max(right[::-1].argmax() - 1, 0)]]


def _knots(kind: str, low: float, high: float, segments: int) -> tuple[Floats, float]:
    """The ends of all segments but the first and last, and their length. The first two kinks are ends."""
    length = (high - low) / (segments - 3)
    kinks = [] if kind in FLAT else activations.kinks(kind, low, high)
    if len(kinks) > 1 and (between := (kinks[1] - kinks[0]) // length):
        length = (kinks[1] - kinks[0]) / between
    origin = kinks[0] if kinks else 0.0
    return origin + (np.arange(segments - 1) - np.ceil((origin - low) / length)) * length, length


def _tabulate(
    kind: str, low: float, high: float, precision: Precision, centred: bool, index_bits: int
) -> Table:
    """The first and last segments are flat, which saves a Cortex-M4 a clip."""
    function, segments, bits = partial(activations.apply, kind), 1 << index_bits, precision.bits
    knots, length = _knots(kind, low, high, segments)
    where = np.cos(np.pi * (np.arange(16) + 0.5) / 16) / 2  # Chebyshev points, from a segment's middle
    exact = function((knots[:-1, None] + knots[1:, None]) / 2 + where * length)
    entries: np.ndarray
    fitted: np.ndarray
    if bits == 16:
        entries = _balanced(function(knots), function(knots[:-1] + length / 2))
        fitted = entries[:-1, None] + np.diff(entries)[:, None] * (where + 0.5)
        rise = np.abs(np.diff(entries)).max()
        entries, constant = np.pad(entries, 1, mode="edge"), np.ones(1)
    else:
        # For a Cortex-M0, a cubic's partial results leave one bit of a word spare and a quadratic's four.
        degree, argument, spare = (2, (where + 0.5) / 2, 16) if precision.truncates else (3, where, 2)
        entries = np.polynomial.polynomial.polyfit(argument, exact.T, degree).T
        fitted = np.polynomial.polynomial.polyval(argument, entries.T)
        rise = spare * (np.abs(entries[:, 1:]) @ [1, 0.5, 0.25][:degree]).max()
        constant, (first, last) = np.eye(degree + 1)[0], function(knots[[0, -1]])
        entries = np.vstack([first * constant, entries, last * constant])
    zero = (fitted.max() + fitted.min()) / 2 if centred else 0.0
    # The outputs, and each partial result of the interpolation, fit a word.
    step = HEADROOM * max(np.abs(fitted - zero).max(), rise, 2.0**-60) / word_limit(bits)
    words = np.rint((entries - zero * constant) / step).astype(np.int64)
    if bits == 32:  # a few bits are plenty for the highest power, and spare a Cortex-M0 a multiply
        kept = 13 if precision.truncates else 15
        words[:, -1] &= -1 << max(0, int(np.abs(words[:, -1]).max()).bit_length() - kept)
    error = np.sqrt(np.mean((fitted - exact) ** 2)) / (step * 2**bits)
    return Table(words, index_bits, knots[0] - length, segments * length, step, error)


def _balanced(knots: Floats, middles: Floats) -> Floats:
    """Move the knots so that the chords cut through the curve, where they would lie to one side of it."""
    sag = np.pad((knots[:-1] + knots[1:]) / 2 - middles, 1, mode="edge")
    return knots - (sag[:-1] + sag[1:]) / 3
