"""Linear regression whose weights are drawn towards 0, as far as the examples suggest (empirical Bayes)."""

import numpy as np

from export.model import Floats

FADINGS = (0, 1, 2, 4)  # a weight's prior variance falls with its input's age to one of these powers
LONG, LONG_FADINGS = 200, (0, 1)  # more inputs than this are there for a season, and each power costs seconds
PRIORS = 10 ** np.arange(-6, 8.1, 0.25)  # that variance starts at one of these, over the noise's


def solve(gram: Floats, cross: Floats, variance: Floats, ages: Floats, counts: Floats) -> Floats:
    """`(inputs, outputs)` weights. Each output takes the Gaussian prior under which it is most probable.

    `gram`, `cross` and `variance` are the covariances of the inputs, of those with the outputs, and of each
    output. `counts` has the number of independent examples for each output.
    """
    solution, least = np.zeros(cross.shape), np.full(len(variance), np.inf)
    for fading in FADINGS if len(ages) <= LONG else LONG_FADINGS:
        spread = ages ** (-fading / 2)
        powers, axes = np.linalg.eigh(gram * np.outer(spread, spread))
        powers, axes = powers.clip(min=0), spread[:, None] * axes
        along = axes.T @ cross
        strengths = counts.max() * PRIORS
        gains = 1 / (powers + 1 / strengths[:, None])  # (priors, inputs)
        residual = np.maximum(variance - gains @ along**2, 1e-11 * variance + 1e-300)
        complexity = np.log1p(np.outer(strengths, powers)).sum(axis=1, keepdims=True)
        surprise = counts * np.log(residual) + complexity  # twice the negative logarithm of the evidence
        better = surprise.min(axis=0) < least
        solution = np.where(better, axes @ (gains[surprise.argmin(axis=0)].T * along), solution)
        least = np.minimum(least, surprise.min(axis=0))
    return solution
