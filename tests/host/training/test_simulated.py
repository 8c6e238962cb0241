import re
from dataclasses import replace

import numpy as np
import pytest

from export import modelfile
from export.bundle import load_program
from export.cost import estimate
from export.errors import UserError
from export.model import scoring
from export.quantise import quantise
from hil import firmware
from host import metrics
from host.systems import SYSTEMS, Map, generalized_henon
from host.training import Options, recipe, train
from host.training.samples import Samples
from host.training.split import Part
from tests.tools import need


def ikeda(x, u):
    turn = 0.4 - 6 / (1 + x[0] ** 2 + x[1] ** 2)
    cos, sin = np.cos(turn), np.sin(turn)
    return 1 + u * (x[0] * cos - x[1] * sin), u * (x[0] * sin + x[1] * cos)


IKEDA = Map("ikeda", ikeda, (0.1, 0.1), {"u": 0.9})


def chip_forecasts(program, series, steps, most):
    part = Part(series, scoring.origins(series, program.depth, steps, most), steps)
    return part.forecasts(program), part.truth


def steps_on_a_new_start(model, system, steps):
    series = system.trajectory(4000, seed=7)
    return metrics.horizon(*chip_forecasts(quantise(model), series, steps, 1000))


@pytest.fixture(scope="module")
def lorenz():
    return train(SYSTEMS["lorenz"], Options("poly", samples=3000))


@pytest.mark.parametrize(
    ("name", "lyapunov_time"), [("logistic", 2.825), ("henon", 2.315), ("generalized-henon", 3.61)]
)
def test_auto_forecasts_the_maps_for_18_lyapunov_times_with_one_product(name, lyapunov_time):
    model = train(SYSTEMS[name]).model
    assert len(model.layers[0].pairs) == 1
    assert steps_on_a_new_start(model, SYSTEMS[name], 100) > 18 * lyapunov_time


def test_the_papers_network_forecasts_the_logistic_map_for_11_lyapunov_times():
    model = train(SYSTEMS["logistic"], Options("paper")).model
    assert (model.widths, model.layers[0].activation) == ([1, 10, 1], "elu")
    assert steps_on_a_new_start(model, SYSTEMS["logistic"], 60) > 11 * 2.825


def test_lorenz_is_forecast_for_16_lyapunov_times(lorenz):
    assert steps_on_a_new_start(lorenz.model, SYSTEMS["lorenz"], 260) > 16 * 11.05


def test_the_interval_holds_nine_tenths_of_new_forecasts(lorenz):
    model = lorenz.model
    forecasts, truth = chip_forecasts(quantise(model), SYSTEMS["lorenz"].trajectory(3000), 10, 3000)
    assert np.mean(np.abs(forecasts - truth) <= model.interval) == pytest.approx(0.9, abs=0.03)


def test_lorenz_at_rho_32_is_in_range_and_the_model_stays_tame_there(lorenz):
    model, drifted = lorenz.model, SYSTEMS["lorenz"].with_parameters(rho=32).trajectory(3000)
    assert (np.abs(drifted - model.offset) < model.scale).all()
    undrifted = SYSTEMS["lorenz"].advance(drifted.T).T
    ours = model.forecast(drifted[:, None], 1)[:, 0]
    assert np.std(ours - undrifted) < 0.2 * np.std(drifted[1:] - undrifted[:-1])


def test_the_same_seed_gives_the_same_model_and_another_does_not():
    options = Options(hidden=(4,), samples=1000)
    first, again, other = (train(SYSTEMS["henon"], replace(options, seed=seed)).model for seed in (3, 3, 4))
    assert modelfile.fingerprint(first) == modelfile.fingerprint(again)
    assert not np.allclose(first.layers[0].weight, other.layers[0].weight)


@pytest.mark.parametrize("count", [1000, 10_000, 12_345])
def test_samples_are_split_80_20_and_never_exceed_the_count(count):
    samples = Samples.draw(SYSTEMS["henon"], count, 0)
    training, validation = (
        len(scoring.origins(part, 1, 0)) for part in (samples.training, samples.validation)
    )
    assert training == 4 * validation
    assert count - 10 < training + validation <= count


def test_the_test_series_shares_no_row_with_the_samples():
    result = train(SYSTEMS["henon"])
    assert not np.isin(result.test[:, 0], result.model.examples[:, 0]).any()


def test_noise_makes_a_longer_window_pay_and_cuts_the_horizon():
    model = train(SYSTEMS["logistic"], Options("poly", noise=0.01)).model
    assert len(model.lags) > 1
    assert 3 < model.notes["test"]["horizon_lyapunov_times"] < 7


def test_a_users_own_map_is_learned():
    model, rows = train(IKEDA, Options("poly")).model, IKEDA.trajectory(1000)
    assert np.std(model.forecast(rows[:-1, None], 1)[:, 0] - rows[1:]) < 0.05 * rows.std()


def test_generalized_henon_in_12_dimensions_needs_one_product():
    assert train(generalized_henon(12), Options(samples=2000)).model.widths == [12, 13, 12]


def test_a_periodic_system_has_no_horizon():
    result = train(SYSTEMS["logistic"].with_parameters(p=3.5))
    assert result.model.lyapunov_time is None
    assert result.facts["R² above 0 for"] == "over 100 steps"


def test_a_system_that_comes_to_rest_is_refused():
    with pytest.raises(UserError, match="comes to rest"):
        train(SYSTEMS["logistic"].with_parameters(p=0.5))


def test_a_tighter_limit_on_cycles_is_kept_and_costs_accuracy():
    errors = []
    for cycles in (150, 400):
        model = train(IKEDA, Options("poly", board="stm32f4", max_cycles=cycles, samples=2000)).model
        assert 0.75 * cycles < estimate(quantise(model), "cortex-m4").cycles <= cycles
        errors.append(model.notes["test"]["one_step_error"])
    assert errors[1] < errors[0] / 2


def test_a_model_sized_for_an_uno_fits_its_firmware_beside_a_learner():
    need("avr-gcc")
    program = quantise(train(SYSTEMS["lorenz"], Options("poly", board="uno", bits=32, samples=2000)).model)
    assert estimate(program, "avr").ram > 240  # so it was the budget that held it back
    assert firmware.fit("uno", 3, program).learner is not None


@pytest.mark.parametrize(
    ("options", "cause"),
    [(Options(max_cycles=10), "cycles a pass"), (Options(hidden=(200, 200), board="uno"), "bytes of flash")],
)
def test_a_budget_that_nothing_fits_is_refused(options, cause):
    with pytest.raises(UserError, match=cause):
        train(SYSTEMS["henon"], options)


def test_a_refusal_names_about_the_limit_that_is_enough():
    options = Options("mlp", board="microbit", max_cycles=1, samples=1000)
    with pytest.raises(UserError) as refusal:
        train(SYSTEMS["logistic"], options)
    needed = int(re.search(r"needs about (\d+) cycles", str(refusal.value))[1])
    assert train(SYSTEMS["logistic"], replace(options, max_cycles=needed + 5)).model.widths == [1, 1, 1]


def test_a_saved_model_compiles_to_the_precision_that_its_budget_allowed(tmp_path):
    free = train(SYSTEMS["henon"], Options("poly", board="microbit", samples=1000)).model
    limit = estimate(free, "cortex-m0").cycles - 1
    held = train(SYSTEMS["henon"], Options("poly", board="microbit", max_cycles=limit, samples=1000)).model
    modelfile.save(held, tmp_path)
    program = load_program(tmp_path)
    assert program.bits == 32 and estimate(program, "cortex-m0").cycles <= limit
    assert (held.notes["board"], held.notes["max_cycles"]) == ("microbit", limit)


def test_the_recipe_takes_ten_times_the_samples_until_it_reaches_its_goal(monkeypatch):
    monkeypatch.setattr(recipe, "EPOCHS", 40)
    outcome = recipe.follow(SYSTEMS["logistic"])
    x = np.linspace(0.26, 0.92, 100)
    misses = outcome.model.forecast(x[:, None, None], 1).ravel() - 3.7 * x * (1 - x)
    assert outcome.samples > 1000
    assert outcome.r2 >= 0.9999
    assert np.mean(misses**2) < 2e-4 * 0.2**2
