"""No default may make a forecast worse: not than the model alone, and not than the last value."""

from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter

from export import learner
from export.learner import METHODS, choose, native
from export.program.units import NO_SAMPLE
from tests.device.drifts import CHANGES, fitted, rms, step_errors
from tests.device.signals import counts, mackey_glass

HORIZON = 24
every_choice = pytest.mark.parametrize("method", [*METHODS, "off"])


def _tide(time, rng):
    periods, heights = np.array([12.42, 12, 23.93, 25.82]), np.array([1, 0.4, 0.3, 0.2])
    surge = lfilter([1], [1, -0.97], rng.normal(0, 0.03, len(time)))
    return np.sin(2 * np.pi * time[:, None] / periods) @ heights + surge + rng.normal(0, 0.1, len(time))


def _pulses(time, rng):
    """Heavy tails, as in an electrocardiogram: nearly all the error lies in one sample in twenty."""
    beats = np.zeros(len(time))
    beats[np.cumsum(rng.integers(130, 170, len(time) // 170))] = 1
    return np.convolve(beats, np.sin(np.arange(16) / 2.4) * np.hanning(16), "same") + rng.normal(
        0, 0.01, len(time)
    )


def _resonance(time, rng):
    return lfilter([1], [1, -1.7, 0.9], rng.normal(size=len(time)))


@cache
def trained(signal, depth, steps):
    series = signal(np.arange(8000), np.random.default_rng(0))[:, None]
    return fitted(series[:3000], depth, HORIZON, steps), series[3000:]


@every_choice
@pytest.mark.parametrize(
    ("signal", "depth", "steps"), [(_tide, 60, 1), (_tide, 60, HORIZON), (_pulses, 12, 1), (_resonance, 4, 1)]
)
def test_no_step_is_worse_than_the_models_alone_however_the_signal_changes(signal, depth, steps, method):
    program, later = trained(signal, depth, steps)
    for name, change in CHANGES.items():
        errors, alone, _ = step_errors(program, method, change(later), HORIZON)
        assert (rms(errors) / rms(alone)).max() <= 1.1, name


def test_the_first_step_still_gains_where_the_later_ones_are_left_alone():
    program, later = trained(_tide, 60, 1)
    errors, alone, _ = step_errors(program, "adaptive", CHANGES["smoothed"](later), HORIZON)
    assert rms(errors)[0] < 0.6 * rms(alone)[0]


@pytest.mark.parametrize("change", ["smoothed", "resonant"])
def test_a_change_that_leaves_the_error_no_larger_is_soon_learned_as_well_as_from_the_start(change):
    program, later = trained(_resonance, 4, 1)
    changed = CHANGES[change](later)[3000:4000]
    after_sleep, alone, _ = step_errors(program, "adaptive", np.r_[later[:3000], changed], 1, skip=3500)
    fresh = step_errors(program, "adaptive", changed, 1, skip=500)[0]
    assert rms(after_sleep) < 1.2 * rms(fresh) < 0.6 * rms(alone)


@cache
def thermometer():
    """A year at ten minutes a sample, from the middle of winter."""
    days, rng = np.arange(365 * 144) / 144, np.random.default_rng(0)
    weather = lfilter([1], [1, -0.999], rng.normal(0, 0.02, len(days)))
    year = 12 - 12 * np.cos(2 * np.pi * days / 365) + 2 * np.sin(2 * np.pi * days) + weather
    return year[:, None], 14 * 144


@cache
def energy_counter():
    load = np.abs(3 + np.sin(np.arange(40_000) / 50) + np.random.default_rng(0).normal(0, 0.5, 40_000))
    return np.cumsum(load)[:, None], 2000


@every_choice
@pytest.mark.parametrize("signal", [thermometer, energy_counter])
def test_far_outside_the_models_range_no_forecast_is_worse_than_the_last_value(signal, method):
    series, known = signal()
    errors, alone, last = step_errors(fitted(series[:known], 8, 12, ridge=1e-8), method, series, 12)
    assert (rms(alone) > 10 * rms(last))[0]
    assert (rms(errors) <= 1.1 * rms(last)).all()
    assert np.abs(errors[:, 0]).max() <= 3 * np.abs(last[:, 0]).max()


@every_choice
def test_a_chip_that_starts_out_of_range_gives_the_last_value_from_its_first_sample(method):
    series, known = thermometer()
    program, summer = fitted(series[:known], 8, 12, ridge=1e-8), series[26_000:26_050]
    samples, settings = (
        program.units.encode(summer),
        None if method == "off" else choose(method, 1, program=program),
    )
    forecasts = native.Forecaster(program, settings).run(samples, 12).forecasts
    assert (forecasts == samples[:, None]).all()


def test_a_rescale_keeps_the_correction():
    """The counter grows sixfold, so it outgrows any scale. The model is of no use throughout."""
    series, known = energy_counter()
    errors, _, last = step_errors(
        fitted(series[: known // 4], 8, 1, ridge=1e-8), "adaptive", series[:9001], 1, 1500
    )
    assert (rms(errors.reshape(-1, 50).T) < 0.5 * rms(last)).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_learner_alone_follows_a_counter_at_least_as_well_as_the_last_value(method):
    samples = counts(energy_counter()[0], 1000)
    errors = native.Forecaster(None, choose(method, 1)).run(samples).forecasts[:-1, 0] - samples[1:]
    steps = np.diff(samples, axis=0)
    assert rms(errors) < (0.4 if method == "adaptive" else 1.1) * rms(steps)
    assert np.abs(errors).max() <= 3 * steps.max()


def test_a_learner_learns_when_every_eighth_row_is_missing():
    clean = counts(mackey_glass()[:6000])
    samples = np.where(np.arange(6000)[:, None] % 8 == 7, NO_SAMPLE, clean)
    errors = native.Forecaster(None, choose("adaptive", 1)).run(samples).forecasts[4000:-1, 0] - clean[4001:]
    assert rms(errors) < 0.05 * clean.std()


def test_the_learner_sleeps_while_the_model_is_right_and_wakes_when_it_is_not():
    program, later = trained(_resonance, 4, 1)
    twin, awake = learner.reference(program, choose("rlms", 1, program=program)), []
    for sample in program.units.encode(np.concatenate([later[:3000], later[3000:3100] + 20])).tolist():
        twin.push(sample)
        awake.append(not twin.state.progress.asleep)
    assert not any(awake[1000:3000]) and all(awake[3040:])


def test_the_interval_of_a_horizons_last_step_holds_though_it_is_no_power_of_two():
    """Errors on a chaotic signal do not grow from step 8 to step 12 as they did up to it."""
    samples = counts(mackey_glass()[:8000])
    run = native.Forecaster(None, choose("rlms", 1)).run(samples, 12, intervals=True)
    errors = np.abs(run.forecasts[2000:-12, 11] - samples[2012:])
    assert 0.87 < np.mean(errors <= run.widths[2000:-12, 11]) < 0.93
