from dataclasses import replace

import numpy as np
import pytest

from benchmarks.plants.simulated import PLANTS, lag, steps
from export.model import scoring
from host.training.state import Task, flow
from host.training.state.conversion import to_model
from host.training.state.dynamics import Form
from host.training.state.fit import fit
from host.training.state.growth import grown
from host.training.state.network import Network, Sums
from host.training.state.record import Record, Runs
from host.training.state.simulation import STATE_LIMIT, Simulation
from host.training.state.stability import RUNAWAY, ringing
from host.training.state.subspace import Subspace, dead_times

TASK = Task("rooms", ("y1", "u1", "y2", "u2"), inputs=("u1", "u2"))


@pytest.fixture(scope="module")
def log():
    rows = PLANTS["two inputs, two targets"].log(0, 400)[:, [2, 0, 3, 1]] * [1, 100, 5, 0.01] + 20
    rows[100:103, 0] = rows[200] = np.nan
    return rows


def shaken(network):
    return network.with_parameters(
        network.parameters + 1e-3 * np.random.default_rng(0).normal(size=len(network.parameters))
    )


def network_of(kind, record):
    network = Subspace(record, (0, 3), direct=True, integrating=kind == "integrating").network(2)
    if kind in ("tanh", "cubic"):
        network = grown(network, kind, 2, record, [record.forecasts(20, 400)], np.random.default_rng(0))
    return shaken(network)


def assert_derivatives_match_differences(network, record):
    simulation = Simulation(network, record, record.forecasts(12, 800) + record.filtered())
    direction = np.random.default_rng(1).normal(size=len(network.parameters))
    ahead, behind = (simulation.errors(network.parameters + h * direction) for h in (1e-7, -1e-7))
    slopes = simulation.derivatives(network.parameters)[1] @ direction
    assert slopes == pytest.approx((ahead - behind).ravel() / 2e-7, abs=1e-5 * np.abs(slopes).max())


@pytest.mark.parametrize("kind", ["linear", "integrating", "tanh", "cubic"])
def test_derivatives_are_those_of_finite_differences(log, kind):
    record = TASK.record([log])
    assert_derivatives_match_differences(network_of(kind, record), record)


def test_stages_that_share_weights_add_their_derivatives():
    angles = np.arange(200) * 0.3
    record = Record.of([np.column_stack([np.sin(angles), np.cos(angles)])], 0)
    form = Form(2, 1, limit=1.0)
    layers = form.correction(0.5) + flow.layers(record.targets[:-1], record.targets[1:], 2)
    assert_derivatives_match_differences(form.network(layers, np.eye(2, 3, 1), 0), record)


@pytest.mark.parametrize("kind", ["linear", "integrating", "tanh", "cubic"])
def test_the_model_forecasts_what_the_network_was_trained_to(log, kind):
    record = TASK.record([log])
    network = network_of(kind, record)
    errors = Simulation(network, record, Runs(np.array([[0, 301, 300, 320]]))).errors(network.parameters)
    model = replace(to_model(network, TASK, record), warmup=301)
    forecasts = scoring.forecasts(model.forecast, model, log, np.array([300]), 20)[0]
    assert (forecasts - log[301:321])[:, [0, 2]] == pytest.approx(
        errors * record.scaling.deviation[2:], abs=1e-9
    )


def test_no_run_spans_two_recordings_or_a_long_gap_in_the_inputs(log):
    broken = log.copy()
    broken[250:270, 1] = np.nan
    record = TASK.record([broken, log[:50], log[:5]])
    assert record.stretches == ((0, 249), (270, 399), (400, 449))
    assert not np.isin(record.forecasts(1000, 10_000).rows, [*range(250, 271), 400]).any()
    assert record.tapped([(7, 0)])[401] == record.inputs[400, 0]


def test_an_excerpt_keeps_the_one_stretch_in_which_something_happens():
    u = np.zeros((50_000, 1))
    u[31_200:31_500] = 1
    excerpt = Record.of([np.hstack([u + 1, lag(u, 20)])], 1).excerpt(3000, 1000)
    assert len(excerpt) < 4100 and any(start < 31_200 + 500 < end for start, end in excerpt.stretches)


@pytest.mark.parametrize(("first", "rested"), [(0.0, True), (0.5, False)])
def test_only_a_log_that_begins_with_its_input_off_is_taken_to_have_rested(first, rested):
    u = np.vstack([np.full((10, 1), first), steps(390, 30, np.random.default_rng(0))])
    assert (len(Record.of([np.hstack([u, lag(u - first, 20)])], 1)) > 400) == rested


def test_dead_time_is_found_for_each_input():
    delays = dead_times(Record.of([PLANTS["two inputs, two targets"].log(0)], 2))
    assert delays[0] <= 3 and 6 <= delays[1] <= 8  # they are 1 and 7, and a second lag looks like more


@pytest.mark.parametrize(("pole", "least", "most"), [(0.9, 1, 1.01), (-0.9, 5, 20), (1.02, RUNAWAY, RUNAWAY)])
def test_ringing_tells_a_lag_from_an_oscillation_and_a_runaway(pole, least, most):
    weight = np.array([[0, 0.1, pole - 1, 0, 0], [0, 0, 0, -1, 0]])
    record = Record.of([PLANTS["valve, 400 rows"].log(0)], 1)
    assert least - 1e-6 <= ringing(Network(((0, 0),), 1, (Sums.fixed(weight),)), record) <= most


def test_noise_on_the_target_does_not_shorten_the_time_constant():
    random = np.random.default_rng(0)
    u = steps(3000, 60, random)
    record = Record.of([np.hstack([u, lag(u, 30) + 0.05 * random.normal(size=u.shape)])], 1)
    start = Subspace(record, (0,), direct=False, integrating=False).network(0)
    network = fit(start, record, record.forecasts(500, 6000), iterations=20)
    assert -1 / np.log1p(network.last.weight[0, 2]) == pytest.approx(30, rel=0.05)


def test_the_model_saturates_a_state_where_training_did():
    u = steps(400, 40, np.random.default_rng(0))
    record = Record.of([np.hstack([u + 1, lag(u, 5)])], 1)
    network = Network(((0, 0),), 1, (Sums.fixed(np.array([[0, 0, -1, 0.01, 0], [0, 30, 0, -0.1, 0]])),))
    simulation = Simulation(network, record, Runs(np.array([[0, 1, 0, 399]])))
    model = to_model(network, Task("tank", ("u", "y"), ("u",)), record)
    run = model.forecast(model.examples[None, :1], 399, model.examples[None, 1:, :1])[0] - model.examples[1:]
    assert np.abs(simulation.trace()[:, -1]).max() > STATE_LIMIT
    assert run[:, 1:] / record.scaling.deviation[1] == pytest.approx(simulation.errors(network.parameters))
