from functools import reduce

import numpy as np
import pytest

from host.training.families.paper import paper_hidden
from host.training.fitting import converge
from host.training.fitting.perceptron import Perceptron

RNG = np.random.default_rng(0)
X = RNG.uniform(-0.7, 0.7, (600, 2))


def smooth(x):
    return np.c_[np.sin(2 * x[:, 0]) * x[:, 1], 0.3 + x[:, 0] ** 2]


def error(layers, x):
    return np.sqrt(np.mean((reduce(lambda values, layer: layer(values), layers, x) - smooth(x)) ** 2))


@pytest.mark.parametrize(
    ("inputs", "dimension", "hidden"),
    [(1, 0.5, (10,)), (2, 1.26, (20, 20)), (3, 2.06, (30, 30, 30)), (10, 2.1, (100, 100, 100))],
)
def test_the_papers_rule_gives_its_networks(inputs, dimension, hidden):
    assert paper_hidden(inputs, dimension) == hidden


@pytest.mark.parametrize(("activation", "linear_path"), [("elu", False), ("tanh", True)])
def test_the_gradient_is_that_of_finite_differences(activation, linear_path):
    problem = Perceptron(X, smooth(X), (5, 4), activation, np.random.default_rng(1), linear_path=linear_path)
    weights, direction = (RNG.normal(size=len(problem.weights)) for _ in range(2))
    above, below = (problem.loss(weights + step * direction, 1e-4)[1] for step in (1e-6, -1e-6))
    assert float(problem.loss(weights, 1e-4)[2] @ direction) == pytest.approx(
        (above - below) / 2e-6, rel=1e-5
    )


@pytest.mark.parametrize("activation", ["elu", "tanh"])
def test_a_smooth_function_is_fitted_to_four_digits(activation):
    layers, _, curve = converge.fit(X, smooth(X), (10, 10), activation, effort=0.1)
    assert [layer.activation for layer in layers] == [activation, activation, None]
    assert error(layers, 0.95 * X[::-1, ::-1]) < 1e-4
    assert curve[-1][1] < curve[0][1]


def test_a_network_too_large_to_move_at_once_still_converges(monkeypatch):
    monkeypatch.setattr(converge, "MOST_FREE", 100)
    assert error(converge.fit(X, smooth(X), (20, 20), effort=0.1)[0], X) < 1e-4


def test_noise_is_not_fitted():
    noisy = smooth(X) + np.random.default_rng(2).normal(0, 0.05, (len(X), 2))
    layers, _, curve = converge.fit(X, noisy, (10, 10))
    assert error(layers, X) < 0.025
    assert len(curve) < 20
