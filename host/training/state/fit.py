"""Levenberg-Marquardt on a network's errors and its prior, and the error on rows that it leaves out."""

from itertools import pairwise

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from export.model import Floats
from host.training.state.network import Network
from host.training.state.record import Record, Runs
from host.training.state.simulation import Simulation

TAILS = (
    2.0  # degrees of freedom of the weights' Student prior: fewer let a weight that is needed grow further
)
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 1e-4, 1e-13, 1e4
SECONDARY = 0.3  # the weight of each part but the first: more gives a better filter and a worse forecast
PROBE = 0.1  # the share of a step at which its curvature is measured
FOLDS = 5  # parts of the record that are held out in turn: more take longer, and leave shorter runs out
KEPT_SHARE = (
    0.05  # the first rows are never held out, since they alone tell the state that the record began in
)
FIXED = 1e6  # times what the errors say about a weight: a precision that holds it still
LEAST_ERROR = 1e-14  # a mean square that a 32-bit model cannot get under


class Objective:
    """The negative log posterior, doubled, with an unknown variance for each group of errors.

    Each target is a group, in each of `parts`. A run's errors are strongly correlated, so they count only as
    the number of independent ones that would say as much. That gives a short record a strong prior.
    """

    def __init__(self, network: Network, record: Record, *parts: Runs):
        runs = sum(parts[1:], parts[0])
        self.simulation = Simulation(network, record, runs)
        self.spreads = network.spreads
        edges = np.cumsum([0, *(len(part.rows) for part in parts)])
        self._parts = [slice(a, b) for a, b in pairwise(edges)]
        errors = self.simulation.errors(network.parameters)
        distinct = len(np.unique(parts[0].rows))
        self.counts = np.tile(distinct / correlation_time(errors[self._parts[0]]), (len(parts), 1))
        self.counts[1:] *= SECONDARY
        self._sizes = np.array([self.simulation.measured[part].sum(axis=0) for part in self._parts]).clip(1)

    def mean_squares(self, errors: Floats) -> Floats:
        """`(parts, targets)`"""
        sums = np.array([np.einsum("ij,ij->j", errors[part], errors[part]) for part in self._parts])
        return sums / self._sizes + LEAST_ERROR

    def joined(self, errors: Floats) -> float:
        return float(np.exp(np.log(self.mean_squares(errors)[0]).mean()))

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """Its value, and the plain errors."""
        self.simulation.emphasis = self.simulation.measured.astype(float)
        errors = self.simulation.errors(parameters)
        prior = (TAILS + 1) * np.log1p((parameters / self.spreads) ** 2 / TAILS).sum()
        return float((self.counts * np.log(self.mean_squares(errors))).sum() + prior), errors

    def linearised(self, parameters: Floats, errors: Floats) -> tuple[Floats, Floats, Floats]:
        """The least-squares problem that touches it here: errors, their Jacobian, each weight's precision."""
        emphasis = self.simulation.measured.astype(float)
        factors = np.sqrt(self.counts / self._sizes / self.mean_squares(errors))
        for part, factor in zip(self._parts, factors, strict=True):
            emphasis[part] *= factor
        self.simulation.emphasis = emphasis
        return *self.simulation.derivatives(parameters), (TAILS + 1) / (
            TAILS * self.spreads**2 + parameters**2
        )


def fit(network: Network, record: Record, *parts: Runs, iterations: int, tolerance: float = 1e-3) -> Network:
    """Stops early once three steps have lowered the squared error by less than `tolerance` of it each.

    Each step is bent along the valley that it follows (Transtrum and Sethna's geodesic acceleration), which
    costs one simulation without derivatives.
    """
    objective = Objective(network, record, *parts)
    parameters, damping, stalled = network.parameters, FIRST_DAMPING, 0
    value, errors = objective(parameters)
    for _ in range(iterations):
        weighted, jacobian, precision = objective.linearised(parameters, errors)
        emphasis = objective.simulation.emphasis
        hessian = jacobian.T @ jacobian + np.diag(precision)
        gradient = weighted.ravel() @ jacobian + precision * parameters
        if not np.isfinite(hessian).all():
            break
        while damping < MOST_DAMPING:
            try:
                factor = cho_factor(hessian + np.diag(damping * hessian.diagonal()), check_finite=False)
            except LinAlgError:
                damping *= 10
                continue
            step = -cho_solve(factor, gradient)
            change = (objective(parameters + PROBE * step)[1] * emphasis - weighted).ravel()
            curvature = 2 / PROBE * (change / PROBE - jacobian @ step)
            step -= cho_solve(factor, curvature @ jacobian, check_finite=False) / 2
            new_value, new_errors = objective(parameters + step)
            if new_value < value:
                break
            damping *= 4
        else:
            break
        stalled = stalled + 1 if value - new_value < tolerance * objective.counts.sum() else 0
        parameters, value, errors = parameters + step, new_value, new_errors
        damping = max(damping / 5, LEAST_DAMPING)
        if stalled == 3:
            break
    return network.with_parameters(parameters)


def fitted_error(network: Network, record: Record, *parts: Runs) -> float:
    """The mean squared error of the first part. The targets' errors are joined by their geometric mean."""
    objective = Objective(network, record, *parts)
    return objective.joined(objective(network.parameters)[1])


def held_out_error(network: Network, record: Record, *parts: Runs) -> float:
    """The same, had each fold been left out of the fit. One Gauss-Newton step stands for each refit."""
    objective = Objective(network, record, *parts)
    runs = objective.simulation.runs
    parameters = network.parameters
    errors = objective(parameters)[1]
    weighted, jacobian, precision = objective.linearised(parameters, errors)
    distinct, place = np.unique(runs.rows, return_inverse=True)
    kept = int(KEPT_SHARE * len(distinct))
    fold = np.repeat((place - kept) * FOLDS // (len(distinct) - kept), network.targets).clip(min=-1)
    grams = np.array([part.T @ part for part in (jacobian[fold == each] for each in [*range(FOLDS), -1])])
    if not np.isfinite(grams).all():
        return np.inf
    # The gains stay as they are: a few runs say little about them, and they act far from linearly.
    precision = np.where(network.gains, FIXED * (1 + grams.sum(axis=0).diagonal()), precision)
    flat = weighted.ravel()
    held_out = flat.copy()
    for each in range(FOLDS):
        hessian = np.delete(grams, each, axis=0).sum(axis=0) + np.diag(precision)
        hessian += np.diag(LEAST_DAMPING * hessian.diagonal())
        step = np.linalg.solve(hessian, flat * (fold == each) @ jacobian)
        held_out += jacobian @ step * (fold == each)
    emphasis = objective.simulation.emphasis
    plain = held_out.reshape(emphasis.shape) / np.where(emphasis > 0, emphasis, 1)
    return objective.joined(plain)


def correlation_time(errors: Floats) -> Floats:
    """For each column, how many errors say as much as one independent one: Bartlett's sum of squares."""
    power = np.abs(np.fft.rfft(errors, 2 ** (2 * len(errors)).bit_length(), axis=0)) ** 2
    covariance = np.fft.irfft(power, axis=0)[: len(errors) // 16 + 1]
    return 1 + 2 * ((covariance[1:] / (covariance[0] + LEAST_ERROR)) ** 2).sum(axis=0)
