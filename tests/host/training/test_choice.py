import json
import shlex

import numpy as np
import pytest

from export import modelfile
from export.cost import estimate
from export.errors import UserError
from export.model import Monomials
from host.train import main
from host.training import Options, train
from host.training.families import regularised
from host.training.families.linear import autoregression
from host.training.selection import Selection
from tests.host.training.signals import (
    errors,
    folded,
    history,
    logistic,
    mean_square,
    noise,
    recording,
    resonance,
)


def trained(values, **options):
    return train(recording(values), Options(**options))


@pytest.fixture
def hurried(monkeypatch):
    """For tests of the search, in which it does not matter how well each network is trained."""
    monkeypatch.setattr(regularised, "REGIMES", [(decay, 50) for decay, _ in regularised.REGIMES])


def test_auto_takes_a_network_where_the_signal_is_nonlinear_and_noisy():
    result = trained(folded(12_500), horizon=1)
    scores = result.model.notes["test"]["error"]
    assert mean_square(result.model, folded(2000, seed=1)) < 1.25 * 0.04
    assert scores["model"] < 0.1 * scores["linear autoregression"]
    assert result.remarks == ()


def test_auto_stays_linear_on_white_noise_and_says_that_it_cannot_be_forecast():
    result = trained(noise(400), horizon=2)
    assert len(result.model.layers) == 1
    assert result.remarks[0].startswith("The signal cannot be forecast")


def test_auto_finds_the_exact_polynomial_of_a_noise_free_map():
    model = trained(logistic(500), horizon=4).model
    assert isinstance(model.layers[0], Monomials)
    assert model.weights == 2
    assert mean_square(model, logistic(500, start=0.6), 4) < 1e-12


def test_the_last_part_has_no_say_in_the_model_that_is_scored_on_it():
    values, changed = resonance(1000), resonance(1000)
    changed[-140:] = 3 * resonance(140, seed=1)
    first, second = (trained(each, model="linear", horizon=4) for each in (values, changed))
    assert np.array_equal(first.scored.layers[0].weight, second.scored.layers[0].weight)
    assert np.array_equal(first.scored.interval, second.scored.interval)
    errors_of = [[each["error"] for each in result.model.notes["candidates"]] for result in (first, second)]
    assert errors_of[0] == errors_of[1]
    assert second.model.notes["test"]["rms"]["a"] > 2 * first.scores.rms["a"]
    assert not np.array_equal(first.model.layers[0].weight, first.scored.layers[0].weight)


def test_a_choice_that_clearly_loses_on_the_last_part_gives_way_to_the_autoregression():
    season = np.tile(noise(96, seed=1), 21)[:2000]
    season[1700:] = noise(300, seed=2)
    result = trained(resonance(2000) / 8 + season, model="linear", horizon=2)
    assert result.model.depth <= 64
    assert result.remarks[0].startswith("The first choice (")


def test_the_reported_scores_and_the_interval_are_those_of_the_process():
    model = trained(resonance(20_000), model="linear", horizon=2).model
    variance, correlations = 1.8 / (0.2 * (1.8**2 - 1.6**2)), np.array([1.6 / 1.8, 1.6**2 / 1.8 - 0.8])
    best = np.array([1, 1 + 1.6**2])
    assert model.notes["test"]["error_by_step"] == pytest.approx(best / variance, rel=0.15)
    assert model.notes["test"]["error"]["last value"] == pytest.approx(np.mean(2 - 2 * correlations), rel=0.1)
    assert model.interval[:, 0] == pytest.approx(1.645 * np.sqrt(best), rel=0.05)
    assert 0.88 < np.mean(np.abs(errors(model, resonance(5000, seed=1), 2)) <= model.interval) < 0.93


def test_a_trend_is_followed_far_beyond_the_recorded_range():
    line = np.arange(3000) + noise(3000)
    assert mean_square(trained(line[:600], model="linear", horizon=4).model, line[2000:], 4) < 3


def grown(seed):
    """A season and noise that are shares of a level, which rises twentyfold."""
    time = np.arange(700)
    return np.exp(time / 230) * (1 + 0.15 * np.sin(time / 2) + 0.03 * noise(700, seed=seed))


def test_intervals_allow_for_errors_that_keep_growing():
    inside = []
    for seed in range(5):
        result = trained(grown(seed)[:480], model="linear", horizon=4)
        later = errors(result.model, grown(seed)[480 - result.model.depth :], 4)
        inside.append(np.mean(np.abs(later) <= result.model.interval))
        assert result.remarks[0].startswith("Errors grow steadily")
    assert 0.85 < np.mean(inside) < 0.98


def test_a_short_seasonal_recording_beats_the_plain_autoregression():
    ratios = []
    for seed in range(5):
        values = np.sin(np.arange(1200) / 4) + 0.5 * noise(1200, seed=seed)
        rows = history(values[:180], horizon=4)
        ours, plain = trained(values[:180], model="linear", horizon=4).model, autoregression(rows, 32)
        ratios.append(mean_square(ours, values[180:], 4) / mean_square(plain.fit(rows), values[180:], 4))
    assert np.mean(ratios) < 0.95


def test_a_remark_names_the_channel_that_cannot_be_forecast():
    shocks = noise(4001, seed=1)
    values = np.stack([shocks[1:] + 0.9 * shocks[:-1], noise(4000)], axis=1)
    (hopeless,) = trained(values, model="linear", horizon=4).remarks
    assert hopeless.startswith("Channel 'b' cannot be forecast")


@pytest.mark.parametrize("still", [slice(None), slice(None, 450), slice(300, None)])
def test_a_channel_that_stands_still_gives_finite_figures(still):
    values = np.stack([resonance(500), noise(500, seed=1)], axis=1)
    values[still, 1] = 0
    model = trained(values, model="linear", horizon=2).model
    json.dumps(model.notes, allow_nan=False)
    assert np.mean(errors(model, values)[..., 0] ** 2) < 1.5


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_units_of_a_recording_do_not_matter(unit):
    usual, scaled = (trained(u * resonance(300), model="linear").model.notes["test"] for u in (1, unit))
    assert scaled["error"] == pytest.approx(usual["error"])


@pytest.mark.usefixtures("hurried")
def test_given_widths_and_a_limit_on_cycles_are_both_kept():
    model = trained(resonance(12_500), hidden=(5, 3), horizon=1, max_cycles=600).model
    assert model.widths[1:] == [5, 3, 1]
    assert estimate(model, "cortex-m4").cycles <= 600


def test_a_budget_that_nothing_fits_is_refused():
    with pytest.raises(UserError, match="cycles a pass"):
        trained(resonance(300), max_cycles=5)


@pytest.mark.usefixtures("hurried")
def test_a_recording_that_idles_through_the_first_fits_is_still_trained_on():
    values = np.r_[np.ones(290), resonance(110)]
    assert np.isfinite(trained(values, hidden=(2,), horizon=1).model.interval).all()


def test_a_polynomial_with_more_terms_than_the_rows_can_settle_is_refused():
    with pytest.raises(UserError, match="too many channels, or too few rows"):
        trained(noise(60, 8), model="poly")


def test_the_papers_network_is_sized_from_the_embedding_and_trained_to_convergence():
    model = trained(logistic(3100), model="paper", horizon=1).model
    inputs, *hidden, _ = model.widths
    assert set(hidden) == {10 * inputs}
    assert (model.skip, model.steps, model.layers[0].activation) == (None, 1, "elu")
    assert mean_square(model, logistic(500, start=0.6)) < 1e-6


def test_the_command_trains_on_several_files_and_scores_on_another(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, start in ("a", 0.3), ("b", 0.4), ("c", 0.6):
        np.savetxt(f"{name}.csv", logistic(200, start), header="level", comments="")
    assert main(shlex.split("--data a.csv --data b.csv --test c.csv --horizon 4 --json")) == 0
    assert json.loads(capsys.readouterr().out)["test"]["rms"]["level"] < 1e-6
    model = modelfile.load(tmp_path / "out" / "a")
    assert np.count_nonzero(~np.isnan(model.examples)) == 400
    assert main(shlex.split("--data missing.csv --data b.csv")) == 2


def test_a_network_that_is_fed_back_takes_another_layer_to_save_passes(monkeypatch):
    """Errors are stand-ins: two layers forecast well only one step a pass, and three layers up to five."""
    fitted = Selection._fitted

    def with_known_error(selection, design):
        candidate = fitted(selection, design)
        if isinstance(design, regularised.Network):
            most_steps = {(32, 32): 1, (32, 32, 32): 5}.get(design.hidden, 0)
            error = 0.1 / 2**design.regime * (1 if design.window.steps <= most_steps else 5)
            candidate.error, candidate.losses = error, np.full_like(candidate.losses, error)
            candidate.first_step, candidate.checked = 0.1, True
        return candidate

    monkeypatch.setattr(Selection, "_fitted", with_known_error)
    monkeypatch.setattr(regularised, "REGIMES", [(decay, 5) for decay, _ in regularised.REGIMES])
    model = trained(folded(2000), model="mlp", horizon=25).model
    assert (model.steps, len(model.layers)) == (5, 4)
