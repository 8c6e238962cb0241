"""Forecast intervals, calibrated on errors that training did not see."""

import numpy as np

from export.model import Floats

COVERAGE = 0.9
MARGIN = 0.03
BLOCKS = 12


def half_widths(errors: Floats) -> Floats:
    """`(horizon, channels)` half-widths, from held-out `(forecasts, horizon, channels)` errors in time order.

    They are quantiles of the errors' size. Few errors, or large ones that come in spells, say less about
    those to come, so the quantile is raised by the standard error of its coverage, up to `MARGIN`.
    """
    sizes = np.abs(errors)
    inside = (sizes <= np.quantile(sizes, COVERAGE, axis=0)).mean(axis=(1, 2))
    level = COVERAGE + min(standard_error(inside), MARGIN)
    return np.quantile(sizes, level, axis=0, method="higher")


def coverage(errors: Floats, interval: Floats) -> float:
    """The share of `(forecasts, horizon, channels)` errors that lie inside the interval."""
    return float(np.mean(np.abs(errors) <= interval))


def standard_error(series: Floats) -> float:
    """Of the mean of a series whose neighbours are alike, from the means of long blocks."""
    blocks = [block.mean() for block in np.array_split(series, min(BLOCKS, len(series)))]
    return float(np.std(blocks) / np.sqrt(max(len(blocks) - 1, 1)))
