import numpy as np
import pytest
from scipy.signal import lfilter

from host.training.intervals import coverage, half_widths, standard_error

rng = np.random.default_rng(0)


def test_each_step_and_channel_gets_the_gaussian_quantile_of_its_own_errors():
    sizes = np.array([[1, 10], [2, 20], [3, 30]])
    assert half_widths(sizes * rng.normal(size=(20_000, 3, 2))) == pytest.approx(1.645 * sizes, rel=0.03)


def test_heavy_tailed_errors_are_covered_nine_times_in_ten():
    seen, unseen = rng.standard_cauchy((2, 5000, 4, 1))
    assert coverage(unseen, half_widths(seen)) == pytest.approx(0.9, abs=0.015)


def test_errors_that_come_in_spells_widen_the_interval():
    spells = rng.normal(size=(3000, 1, 1)) * np.repeat([1, 1, 3, 1, 1, 1], 500)[:, None, None]
    assert half_widths(spells) > 1.1 * half_widths(rng.permutation(spells))


def test_the_standard_error_allows_for_correlation():
    series = lfilter([1], [1, -0.9], rng.normal(size=(200, 10_000)))
    assert np.mean([standard_error(each) for each in series]) == pytest.approx(10 / 100, rel=0.1)
