"""Whether a signal's surprises grow with time, as they do when its noise is a share of a rising level."""

import numpy as np

from export.model import Floats, Ints
from export.model.scoring import origins, windows

LAGS, MOST_ROWS = 8, 10_000  # of the autoregression whose errors are the surprises
BLOCKS, FEWEST = 12, 8  # stretches of the recording, and the forecasts in each
SIGNIFICANT = 4.0  # standard errors
STEEPEST = 8.0  # factors of e over a whole recording


def growth(rows: Floats) -> Floats:
    """Per channel, the rise per row in the logarithm of its one-step errors; 0 unless that is steady."""
    clear = origins(rows, LAGS, 1, most=MOST_ROWS)
    if len(clear) < BLOCKS * FEWEST:
        return np.zeros(rows.shape[1])
    times = np.array([block.mean() for block in np.array_split(clear, BLOCKS)])
    rates = []
    for channel in rows.T:
        errors = surprises(channel, clear, clear)
        sizes = np.log([block.mean() + 1e-12 for block in np.array_split(errors, BLOCKS)])
        rates.append(_steady_rise(times, sizes))
    return np.minimum(rates, STEEPEST / len(rows))


def surprises(channel: Floats, fitted: Ints, rows: Ints) -> Floats:
    """The size of the error after each of `rows`, of a short autoregression that is fitted at other rows."""

    def inputs(at: Ints) -> Floats:
        return np.column_stack([windows(channel, at, LAGS), np.ones(len(at))])

    weights = np.linalg.lstsq(inputs(fitted), channel[fitted + 1])[0]
    return np.abs(channel[rows + 1] - inputs(rows) @ weights)


def _steady_rise(times: Floats, sizes: Floats) -> float:
    """One jump would pass for a slope too, so both halves have to rise, and the later one bounds it."""
    (slope, _), covariance = np.polyfit(times, sizes, 1, cov=True)
    early, late = (
        np.polyfit(t, s, 1)[0] for t, s in zip(np.split(times, 2), np.split(sizes, 2), strict=True)
    )
    steady = slope > SIGNIFICANT * np.sqrt(covariance[0, 0]) and min(early, late) > 0
    return float(min(slope, late)) if steady else 0.0
