"""Forecast intervals, calibrated on errors that training did not see."""

import numpy as np

from export.model import Floats

COVERAGE = 0.9


def half_widths(errors: Floats) -> Floats:
    """`(horizon, channels)` half-widths that hold 90% of held-out `(forecasts, horizon, channels)` errors.

    This is split conformal prediction: the rank is raised to allow for there being only so many errors.
    """
    level = min(1.0, COVERAGE * (1 + 1 / len(errors)))
    return np.quantile(np.abs(errors), level, axis=0, method="higher")


def coverage(errors: Floats, interval: Floats) -> float:
    """The share of `(forecasts, horizon, channels)` errors that lie inside the interval."""
    return float(np.mean(np.abs(errors) <= interval))
