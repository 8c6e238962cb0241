"""The named systems: from Dercole, Sangiorgio and Schmirander, from Saranli and Baykal, and a plant."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from export.errors import UserError
from host.systems.dynamics import Delayed, Driven, Flow, Map, System

State = Sequence[Any]


def _logistic(x: State, p: float) -> State:
    # At p = 4, rounding can land on exactly 1, from where the orbit would stay at 0 for ever.
    y = p * x[0] * (1 - x[0])
    return (y - (y == 1) * 2.0**-53,)


def _henon(x: State, a: float, b: float) -> State:
    return 1 - a * x[0] * x[0] + x[1], b * x[0]


def _generalized_henon(x: State, a: float, b: float) -> State:
    # The paper prints `+ b`, with which every orbit diverges. Its exponents are those of `- b`.
    return a - x[-2] * x[-2] - b * x[-1], *x[:-1]


def _lorenz(x: State, sigma: float, rho: float, beta: float) -> State:
    x1, x2, x3 = x
    return sigma * (x2 - x1), x1 * (rho - x3) - x2, x1 * x2 - beta * x3


def _liley(x: State, p_ee: float, p_ei: float) -> State:
    """Millivolts and milliseconds. `ee, ie, ei, ii` are the synaptic activities, each with its derivative."""
    h_e, h_i, ee, d_ee, ie, d_ie, ei, d_ei, ii, d_ii = x
    a, b = 0.49, 0.592
    excitation = 3034 * _firing_rate(h_e)
    inhibition = 4.85 * b * math.e * 536 * _firing_rate(h_i)
    return (
        (-70 - h_e + (45 - h_e) / 115 * ee + (-90 - h_e) / 20 * ie) / 9,
        (-70 - h_i + (45 - h_i) / 115 * ei + (-90 - h_i) / 20 * ii) / 39,
        d_ee,
        -2 * a * d_ee - a * a * ee + 0.81 * a * math.e * (excitation + p_ee),
        d_ie,
        -2 * b * d_ie - b * b * ie + inhibition,
        d_ei,
        -2 * a * d_ei - a * a * ei + 0.81 * a * math.e * (excitation + p_ei),
        d_ii,
        -2 * b * d_ii - b * b * ii + inhibition,
    )


def _firing_rate(potential: Any) -> Any:
    return 0.5 / (1 + math.e ** (-math.sqrt(2) / 5 * (potential + 50)))


def _mackey_glass(delayed: State, gain: float, power: float) -> State:
    return (gain * delayed[0] / (1 + np.power(delayed[0], power)),)


def _duffing(x: State, force: float, damping: float, hardening: float) -> State:
    """A mass on a spring that stiffens as it stretches."""
    position, speed = x
    return speed, force - damping * speed - position - hardening * position * position * position


def generalized_henon(dimension: int = 3, a: float = 1.9, b: float = 0.03) -> Map:
    """Baier and Klein's map, which has `dimension - 1` positive exponents."""
    if dimension < 2:
        raise UserError(f"the generalized Hénon map has at least 2 dimensions, not {dimension}.")
    return Map("generalized-henon", _generalized_henon, (0.5,) * dimension, {"a": a, "b": b})


SYSTEMS: dict[str, System] = {
    system.name: system
    for system in (
        Map("logistic", _logistic, (0.4,), {"p": 3.7}),
        Map("henon", _henon, (0.1, 0.1), {"a": 1.4, "b": 0.3}),
        generalized_henon(),
        Flow(
            "lorenz", _lorenz, (-5.7, -8.5, 19.6), {"sigma": 10, "rho": 28, "beta": 8 / 3}, sampling_time=0.1
        ),
        Flow(
            "liley",
            _liley,
            (-70, -70, 0, 0, 0, 0, 0, 0, 0, 0),
            {"p_ee": 9.3, "p_ei": 4.0},
            sampling_time=2,
            time_unit=1e-3,
            training_samples=20_000,
        ),
        Delayed(
            "mackey-glass",
            _mackey_glass,
            (1.2,),
            {"gain": 0.2, "power": 10, "decay": 0.1, "delay": 17},
            sampling_time=6,
            lags=(0, 1, 2, 3, 4, 5),
        ),
        Map("logistic-ergodic", _logistic, (0.4,), {"p": 4.0}),
        Driven(
            "duffing", _duffing, (0, 0), {"damping": 0.5, "hardening": 1, "drive": 0.5}, sampling_time=0.3
        ),
    )
}
