import math

import numpy as np
import pytest

from host.systems import SYSTEMS, Flow, generalized_henon
from host.systems.lyapunov import attractor, kaplan_yorke, spectrum


@pytest.mark.parametrize(
    ("name", "published", "dimension"),
    [
        ("logistic", [0.354], 1),
        ("logistic-ergodic", [math.log(2)], 1),
        ("henon", [0.419, -1.623], 1.26),  # the paper's 0.432 is an error
        ("generalized-henon", [0.277, 0.262, -4.046], 2.13),
        ("lorenz", [0.905, 0, -14.57], 2.06),
        ("liley", [0.047, 0, -0.462], 2.10),
    ],
)
def test_exponents_and_dimension_are_the_published_ones(name, published, dimension):
    exponents = spectrum(SYSTEMS[name], len(published), *((20, 200) if name == "liley" else (100, 300)))
    assert exponents == pytest.approx(published, rel=0.04, abs=0.05 * published[0])
    assert kaplan_yorke(exponents) == pytest.approx(dimension, abs=0.02)


def test_mackey_glass_has_the_dimension_that_saranli_and_baykal_quote():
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
