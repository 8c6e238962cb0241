"""A multilayer perceptron as a least-squares problem: its loss, gradient and curvature."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from export.errors import UserError
from export.model import Dense, Floats, Ints

# How each unit's sum starts out over the data: its mean and standard deviation. Both keep it where the
# activation is analytic, which for ELU is well left of the kink at 0. Smooth maps are then fitted to many
# more digits, as they are by polynomials and not by splines. So far left, an ELU's output varies too little
# for 16-bit words.
START = {"elu": {16: (-1.2, 0.6), 32: (-2.3, 0.3)}, "tanh": {16: (0.0, 0.15), 32: (0.0, 0.15)}}
BESIDE_PATH = (0.0, 0.3)  # tanh units start more bent where a linear path carries the straight part
LEAST_SHARE = 1e-13  # of the variance: a linear fit that leaves less leaves only rounding
BLOCK = 2048  # rows whose values stay in the cache


class Perceptron:
    """Hidden layers, whose weights are one flat vector, and a linear readout.

    The readout is no free parameter: it is solved for at every evaluation (variable projection). With a
    `linear_path` it reads the inputs too, and the targets are what a linear fit leaves of them. A prior on
    the weights then says that units add about as much as that, so they stay tame where no row has been.

    Inputs are whitened and targets reduced to the directions in which they vary; `layers` undoes all this.
    """

    def __init__(
        self,
        inputs: Floats,
        targets: Floats,
        hidden: tuple[int, ...],
        activation: str,
        rng: np.random.Generator,
        bits: int = 32,
        linear_path: bool = False,
    ) -> None:
        self.activation, self._linear_path, self._units = activation, linear_path, hidden[-1]
        self._input_mean, self._target_mean = inputs.mean(axis=0), targets.mean(axis=0)
        axes, variances = _principal_axes(inputs)
        self._whitening = axes / np.sqrt(variances + 1e-3 * variances.max())
        self.inputs = (inputs - self._input_mean) @ self._whitening
        axes, variances = _principal_axes(targets)
        left = (targets - self._target_mean) @ axes
        self._linear = np.zeros((self.inputs.shape[1], len(variances)))
        if linear_path:
            self._linear, left = _regress(self.inputs, left, LEAST_SHARE)
        self.share = max(float(left.var(axis=0).sum() / variances.sum()), LEAST_SHARE)  # of their variance
        self._target_axes, self._size = axes, np.sqrt(self.share * variances.sum())
        self.targets = left / self._size
        self.shapes = [(b, a + 1) for a, b in pairwise((self.inputs.shape[1], *hidden))]  # the bias is last
        self._ends = np.cumsum([0] + [units * width for units, width in self.shapes]).tolist()
        start = BESIDE_PATH if linear_path and activation == "tanh" else START[activation][bits]
        self.weights = self._initial_weights(rng, *start)

    def start_from(self, layers: Sequence[Dense]) -> None:
        """Take these hidden layers, which read the inputs as they were given."""
        first, *others = layers
        whitened = first.weight @ np.linalg.pinv(self._whitening).T
        matrices = [np.column_stack([whitened, first.bias + first.weight @ self._input_mean])]
        matrices += [np.column_stack([layer.weight, layer.bias]) for layer in others]
        self.weights = np.concatenate([matrix.ravel() for matrix in matrices])

    def loss(self, weights: Floats, ridge: float) -> tuple[float, float, Floats]:
        """The squared error over the targets' variance; that plus `ridge * |weights|²`; and its gradient."""
        count, matrices = len(self.inputs), self._matrices(weights)
        rows = [slice(start, start + BLOCK) for start in range(0, count, BLOCK)]
        blocks = [self._forward(matrices, self.inputs[block]) for block in rows]
        features = np.concatenate([self._features(values) for values in blocks])
        readout, misses = _regress(features, self.targets, ridge)
        gradient, back = ridge * weights, readout[: self._units].T / -count
        for values, block in zip(blocks, rows, strict=True):
            slopes = self._backward(matrices, values, misses[block] @ back)
            for part, slope, value in zip(self._matrices(gradient), slopes, values, strict=False):
                part[:, :-1] += slope.T @ value
                part[:, -1] += _column_sums(slope)
        error = float(np.vdot(misses, misses)) / count
        return error, error + ridge * float(weights @ weights + np.vdot(readout, readout)), 2 * gradient

    def curvature(self, free: list[Ints], ridge: float, rng: np.random.Generator) -> Floats:
        """Gauss-Newton's JᵀJ for the weights that `free` picks in each layer, estimated on a sample of rows.

        Each output gets rows of its own, and loses the part of its Jacobian that the readout would absorb.
        """
        size, outputs, matrices = sum(map(len, free)), self.targets.shape[1], self._matrices(self.weights)
        readout, _ = _regress(self._features(self._forward(matrices, self.inputs)), self.targets, ridge)
        count = min(len(self.inputs), max(2 * size, 2000) // outputs + 2 * len(readout))
        gram = np.zeros((size, size))
        for output in range(outputs):
            values = self._forward(matrices, self.inputs[rng.permutation(len(self.inputs))[:count]])
            slopes = self._backward(matrices, values, np.tile(readout[: self._units, output], (count, 1)))
            by_weight = [  # a row for each, which is quicker to pick than a column
                slope.T.copy()[picked // width] * np.vstack([value.T, np.ones(count)])[picked % width]
                for slope, value, picked, (_, width) in zip(slopes, values, free, self.shapes, strict=False)
            ]
            jacobian = np.concatenate(by_weight).T
            jacobian -= jacobian.mean(axis=0)
            left = _regress(self._features(values), jacobian, ridge)[1]
            gram += left.T @ left
        return gram / count

    def layers(self, ridge: float) -> tuple[tuple[Dense, ...], Floats | None]:
        """The network and its linear path, from the inputs to the targets as they were given."""
        first, *others = matrices = self._matrices(self.weights.copy())
        features = self._features(self._forward(matrices, self.inputs))
        readout = self._size * self._target_axes @ _regress(features, self.targets, ridge)[0].T
        bias, skip = self._target_mean - readout @ features.mean(axis=0), None
        if self._linear_path:
            skip = (readout[:, self._units :] + self._target_axes @ self._linear.T) @ self._whitening.T
            bias -= skip @ self._input_mean
        weight = first[:, :-1] @ self._whitening.T
        return (
            Dense(weight, first[:, -1] - weight @ self._input_mean, self.activation),
            *(Dense(matrix[:, :-1], matrix[:, -1], self.activation) for matrix in others),
            Dense(readout[:, : self._units], bias),
        ), skip

    def _initial_weights(self, rng: np.random.Generator, mean: float, deviation: float) -> Floats:
        matrices, values = [], self.inputs
        for units, width in self.shapes:
            weight = rng.normal(size=(units, width - 1))
            weight *= deviation / (values @ weight.T).std(axis=0)[:, None]
            bias = rng.normal(mean, 0.3, units) - weight @ values.mean(axis=0)
            matrices.append(np.column_stack([weight, bias]))
            values = self._forward(matrices[-1:], values)[-1]
        return np.concatenate([matrix.ravel() for matrix in matrices])

    def _matrices(self, weights: Floats) -> list[Floats]:
        spans = zip(pairwise(self._ends), self.shapes, strict=True)
        return [weights[start:stop].reshape(shape) for (start, stop), shape in spans]

    def _features(self, values: list[Floats]) -> Floats:
        return np.hstack([values[-1], values[0]]) if self._linear_path else values[-1]

    def _forward(self, matrices: list[Floats], inputs: Floats) -> list[Floats]:
        """The inputs, then each hidden layer's outputs."""
        values = [inputs]
        for matrix in matrices:
            sums = values[-1] @ matrix[:, :-1].T
            sums += matrix[:, -1]
            values.append(elu(sums) if self.activation == "elu" else tanh(sums))
        return values

    def _backward(self, matrices: list[Floats], values: list[Floats], slope: Floats) -> list[Floats]:
        """Row by row, the derivatives by each hidden layer's sums, given those by the last one's outputs."""
        slopes = [self._through_activation(slope, values[-1])]
        for matrix, value in zip(matrices[:0:-1], values[-2:0:-1], strict=True):
            slopes.append(self._through_activation(slopes[-1] @ matrix[:, :-1], value))
        return slopes[::-1]

    def _through_activation(self, slope: Floats, output: Floats) -> Floats:
        change = np.minimum(output, 0) if self.activation == "elu" else -np.square(output)
        change *= slope
        change += slope
        return change


def elu(sums: Floats) -> Floats:
    """In place, and in about half the time that `expm1` takes."""
    below = np.minimum(sums, 0)
    np.exp(below, out=below)
    below -= 1
    return np.maximum(sums, below, out=sums)


def tanh(sums: Floats) -> Floats:
    """In place, and in about a third of the time that NumPy's own takes."""
    sums *= 2
    with np.errstate(over="ignore"):
        np.exp(sums, out=sums)
    sums += 1
    np.divide(-2, sums, out=sums)
    sums += 1
    return sums


def _column_sums(rows: Floats) -> Floats:
    """BLAS is several times quicker at this than `sum` is over short rows."""
    return np.ones(len(rows)) @ rows


def _principal_axes(rows: Floats) -> tuple[Floats, Floats]:
    """The directions in which `rows` vary, as columns, and the variance along each."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(rows.T)))
    varying = variances > max(1e-14 * variances[-1], 1e-28)
    if not varying.any():
        raise UserError("the signal is constant in the rows that a network would be trained on.")
    return axes[:, varying], variances[varying]


def _regress(features: Floats, centred_targets: Floats, ridge: float) -> tuple[Floats, Floats]:
    """A ridge regression with a free bias: its weights, and what they leave of the targets."""
    centred = features - _column_sums(features) / len(features)
    gram = centred.T @ centred
    gram.flat[:: len(gram) + 1] += ridge * len(centred)
    weights = np.asarray(np.linalg.solve(gram, centred.T @ centred_targets), np.float64)
    return weights, centred_targets - centred @ weights
