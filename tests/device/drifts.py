"""Linear models fitted to a signal, and the ways in which that signal may then change."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

from export import reference
from export.learner import choose, native
from export.model import Dense, Model
from export.quantise import quantise


def fitted(series, depth, horizon, steps=1, ridge=1e-4):
    """A program for `(rows, channels)`, with intervals from its own errors."""
    offset, scale = series.mean(axis=0), 2 * np.abs(series - series.mean(axis=0)).max(axis=0)
    rows = sliding_window_view((series - offset) / scale, depth + steps, axis=0).transpose(0, 2, 1)
    past, future = rows[:, :depth][:, ::-1].reshape(len(rows), -1), rows[:, depth:].reshape(len(rows), -1)
    gram = past.T @ past
    weight = np.linalg.solve(gram + ridge * gram[0, 0] * np.eye(len(gram)), past.T @ future).T
    names = tuple(f"x{c}" for c in range(series.shape[1]))
    layers = (Dense(weight, np.zeros(len(weight)), None),)
    model = Model("model", names, tuple(range(depth)), offset, scale, layers, examples=series)
    rows = sliding_window_view(series, depth + horizon, axis=0).transpose(0, 2, 1)[::7]
    errors = model.forecast(rows[:, :depth], horizon) - rows[:, depth:]
    return quantise(replace(model, horizon=horizon, interval=np.quantile(np.abs(errors), 0.9, axis=0)))


def step_errors(program, method, series, horizon, skip=0):
    """`(origins, horizon, channels)` errors of the forecaster, the model alone and the last value."""
    samples = program.units.encode(series)
    settings = None if method == "off" else choose(method, series.shape[1], program=program)
    start = max(program.depth - 1, skip)
    origins = np.arange(start, len(series) - horizon)
    truth = series[origins[:, None] + np.arange(1, horizon + 1)]
    forecasts = native.Forecaster(program, settings).run(samples, horizon).forecasts[origins]
    alone = reference.forecast(program, samples[origins[:, None] + np.arange(1 - program.depth, 1)], horizon)
    return (
        program.units.decode(forecasts) - truth,
        program.units.decode(alone) - truth,
        series[origins, None] - truth,
    )


def rms(errors):
    return np.sqrt(np.mean(errors**2, axis=0))


def _noise(series, size):
    return size * series.std(axis=0) * np.random.default_rng(1).normal(size=series.shape)


def _around_mean(change):
    return lambda series: series.mean(axis=0) + change(series - series.mean(axis=0))


def _glitches(series):
    return series + np.where(np.arange(len(series))[:, None] % 397 == 0, 5 * series.std(axis=0), 0)


CHANGES = {
    "none": lambda series: series,
    "smoothed": _around_mean(lambda x: lfilter(np.array([1, 3, 4, 3, 1]) / 12, 1, x, axis=0)),
    "lagging": _around_mean(lambda x: lfilter([0.2], [1, -0.8], x, axis=0)),
    "resonant": _around_mean(lambda x: lfilter([0.4], [1, -1.3, 0.7], x, axis=0)),
    "noisier": lambda series: series + _noise(series, 0.3),
    "louder": _around_mean(lambda x: 3 * x),
    "offset": lambda series: series + 2 * series.std(axis=0),
    "slower": lambda series: np.transpose(
        [np.interp(0.8 * np.arange(len(x)), range(len(x)), x) for x in series.T]
    ),
    "glitches": _glitches,
}
