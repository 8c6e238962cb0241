"""False alarms, faults and intervals on simulated signals, where the truth is known."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.signal import lfilter

import foretick
from benchmarks.alarms.chip import Chip, Run, Table
from export.model import Floats
from host.systems import SYSTEMS

TRAINING, HEALTHY, ONSET = 5000, 200_000, 3000  # rows
HORIZON = 12
LINEAR: dict[str, Any] = {"model": "linear", "horizon": HORIZON}  # which suits these signals, and is quick

NOISES: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "Laplace": lambda rng, rows: rng.laplace(size=rows),
    "t3": lambda rng, rows: rng.standard_t(3, rows),
}
# From noise of about 1. The first is driven by it, and the second only measured with it.
SIGNALS: dict[str, Callable[[Floats], Floats]] = {
    "resonance": lambda noise: lfilter([1], [1, -1.5, 0.8], noise),
    "tones": lambda noise: noise + np.sin(np.outer(np.arange(len(noise)), [0.11, 0.37])) @ [10, 4],
}
# From the signal after the onset, and its healthy standard deviation.
FAULTS: dict[str, Callable[[Floats, float], Floats]] = {
    "Shift of 1σ": lambda values, spread: values + spread,
    "Drift of 1σ in 500": lambda values, spread: values + spread * np.arange(len(values)) / 500,
    "Stuck": lambda values, spread: np.full_like(values, values[0]),
    "Added noise of 0.5σ": lambda values, spread: values + spread / 2 * _noise(len(values), 7),
    "Gain of 0.3": lambda values, spread: 0.3 * values,
    "1.5× as fast": lambda values, spread: np.interp(
        1.5 * np.arange(len(values) // 2), np.arange(len(values)), values
    ),
}


def _noise(rows: int, seed: int, kind: str = "normal") -> Floats:
    return NOISES[kind](np.random.default_rng(seed), rows)


def _model(chip: Chip, signal: str, noise: str = "normal", rate: float = 1e-4) -> foretick.Model:
    values = SIGNALS[signal](_noise(TRAINING, 0, noise))[:, None]
    return chip.train(f"{signal}-{noise}-{rate}", values, **LINEAR, false_alarm_rate=rate)


def _cases(chip: Chip) -> Iterator[tuple[str, str, foretick.Model | None]]:
    for signal in SIGNALS:
        yield signal, "Model", _model(chip, signal)
        yield signal, "Learner alone", None


def healthy(chip: Chip) -> Table:
    """The share of healthy rows in alarm."""
    rates = 1e-2, 1e-4
    yield ["Signal", "Noise", *(f"Asked for {rate:.2%}" for rate in rates), "Learner alone"]
    for signal, make in SIGNALS.items():
        for noise in NOISES:
            values = make(_noise(HEALTHY, 1, noise))[:, None]
            models = [*(_model(chip, signal, noise, rate) for rate in rates), None]
            yield [signal, noise, *(f"{chip.run(model, values).alarms.mean():.4%}" for model in models)]


def faults(chip: Chip) -> Table:
    """Each fault's delay and the share of the rest in alarm, and then how many spikes of 5σ are flagged."""
    yield ["Signal", "With", *FAULTS, "18 spikes", "The same, every 8th row missing"]
    for signal, mode, model in _cases(chip):
        values, cells = SIGNALS[signal](_noise(ONSET + 4000, 2)), []
        for fault in FAULTS.values():
            faulty = np.r_[values[:ONSET], fault(values[ONSET:], values.std())[:2000]]
            alarms = chip.run(model, faulty[:, None]).alarms[ONSET:]
            cells.append(
                f"{alarms.argmax()}, {alarms[alarms.argmax() :].mean():.0%}" if alarms.any() else "missed"
            )
        spikes = ONSET + 1 + 202 * np.arange(18)
        values[spikes] += 5 * values.std()
        cells.append(str(chip.run(model, values[:, None]).alarms[spikes].sum()))
        values[::8] = np.nan
        yield [signal, mode, *cells, str(chip.run(model, values[:, None]).alarms[spikes].sum())]


def coverage(chip: Chip) -> Table:
    """The share of samples inside the 90% intervals of the first step and of the last."""
    yield [
        "Signal",
        "With",
        "Steady",
        "1,000 after 2.5× the noise",
        "64 after a gap of 20",
        "Every 8th row missing",
    ]
    for signal, mode, model in _cases(chip):
        yield [signal, mode, *_coverages(chip, model, SIGNALS[signal])]
    chaos = SYSTEMS["mackey-glass"].trajectory(TRAINING + 11_000)[:, 0]
    trained = chip.train("mackey-glass", (chaos + _noise(len(chaos), 0) / 1000)[:TRAINING, None], **LINEAR)
    for mode, model in ("Model", trained), ("Learner alone", None):
        yield ["Mackey-Glass", mode, *_coverages(chip, model, lambda noise: chaos[TRAINING:] + noise / 1000)]


def _coverages(chip: Chip, model: foretick.Model | None, make: Callable[[Floats], Floats]) -> Iterator[str]:
    rows, noise = np.arange(11_000), _noise(11_000, 3)
    settled, phase = rows >= ONSET, rows % 400
    for truth, missing, counted in (
        (make(noise), False, settled),
        (make(noise * np.where(settled, 2.5, 1)), False, settled & (rows < ONSET + 1000)),
        (make(noise), settled & (phase >= 380), (rows > ONSET + 400) & (phase < 64)),
        (make(noise), settled & (rows % 8 == 0), settled),
    ):
        run = chip.run(model, np.where(missing, np.nan, truth)[:, None], HORIZON)
        yield ", ".join(
            f"{_inside(run, truth, step)[counted[step:][:-HORIZON]].mean():.1%}" for step in (1, HORIZON)
        )


def _inside(run: Run, truth: Floats, step: int) -> Floats:
    """For each forecast but the last few."""
    assert run.half_widths is not None
    later = truth[step:][:-HORIZON]
    return (
        np.abs(run.forecasts[: len(later), step - 1, 0] - later) <= run.half_widths[: len(later), step - 1, 0]
    )
