import dataclasses

import numpy as np
import pytest
from hypothesis import given

from export import reference
from export.errors import UserError
from export.model import Dense, Model, Monomials, scoring
from export.program import Sums, word_limit
from export.program.units import LARGEST
from export.quantise import loss, quantise
from export.quantise.precision import PRECISIONS
from tests.export.shapes import hard_windows, programs
from tests.models import random_model


def difference(model, program, windows):
    fixed = program.units.decode(reference.forecast(program, program.units.encode(windows), model.steps))
    return np.abs((fixed - model.forecast(windows, model.steps)) / model.scale).max()


def logistic(**fields):
    """The map x → 3.7 x (1 - x) itself, for z = 2x - 1."""
    series = [0.3]
    for _ in range(5000):
        series.append(3.7 * series[-1] * (1 - series[-1]))
    layers = (Monomials.up_to(2, 1), Dense(np.array([[0, -1.85]]), np.array([0.85])))
    half = np.array([0.5])
    return Model("logistic", ("x",), (0,), half, half, layers, np.array(series)[:, None], **fields)


@given(programs())
def test_no_input_can_overflow_a_sum(program):
    for stage in program.stages:
        if isinstance(stage, Sums):
            for row, bias in zip(stage.weight.tolist(), stage.bias.tolist(), strict=True):
                if stage.truncates:
                    assert sum(abs(weight) // 2 + 1 for weight in row) + abs(bias) < 2**31
                else:
                    reach = sum(map(abs, row)) * 2 ** (program.bits - 1) + abs(bias)
                    assert reach < 2 ** (2 * program.bits - 1)


@given(programs())
def test_forecasts_stay_in_range_however_long_they_are_fed_back(program):
    windows = np.sign(hard_windows(program)).reshape(-1, program.depth, len(program.channels)) * LARGEST
    assert np.abs(reference.to_words(program.scaling, windows)).max() <= word_limit(program.bits)
    forecasts = reference.forecast(program, windows, 100)
    assert (forecasts >= program.scaling.low - 1).all() and (forecasts <= program.scaling.high + 1).all()


@pytest.mark.parametrize(("bits", "tolerance"), [(16, 2e-3), (32, 3e-6)])
@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"activation": "tanh", "lags": (0, 5, 2), "steps": 3, "skip": True},
        {"activation": "relu", "channels": 1, "hidden": (10,)},
        {"activation": "sigmoid", "hidden": (7, 5), "degree": 2, "lags": (0, 1), "skip": True},
        {"activation": None, "hidden": (4,)},
        {"hidden": (), "degree": 5, "lags": (1, 0, 3), "channels": 1, "skip": True},
    ],
)
def test_fixed_point_follows_the_float_model_on_windows_unlike_its_examples(shape, bits, tolerance):
    model = random_model(**shape)
    scaled = np.random.default_rng(1).uniform(-0.5, 0.5, (300, model.depth, len(model.channels)))
    assert difference(model, quantise(model, bits), model.offset + model.scale * scaled) < tolerance


@pytest.mark.parametrize(("gain", "level"), [(8, 0), (1, 0.9), (1, -0.9)])
def test_fixed_point_follows_a_signal_that_grows_or_drifts_within_the_range(gain, level):
    model = random_model(1, (16, 16), lags=range(12))
    small = model.scaled(model.examples) / 8
    model = dataclasses.replace(model, examples=model.offset + model.scale * small)
    windows = scoring.windows(gain * small + level, np.arange(11, 1000), 12)
    assert difference(model, quantise(model, 16), model.offset + model.scale * windows) < 2e-3


@pytest.mark.parametrize("activation", [None, "elu"])
def test_monomials_may_follow_a_dense_layer(activation):
    model = random_model(hidden=(3, 9), activation=activation, skip=True)
    model = dataclasses.replace(model, layers=(model.layers[0], Monomials.up_to(2, 3), model.layers[2]))
    assert difference(model, quantise(model, 32), model.examples[:, None]) < 1e-6


@pytest.mark.parametrize(("offset", "scale"), [(1e7, 0.01), (0, 1e-30), (-4e20, 1e19), (101_325, 50)])
def test_any_offset_and_scale_keep_their_precision(offset, scale):
    model = random_model(1, (8,))
    examples = offset + scale * model.scaled(model.examples)
    model = dataclasses.replace(
        model, offset=np.array([offset], float), scale=np.array([scale], float), examples=examples
    )
    assert difference(model, quantise(model, 32), examples[:, None]) < 3e-6


def test_compensated_rounding_beats_rounding_each_weight_alone():
    model = random_model(hidden=(60,))
    hidden, last = model.layers
    program = quantise(model, 16)
    windows = program.units.encode(model.examples)
    values = reference.dense(program.stages[0], reference.to_words(program.scaling, windows), 16)
    exact = last(hidden(model.scaled(model.examples))) * word_limit(16)
    best = np.linalg.lstsq(values - values.mean(0), exact - exact.mean(0))[0].T
    one = 2**program.last.shift
    naive, ours = (
        np.std(values @ weight.T / one - exact, axis=0)
        for weight in (np.rint(best * one), program.last.weight)
    )
    assert (ours < naive).all()


def test_the_word_length_is_the_shortest_that_keeps_the_accuracy():
    exact = logistic(lyapunov_time=2.825)
    noisy = exact.examples + np.random.default_rng(0).normal(0, 0.01, exact.examples.shape)
    assert quantise(exact).bits == 32
    assert quantise(dataclasses.replace(exact, examples=noisy)).bits == 16
    assert quantise(dataclasses.replace(exact, bits=16)).bits == 16


def test_32_bit_sums_are_exact_only_where_high_words_would_cost_accuracy():
    exact = logistic(lyapunov_time=2.825)
    noisy = exact.examples + np.random.default_rng(0).normal(0, 1e-5, exact.examples.shape)
    noisy = dataclasses.replace(exact, examples=noisy)
    assert not quantise(exact, 32).truncates
    assert quantise(noisy, 32).truncates and not quantise(noisy, 32, "avr").truncates


def test_a_model_keeps_the_precision_that_it_names_unless_bits_are_given():
    model = logistic(lyapunov_time=2.825, precision="high-words")
    assert quantise(model).truncates and not quantise(model, 32).truncates
    with pytest.raises(UserError, match="no precision 'double'"):
        quantise(dataclasses.replace(model, precision="double"))


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_layer_gives_the_sums_that_plain_integers_give(precision):
    program = quantise(random_model(5, (7,), precision=precision))
    stage, limit = program.last, word_limit(program.bits)
    inputs = np.random.default_rng(0).integers(-limit, limit, (20, 7))
    for words, outputs in zip(inputs.tolist(), reference.dense(stage, inputs, program.bits), strict=True):
        for row, bias, output in zip(stage.weight.tolist(), stage.bias.tolist(), outputs, strict=True):
            products = [weight * word for weight, word in zip(row, words, strict=True)]
            if stage.truncates:
                expected = (bias + sum(product // 2**32 for product in products)) * 2**stage.shift
            else:
                expected = (bias + sum(products)) // 2**stage.shift
            assert output == max(-limit, min(limit, expected))


def test_relu_takes_no_table_and_leaves_room_for_a_neuron_that_the_examples_never_wake():
    model = random_model(1, (6,), activation="relu")
    hidden, last = model.layers
    hidden = Dense(np.vstack([[1.0], hidden.weight[1:]]), np.append(-0.85, hidden.bias[1:]), "relu")
    model = dataclasses.replace(model, layers=(hidden, last))
    program = quantise(model, 16)
    assert program.stages[0].table is None and model.scaled(model.examples).max() < 0.85
    assert difference(model, program, (model.offset + 0.99 * model.scale)[None, None]) < 2e-3


def test_the_loss_shows_that_each_bit_is_worth_ln_2_lyapunov_times():
    model = logistic(lyapunov_time=2.825)
    short, long = (loss.measure(model, quantise(model, bits)) for bits in (16, 32))
    gained = (long.fixed_horizon - short.fixed_horizon) / 2.825
    assert gained == pytest.approx(np.log(short.difference / long.difference), abs=1)
    assert long.fixed_horizon / 2.825 > 18
    assert "Lyapunov times" in str(long)


def test_weights_too_large_for_the_words_are_refused():
    model = random_model(hidden=())
    model = dataclasses.replace(model, layers=(Dense(model.layers[0].weight * 1e7, model.layers[0].bias),))
    with pytest.raises(UserError, match="too large for 32-bit"):
        quantise(model)


def test_stepping_a_predictor_gives_the_forecasts_of_its_windows():
    model = random_model(2, (6,), lags=(0, 4), steps=3)
    program = quantise(model, 16)
    samples, predictor, row = program.units.encode(model.examples[:9]), reference.Predictor(program), [0, 0]
    statuses = [predictor.push(sample) for sample in samples.tolist()]
    assert statuses == [reference.WARMING] * 4 + [0] * 5
    for expected in reference.forecast(program, scoring.windows(samples, np.array([8]), 5), 8)[0].tolist():
        predictor.next(row)
        assert row == expected
    assert predictor.push([LARGEST, 0]) == reference.SATURATED
