from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from export.errors import UserError
from export.model import Dense
from host.training import Options, stability, train
from host.training.design import Window
from host.training.families import statespace
from host.training.families.linear import Linear
from host.training.history import Signal
from host.training.split import RecordingSplit
from tests.host.training.signals import noise, recording


def steps(rows, seed=0):
    return np.repeat(noise(rows // 20, seed=seed), 20)


def lagging(command, dead_time=0):
    """A first-order plant with a gain of 2."""
    return lfilter([0] * dead_time + [0.2], [1, -0.9], command)


def step_response(model, count):
    return model.forecast(np.zeros((1, model.context, 2)), count, np.ones((1, count, 1)))[0, :, 1]


@pytest.mark.parametrize("model", ["linear", "poly"])
def test_a_step_is_forecast_through_a_long_dead_time(model):
    command = steps(1500)
    values = np.c_[command, lagging(command, 25) + 0.002 * noise(1500, seed=1)]
    result = train(recording(values), Options(model, inputs="a", horizon=8))
    assert step_response(result.model, 120) == pytest.approx(lagging(np.ones(120), 25), abs=0.08)
    assert list(result.scores.rms) == ["b"]


def test_a_free_run_is_scored_from_the_inputs_alone():
    seen, unseen = (np.c_[u, lagging(u) + 0.05 * noise(800, seed=9)] for u in (steps(800), steps(800, 1)))
    result = train(recording(seen), Options("linear", inputs="a", free_run=True), test=recording(unseen))
    assert result.scores.free_run_rms["b"] == pytest.approx(0.05, rel=0.15)


def test_a_free_run_needs_inputs():
    with pytest.raises(UserError, match="--inputs"):
        train(recording(noise(200)), Options(free_run=True))


def test_a_model_that_rings_or_diverges_is_found_out_though_it_fits():
    smooth = np.sin(np.arange(1500) / 30) + np.sin(np.arange(1500) / 47)
    split = RecordingSplit(Signal(("u", "y"), 4, inputs=("u",)), np.c_[smooth, lagging(smooth)])
    model = Linear(Window.dense(5)).fit(split.training)

    def fault(inputs, pole):
        weight = np.zeros((5, 2))
        weight[:, 0], weight[0, 1] = np.array(inputs) * model.scale[0] / model.scale[1], pole
        return stability.fault(replace(model, layers=(Dense(weight.reshape(1, -1), np.zeros(1)),)), split)

    fourth_difference = np.array([1, -4, 6, -4, 1])  # which a smooth command hides
    assert fault([0.2, 0, 0, 0, 0], 0.9) is None
    assert fault([0.2, 0, 0, 0, 0] + 2 * fourth_difference, 0.9) == "rings"
    assert fault([0.2, 0, 0, 0, 0], -1.02) == "diverges"


def test_validation_on_a_few_steps_does_not_overrule_a_model_with_state():
    def overruled(changes):
        command = np.repeat(np.arange(changes + 1.0), 50)[:, None]
        selection = SimpleNamespace(history=SimpleNamespace(rows=command), beats=lambda *_: True)
        own = SimpleNamespace(error=1.0, model=SimpleNamespace(input_columns=[0], free_run=True))
        return statespace.outdoes(selection, SimpleNamespace(error=0.01), own)

    assert not overruled(3) and overruled(30)
