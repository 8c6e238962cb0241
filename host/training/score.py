"""One figure for a model's errors, and whether a difference between two such figures is more than luck."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from export.model import Floats, Ints

if TYPE_CHECKING:
    from host.training.split import Part

# Over n independent forecasts, a search finds gains of about this / n that are not there.
SELECTION_MARGIN = 3.0
RUNAWAY = 1e12  # what a forecast counts that is not a number


@dataclass(frozen=True, eq=False)
class Score:
    """The mean squared error over the variance in each block of forecasts, averaged geometrically.

    On a noisy signal the blocks are alike, and this is about the plain mean. On a chaotic one they differ by
    orders of magnitude, and a plain mean would judge a model by its one worst stretch. A block counts as much
    as the last value errs in it, so one in which the signal rests counts for nothing.
    """

    part: Part
    targets: Ints  # the columns that count
    deviation: Floats  # of each channel
    blocks: int = 8
    cost_exponent: float = 0.035  # twice the instructions have to buy 2.4% of the error
    exact: float = 1e-11  # an error that is not worth improving

    def squares(self, errors: Floats) -> Floats:
        """`(origins, steps, channels)` errors, squared, over the variance, and averaged over the targets."""
        squares = np.mean((errors[:, :, self.targets] / self.deviation[self.targets]) ** 2, axis=2)
        return np.fmin(squares, RUNAWAY)

    def losses(self, errors: Floats) -> Floats:
        """For each block."""
        by_origin = self.squares(errors).mean(axis=1)
        sizes = np.diff(self._edges)
        return np.add.reduceat(by_origin, self._edges[:-1]) / sizes

    def error(self, losses: Floats) -> float:
        return float(np.exp(self._weights @ self._logarithms(losses)))

    def standard_error(self, losses: Floats, others: Floats) -> float:
        """The standard error of the logarithm of the ratio of two errors."""
        gains, weights = self._logarithms(others) - self._logarithms(losses), self._weights
        variance = weights @ (gains - weights @ gains) ** 2
        return float(np.sqrt(variance * (weights @ weights) / max(1 - float(weights @ weights), 0.1)))

    @cached_property
    def selection_bias(self) -> float:
        """The logarithm of the gain that the best of many equal models would show."""
        independent = len(np.unique(self.part.origins // self.part.steps))
        return SELECTION_MARGIN / independent

    @cached_property
    def _edges(self) -> Ints:
        count = len(self.part.origins)
        return np.linspace(0, count, min(self.blocks, count) + 1).astype(np.int64)

    @cached_property
    def _weights(self) -> Floats:
        part = self.part
        activity = self.losses(part.values[part.origins, None] - part.truth) + 1e-300
        return activity / activity.sum()

    def _logarithms(self, losses: Floats) -> Floats:
        return np.log(losses + self.exact / 100)
