import numpy as np
import pytest
from scipy.signal import lfilter

from host.systems import SYSTEMS
from host.training import one_thread
from host.training.design import Window, spread_lags
from host.training.families.converged import ConvergedNetwork
from host.training.families.linear import Linear, autoregression
from host.training.families.regularised import Network
from host.training.growth import growth
from host.training.timing import dead_times, season
from tests.host.training.signals import errors, folded, history, mean_square, noise, resonance


def fitted(design, values, **signal):
    with one_thread():
        return design.fit(history(values, **signal))


def test_the_baseline_finds_the_order_and_weights_of_an_autoregression():
    rows = history(1000 + resonance(5000, seed=1))
    model = autoregression(rows, 64).fit(rows)
    assert model.lags == (0, 1)
    assert model.layers[0].weight[0] == pytest.approx([1.6, -0.8], abs=0.02)


def test_shared_weights_of_low_rank_forecast_each_channel_in_its_own_units():
    time = np.arange(900)[:, None]
    values = [5, -300, 0] + [1, 40, 0.01] * np.sin(time / 5 + [0, 1, 2])
    model = fitted(Linear(Window(tuple(range(30)), 12, shared=True), rank=3), values[:600], horizon=12)
    assert model.weights == 3 * (30 + 12)
    assert (np.abs(errors(model, values[600:], 12)) < 1e-4 * values.std(axis=0)).all()


@pytest.mark.parametrize("period", [7, 24, 168])
def test_the_season_is_found_under_a_trend_and_noise_has_none(period):
    values = np.resize(noise(period, seed=1), 4000) + np.arange(4000) / 500 + 0.3 * noise(4000)
    assert season(history(values), 1024) == period
    assert season(history(noise(4000)), 1024) is None


def test_each_input_gets_a_dead_time_that_brings_its_effect_into_a_short_window():
    commands = noise(3000, 2)
    level = lfilter([1], [1, -0.9], np.roll(commands[:, 0], 17) - commands[:, 1]) + 0.1 * noise(3000, seed=1)
    values = np.c_[commands[:, 0], level, commands[:, 1]]
    found = dead_times(history(values, inputs=("a", "c")), 40, 0)
    assert 14 <= found[0] <= 17 and found[1] == 0
    model = fitted(Linear(Window(tuple(range(4)), dead_times=found)), values, inputs=("a", "c"))
    assert errors(model, values, 30)[..., 1].std() < 0.15


def test_shrinking_makes_a_needlessly_long_window_nearly_harmless():
    seen, unseen = resonance(400), resonance(5000, seed=1)
    plain, shrunk = (mean_square(fitted(Linear(Window.dense(64), shrunk=s), seen), unseen) for s in (0, 1))
    assert shrunk < 1.08 < 1.15 < plain


def test_only_a_steady_rise_in_the_noise_counts_as_growth():
    time = np.arange(3000)
    sizes = np.c_[np.exp(time / 1500), np.ones(3000), np.exp(-time / 1500), 1 + 9 * (time > 2100), 0 * time]
    assert growth(sizes * noise(3000, 5)) * 1500 == pytest.approx([1, 0, 0, 0, 0], abs=0.15)


def test_a_converged_network_stays_on_the_attractor_when_it_is_fed_back():
    values = SYSTEMS["lorenz"].trajectory(3000)[:, 0]
    model = fitted(ConvergedNetwork(Window.dense(6), (16, 16), 0, "tanh", 0.2), values[:2000])
    assert np.median(errors(model, values[2000:], 16)[:, -1] ** 2) < 1e-3 * values.var()


def test_no_training_window_spans_a_gap():
    pieces = [np.append(np.sin(0.3 * np.arange(30) + phase), np.nan) for phase in range(10)]
    model = fitted(Linear(Window((0, 1), 3)), np.concatenate(pieces)[:-1])
    assert mean_square(model, np.sin(0.3 * np.arange(100)), 3) < 1e-15


def test_a_channel_is_forecast_from_another_unless_they_are_kept_separate():
    lead = noise(2001)
    values = np.stack([lead[1:], 100 * lead[:-1]], axis=1)
    together, apart = (
        errors(fitted(Linear(Window((0,)), separate=s), values), values)[..., 1] for s in (False, True)
    )
    assert together.std() < 1e-6
    assert apart.std() == pytest.approx(100, rel=0.05)


@pytest.mark.parametrize(
    "design",
    [Linear(Window((0, 1, 2), 2, relative=True)), Network(Window((0, 1, 2), 2, relative=True), (8,), 0, 0)],
    ids=str,
)
def test_a_relative_forecast_moves_with_the_level_however_far(design):
    walk = np.cumsum(0.2 + noise(1000))
    model = fitted(design, walk)
    assert errors(model, walk + 5e6, 4) == pytest.approx(errors(model, walk, 4), abs=1e-6)


def test_a_lone_glitch_does_not_set_the_range_but_a_burst_does():
    glitch, burst = noise(2000), noise(2000)
    glitch[500], burst[500:503] = 9999, (500, -500, 500)
    assert fitted(Linear(Window((0,))), glitch).scale < 100
    assert fitted(Linear(Window((0,))), burst).scale > 500


@pytest.mark.parametrize("linear_path", [True, False])
def test_a_network_gets_near_the_noise_in_the_signals_own_units(linear_path):
    model = fitted(Network(Window((0, 1)), (16, 16), 0, linear_path=linear_path), 50 + 10 * folded(2000))
    assert mean_square(model, 50 + 10 * folded(2000, seed=1)) < 1.5 * 4
    assert (model.skip is not None) == linear_path


def test_a_networks_seed_decides_its_weights():
    first, same, other = (
        fitted(Network(Window((0,)), (4,), seed, 0), folded(200)).layers[0].weight for seed in (1, 1, 2)
    )
    assert np.array_equal(first, same)
    assert not np.allclose(first, other)


def test_cutting_a_network_down_ends_at_one_lag_and_one_step():
    rows, design = history(noise(500)), Network(Window(spread_lags(64, 36), 24), (32, 32), 0)
    while smaller := design.smaller():
        assert smaller.sketch(rows).weights < design.sketch(rows).weights
        design = smaller
    assert design.window == Window((0,))


def test_spread_lags_are_distinct_and_reach_the_end_of_the_window():
    for depth in range(2, 400):
        lags = spread_lags(depth, 36)
        assert (len(set(lags)), lags[0], lags[-1]) == (min(depth, 36), 0, depth - 1)
