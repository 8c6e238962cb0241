import numpy as np
import pytest

from host import metrics

RNG = np.random.default_rng(0)
TRUTH = RNG.normal(size=(20_000, 4, 2)) * [1, 100]


def test_r2_is_one_for_the_truth_zero_for_the_mean_and_minus_one_for_another_orbit():
    assert metrics.r2(TRUTH, TRUTH) == pytest.approx(1)
    assert metrics.r2(0 * TRUTH, TRUTH) == pytest.approx(0, abs=0.03)
    assert metrics.r2(TRUTH[::-1], TRUTH) == pytest.approx(-1, abs=0.06)


def test_the_horizon_is_interpolated_between_steps():
    misses = np.sqrt([0, 0.5, 1.5, 2])[:, None] * TRUTH.std(axis=(0, 1))
    assert metrics.horizon(TRUTH + misses, TRUTH) == pytest.approx(2.5)
    assert metrics.horizon(TRUTH + misses, TRUTH, 0.9) == pytest.approx(1.2)
    assert metrics.horizon(TRUTH, TRUTH) is None


def test_the_local_horizon_ends_at_the_first_miss_and_averages_the_channels():
    misses = np.array([[0.29, 29], [0.31, 29], [0, 29], [0, 31]])
    assert metrics.local_horizon(TRUTH + misses, TRUTH) == pytest.approx((1 + 3) / 2)
