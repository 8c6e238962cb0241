"""Running a model on noise of its own, for examples that resemble its signal and reveal none of it."""

import numpy as np

from export.model import Floats, Model, scoring
from export.model.window import Window

RUNS, ROWS = 4, 500  # kept of each, besides what fills a window
DISCARDED = 200  # rows at the start of each run, beyond a window, which still follow the real ones


def one_step_errors(model: Model) -> Floats:
    """By channel, the RMS error on its examples."""
    rows = scoring.origins(model.examples, model.context, 1, most=200)
    if not rows.size:
        return np.zeros(len(model.channels))
    forecasts = scoring.forecasts(model.forecast, model, model.examples, rows, 1)
    return np.sqrt(np.mean((forecasts - scoring.futures(model.examples, rows, 1)) ** 2, axis=(0, 1)))


def simulate(model: Model) -> Floats:
    """A few runs with a gap after each. Each sample is its forecast plus noise as large as the real error."""
    channels, kept = len(model.channels), model.context + ROWS
    starts = scoring.origins(model.examples, model.depth, 0, most=RUNS)
    if not starts.size:
        return np.full((1, channels), np.nan)
    rng, length = np.random.default_rng(0), model.depth + DISCARDED + kept
    start = model.scaled(scoring.windows(model.examples, starts, model.depth))
    window = Window(model, model.arithmetic, start, length)
    inputs = _random_steps(model, rng, (length, len(starts), channels))
    noise = rng.normal(size=inputs.shape) * one_step_errors(model) / model.scale
    none_missing = np.zeros(channels, bool)
    for row in range(length):
        if row % model.steps == 0:
            predicted = window.predict(inputs[row])
        expected = predicted[:, row % model.steps]
        values = (expected[:, :channels] + noise[row]) * model.scale + model.offset
        window.measure(expected, model.scaled(values), none_missing)
    runs = window.newest(kept)[:, :, :channels] * model.scale + model.offset
    counts = ~(model.examples % 1 > 0).any(axis=0)  # whole numbers, as from an ADC, stay whole
    runs[:, :, counts] = np.rint(runs[:, :, counts])
    return np.pad(runs, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, channels)


def _random_steps(model: Model, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Scaled levels that are held for a while, with each channel's mean, spread and autocorrelation."""
    scaled = model.scaled(model.examples)
    spread = np.nanstd(scaled, axis=0)
    chance = np.nanmean(np.diff(scaled, axis=0) ** 2, axis=0) / (2 * spread**2 + 1e-30)
    levels = np.nanmean(scaled, axis=0) + spread * rng.uniform(-(3**0.5), 3**0.5, shape)
    changes = np.where(rng.random(shape) < chance, np.arange(shape[0])[:, None, None], 0)
    return np.take_along_axis(levels, np.maximum.accumulate(changes), axis=0)
