"""Training a network on noisy examples with SOAP (Vyas and others, 2024).

SOAP is Adam in the axes along which each layer's gradients vary independently. On these small networks it
needs several times fewer steps than Adam.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from export.model import Floats

Singles = NDArray[np.float32]

RATE, WARMUP = 0.01, 50  # the learning rate, which rises over so many steps and falls over the second half
BATCH = 128
MOMENTUM, MEMORY = 0.9, 0.99
EARLY_REFRESHES, REFRESH = (1, 2, 5, 10, 30), 60  # when the axes turn, which costs as much as ten steps
OBSERVED = 4  # steps between the gradients that the axes are estimated from
WIDEST_TURNED = 256  # a side of a matrix that is longer keeps its axes, since turning them takes too long
AVERAGED = 20  # the weights that are kept are a running mean over about this fraction of the steps
HUBER = 4.0  # squared errors beyond this many times the batch's typical one count as outliers
CURVE_POINTS = 50


def fit(
    inputs: Floats,
    targets: Floats,
    hidden: tuple[int, ...],
    linear_path: bool,
    decay: float,
    iterations: int,
    seed: int,
    start: list[Floats] | None = None,
) -> tuple[list[Floats], list[float]]:
    """ELU layers, each with its bias as a last column; and the mean squared error along the way.

    With a `linear_path`, the last layer reads the last hidden one and then the inputs. The weights `start`
    where they are given, or else at random.
    """
    rng = np.random.default_rng(seed)
    if start is None:
        widths = [inputs.shape[1], *hidden]
        start = [rng.normal(0, a**-0.5, (b, a + 1)) for a, b in pairwise(widths)]
        start.append(np.zeros((targets.shape[1], widths[-1] + linear_path * widths[0] + 1)))
    shapes = [matrix.shape for matrix in start]
    weights, optimiser = _Matrices(shapes), _Soap(shapes)
    weights.flat[:] = np.concatenate([matrix.ravel() for matrix in start])
    average = _Matrices(shapes)
    average.flat[:] = weights.flat

    examples = np.hstack([inputs, np.ones((len(inputs), 1))], dtype=np.float32)
    wanted = targets.astype(np.float32)
    values = [np.ones((BATCH, columns), np.float32) for _, columns in shapes]  # what each layer reads
    errors = np.empty(iterations)
    for step, rows in enumerate(rng.integers(len(inputs), size=(iterations, BATCH)), 1):
        values[0] = examples.take(rows, axis=0)
        if linear_path:
            values[-1][:, hidden[-1] :] = values[0]
        errors[step - 1] = _backpropagate(
            weights.each, values, wanted.take(rows, axis=0), optimiser.gradient.each
        )
        rate = RATE * min(step / WARMUP, 1, 2.01 - 2 * step / iterations)
        weights.flat *= 1 - rate * decay
        weights.flat -= rate * optimiser.direction(step)
        if 2 * step > iterations:
            average.flat += min(AVERAGED / iterations, 1) * (weights.flat - average.flat)
    curve = [float(part.mean()) for part in np.array_split(errors, min(CURVE_POINTS, iterations))]
    return [matrix.astype(np.float64) for matrix in average.each], curve


def _backpropagate(
    weights: list[Singles], values: list[Singles], targets: Singles, gradients: list[Singles]
) -> float:
    """Fill in the `gradients` of the pseudo-Huber loss. Returns the mean squared error."""
    slopes = []  # of each hidden layer's activation
    for layer, weight in enumerate(weights[:-1]):
        sums = values[layer] @ weight.T
        slopes.append(np.exp(np.minimum(sums, 0)))
        values[layer + 1][:, : len(weight)] = np.maximum(sums, slopes[-1] - 1, out=sums)
    misses = values[-1] @ weights[-1].T - targets
    squares = np.einsum("ij,ij->i", misses, misses)
    typical = np.partition(squares, BATCH // 2)[BATCH // 2]
    back = misses / np.sqrt(squares + (HUBER * typical + 1e-12))[:, None]
    np.dot(back.T, values[-1], out=gradients[-1])
    for layer in reversed(range(len(slopes))):
        back = back @ weights[layer + 1][:, : len(weights[layer])]
        back *= slopes[layer]
        np.dot(back.T, values[layer], out=gradients[layer])
    return float(squares.sum()) / misses.size


class _Matrices:
    """One for each layer, in one array. At this size, NumPy's time goes on calls and not on arithmetic."""

    def __init__(self, shapes: list[tuple[int, ...]]) -> None:
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        self.flat = np.zeros(ends[-1], np.float32)
        parts = np.split(self.flat, ends[:-1])
        self.each = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


class _Soap:
    """Adam's moments are kept in the turned axes."""

    def __init__(self, shapes: list[tuple[int, ...]]) -> None:
        self.gradient, self._turned, self._mean, self._direction = (_Matrices(shapes) for _ in range(4))
        self._square = np.zeros_like(self.gradient.flat)
        self._axes = [(_Axes(rows), _Axes(columns)) for rows, columns in shapes]

    def direction(self, step: int) -> Singles:
        refresh = step in EARLY_REFRESHES or step % REFRESH == 0
        for (left, right), gradient, mean in zip(
            self._axes, self.gradient.each, self._mean.each, strict=True
        ):
            if refresh or step < REFRESH or step % OBSERVED == 0:
                left.observe(gradient)
                right.observe(gradient.T)
            if refresh:
                unturned = left.back(right.back(mean.T).T)
                left.refresh()
                right.refresh()
                mean[:] = left.turn(right.turn(unturned.T).T)
        for (left, right), gradient, turned in zip(
            self._axes, self.gradient.each, self._turned.each, strict=True
        ):
            turned[:] = left.turn(right.turn(gradient.T).T)
        flat, mean = self._turned.flat, self._mean.flat
        mean += (1 - MOMENTUM) * (flat - mean)
        self._square += (1 - MEMORY) * (flat * flat - self._square)
        size = np.sqrt(self._square * (1 / (1 - MEMORY**step)) + 1e-24)
        # Just after the axes turn, `size` can be far too small along some of them.
        np.minimum(np.maximum(mean / size, -1), 1, out=flat)
        for (left, right), turned, direction in zip(
            self._axes, self._turned.each, self._direction.each, strict=True
        ):
            direction[:] = left.back(right.back(turned.T).T)
        return self._direction.flat


class _Axes:
    """The principal axes of the gradients along one side of a matrix, which is the rows here."""

    def __init__(self, size: int) -> None:
        self._covariance = np.zeros((size, size), np.float32) if 1 < size <= WIDEST_TURNED else None
        self._axes: Singles | None = None

    def observe(self, gradient: Singles) -> None:
        if self._covariance is not None:
            self._covariance *= MEMORY**OBSERVED
            self._covariance += np.dot(gradient, gradient.T)

    def refresh(self) -> None:
        if self._covariance is not None:
            self._axes = np.linalg.eigh(self._covariance.astype(np.float64))[1].astype(np.float32)

    def turn(self, matrix: Singles) -> Singles:
        return matrix if self._axes is None else np.dot(self._axes.T, matrix)

    def back(self, matrix: Singles) -> Singles:
        return matrix if self._axes is None else np.dot(self._axes, matrix)
