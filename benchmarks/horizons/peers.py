"""reservoirpy's echo state network and nonlinear vector autoregression, in float64 on the PC.

They get Foretick's samples, scaling, bound on fed-back values and validation score. reservoirpy builds, runs
and fits them. It forecasts from one origin at a time, so `_advance` repeats its step for many at once, and is
checked against it at every fit.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product
from math import comb
from typing import Any

import numpy as np
from reservoirpy import mat_gen
from reservoirpy.nodes import NVAR, Reservoir, Ridge

from benchmarks.horizons.trial import trial
from export.model import Floats, Ints, scoring
from host.systems import SYSTEMS
from host.training.samples import Samples
from host.training.simulated import judged_steps

Setting = dict[str, Any]

UNITS, DRAWS = 500, 16
MOST_FEATURES = 700  # of an NVAR
RIDGES = (1e-22, 1e-18, 1e-14, 1e-10, 1e-6, 1e-4, 1e-2, 1.0)  # each is tried on the best setting
WASHOUT = 30  # rows after a gap, in which a node still remembers the stretch before


def _typical_error(forecasts: Floats, truth: Floats) -> float:
    """The last step's squared error over the variance, averaged geometrically over the origins.

    Errors grow exponentially, so this predicts the horizon, which takes far more samples to measure as well.
    """
    variance = truth.var(axis=(0, 1))
    varying = variance > 1e-18 * np.mean(truth**2, axis=(0, 1))
    errors = np.mean((forecasts - truth)[:, -1, varying] ** 2 / variance[varying], axis=1)
    return float(np.exp(np.mean(np.log(errors + 1e-40))))


def measure(method: str, name: str, noise: float) -> dict[str, Any]:
    system, test = SYSTEMS[name], trial(name, noise)
    samples = Samples.draw(system, system.training_samples, 0, noise)
    offset, scale = samples.range
    training, validation = ((part - offset) / scale for part in (samples.training, samples.validation))
    steps = judged_steps(test.lyapunov_time)
    origins = scoring.origins(validation, WASHOUT, steps, 300)

    def error(peer: _Peer) -> float:
        return _typical_error(
            peer.forecast(validation, origins, steps), scoring.futures(validation, origins, steps)
        )

    settings = _reservoirs() if method == "ESN" else _autoregressions(len(system.channels))
    first = 1e-2 if noise else 1e-14
    setting = min(settings, key=lambda setting: error(_Peer(setting, training, first)))
    best = min((_Peer(setting, training, ridge) for ridge in RIDGES), key=error)
    series = (test.series - offset) / scale
    score = test.score(lambda steps: best.forecast(series, test.origins, steps) * scale + offset)
    return score | {"setting": best.setting | {"ridge": best.readout.ridge}}


def _reservoirs() -> Iterator[Setting]:
    """A random search over the ranges in common use, widened towards the short memories that maps need."""
    rng = np.random.default_rng(0)
    for seed in range(DRAWS):
        radius, gain, bias = np.exp(rng.uniform(np.log([1e-3, 0.1, 0.2]), np.log([1.2, 4, 2]))).tolist()
        yield {
            "sr": radius,
            "input_scaling": gain,
            "bias": bias,
            "lr": float(rng.choice([1, 1, 1, 0.5])),
            "seed": seed,
        }


def _autoregressions(channels: int) -> Iterator[Setting]:
    for delay, order in product((1, 2, 4), (2, 3, 4, 6, 8, 10, 12)):
        if comb(delay * (channels + 1) + order - 1, order) <= MOST_FEATURES:
            yield {"delay": delay, "order": order}


class _Peer:
    """Its input has a constant channel, since an NVAR would otherwise lack the monomials of lower orders."""

    def __init__(self, setting: Setting, training: Floats, ridge: float) -> None:
        self.setting = setting
        if "order" in setting:
            self.node = NVAR(**setting)
        else:
            spread = {"bias": mat_gen.uniform(input_scaling=setting["bias"]), "Win": mat_gen.uniform}
            self.node = Reservoir(UNITS, input_connectivity=1.0, rc_connectivity=0.02, **setting | spread)
        states, rows = self._states(training), scoring.origins(training, WASHOUT, 1)
        some = rows[:50]
        np.testing.assert_allclose(
            self._advance(states[some], training[some + 1]), states[some + 1], atol=1e-12
        )
        self.readout = Ridge(ridge, solver="qr").fit(np.c_[states, training][rows], training[rows + 1])

    def forecast(self, series: Floats, origins: Ints, steps: int) -> Floats:
        states, rows = self._states(series)[origins], [series[origins]]
        for _ in range(steps):
            rows.append(np.clip(self.readout.run(np.c_[states, rows[-1]]), -1, 1))
            states = self._advance(states, rows[-1])
        return np.stack(rows[1:], axis=1)

    def _states(self, series: Floats) -> Floats:
        return self.node.run(_with_constant(np.nan_to_num(series)))

    def _advance(self, states: Floats, rows: Floats) -> Floats:
        node, inputs = self.node, _with_constant(rows)
        if isinstance(node, Reservoir):
            driven = np.tanh((node.W @ states.T).T + inputs @ node.Win.T + node.bias)
            return (1 - node.lr) * states + node.lr * driven
        linear = np.c_[inputs, states[:, : (node.delay - 1) * inputs.shape[1]]].T
        factors = np.array(list(combinations_with_replacement(range(len(linear)), node.order)))
        monomials = linear[factors[:, 0]]
        for column in factors.T[1:]:
            monomials *= linear[column]
        return np.r_[linear, monomials].T


def _with_constant(rows: Floats) -> Floats:
    return np.c_[rows, np.ones(len(rows))]
