import numpy as np
import pytest

from host.training.score import Score
from host.training.split import Part


def score(values):
    part = Part(values[:, None], np.arange(len(values) - 1), 1)
    return Score(part, np.array([0]), np.ones(1), blocks=2, exact=1e-30)


def errors(first, second):
    return np.repeat([first, second], 50).reshape(100, 1, 1)


def test_blocks_are_averaged_geometrically():
    zigzag = score(np.arange(101) % 2.0)
    assert zigzag.error(zigzag.losses(errors(1e-6, 1e-2))) == pytest.approx(1e-8)


def test_a_block_in_which_the_signal_rests_counts_for_nothing():
    resting = score(np.r_[np.zeros(50), np.arange(51) % 2.0])
    assert resting.error(resting.losses(errors(0.0, 0.1))) == pytest.approx(0.01)


def test_a_forecast_that_is_not_a_number_loses():
    zigzag = score(np.arange(101) % 2.0)
    assert zigzag.error(zigzag.losses(errors(np.nan, 1e-3))) > 100
