"""Series for the learners' tests, and a score."""

from functools import cache

import numpy as np

from host.systems import SYSTEMS


@cache
def mackey_glass(samples=10_000, seed=0):
    return SYSTEMS["mackey-glass"].trajectory(samples, seed)


def counts(values, scale=2**24, offset=0):
    return np.rint(np.reshape(values, (len(values), -1)) * scale).astype(np.int64) + offset


def error_db(run, samples, last, step=1):
    """Squared error over the variance, of the last forecasts that have a truth."""
    truth = samples[-last:].astype(float)
    errors = run.forecasts[-last - step : -step, step - 1] - truth
    return 10 * np.log10(np.mean((errors**2).mean(axis=0) / truth.var(axis=0)))
