"""The detector's limits, from the signal's own units to the words that `ftk_detector` keeps."""

from dataclasses import dataclass

import numpy as np

from device.foretick.detector import FINEST_SHIFT, MOST_DAMPING, TIME_SCALES, WORD_LIMIT
from export.errors import UserError
from export.model import Floats, Ints, Model
from export.units import Units

LEVEL, ERROR, SIZE = slice(0, 3), slice(3, 6), slice(6, 9)  # each quantity's averages, fastest first
COLUMNS = 3 + 2 * len(TIME_SCALES)
LIMIT_BITS = 20  # a single sample's limit takes this many, so that the top score fits a word
UNLIMITED = 2 * WORD_LIMIT  # no word comes near it
LEAST_ERROR = 4  # in samples' units: an error this small is the forecast's rounding


@dataclass(frozen=True)
class Limits:
    """One channel's row of `Model.calibration`, in the signal's units. An infinite limit is never passed."""

    origin: float  # the level's limits are measured from here
    clip: float  # the most that one error counts for in an average
    gap_gain: float  # how much of an error in the window reaches the forecast
    bounds: Floats  # (averages, 2): low and high

    def row(self) -> Floats:
        return np.r_[self.origin, self.clip, self.gap_gain, self.bounds.ravel()]

    @classmethod
    def from_row(cls, row: Floats) -> "Limits":
        return cls(row[0], row[1], row[2], row[3:].reshape(-1, 2))


def quantise(model: Model, units: Units, rounding: Floats | None = None) -> Ints | None:
    """`(channels, CALIBRATION_WORDS)`, or None for a model with no calibration.

    `rounding` is each channel's RMS difference between the integer and the float one-step forecasts.
    """
    if model.calibration is None:
        return None
    if model.calibration.shape[1] != COLUMNS:
        raise UserError("the model's alarm limits are not this release's. Train it again.")
    origins = units.encode(model.calibration[:, 0])
    rounding = np.zeros(len(origins)) if rounding is None else rounding
    channels = zip(model.calibration, origins, np.ldexp(1.0, units.fraction_bits), rounding, strict=True)
    return np.array([_words(Limits.from_row(row), *rest) for row, *rest in channels], np.int64)


def _words(limits: Limits, origin: int, per_unit: float, rounding: float) -> Floats:
    bounds = limits.bounds * per_unit
    # Rounding is an error that calibration did not see. Its peaks are about 4 times its RMS.
    extra = max(rounding * per_unit, LEAST_ERROR / 4)
    bounds[:, 1] = np.copysign(np.hypot(bounds[:, 1], 4 * extra), bounds[:, 1])
    bounds[: SIZE.start, 0] = np.copysign(
        np.hypot(bounds[: SIZE.start, 0], 4 * extra), bounds[: SIZE.start, 0]
    )
    bounds[SIZE, 0] = np.maximum(bounds[SIZE, 0] - extra, 0)
    shifts = _shift(bounds[LEVEL]), _shift(bounds[ERROR.start :])
    bounds[LEVEL] /= 2.0 ** shifts[0]
    bounds[ERROR.start :] /= 2.0 ** shifts[1]
    clip = min(np.hypot(limits.clip * per_unit, 4 * extra) / 2.0 ** shifts[1], WORD_LIMIT)
    gap_shift = min(np.ceil(np.log2(1 + 2 * limits.gap_gain)), MOST_DAMPING)
    return np.rint(np.r_[origin, shifts, clip, gap_shift, np.clip(bounds, -UNLIMITED, UNLIMITED).ravel()])


def _shift(bounds: Floats) -> int:
    largest = np.abs(bounds[np.isfinite(bounds)]).max(initial=1)
    return int(np.clip(np.ceil(np.log2(largest)) - LIMIT_BITS, FINEST_SHIFT, 31 - LIMIT_BITS))
