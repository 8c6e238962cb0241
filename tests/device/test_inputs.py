"""Learners that take inputs, alone and beside a model, and plans."""

from functools import cache
from itertools import cycle

import numpy as np
import pytest
from scipy.signal import lfilter

from export import learner
from export.errors import UserError
from export.learner import METHODS, choose, native
from export.model import Dense, Model
from export.program.units import NO_SAMPLE
from export.quantise import quantise
from tests.device import forecasters
from tests.device.drifts import rms
from tests.device.forecasters import Compiled, Twin
from tests.device.signals import counts
from tests.models import LAYOUTS, laid_out
from tests.tools import need

STEPS = 10


def plant(gain, rows=4000, seed=0):
    """Columns of a command, which jumps at random, and of a first-order response that feels it at once."""
    rng = np.random.default_rng(seed)
    command = np.repeat(rng.uniform(-1, 1, rows // 5), 5)
    return np.transpose([command, lfilter([0.2 * gain], [1, -0.8], command) + rng.normal(0, 0.001, rows)])


@cache
def exact():
    layers, scale = (Dense(np.array([[0, 0.8, 0.2]]), np.zeros(1), None),), np.full(2, 2.0)
    return quantise(
        Model("model", ("u", "y"), (0,), np.zeros(2), scale, layers, inputs=("u",), examples=plant(1)), 32
    )


def errors_at_the_end(run, samples):
    """`(steps,)`, over the response's deviation."""
    origins = np.arange(len(samples) - 500, len(samples) - STEPS)
    truth = samples[origins[:, None] + np.arange(1, STEPS + 1)]
    assert np.abs(run.forecasts[origins, :, 0] - truth[:, :, 0]).max() <= 1  # inputs are echoed
    return rms((run.forecasts[origins, :, 1] - truth[:, :, 1]).astype(float)) / samples[:, 1].std()


def test_a_learner_alone_learns_what_a_command_will_do():
    samples = counts(plant(1))
    told, untold = (
        native.Forecaster(None, choose("adaptive", 2, inputs=mask)).run(samples, STEPS) for mask in (1, 0)
    )
    assert errors_at_the_end(told, samples).max() < 0.01
    assert (
        rms((untold.forecasts[-500:-1, 0, 1] - samples[-499:, 1]).astype(float)) > 0.1 * samples[:, 1].std()
    )


@pytest.mark.parametrize(("method", "gain"), [("adaptive", 20), ("rlms", 2)])
def test_a_learner_tracks_a_plant_whose_gain_has_changed(method, gain):
    program = exact()
    samples = program.units.encode(plant(1.5))
    off, on = (
        native.Forecaster(program, each).run(samples, STEPS)
        for each in (None, choose(method, 2, program=program))
    )
    assert (errors_at_the_end(off, samples) > gain * errors_at_the_end(on, samples))[[0, -1]].all()


def test_a_plan_still_answers_its_inputs_after_a_long_rest():
    """At rest the last value beats a model with the smallest bias, but would leave a controller blind."""
    program = exact()
    forecaster, row = native.Forecaster(program, choose("adaptive", 2, program=program)), [0, 0]
    forecaster.run(program.units.encode(np.concatenate([plant(1, 1000), np.tile([0.5, 0.51], (3000, 1))])))
    forecaster.rewind()
    for _ in range(20):
        forecaster.next(row, program.units.encode(np.array([-0.5, 0]))[:1].tolist())
    assert program.units.decode(np.array(row))[1] == pytest.approx(-0.5, abs=0.1)


@pytest.mark.parametrize("program", [None, exact], ids=["alone", "correcting"])
def test_plans_leave_the_state_as_it_was(program):
    program = program and program()
    samples = exact().units.encode(plant(1.5, 1500))
    busy, idle = (
        native.Forecaster(program, choose("adaptive", 2, program=program, inputs=1)) for _ in range(2)
    )
    busy.run(samples, STEPS)
    idle.run(samples, 0)
    assert busy.save() == idle.save()

    def last_row(forecaster, command):
        forecaster.rewind()
        for _ in range(STEPS):
            forecaster.next(row := [0, 0], [command])
        return row

    low, high = samples[:, 0].min() // 2, samples[:, 0].max() // 2
    assert last_row(busy, low)[1] < last_row(busy, high)[1] == last_row(idle, high)[1]


def test_inputs_must_leave_a_channel_to_forecast():
    with pytest.raises(UserError, match="leave one to forecast"):
        choose("rlms", 2, inputs=3)


@pytest.mark.parametrize(("layout", "method"), list(zip(LAYOUTS, cycle([*METHODS, None]))))
def test_c_and_python_agree_on_every_layout_of_model(layout, method, tmp_path):
    """The models are random, so the learner, the fall-back and the trials are all at work."""
    need("gcc")
    model = laid_out(layout, name="model")
    program, channels = quantise(model), len(model.channels)
    samples = program.units.encode(
        model.offset + 0.8 * model.scale * np.sin(np.arange(420)[:, None] / 3 + np.arange(channels))
    )
    samples[[1, 300]], samples[330, -1], samples[340, 0] = NO_SAMPLE, NO_SAMPLE, 2**31 - 1
    shape = choose(method or "rlms", channels, program=program, centers=3)
    twin, restored = (Twin(learner.reference(program, method and shape)) for _ in range(2))
    plan = samples[:6, program.input_columns]
    with Compiled(forecasters.build(tmp_path, program), shape, learning=bool(method)) as chip:
        assert chip.words == learner.memory_words(program, method and shape)
        assert chip.stream(samples[:250], 0) == twin.stream(samples[:250], 0)
        assert chip.save() == twin.save() and restored.restore(twin.save()) == 0
        assert (
            chip.stream(samples[250:], 6)
            == twin.stream(samples[250:], 6)
            == restored.stream(samples[250:], 6)
        )
        assert chip.plan(plan) == twin.plan(plan) and chip.save() == twin.save() == restored.save()
        for seed in range(4):
            crafted = forecasters.forged(twin.save(), seed, 0.2)
            assert chip.restore(crafted) == twin.restore(crafted) == 0
            assert chip.stream(samples[:10], 3) == twin.stream(samples[:10], 3) and chip.save() == twin.save()
