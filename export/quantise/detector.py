"""The detector's limits, from the signal's own units to the words that `ftk_detector` keeps."""

from dataclasses import astuple, dataclass, fields

import numpy as np

from device.foretick.detector import (
    FINEST_SHIFT,
    LEAST_LIMIT,
    LONG_GAP_SHIFT,
    MOST_LIMIT,
    MOST_SHIFT,
    REPEAT,
    WORD_LIMIT,
)
from export.errors import UserError
from export.model import Floats, Ints, Model
from export.program.units import Units

LIMIT_BITS = 21  # of the widest finite limit: more resolves the narrowest better, and caps the score sooner
GAP_MARGIN = 1.5  # on how much a gap spoils forecasts: more hides spikes after one, and less lets it alarm
ROUNDING_PEAK = 4  # the integer forecast's rounding reaches about this many times its RMS


@dataclass(frozen=True)
class Limits:
    """One channel's row of `Model.calibration`, in the signal's units. An infinite limit is never passed.

    The last ten bound the detector's averages, each named for what it takes in and for its span.
    """

    origin: float = 0.0  # levels are measured from here
    usual: float = 0.0  # the error's mean size, from which sizes are measured
    clip: float = 0.0  # the most that one error counts for in an average
    gap_gain: float = 0.0  # how much of an error in the window reaches the forecast
    error_1: float = np.inf
    size_8: float = np.inf
    error_8: float = np.inf
    size_64: float = np.inf
    error_64: float = np.inf
    size_256: float = np.inf
    repeats: float = np.inf  # of one sample, in a row
    level_1: float = np.inf
    level_8: float = np.inf
    level_64: float = np.inf


def quantise(model: Model, units: Units, rounding: Floats | None = None) -> Ints | None:
    """`(channels, CALIBRATION_WORDS)`, or None for a model with no calibration.

    `rounding` is each channel's RMS difference between the integer and the float one-step forecasts.
    """
    if model.calibration is None:
        return None
    if model.calibration.shape[1] != len(fields(Limits)):
        raise UserError("the model's alarm limits are not this release's. Train it again.")
    origins = units.encode(model.calibration[:, 0])
    rounding = np.zeros(len(origins)) if rounding is None else rounding
    channels = zip(model.calibration, origins, np.ldexp(1.0, units.fraction_bits), rounding, strict=True)
    return np.array([_words(Limits(*row), *rest) for row, *rest in channels], np.int64)


def _words(limits: Limits, origin: int, per_unit: float, rounding: float) -> Floats:
    errors, _, levels = np.split(np.array(astuple(limits)[4:]) * per_unit, [6, 7])
    unseen = ROUNDING_PEAK * max(rounding * per_unit, 1)  # calibration saw only the float model's errors
    errors = np.hypot(errors, unseen)
    shift, level_shift = _shift(errors), _shift(levels)
    clip = min(np.hypot(limits.clip * per_unit, unseen) / 2**shift, WORD_LIMIT)
    usual = min(limits.usual * per_unit / 2**shift, clip)
    gap_shift = min(np.rint(np.log2(np.hypot(1, GAP_MARGIN * limits.gap_gain))), MOST_SHIFT - LONG_GAP_SHIFT)
    bounds = np.r_[errors / 2**shift, limits.repeats * REPEAT, levels / 2**level_shift]
    bounds = np.clip(bounds - LEAST_LIMIT, 0, MOST_LIMIT)  # the chip adds it back
    return np.rint(np.r_[clip, usual, shift, gap_shift, bounds, level_shift, origin])


def _shift(limits: Floats) -> float:
    """With no finite limit, the coarsest."""
    widest = max(limits[np.isfinite(limits)], default=np.inf)
    return float(np.clip(np.ceil(np.log2(max(widest, 1))) - LIMIT_BITS, FINEST_SHIFT, 31 - LIMIT_BITS))
