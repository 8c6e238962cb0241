"""A model's 32-bit samples: their units, and how they are scaled to words."""

import numpy as np

from export.model import Model
from export.model.simulation import one_step_errors
from export.program import Scaling, word_limit
from export.program.units import Units

HEADROOM = 256  # samples reach this many times the signal's range, for a learner or a trend to follow it
FINENESS = 64  # but a count stays this much finer than the one-step error, which it then leaves unchanged


def units(model: Model, bits: int) -> Units:
    low, high = model.offset - model.scale, model.offset + model.scale
    if not model.headroom:
        return Units.covering(low, high)
    relative = np.isin(model.channels, model.relative)
    low = np.where(relative, np.fmin(low, np.fmin.reduce(model.examples)), low)
    high = np.where(relative, np.fmax(high, np.fmax.reduce(model.examples)), high)
    times = HEADROOM
    if bits == 32:  # a 16-bit word is coarser than any sample
        error = (one_step_errors(model) / model.scale)[model.target_columns].min()
        times = np.clip(error * 2.0**29 / FINENESS - 1, 0, HEADROOM)
    # `covering` leaves as much room again.
    return Units.covering(low, high, np.where(relative, HEADROOM, times) * (high - low) / 2)


def scaling(model: Model, units: Units, bits: int) -> Scaling:
    middle = np.where(np.isin(model.channels, model.relative), 0, units.encode(model.offset))
    one = 1 << (bits - 1)
    span = np.rint(np.ldexp(model.scale, units.fraction_bits) * one / word_limit(bits)).astype(np.int64)
    span = np.maximum(span, 2)
    reach = span * word_limit(bits) // one
    shift = np.array([31 - bits + value.bit_length() for value in span.tolist()])
    # Rounded down, so that the end of the range stays within the word limit.
    gain = np.array(
        [((one << s) - 1) // value for s, value in zip(shift.tolist(), span.tolist(), strict=True)]
    )
    return Scaling(middle - reach, middle + reach, middle, gain, span, shift)
