"""Logs on which a default once made the forecast worse."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import odeint

from export import reference
from export.model import scoring
from export.quantise import quantise
from export.recording import gather
from host.systems import SYSTEMS
from host.training import Options, Scores, train
from host.training.dropouts import without_dropouts
from tests.host.training.signals import errors, mean_square, noise, recording, resonance


def linear(values, horizon=4, **options):
    return train(recording(values), Options("linear", horizon=horizon, **options))


@pytest.mark.parametrize("rows", [slice(1495, None), slice(0, 3), slice(700, 701), slice(1000, 1020)])
def test_a_dropout_is_named_and_spoils_neither_the_model_nor_its_interval(rows):
    values, later = 50 + resonance(1500), 50 + resonance(3000, seed=1)
    values[rows] = 0
    result = linear(values)
    assert result.remarks[0].startswith(f"Rows {rows.start:,} ")
    assert mean_square(result.model, later) < 1.05
    assert 0.86 < np.mean(np.abs(errors(result.model, later, 4)) <= result.model.interval) < 0.95


@pytest.mark.parametrize(
    "values",
    [
        np.round(resonance(3000) / 3),  # a coarse sensor
        np.maximum(resonance(3000), 0),  # one that rests at 0
        np.repeat(noise(100) > 0, 30) + 0.0,  # a switch
        np.round(np.repeat(20 * noise(10), 300) + noise(3000, seed=1)),  # a level that jumps and stays
    ],
)
def test_a_signals_own_repeats_and_jumps_are_no_dropouts(values):
    assert without_dropouts(values[:, None], [0])[1] == []


def test_bad_rows_that_are_no_dropout_do_not_spoil_the_saved_model():
    values = resonance(1500)
    values[-8:] = 60 * noise(8, seed=3)
    assert mean_square(linear(values).model, resonance(3000, seed=1)) < 1.1


def test_a_counter_is_followed_on_the_chip_far_beyond_its_log():
    counter = np.cumsum(10 + noise(20_000))[:, None]
    model = linear(counter[:500]).model
    rows = np.arange(19_000, 19_900)
    forecasts = reference.forecast_values(quantise(model), scoring.windows(counter, rows, model.depth), 1)
    assert np.std(forecasts[:, 0] - counter[rows + 1]) < 1.2


def test_a_slow_signal_that_wanders_is_followed_wherever_it_goes():
    walk = np.cumsum(noise(3000))
    assert mean_square(linear(walk).model, walk + 1e4) < 1.05


def test_a_model_that_loses_to_the_last_value_is_not_shipped():
    values = np.r_[np.tile([1.0, -1.0], 425) + 0.1 * noise(850), np.cumsum(0.3 * noise(150, seed=1))]
    scores = linear(values).scores
    assert scores.error <= scores.baselines["last value"] * 1.05


def test_the_last_season_is_a_baseline_that_the_model_matches():
    values = np.resize(noise(50, seed=1), 1500) + 0.05 * noise(1500)
    scores = linear(values, horizon=10).scores
    assert scores.baselines["last season"] == pytest.approx(2 * 0.05**2 / values.var(), rel=0.3)
    assert scores.error <= scores.baselines["last season"]


def test_every_recording_is_trained_on_and_no_window_spans_two():
    time = np.arange(300)
    result = train(gather([np.sin(0.3 * time + phase) for phase in range(4)]), Options("linear", horizon=4))
    assert result.scores.error < 1e-10


def test_a_test_recording_is_scored_and_has_no_say_in_the_model():
    seen, options = recording(resonance(800)), Options("linear", horizon=1)
    quiet, loud = (train(seen, options, test=recording(gain * resonance(2000, 1))) for gain in (1, 2))
    assert (quiet.scores.rms["a"], loud.scores.rms["a"]) == pytest.approx((1, 2), rel=0.07)
    for field in ("interval", "calibration"):
        assert np.array_equal(getattr(quiet.model, field), getattr(loud.model, field))


def test_the_scores_are_those_of_the_forecasts_and_are_stored_with_the_model():
    result = linear(np.c_[resonance(600), 100 * resonance(600, seed=1)], targets="b")
    misses = result.forecasts - scoring.futures(result.test, result.origins, result.steps)
    assert result.scores.rms == {"b": pytest.approx(np.sqrt(np.mean(misses[..., 1] ** 2)))}
    stored = Scores.of(result.model)
    assert (stored.error, stored.baselines) == (result.scores.error, result.scores.baselines)
    assert np.array_equal(stored.error_by_step, result.scores.error_by_step)


def test_a_lower_false_alarm_rate_changes_the_calibration_alone():
    strict, lax = (linear(resonance(1500), false_alarm_rate=rate).model for rate in (1e-6, 1e-2))
    assert not np.array_equal(strict.calibration, lax.calibration)
    assert np.array_equal(strict.layers[0].weight, lax.layers[0].weight)


def test_a_short_clean_log_of_a_finely_sampled_flow_is_not_left_to_a_linear_model():
    values = replace(SYSTEMS["lorenz"], sampling_time=0.015).trajectory(1200)
    model = train(recording(values[:1000]), Options(horizon=50)).model
    assert mean_square(model, values[1000:], 100) < 1e-6 * values.var()


def test_a_short_clean_log_of_a_system_that_switches_is_forecast_closely():
    """No polynomial follows the steep threshold of this jerk circuit."""

    def slope(state, _):
        position, speed, acceleration = state
        return speed, acceleration, np.tanh(10 * position) - position - speed - acceleration / 2

    values = odeint(slope, [0.1, 0.5, 0], 0.05 * np.arange(1200), rtol=1e-10)
    model = train(recording(values[:1000]), Options(horizon=50)).model
    assert mean_square(model, values[1000:], 50) < 1e-6 * values.var()


def test_spikes_that_no_model_foresees_do_not_hide_that_a_network_ignores_them():
    wave = np.sin(2 * np.pi * np.arange(2100) / 24)
    spikes = 30 * (np.random.default_rng(2).random(2100) < 0.005)
    model = train(recording(wave + 0.1 * noise(2100) + spikes), Options(horizon=8)).model
    window = wave[480 - model.context : 480].copy()
    window[-1] += 30
    assert model.forecast(window[None, :, None], 8).ravel() == pytest.approx(wave[480:488], abs=0.3)
