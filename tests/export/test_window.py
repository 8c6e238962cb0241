"""What inputs, states, gaps and relative or shared windows mean, in floats and in integers."""

from dataclasses import replace

import numpy as np
import pytest

from export import reference
from export.errors import UserError
from export.model import Dense, Model, scoring
from export.program.units import NO_SAMPLE
from export.quantise import quantise
from tests.models import LAYOUTS, laid_out, random_model, waves


def linear(weight, channels=("y",), lags=(0,), scale=10.0, **fields):
    ones, weight = np.ones(len(channels)), np.array(weight, float)
    layers = (Dense(weight, np.zeros(len(weight))),)
    return Model("m", channels, lags, 0 * ones, scale * ones, layers, 5 * waves(400, len(ones)), **fields)


def test_a_state_model_is_a_filter_with_measurements_and_a_simulation_without():
    # x' = 0.8 x + 0.5 u + 0.3 e, and y = x'. The taps are the input ahead, the state and the error.
    taps = np.array([(-1, 0), (0, 2), (0, 3)])
    model = linear([[0.5, 0.8, 0.3]] * 2, ("u", "y"), inputs=("u",), states=1, taps=taps)
    log, plan = waves(30, 2), waves(6, 1, seed=1)
    log[10:14, 1] = np.nan
    state = error = 0.0
    for u, y in log[1:]:
        state = 0.8 * state + 0.5 * u + 0.3 * error
        error = 0.0 if np.isnan(y) else y - state
    expected = []
    for (u,) in plan:
        state, error = 0.8 * state + 0.5 * u + 0.3 * error, 0.0
        expected.append([u, state])
    np.testing.assert_allclose(model.forecast(log[None], 6, plan[None])[0], expected, atol=1e-12)
    fixed = reference.forecast_values(quantise(model, 32), log[None], 6, plan[None])
    np.testing.assert_allclose(fixed[0], expected, atol=1e-4)


def test_a_missing_target_takes_its_forecast_and_a_missing_input_its_last_value():
    model = linear([[0.5, 0, 1]], ("y", "u"), inputs=("u",))  # y' = y / 2 + u'
    window = np.array([[[4.0, 1.0], [np.nan, np.nan]]])
    np.testing.assert_allclose(model.forecast(window, 2)[0], [[2.5, 1], [2.25, 1]])


@pytest.mark.parametrize("bits", [16, 32])
def test_a_counter_is_followed_to_256_times_its_recording(bits):
    model = linear([[-1.0]], lags=(1,), relative=("y",), scale=20.0)  # it goes on by its last step
    model = replace(model, offset=np.array([3500.0]), examples=7.0 * np.arange(1000)[:, None])
    late = 256 * 7000 + np.array([[[0.0], [7.0]]])
    forecast = reference.forecast_values(quantise(model, bits), late, 3)
    np.testing.assert_allclose(forecast[0, :, 0] - late[0, 0], [14, 21, 28], atol=0.05)


def test_shared_weights_treat_each_channel_as_a_model_of_its_own():
    model = laid_out("shared")
    windows = model.examples[None, :4]
    for column, name in enumerate(model.channels):
        own = slice(column, column + 1)
        alone = Model(
            "m",
            (name,),
            model.lags,
            model.offset[own],
            model.scale[own],
            model.layers,
            model.examples[:, own],
            relative=(name,) if name in model.relative else (),
        )
        np.testing.assert_allclose(
            model.forecast(windows, 12)[..., own], alone.forecast(windows[..., own], 12)
        )


@pytest.mark.parametrize(("bits", "tolerance"), [(16, 2e-3), (32, 2e-5)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_integers_follow_floats(layout, bits, tolerance):
    model = laid_out(layout)
    program, rows = quantise(model, bits), np.arange(50, 1000, 50)
    exact = scoring.forecasts(model.forecast, model, model.examples, rows, 4)
    fixed = scoring.forecasts(
        lambda *given: reference.forecast_values(program, *given), model, model.examples, rows, 4
    )
    assert np.abs((fixed - exact) / model.scale).max() < tolerance


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_batch_is_forecast_as_the_predictor_would_sample_by_sample(layout):
    model = laid_out(layout)
    program = quantise(model, 16)
    samples, predictor = program.units.encode(model.examples[:27]), reference.Predictor(program)
    samples[[0, 12, 19], [0, -1, 0]] = NO_SAMPLE
    for sample in samples[:20].tolist():
        predictor.push(sample)
    plan, rows = samples[20:, program.input_columns], np.zeros_like(samples[20:])
    for row, inputs in zip(rows, plan, strict=True):
        predictor.next(row, inputs)
    np.testing.assert_array_equal(reference.forecast(program, samples[None, :20], 7, plan[None])[0], rows)


def test_samples_have_room_unless_the_model_is_too_exact_for_it():
    noisy = random_model(1, ())
    top = quantise(noisy, 32).units.decode(np.array([2**31 - 1]))
    assert top > noisy.offset + 256 * 2 * noisy.scale
    exact = linear([[1.0]], scale=10.0)
    exact.examples[:] = 3.0
    assert quantise(exact, 32).units.fraction_bits == 26  # as fine as ±10 allows


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"inputs": ("x9",)}, "no channel 'x9'"),
        ({"inputs": ("x1",), "steps": 2}, "one step"),
        ({"inputs": ("x1",), "observed": ("x2",)}, "needs a target"),
        ({"states": 1, "relative": ("x1",)}, "no relative channel"),
        ({"taps": np.array([(-1, 0)])}, "outside its window"),
        ({"taps": np.array([(0, 1), (0, 1)])}, "distinct pairs"),
    ],
)
def test_an_impossible_layout_is_refused(fields, cause):
    with pytest.raises(UserError, match=cause):
        random_model(2, (), **fields)
