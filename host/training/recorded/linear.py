"""Linear autoregressions, by least squares."""

from dataclasses import dataclass, replace

import numpy as np

from export.model import Dense, Floats, Model
from host.training.recorded.design import Design
from host.training.recorded.history import History

BASELINE_ORDER = 64
MOST_ROWS = 100_000
RIDGE = 1e-11  # per example: just above the rounding error of the normal equations


@dataclass(frozen=True)
class Linear(Design):
    differenced: bool = False  # drifting channels carry on from their level, and are not pulled to a mean
    separate: bool = False  # each channel is forecast from its own past alone

    @property
    def kind(self) -> str:
        return "linear" + " on differences" * self.differenced + " by channel" * self.separate

    def sketch(self, history: History) -> Model:
        return history.sketch(self.lags, (), self.steps)

    def fit(self, history: History) -> Model:
        return history.rescaled(self.lags, (self.solve(history),))

    def smaller(self) -> "Linear | None":
        if self.steps > 1:
            return replace(self, steps=1)
        return replace(self, lags=self.lags[: len(self.lags) * 3 // 4]) if len(self.lags) > 1 else None

    def solve(self, history: History) -> Dense:
        """The fitted layer, in the units of `history.rows`."""
        _, mean, covariance = _moments(history, self.lags, self.steps)
        inputs = len(self.lags) * len(history.channels)
        gram, cross = covariance[:inputs, :inputs], covariance[:inputs, inputs:]
        features, weight = np.eye(len(gram)), np.zeros(cross.T.shape)
        if self.differenced:
            features -= history.level(len(self.lags), len(self.lags))
            weight += history.level(len(self.lags), self.steps)
            gram, cross = features @ gram @ features.T, features @ (cross - gram @ weight.T)
        gram += RIDGE * np.eye(len(gram))
        groups = len(history.channels) if self.separate else 1
        for own in (slice(group, None, groups) for group in range(groups)):
            weight[own] += np.linalg.solve(gram[own, own], cross[own, own]).T @ features[own]
        return Dense(weight, mean[inputs:] - weight @ mean[:inputs])


def autoregression(history: History, depth: int) -> Linear:
    """The baseline: one step fed back, at the order that the small-sample Akaike criterion prefers."""
    channels, most = len(history.channels), min(depth, BASELINE_ORDER)
    count, _, covariance = _moments(history, tuple(range(most)), 1)
    # With the newest lags first, one factorisation holds the residual of every order.
    factor = np.linalg.cholesky(covariance + RIDGE * np.eye(len(covariance)))[-channels:]
    residual = np.cumsum(factor[:, ::-1] ** 2, axis=1)[:, ::-1][:, channels::channels]
    weights = channels * np.arange(1, most + 1) + 1
    penalty = 2 * (weights + 1) / np.maximum(count - weights - 2, 1e-9)
    order = 1 + int(np.argmin(np.log(residual).mean(axis=0) + penalty))
    return Linear(tuple(range(order)), 1)


def _moments(history: History, lags: tuple[int, ...], steps: int) -> tuple[int, Floats, Floats]:
    """The number of examples, and the mean and covariance of their inputs followed by their outputs."""
    rows = history.origins(lags, steps, MOST_ROWS)
    width = (len(lags) + steps) * len(history.channels)
    total, products = np.zeros(width), np.zeros((width, width))
    for batch in np.array_split(rows, 1 + len(rows) // 4096):
        examples = np.hstack(history.pairs(batch, lags, steps))
        total += examples.sum(axis=0)
        products += examples.T @ examples
    mean = total / len(rows)
    return len(rows), mean, products / len(rows) - np.outer(mean, mean)
