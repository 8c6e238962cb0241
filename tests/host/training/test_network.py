from functools import reduce

import numpy as np
import pytest
import torch

from host.training import network
from host.training.perceptron import Perceptron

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
    assert network.paper_hidden(inputs, dimension) == hidden


@pytest.mark.parametrize("activation", ["elu", "tanh"])
def test_the_gradient_is_that_of_finite_differences(activation):
    problem = Perceptron(X, smooth(X), (5, 4), activation, np.random.default_rng(1))
    weights, direction = (torch.tensor(RNG.normal(size=len(problem.weights))) for _ in range(2))
    above, below = (problem.loss(weights + step * direction, 1e-4)[1] for step in (1e-6, -1e-6))
    assert float(problem.loss(weights, 1e-4)[2] @ direction) == pytest.approx(
        (above - below) / 2e-6, rel=1e-5
    )


@pytest.mark.parametrize("activation", ["elu", "tanh"])
def test_a_smooth_function_is_fitted_to_four_digits(activation):
    layers, curve = network.fit(X, smooth(X), (10, 10), activation, effort=0.1)
    assert [layer.activation for layer in layers] == [activation, activation, None]
    assert error(layers, 0.95 * X[::-1, ::-1]) < 1e-4
    assert curve["training"][-1][1] < curve["training"][0][1]


def test_a_network_too_large_to_move_at_once_still_converges(monkeypatch):
    monkeypatch.setattr(network, "MOST_FREE", 100)
    assert error(network.fit(X, smooth(X), (20, 20), effort=0.1)[0], X) < 1e-4


def test_noise_is_not_fitted():
    noisy = smooth(X) + np.random.default_rng(2).normal(0, 0.05, (len(X), 2))
    layers, curve = network.fit(X[:400], noisy[:400], (10, 10), validation=(X[400:], noisy[400:]))
    assert error(layers, X) < 0.025
    assert len(curve["validation"]) < 20
