"""How far back a model has to look: a signal's season, and the dead time of each input."""

import numpy as np

from export.model.scoring import origins
from host.training.history import History, thinned

SEASONAL = 0.2  # the least rise in autocorrelation, from the dip before it, that counts as a season
ORDER = 3  # of the autoregression that measures dead times: a longer one would span them
MOST_ROWS = 5000
CLEARER = 0.98  # a dead time has to remove 2% of that autoregression's squared error


def season(history: History, longest: int) -> int | None:
    """The period, of at most so many rows, at which the targets are most like themselves."""
    rows = history.rows[-100 * longest :, history.signal.target_columns]
    known = ~np.isnan(rows[:, 0])
    time = np.flatnonzero(known)
    if len(time) < 4 * ORDER:
        return None
    slope, start = np.polyfit(time, rows[known], 1)
    detrended = np.zeros(rows.shape)
    detrended[known] = rows[known] - start - np.outer(time, slope)
    power = np.abs(np.fft.rfft(detrended, 2 * len(rows), axis=0)) ** 2
    covariance = np.fft.irfft(power.sum(axis=1))[: min(longest, len(rows) // 2) + 1]
    correlation = covariance / max(covariance[0], 1e-300)
    after_a_dip = correlation - np.minimum.accumulate(correlation) > SEASONAL
    period = int(np.argmax(np.where(after_a_dip, correlation, -1)))
    return period if after_a_dip.any() and correlation[period] > SEASONAL else None


def dead_times(history: History, longest: int, least: int) -> tuple[int, ...]:
    """For each input, the rows that pass before it shows in the other channels.

    An input that shows in the very row that holds it has none. Each is set one row short, to be safe.
    """
    signal, rows = history.signal, history.rows
    inputs = np.flatnonzero(np.isin(signal.channels, signal.inputs))
    delays = np.zeros(len(signal.channels), np.int64)
    delays[inputs] = least - 1
    clear = thinned(origins(rows, max(longest, least) + ORDER, 1), MOST_ROWS)
    targets = rows[clear + 1][:, signal.forecast_columns]

    def error(column: int, dead_time: int) -> float:
        delays[column] = dead_time - 1
        read = rows[clear[:, None, None] - np.arange(ORDER)[:, None] - delays, np.arange(len(delays))]
        read = np.column_stack([read.reshape(len(clear), -1), np.ones(len(clear))])
        weights = np.linalg.solve(read.T @ read + 1e-9 * np.eye(read.shape[1]), read.T @ targets)
        return float(np.mean(np.log(np.mean((targets - read @ weights) ** 2, axis=0) + 1e-18)))

    for column in inputs.tolist() if len(clear) > ORDER * len(delays) else ():
        errors = np.array([error(column, dead_time) for dead_time in range(least, max(longest, least) + 1)])
        best = int(errors.argmin()) if errors.min() < errors[0] + np.log(CLEARER) else 0
        delays[column] = least + max(best - 1, 0) - 1
    return tuple((delays[inputs] + 1).tolist())
