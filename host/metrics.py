"""How far ahead a chaotic signal is forecast: the measures of Dercole, Sangiorgio and Schmirander.

Forecasts and truth are `(origins, steps, channels)`. Divide a horizon by the Lyapunov time, in samples, to
compare one system with another.
"""

import numpy as np

from export.model import Floats, scoring


def r2(forecasts: Floats, truth: Floats) -> Floats:
    """`(steps, channels)`. It tends to -1 if the forecasts lose the signal but stay on its attractor."""
    return 1 - scoring.relative_error(forecasts, truth)


def horizon(forecasts: Floats, truth: Floats, level: float = 0.0) -> float | None:
    """The step, interpolated, at which the channels' mean R² falls below `level`, if it does."""
    return scoring.crossing(np.nanmean(r2(forecasts, truth), axis=1), level)


def local_horizon(forecasts: Floats, truth: Floats) -> Floats:
    """`(origins,)`: the steps for which the error stays within 10% of 3σ, averaged over channels."""
    within = np.abs(forecasts - truth) <= 0.1 * 3 * truth.std(axis=(0, 1))
    return np.logical_and.accumulate(within, axis=1).sum(axis=1).mean(axis=1)
