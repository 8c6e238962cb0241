"""Series for the learners' tests, and a score."""

from functools import cache

import numpy as np

from export.program.units import NO_SAMPLE
from host.systems import SYSTEMS
from tests.models import waves


@cache
def mackey_glass(samples=10_000, seed=0):
    return SYSTEMS["mackey-glass"].trajectory(samples, seed)


def counts(values, scale=2**24, offset=0):
    return np.rint(np.reshape(values, (len(values), -1)) * scale).astype(np.int64) + offset


def rough(rows, channels, seed):
    """A signal of any scale and offset, with glitches, gaps and a jump."""
    rng = np.random.default_rng(seed)
    scales = 2.0 ** rng.uniform(2, 31, channels)
    values = waves(rows, channels, seed) * scales + rng.uniform(-1, 1, channels) * (2**31 - scales)
    values[rng.integers(rows) :] *= rng.choice([1, 0.01, -3])
    samples = np.clip(values, -(2**31) + 1, 2**31 - 1).astype(np.int64)
    odd = rng.random(samples.shape) < 0.01
    samples[odd] = rng.choice([NO_SAMPLE, NO_SAMPLE + 1, 2**31 - 1, 0], odd.sum())
    samples[: rng.integers(3)] = samples[rng.integers(rows) :][:3] = NO_SAMPLE
    return samples


def error_db(run, samples, last, step=1):
    """Squared error over the variance, of the last forecasts that have a truth."""
    truth = samples[-last:].astype(float)
    errors = run.forecasts[-last - step : -step, step - 1] - truth
    return 10 * np.log10(np.mean((errors**2).mean(axis=0) / truth.var(axis=0)))
