"""Small recordings whose best forecast is known."""

import numpy as np
from scipy.signal import lfilter

from export.model.scoring import forecasts, futures, origins
from export.recording import Recording
from host.training.history import History, Signal


def recording(values):
    values = np.reshape(values, (len(values), -1)).astype(float)
    return Recording(tuple("abcdefgh"[: values.shape[1]]), values, 0.5, ())


def history(values, horizon=1, inputs=()):
    signal = recording(values)
    return History(Signal(signal.channels, horizon, inputs=inputs), signal.values)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def resonance(rows, seed=0):
    """x[t] = 1.6 x[t-1] - 0.8 x[t-2] + noise of variance 1."""
    return lfilter([1], [1, -1.6, 0.8], noise(rows, seed=seed))


def folded(rows, seed=0):
    """x[t] = 2 cos(2 x[t-1]) + noise of variance 0.04, which no straight line forecasts."""
    values = 0.2 * noise(rows, seed=seed)
    for row in range(1, rows):
        values[row] += 2 * np.cos(2 * values[row - 1])
    return values


def logistic(rows, start=0.3):
    values = [start]
    while len(values) < rows:
        values.append(3.9 * values[-1] * (1 - values[-1]))
    return np.array(values)


def errors(model, values, horizon=1):
    values = recording(values).values
    rows = origins(values, model.context, horizon)
    return forecasts(model.forecast, model, values, rows, horizon) - futures(values, rows, horizon)


def mean_square(model, values, horizon=1):
    return np.mean(errors(model, values, horizon) ** 2)
