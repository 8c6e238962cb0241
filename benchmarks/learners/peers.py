"""Other online learners, in float64. Each gives the one-step errors for every setting in a small grid.

They have two advantages over the chip: the series is standardised by its whole mean and variance, and the
best setting is picked on the samples that are scored.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import padasip

from export.model import Floats
from host.learners import kernel


def _examples(series: Floats, lags: int) -> tuple[Floats, Floats]:
    scaled = (series - series.mean(axis=0)) / series.std(axis=0)
    return np.hstack([scaled[lags - lag : -lag] for lag in range(1, lags + 1)]), scaled[lags:]


def _linear(kind: type, steps: tuple[float, ...], series: Floats, lags: int) -> Iterator[Floats]:
    inputs, targets = _examples(series, lags)
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    for step in steps:
        errors = [kind(inputs.shape[1], mu=step, w="zeros").run(target, inputs)[1] for target in targets.T]
        yield np.column_stack(errors) * series.std(axis=0)


def nlms(series: Floats, lags: int) -> Iterator[Floats]:
    return _linear(padasip.filters.FilterNLMS, (0.01, 0.05, 0.3), series, lags)


def rls(series: Floats, lags: int) -> Iterator[Floats]:
    return _linear(padasip.filters.FilterRLS, (1, 0.999, 0.995), series, lags)


def qklms(series: Floats, lags: int, memory: int) -> Iterator[Floats]:
    """`memory` is in bytes, counting 4 for each number."""
    inputs, targets = _examples(series, lags)
    size, unit = memory // 4 // (inputs.shape[1] + targets.shape[1]), inputs.shape[1] ** 0.5
    for width, radius in product((0.25, 0.5, 1), (0.06, 0.15, 0.4)):
        yield (targets - kernel.qklms(inputs, targets, size, width * unit, radius * unit)) * series.std(
            axis=0
        )


def krls(series: Floats, lags: int, memory: int) -> Iterator[Floats]:
    """Its two symmetric matrices count as triangles."""
    inputs, targets = _examples(series, lags)
    entry = inputs.shape[1] + targets.shape[1]
    size = max(size for size in range(1, 200) if 4 * size * (entry + size + 1) <= memory)
    for width, threshold in product((0.5, 1, 2), (1e-3, 1e-2, 0.1)):
        forecasts = kernel.krls(inputs, targets, size, width * inputs.shape[1] ** 0.5, threshold)
        yield (targets - forecasts) * series.std(axis=0)
