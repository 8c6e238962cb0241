import math

import numpy as np
import pytest

from host.systems import SYSTEMS, Flow, generalized_henon
from host.systems.lyapunov import attractor, kaplan_yorke, spectrum


# An orbit follows the machine's rounding, so another processor acts as another start. Each tolerance is the
# distance of the mean over eight starts from the published figure, plus five standard deviations. They were
# measured on 100 orbits, and are scaled by the root of the sample's size where it is smaller.
@pytest.mark.parametrize(
    ("name", "sample", "published", "tolerance", "dimension"),
    [
        ("logistic", (100, 300), [0.354], 0.002 + 5 * 0.0012, 1),
        ("logistic-ergodic", (100, 300), [math.log(2)], 0.0004 + 5 * 0.00012, 1),
        ("henon", (100, 300), [0.419, -1.623], 0.0003 + 5 * 0.0019, 1.26),  # the paper's 0.432 is an error
        ("generalized-henon", (100, 300), [0.277, 0.262, -4.046], 0.009 + 5 * 0.0025, 2.13),
        ("lorenz", (50, 200), [0.905, 0, -14.57], 0.006 + 5 * 0.009, 2.06),
        ("liley", (25, 200), [0.047, 0, -0.462], 0.003 + 5 * 0.0016, 2.10),
    ],
)
def test_exponents_and_dimension_are_the_published_ones(name, sample, published, tolerance, dimension):
    exponents = spectrum(SYSTEMS[name], len(published), *sample)
    assert exponents == pytest.approx(published, abs=tolerance)
    assert kaplan_yorke(exponents) == pytest.approx(dimension, abs=0.005 + 5 * 0.004)  # Liley's, the widest


def test_mackey_glass_has_the_dimension_that_saranli_and_baykal_quote():
    # Over eight starts it is 2.132, with a deviation of 0.002.
    assert attractor(SYSTEMS["mackey-glass"]).dimension == pytest.approx(2.1, abs=0.05)


def test_lorenz_exponents_sum_to_the_trace_of_its_jacobian():
    assert spectrum(SYSTEMS["lorenz"], orbits=5, steps=20).sum() == pytest.approx(-(10 + 1 + 8 / 3), rel=1e-4)


@pytest.mark.parametrize("dimension", [2, 5, 10])
def test_generalized_henon_is_hyperchaotic_in_any_dimension(dimension):
    exponents = spectrum(generalized_henon(dimension, a=1.76, b=0.1))
    assert (exponents > 0).sum() == dimension - 1
    assert exponents.sum() == pytest.approx(math.log(0.1), rel=1e-3)


def test_the_quick_estimate_takes_enough_exponents_for_a_high_dimension():
    assert 5 < attractor(generalized_henon(6)).dimension < 6


def test_a_limit_cycle_has_no_lyapunov_time():
    cycle = Flow("van der Pol", lambda x: (x[1], (1 - x[0] ** 2) * x[1] - x[0]), (2, 0), sampling_time=0.3)

    assert attractor(cycle).lyapunov_time is None


@pytest.mark.parametrize(("exponents", "dimension"), [([1, 0, -4], 2.25), ([-1, -2], 0), ([1, 0.5], 2)])
def test_kaplan_yorke(exponents, dimension):
    assert kaplan_yorke(np.array(exponents, float)) == dimension
