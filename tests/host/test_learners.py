import numpy as np
import pytest

from export.errors import UserError
from export.learner import choose
from host.learners import kernel, rbf
from tests.device.forecasters import Twin
from tests.device.signals import counts, mackey_glass


def decibels(forecasts, truth):
    return 10 * np.log10(np.mean((forecasts - truth) ** 2) / np.mean(truth**2))


@pytest.mark.parametrize("basis", rbf.BASES.values())
def test_a_basis_slope_is_minus_its_derivative_over_the_radius(basis):
    radii = np.linspace(0.05, 2.5, 99)
    derivative = (basis(radii + 1e-6)[0] - basis(radii - 1e-6)[0]) / 2e-6
    assert basis(radii)[1] == pytest.approx(-derivative / radii, abs=1e-5)


@pytest.mark.parametrize("basis", rbf.BASES)
@pytest.mark.parametrize("method", rbf.METHODS)
def test_each_method_beats_the_last_value_without_seeing_ahead(method, basis):
    series = mackey_glass()[:2000, 0]
    other = np.concatenate([series[:1900], series[:1899:-1]])
    options = rbf.Options(method, basis, center_step=0.01 if "means" in method else 0.25)
    first, second = (rbf.learn(each, options).forecasts[0] for each in (series, other))
    assert decibels(first[-500:], series[-500:]) < decibels(series[-501:-1], series[-500:]) - 4
    assert np.array_equal(first[:1901], second[:1901], equal_nan=True)


def test_the_chips_rlms_is_no_more_than_1_db_behind_floating_point():
    series = np.stack([mackey_glass(seed=seed)[:, 0] for seed in range(6)])
    exact = rbf.learn(series).forecasts
    chip = np.stack(
        [Twin(choose("rlms", 1).reference()).stream(counts(each)).forecasts.ravel() for each in series]
    )
    assert (
        decibels(chip[:, -2001:-1] / 2**24, series[:, -2000:])
        < decibels(exact[:, -2000:], series[:, -2000:]) + 1
    )


def test_bad_options_and_series_are_refused():
    with pytest.raises(UserError, match="no method called 'sgd'"):
        rbf.Options("sgd")
    with pytest.raises(UserError, match="must vary"):
        rbf.learn(np.ones(50))


def test_krls_with_room_for_every_input_is_kernel_interpolation():
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(20, 3)), rng.normal(size=(20, 2))
    gram = np.exp(-0.5 * ((inputs[:, None] - inputs) ** 2).sum(axis=2))
    expected = gram[-1, :-1] @ np.linalg.solve(gram[:-1, :-1], targets[:-1])
    assert kernel.krls(inputs, targets, 20, 1, 0)[-1] == pytest.approx(expected)


def test_krls_with_a_full_dictionary_is_least_squares_on_it():
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(60, 2)), rng.normal(size=(60, 1))
    features = np.exp(-0.5 * ((inputs[:, None] - inputs[:5]) ** 2).sum(axis=2))
    expected = features[-1] @ np.linalg.lstsq(features[:-1], targets[:-1])[0]
    assert kernel.krls(inputs, targets, 5, 1, 0)[-1] == pytest.approx(expected)


def test_qklms_merges_near_inputs_and_learns_a_curve():
    inputs = np.random.default_rng(0).uniform(-1, 1, (3000, 1))
    forecasts = kernel.qklms(inputs, np.sin(3 * inputs), 20, 0.3, 0.1)
    assert decibels(forecasts[-500:], np.sin(3 * inputs[-500:])) < -30
