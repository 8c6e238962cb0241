"""How far ahead a chaotic signal is forecast: the measures of Dercole, Sangiorgio and Schmirander.

Forecasts and truth are `(origins, steps, channels)`. Divide a horizon by the Lyapunov time, in samples, to
compare one system with another.
"""

import numpy as np

from export import reference, scoring
from export.model import Floats
from export.program import Program


def r2(forecasts: Floats, truth: Floats) -> Floats:
    """`(steps, channels)`. It tends to -1 if the forecasts lose the signal but stay on its attractor."""
    return 1 - scoring.relative_error(forecasts, truth)


def horizon(forecasts: Floats, truth: Floats, level: float = 0.0) -> float | None:
    """The step, interpolated, at which the channels' mean R² falls below `level`, if it does."""
    return scoring.crossing(np.nanmean(r2(forecasts, truth), axis=1), level)


def typical_error(forecasts: Floats, truth: Floats) -> float:
    """The last step's squared error over the variance, averaged geometrically over the origins.

    Errors grow exponentially, so this predicts the horizon, which takes far more samples to measure as well.
    """
    variance = truth.var(axis=(0, 1))
    varying = variance > 1e-18 * np.mean(truth**2, axis=(0, 1))
    errors = np.mean((forecasts - truth)[:, -1, varying] ** 2 / variance[varying], axis=1)
    return float(np.exp(np.mean(np.log(errors + 1e-40))))


def local_horizon(forecasts: Floats, truth: Floats) -> Floats:
    """`(origins,)`: the steps for which the error stays within 10% of 3σ, averaged over channels."""
    within = np.abs(forecasts - truth) <= 0.1 * 3 * truth.std(axis=(0, 1))
    return np.logical_and.accumulate(within, axis=1).sum(axis=1).mean(axis=1)


def fixed_point_forecasts(program: Program, series: Floats, steps: int, most: int) -> tuple[Floats, Floats]:
    """What a chip would forecast from up to `most` origins in `series`, in its units; and the truth."""
    origins = scoring.origins(series, program.depth, steps, most)
    forecasts = reference.forecast_values(program, scoring.windows(series, origins, program.depth), steps)
    return forecasts, scoring.futures(series, origins, steps)
