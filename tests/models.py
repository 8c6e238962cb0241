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
    """A network with random weights. `degree` above 1 puts monomials first. Channels are x1, x2 and so on."""
    rng = np.random.default_rng(seed)
    known, states = len(fields.get("inputs", ())), fields.get("states", 0)
    across = 1 if fields.get("shared") else channels
    inputs = across * len(lags) + known + (states and states + channels - known)
    if fields.get("taps") is not None:
        inputs = len(fields["taps"])
    outputs = (across - known) * steps + states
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


# A model of each way to read the window, as arguments of `random_model`.
LAYOUTS = {
    "sparse": {"channels": 3, "lags": (0, 2, 8), "steps": 2},
    "newest": {"channels": 1, "lags": (0,)},
    "direct": {"channels": 1, "lags": (0, 1), "steps": 3},
    "driven": {"channels": 3, "lags": (0, 1), "inputs": ("x1", "x3"), "skip": True},
    "filter": {"channels": 2, "states": 3, "warmup": 5, "hidden": (4,), "observed": ("x1",)},
    "plant": {
        "channels": 2,
        "lags": (0, 4),
        "inputs": ("x1",),
        "states": 2,
        "taps": np.array([(0, 3), (4, 0), (-1, 0), (0, 2), (0, 4), (0, 1)]),
        "degree": 2,
    },
    "relative": {"channels": 2, "lags": (3, 0, 1), "steps": 2, "relative": ("x2",), "hidden": (3,)},
    "relative plant": {"channels": 3, "lags": (0, 2), "inputs": ("x2",), "relative": ("x1", "x2")},
    "shared": {"channels": 3, "lags": (0, 1, 3), "steps": 5, "shared": True, "relative": ("x1", "x3")},
}


def laid_out(layout, **fields):
    return random_model(**{"hidden": ()} | LAYOUTS[layout] | fields)
