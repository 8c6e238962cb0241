"""Untrained models of any shape, for tests that need no accuracy."""

from itertools import pairwise

import numpy as np

from export.model import Dense, Model, Monomials


def waves(rows, channels, seed=0):
    """A smooth signal within ±1 that fills its space."""
    rng = np.random.default_rng(seed)
    rate, phase = rng.uniform(0.05, 1.5, (2, 3, channels))
    return np.sin(np.arange(rows)[:, None, None] * rate + 4 * phase).mean(axis=1)


def random_model(
    channels=3,
    hidden=(30, 30, 30),
    lags=(0,),
    steps=1,
    activation="elu",
    degree=1,
    skip=False,
    seed=0,
    **fields,
):
    """A network with random weights. `degree` above 1 puts monomials first."""
    rng = np.random.default_rng(seed)
    inputs, outputs = channels * len(lags), channels * steps
    layers = [Monomials.up_to(degree, inputs)] if degree > 1 else []
    widths = [inputs + sum(len(layer.pairs) for layer in layers), *hidden, outputs]
    for number, (a, b) in enumerate(pairwise(widths)):
        gain, kind = (1.4, activation) if number < len(hidden) else (0.4, None)
        layers.append(Dense(rng.normal(0, gain / a**0.5, (b, a)), rng.normal(0, 0.1, b), kind))
    offset, scale = rng.uniform(-20, 20, channels), rng.uniform(5, 30, channels)
    defaults = {
        "name": "model",
        "channels": tuple(f"x{c + 1}" for c in range(channels)),
        "examples": offset + 0.8 * scale * waves(1500 + max(lags), channels, seed),
        "skip": rng.normal(0, 0.3 / inputs**0.5, (outputs, inputs)) if skip else None,
        "horizon": steps,
    }
    return Model(lags=tuple(lags), offset=offset, scale=scale, layers=tuple(layers), **defaults | fields)
