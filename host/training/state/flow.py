"""Layers that integrate a polynomial differential equation over one sample.

Over a sample, even a quadratic equation makes a map of high degree. The equation has far fewer weights than
that map, so where it holds, noise moves it less.
"""

import numpy as np

from export.model import Floats, Monomials
from host.training.state.network import Sums

SUBSTEPS = 3  # of Runge-Kutta in a sample: more follow a coarser sampling, and take longer
SPREAD = 1.0  # the prior of a term's weight, in standard deviations a sample


def layers(before: Floats, after: Floats, degree: int) -> list[Sums | Monomials]:
    """From a row to the next. The weights start from the midpoint rule, and every stage shares them.

    Between stages the values are the point at which the slope is taken, the substep's start, and its result.
    """
    size = before.shape[1]
    terms = Monomials.up_to(degree, size)
    middle = np.hstack([np.ones((len(before), 1)), terms((before + after) / 2)])
    products = Monomials(np.where(terms.pairs < size, terms.pairs, terms.pairs + 2 * size))
    weight, spread = np.zeros((2, 3 * size, 1 + 3 * size + len(terms.pairs)))
    own = np.r_[: 1 + size, 1 + 3 * size : weight.shape[1]]
    weight[:size, own] = np.linalg.lstsq(middle, after - before)[0].T
    spread[:size, own] = SPREAD
    weight[size:, 1 + size : 1 + 3 * size] = np.eye(2 * size)
    slope = Sums(weight, spread)

    def mixing(shares: list[list[float]]) -> Sums:
        matrix = np.kron(shares, np.eye(size))
        return Sums.fixed(np.hstack([np.zeros((len(matrix), 1)), matrix]))

    step = 1 / SUBSTEPS
    stages: list[Sums | Monomials] = [mixing([[1], [1], [1]])]
    for reach, share in (1 / 2, 1 / 6), (1 / 2, 1 / 3), (1, 1 / 3):
        stages += [products, slope, mixing([[reach * step, 1, 0], [0, 1, 0], [share * step, 0, 1]])]
    stages += [products, slope, mixing([[step / 6, 0, 1]])]
    return stages * SUBSTEPS
