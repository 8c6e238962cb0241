"""The batched reference, against the stepwise one that the chips mirror."""

import numpy as np
import pytest

from device.foretick.protocol import LARGEST_SCORE
from export.learner import choose
from export.quantise import quantise
from export.reference import Predictor
from export.units import LARGEST, NO_SAMPLE
from hil.bench import expected
from hil.device import Outputs
from tests.models import random_model, waves


def stepwise(samples, program, learner, horizon, every):
    forecaster = learner.reference(program and Predictor(program))
    reports, forecasts = [], np.zeros((len(samples[::every]), horizon, learner.channels), np.int64)
    for index, sample in enumerate(samples.tolist()):
        reports.append((forecaster.push(sample), min(forecaster.anomaly, LARGEST_SCORE)))
        for step in range(horizon * (index % every == 0)):
            forecaster.next(row := [0] * learner.channels)
            forecasts[index // every, step] = row
    return Outputs(*np.transpose(reports), forecasts)


def spoilt(samples):
    """With gaps, the first of them in the first row, and the largest samples that there are."""
    samples[[0, 200, 201]], samples[250, -1], samples[[300, 420]] = NO_SAMPLE, NO_SAMPLE, LARGEST
    return samples


@pytest.mark.parametrize("method", ["adaptive", "rlms"])
@pytest.mark.parametrize(("channels", "lags", "delay", "size"), [(1, 4, 3, 300), (3, 4, 1, LARGEST)])
def test_a_learner_alone(method, channels, lags, delay, size):
    samples = spoilt(np.rint(waves(600, channels) * size).astype(np.int64))
    run = samples, None, choose(method, channels, lags=lags, delay=delay, centers=9), 6, 2
    assert expected.compare(expected.outputs(*run), stepwise(*run), 2, "abc") == (0, None)


@pytest.mark.parametrize("method", ["adaptive", "rlms"])
@pytest.mark.parametrize(("steps", "every"), [(1, 1), (3, 4)])
def test_a_learner_that_corrects_a_model(method, steps, every):
    model = random_model(2, (5,), lags=(0, 2), steps=steps)
    program = quantise(model)
    circle = 0.8 * np.sin(np.arange(600)[:, None] / 2 + [0, 1])
    samples = spoilt(program.units.encode(model.offset + model.scale * circle))
    run = samples, program, choose(method, 2, corrects=True), 7, every
    batched, uncorrected = expected.outputs(*run), expected.outputs(samples, program, None, 7, every)
    assert expected.compare(batched, stepwise(*run), every, "ab") == (0, None)
    assert (batched.forecasts != uncorrected.forecasts)[:, -1].any()


def test_the_first_difference_is_the_earliest_in_any_field():
    right = Outputs(np.zeros(9, int), np.zeros(9, int), np.zeros((3, 2, 2), int))
    wrong = Outputs(right.status, (np.arange(9) == 7) * 5, right.forecasts.copy())
    wrong.forecasts[2, 1, 0] = 4
    first = "sample 6, step 2, channel a: the board gave 4 and the reference 0"
    assert expected.compare(wrong, right, 3, "ab") == (2, first)
