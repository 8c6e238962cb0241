"""A learner that corrects a trained model."""

import numpy as np
import pytest

from device.foretick.forecaster import ANOMALY, NO_SAMPLE, Forecaster
from export import reference
from export.learner import METHODS, Settings, choose
from export.model import Dense, Model, Monomials
from export.quantise import quantise
from host.systems import SYSTEMS
from tests.device import forecasters
from tests.device.forecasters import Compiled, Twin
from tests.models import random_model
from tests.tools import need

DRIFT = 1500


@pytest.fixture(scope="module")
def henon(tmp_path_factory):
    """The exact Hénon map as a 32-bit program, its driver, and samples whose `a` steps from 1.4 to 1.3."""
    need("gcc")
    rows, scale = [(0.1, 0.1)], 2.0
    for t in range(2 * DRIFT + 100):
        x, y = rows[-1]
        rows.append((1 - (1.4 if t < DRIFT + 100 else 1.3) * x * x + y, 0.3 * x))
    series = np.array(rows[101:])
    monomials = Monomials(np.array([[0, 0]]))
    exact = Dense(np.array([[0, 1, -1.4 * scale], [0.3, 0, 0]]), np.array([1 / scale, 0]), None)
    model = Model(
        name="model",
        channels=("x", "y"),
        lags=(0,),
        offset=np.zeros(2),
        scale=np.full(2, scale),
        layers=(monomials, exact),
        examples=series[:DRIFT],
    )
    program = quantise(model, 32)
    return program, forecasters.build(tmp_path_factory.mktemp("henon"), program), program.units.encode(series)


@pytest.mark.parametrize(("method", "gain"), [("adaptive", 10), ("rlms", 3)])
def test_an_accurate_model_is_left_alone_until_the_system_drifts(henon, method, gain):
    program, driver, samples = henon
    frozen = reference.forecast(program, samples[:, None], 3)
    with Compiled(driver, choose(method, 2, corrects=True)) as chip:
        corrected = chip.stream(samples, 3).forecasts
    assert np.array_equal(corrected[:DRIFT], frozen[:DRIFT])
    for step in (1, 3):
        before, after = (
            np.std(each[-500 - step : -step, step - 1, 0] - samples[-500:, 0]) for each in (frozen, corrected)
        )
        assert before > gain * after


def test_measurement_noise_never_changes_the_later_steps(henon):
    program, driver, samples = henon
    noisy = samples[:DRIFT] + np.random.default_rng(0).integers(-(2**20), 2**20, (DRIFT, 2))
    with Compiled(driver, Settings("adaptive", 2, 1, 1, 16)) as chip:
        corrected = chip.stream(noisy, 4).forecasts
    assert np.array_equal(corrected[:, 1:], reference.forecast(program, noisy[:, None], 4)[:, 1:])


def test_a_model_is_not_judged_by_its_errors_while_its_window_fills():
    """The model repeats the sample of one period ago, which is exact once it has seen a period."""
    period = 250
    series = np.sin(np.arange(3 * period) * 6 * np.pi / period)[:, None]
    layers = (Dense(np.ones((1, 1)), np.zeros(1), None),)
    program = quantise(
        Model("model", ("x",), (period - 1,), np.zeros(1), np.full(1, 2.0), layers, examples=series)
    )
    samples, predictor = program.units.encode(series), reference.Predictor(program)
    corrected = Twin(choose("adaptive", 1, corrects=True).reference(predictor)).stream(samples, 2)
    assert not corrected.anomaly[:period].any()
    frozen = Twin(Forecaster(reference.Predictor(program), None)).stream(samples, 2)
    assert np.array_equal(corrected.forecasts, frozen.forecasts)


def test_a_model_gets_its_later_steps_back_soon_after_it_has_recovered(henon):
    program, driver, samples = henon
    samples = np.concatenate([samples, samples[:600]])
    with Compiled(driver, choose("adaptive", 2, corrects=True)) as chip:
        corrected = chip.stream(samples, 2).forecasts
    overridden = np.flatnonzero((corrected != reference.forecast(program, samples[:, None], 2))[:, 1, 0])
    assert 2 * DRIFT - 10 < overridden[-1] < 2 * DRIFT + 100


def test_learning_does_not_hide_a_fault_from_the_detector(henon):
    _, driver, samples = henon
    with (
        Compiled(driver, choose("adaptive", 2, corrects=True)) as on,
        Compiled(driver, choose("rlms", 2), False) as off,
    ):
        learning, frozen = on.stream(samples), off.stream(samples)
    assert (
        np.array_equal(learning.anomaly, frozen.anomaly)
        and (learning.status[DRIFT : DRIFT + 10] & ANOMALY).any()
    )
    assert not np.array_equal(learning.forecasts[-100:], frozen.forecasts[-100:])


def test_with_no_learner_a_fit_model_gives_the_predictors_forecasts(henon):
    program, driver, samples = henon
    twin, gappy = Twin(Forecaster(reference.Predictor(program), None)), samples[50:90].copy()
    gappy[10:20] = gappy[30, 0] = NO_SAMPLE
    with Compiled(driver, choose("rlms", 2), learning=False) as chip:
        run = chip.stream(samples[:50], 3)
        assert run == twin.stream(samples[:50], 3)
        assert chip.stream(gappy, 3) == twin.stream(gappy, 3) and chip.save() == twin.save()
    assert np.array_equal(run.forecasts, reference.forecast(program, samples[:50, None], 3))


def test_c_and_python_correct_alike_and_share_checkpoints(tmp_path):
    """The model is wrong from the start, and emits two steps at once."""
    need("gcc")
    program = quantise(random_model(1, (4,), lags=(2, 0), steps=2))
    driver = forecasters.build(tmp_path, program)
    series = SYSTEMS["mackey-glass"].trajectory(500) - 0.9
    samples = program.scaling.middle + (series * program.scaling.span).astype(np.int64)
    samples[300], samples[350] = 2**31 - 1, -(2**31)
    for method in METHODS:
        shape = choose(method, 1, corrects=True)
        twin, restored = (Twin(shape.reference(reference.Predictor(program))) for _ in range(2))
        with Compiled(driver, shape) as chip:
            assert chip.stream(samples[:400], 5) == twin.stream(samples[:400], 5)
            assert twin.forecaster.correcting and chip.forecast(5) == twin.forecast(5)
            saved = twin.save()
            assert chip.save() == saved
            chip.reset()
            assert chip.restore(saved) == restored.restore(saved) == 0
            assert (
                chip.stream(samples[400:], 5)
                == restored.stream(samples[400:], 5)
                == twin.stream(samples[400:], 5)
            )
