from functools import reduce

import numpy as np
import pytest

from host.training.fitting.polynomial import Ranking

X = np.random.default_rng(0).uniform(-0.7, 0.7, (500, 4))


def evaluate(layers, x):
    return reduce(lambda values, layer: layer(values), layers, x)


def test_a_polynomial_is_recovered_well_enough_to_extrapolate():
    def cubic(x):
        return np.c_[0.3 + x[:, 0] * x[:, 1] ** 2, x[:, 3] - x[:, 2] ** 3]

    assert evaluate(Ranking(X, cubic(X), 3, 1e-20).layers(30), 3 * X) == pytest.approx(
        cubic(3 * X), abs=1e-10
    )


def test_the_ridge_is_weighed_against_the_mean_squared_error():
    x = np.array([[1.0], [-1.0]])
    _, line = Ranking(x, 2 * x + 5, 1, ridge=1.0).layers(0)
    assert (line.weight.item(), line.bias.item()) == pytest.approx((1, 5))


def test_the_ranking_finds_a_sparse_polynomial_among_hundreds_of_monomials():
    y = np.c_[X[:, 1] * X[:, 3], 0.5 * X[:, 1] * X[:, 3] * X[:, 0]]
    assert evaluate(Ranking(X, y, 7, 1e-20).layers(2), X) == pytest.approx(y, abs=1e-12)


def test_inputs_that_repeat_each_other_give_small_weights():
    x = X[:, [0, 0, 1]]
    layers = Ranking(x, x[:, :1] ** 2, 8, 1e-17).layers(30)
    assert evaluate(layers, x) == pytest.approx(x[:, :1] ** 2, abs=1e-9)
    assert np.abs(layers[-1].weight).max() <= 1
