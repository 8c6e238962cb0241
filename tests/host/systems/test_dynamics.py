import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from export.errors import UserError
from host.systems import SYSTEMS, Delayed, Flow, Map, generalized_henon
from host.systems.sampling import sampling_time


@pytest.mark.parametrize("system", SYSTEMS.values(), ids=SYSTEMS)
def test_a_seed_decides_the_trajectory(system):
    first, again, other = (system.trajectory(50, seed) for seed in (1, 1, 2))
    assert first.shape == (50, len(system.channels))
    assert np.array_equal(first, again)
    assert np.abs(first - other).max() > 0.1 * first.std()


@pytest.mark.parametrize("name", ["lorenz", "liley"])
def test_both_integrators_agree_with_an_implicit_one_to_below_a_32_bit_word(name):
    system = SYSTEMS[name]
    rows = system.trajectory(200)
    start = rows[20]
    span = (0, system.sampling_time)
    exact = solve_ivp(
        lambda _, x: system.rule(x, **system.parameters), span, start, "Radau", rtol=1e-13, atol=1e-13
    )
    for row in (rows[21], system.advance(start[:, None])[:, 0]):
        assert np.abs((row - exact.y[:, -1]) / np.ptp(rows, axis=0)).max() < 2.0**-31


def test_a_delay_equation_follows_its_solution_in_closed_form():
    # dx/dt = -x(t - π/2) is solved by the sinusoids of period 2π, and its other modes die away.
    rule, parameters = lambda x: (-x[0],), {"delay": math.pi / 2, "decay": 0}
    x = Delayed("wave", rule, (1,), parameters, sampling_time=0.3).trajectory(100)[:, 0]
    assert np.ptp(x) > 1
    assert x[2:] + x[:-2] == pytest.approx(2 * math.cos(0.3) * x[1:-1], abs=1e-10)


def test_mackey_glass_satisfies_its_equation():
    x = replace(SYSTEMS["mackey-glass"], sampling_time=0.01).trajectory(5000)[:, 0]
    slope, now, then = (x[1702:] - x[1700:-2]) / 0.02, x[1701:-1], x[1:-1701]
    assert slope == pytest.approx(0.2 * then / (1 + then**10) - 0.1 * now, abs=1e-6)


def test_a_trajectory_goes_on_from_a_row_with_other_parameters():
    henon = SYSTEMS["henon"].with_parameters(a=1.0)
    assert henon.trajectory(1, after=np.array([0.5, 0.1]))[0] == pytest.approx([0.85, 0.15])
    with pytest.raises(UserError, match="no 'rho'"):
        henon.with_parameters(rho=32)


def test_stretches_are_unrelated_orbits():
    x = SYSTEMS["logistic"].stretches(3, 40)[..., 0]
    assert x[:, 1:] == pytest.approx(3.7 * x[:, :-1] * (1 - x[:, :-1]))
    assert np.abs(x[0] - x[1]).max() > 0.1


def test_the_ergodic_logistic_map_does_not_die_at_zero():
    assert SYSTEMS["logistic-ergodic"].trajectory(200, after=np.array([0.5]))[100:].std() > 0.2


def test_generalized_henon_diverges_with_the_sign_that_the_paper_prints():
    with pytest.raises(UserError, match="infinity"):
        generalized_henon(b=-0.03).trajectory(10_000)


def test_a_flow_that_blows_up_is_refused():
    with pytest.raises(UserError, match="infinity"):
        Flow("runaway", lambda x: (x[0] ** 2,), (1,)).stretches(2, 10)


@pytest.mark.parametrize("rule", [lambda x: (x[0],), lambda x: (math.sin(x[0]), x[1]), lambda x: (x[0], 1)])
def test_a_rule_of_the_wrong_form_is_refused_at_once(rule):
    with pytest.raises(UserError, match="rule of mine"):
        Map("mine", rule, (0.1, 0.2))


@pytest.mark.parametrize("guess", [0.05, 0.3])
def test_the_spectrum_gives_lorenz_the_papers_sampling_time(guess):
    assert sampling_time(replace(SYSTEMS["lorenz"], sampling_time=guess)) == pytest.approx(0.1, rel=0.15)


def test_the_duffing_oscillator_settles_where_its_spring_balances_the_force():
    y = SYSTEMS["duffing"].response(np.full(300, 2.0))[:, 1]
    assert y[0] == 0 < y[1]  # a force acts on the next row
    assert y[-1] == pytest.approx(1)  # y + y³ = 2
