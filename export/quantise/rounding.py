"""Rounding a layer's weights so that the errors cancel."""

import numpy as np

from export.model import Floats, Ints

# Holds the weights near the float model's in directions that the examples leave unexplored.
DAMPING = 1e-6


class Rounder:
    """Fits integer weights to a layer's integer inputs.

    The weights are first corrected for the errors of the layers before. They are then rounded one input at
    a time, and each rounding error is passed on to the weights still to come (Babai's nearest plane).
    """

    def __init__(self, inputs: Ints, weight: Floats, wanted: Floats) -> None:
        """`inputs @ weight.T`, plus a bias, is close to `wanted`."""
        self._mean_input, self._mean_wanted = inputs.mean(axis=0), wanted.mean(axis=0)
        centred = inputs - self._mean_input
        covariance = centred.T @ centred / len(inputs)
        power = np.mean(np.diag(covariance) + self._mean_input**2)
        covariance[np.diag_indices_from(covariance)] += DAMPING * power + 1
        residual = wanted - self._mean_wanted - centred @ weight.T
        self.weight = weight + np.linalg.solve(covariance, centred.T @ residual / len(inputs)).T
        self.bias = self._mean_wanted - self.weight @ self._mean_input
        self._factor = np.linalg.cholesky(covariance)

    def rounded(self, gain: float) -> tuple[Floats, Floats]:
        """Whole weights and biases whose sums are close to `gain * wanted`."""
        exact = self.weight * gain
        errors = np.zeros_like(exact)
        for i in reversed(range(exact.shape[1])):
            carried = errors[:, i + 1 :] @ self._factor[i + 1 :, i] / self._factor[i, i]
            errors[:, i] = exact[:, i] - np.rint(exact[:, i] + carried)
        weight = np.rint(exact - errors)
        return weight, np.rint(self._mean_wanted * gain - weight @ self._mean_input)
