"""Simulated plants whose true response is known, each with something that makes identification hard."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from export.model import Floats, Model


def lag(values: Floats, time_constant: float, delay: int = 0) -> Floats:
    """A first-order lag with a gain of 1, which starts at rest. An input first acts on the next row."""
    pole = np.exp(-1 / time_constant)
    return lfilter([0] * (delay + 1) + [1 - pole], [1, -pole], values, axis=0)


def steps(rows: int, hold: int, random: np.random.Generator, inputs: int = 1) -> Floats:
    """Random levels from 0 to 1, each held for about `hold` rows."""
    changes = np.cumsum(random.random((rows, inputs)) < 1 / hold, axis=0)
    return np.take_along_axis(random.random((rows + 1, inputs)), changes, axis=0)


@dataclass(frozen=True)
class Plant:
    response: Callable[[Floats], Floats]  # (rows, inputs) to (rows, targets), from rest
    rows: int
    hold: int
    noise: float  # as a share of each target's standard deviation
    inputs: int = 1

    def log(self, seed: int, rows: int | None = None, noisy: bool = True) -> Floats:
        """`(rows, channels)`, with the inputs first."""
        random = np.random.default_rng(seed)
        inputs = steps(rows or self.rows, self.hold, random, self.inputs)
        targets = self.response(inputs)
        return np.hstack(
            [inputs, targets + noisy * self.noise * targets.std(0) * random.normal(size=targets.shape)]
        )


def _two_rooms(u: Floats) -> Floats:
    a, b = u.T
    return np.column_stack(
        [lag(lag(a, 30), 5) + 0.3 * lag(b, 50, 6), lag(b, 20, 6) - 0.4 * lag(lag(a, 30), 15)]
    )


def _resonance(u: Floats) -> Floats:
    return lfilter([0, 0.1], [1, -1.8, 0.9], u, axis=0)


PLANTS = {
    "dead time, 400 rows": Plant(lambda u: lag(u, 12, delay=17), 400, 20, 0.03),
    "valve, 400 rows": Plant(lambda u: lag(lag(u**2, 8), 3), 400, 12, 0.02),
    "saturating resonance, 400 rows": Plant(lambda u: np.tanh(2 * _resonance(u - 0.5)), 400, 8, 0.02),
    "long dead time": Plant(lambda u: lag(lag(u, 60, delay=90), 15), 4000, 100, 0.05),
    "integrator": Plant(lambda u: np.cumsum(lag(u - 0.5, 6), axis=0), 2000, 15, 0.005),
    "two inputs, two targets": Plant(_two_rooms, 2000, 40, 0.03, inputs=2),
}


def free_run_error(model: Model, log: Floats, known: int) -> float:
    """The RMS error after `known` rows, over the targets' standard deviation."""
    inputs, targets = model.input_columns, model.target_columns
    run = model.forecast(log[None, :known], len(log) - known, log[None, known:][:, :, inputs])[0]
    return float(np.sqrt((((run - log[known:]) / log.std(axis=0))[:, targets] ** 2).mean()))


def heater(rows: int, seed: int, power: Floats | None = None, draught: float = 0.5) -> Floats:
    """Rows of (power in %, temperature in °C), a second apart, with 4 s of dead time.

    A PI controller follows changing set-points, against a draught of so many degrees and a noisy sensor.
    Given the `power`, there is no controller, draught or noise.
    """
    random = np.random.default_rng(seed)
    set_point = 30 + 30 * steps(rows, 400, random)[:, 0]
    quiet = power is not None
    room = 20 + (not quiet) * draught * np.sqrt(2 * 200) * lag(random.normal(size=rows), 200)
    noise = (not quiet) * 0.1 * random.normal(size=rows)
    log, element, sensor, integral = np.zeros((rows, 2)), 20.0, 20.0, 0.0
    for row in range(rows):
        error = set_point[row] - (sensor + noise[row])
        integral = min(max(integral + error / 20, 0), 100)
        log[row] = (
            power[row] if power is not None else min(max(6 * error + integral, 0), 100),
            sensor + noise[row],
        )
        element += (room[row] + 0.6 * (log[row - 4, 0] if row >= 4 else 0) - element) / 120
        sensor += (element - sensor) / 20
    return log


def step_error(model: Model) -> float:
    """The largest error of the forecast of the heater's step from 30% to 60%, over its rise."""
    log = heater(1600, 0, np.where(np.arange(1600) < 1000, 30.0, 60.0))
    forecast = model.forecast(log[None, :1000], 600, log[None, 1000:, :1])[0]
    return float(np.abs(forecast - log[1000:])[:, 1].max() / np.ptp(log[1000:, 1]))
