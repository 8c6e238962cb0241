"""Training a network to convergence, with a second-order method."""

import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from scipy import linalg

from export.model import Dense, Floats
from host.training.fitting.perceptron import Perceptron

Curve = list[list[float]]  # [round, mean squared error over the variance]

RIDGE = {16: 1e-9, 32: 1e-14}  # large weights that cancel would amplify the rounding of such words
FLOOR = 2.0**-38  # of the squared error over the variance: gains below it are lost in 32-bit rounding
MOST_FREE = 2400  # weights that one round moves: the time for their curvature grows with the cube
DAMPING = 3.0  # times the loss
# L-BFGS iterations on one curvature. A round that moves only some of the weights has less to find.
SEARCHES, PARTIAL_SEARCHES = 80, 12
WORK = 4e11  # operations, at an effort of 1
ROUNDS = (10, 50)  # the fewest and the most, at an effort of 1
PATIENCE, STALLED = 3, 0.9  # training ends when so many rounds leave this share of the error
# Ridges of Gaussian priors on the weights, were the residual all noise. A smooth map is fitted best by large
# weights that cancel, and one that switches by small ones.
WEAK_PRIOR, STRONG_PRIOR = 0.01, 1.0


def fit(
    inputs: Floats,
    targets: Floats,
    hidden: tuple[int, ...],
    activation: str = "tanh",
    bits: int = 32,
    seed: int = 0,
    effort: float = 1.0,
    jitter: float = 0.0,
    linear_path: bool = False,
    prior: float = WEAK_PRIOR,
    start: Sequence[Dense] = (),
) -> tuple[tuple[Dense, ...], Floats | None, Curve]:
    """The layers, the linear path and the learning curve.

    Training ends when the error stops falling or reaches the floor, or after a number of rounds that `effort`
    and the network's size decide. It never looks at the clock.

    A fit that is exact on an attractor can be wild beside it, where fed-back errors take it. With `jitter`,
    inputs that are moved by that share of their spread are to give the same targets. The hidden layers
    `start` where they are given, or else at random.
    """
    rng = np.random.default_rng(seed)
    network = Perceptron(*_jittered(inputs, targets, jitter, rng), hidden, activation, rng, bits, linear_path)
    if start:
        network.start_from(start)
    free = min(len(network.weights), MOST_FREE)
    searches = SEARCHES if free == len(network.weights) else PARTIAL_SEARCHES
    work = 3 * free**3 + searches * len(network.inputs) * (6 * len(network.weights) + 500 * sum(hidden))
    rounds = math.ceil(effort * np.clip(WORK / work, *ROUNDS))

    errors = [network.loss(network.weights, 1e-6)[0]]
    for number in range(1, rounds + 1):
        ridge = RIDGE[bits] + prior * errors[-1] / len(inputs)
        errors.append(_descend(network, ridge, searches, rng))
        stalled = number > PATIENCE and errors[-1] > STALLED * errors[-1 - PATIENCE]
        if stalled or network.share * errors[-1] < FLOOR:
            break
    curve = [[number, network.share * error] for number, error in enumerate(errors[1:], 1)]
    return *network.layers(ridge), curve


def _jittered(
    inputs: Floats, targets: Floats, share: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Every fourth example is added twice, moved in opposite ways, which leaves no noise to be fitted."""
    if not share:
        return inputs, targets
    moves = share * inputs.std(axis=0) * rng.normal(size=inputs[::4].shape)
    return np.r_[inputs, inputs[::4] + moves, inputs[::4] - moves], np.r_[targets, targets[::4], targets[::4]]


def _descend(network: Perceptron, ridge: float, searches: int, rng: np.random.Generator) -> float:
    """One round; returns the error. Its first step is Levenberg and Marquardt's.

    The curvature costs as much as dozens of gradients, so it then serves as L-BFGS's preconditioner, which
    follows a bending valley much further than the one step does.
    """
    from scipy import optimize  # slow to import, and most training does without it

    start, sizes = network.weights, [units * width for units, width in network.shapes]
    each = bisect_right(range(1, MOST_FREE + 1), MOST_FREE, key=lambda most: np.minimum(sizes, most).sum())
    free = [np.sort(rng.permutation(size)[:each]) for size in sizes]
    places = np.concatenate([picked + sum(sizes[:layer]) for layer, picked in enumerate(free)])

    before = network.loss(start, ridge)[1]
    curvature = network.curvature(free, ridge, rng)
    curvature[np.diag_indices_from(curvature)] += DAMPING * before + 1e-13 * curvature.diagonal().max()
    # Scaled so that a step of length 1, which L-BFGS tries first, is worth a tenth of the loss.
    factor = linalg.cholesky(curvature.T, overwrite_a=True, check_finite=False) / math.sqrt(0.1 * before)
    factor = factor.astype(np.float32, order="F")

    errors: list[float] = []

    def stop_at_floor(_: Floats) -> None:
        if network.share * errors[-1] < FLOOR:
            raise StopIteration

    def moved(step: Floats) -> Floats:
        weights = start.copy()
        weights[places] += linalg.blas.strsv(factor, step)
        return weights

    def relative_loss(step: Floats) -> tuple[float, Floats]:
        error, loss, gradient = network.loss(moved(step), ridge)
        errors.append(error)
        slope = linalg.blas.strsv(factor, gradient[places] / before, trans=1)
        return loss / before, slope.astype(float)

    options = {"maxiter": searches, "maxcor": searches, "ftol": 0, "gtol": 0}
    found = optimize.minimize(
        relative_loss,
        np.zeros(len(places)),
        jac=True,
        method="L-BFGS-B",
        callback=stop_at_floor,
        options=options,
    )
    network.weights = moved(found.x)
    return errors[-1]
