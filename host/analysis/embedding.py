"""Delay vectors of a series, and their neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from export.model import Floats, Ints, scoring

BATCH = 64  # reference points whose distances to all others are held at once
TIE = 1e-5  # states closer than this differ only by their dither
THEILER_DELAYS = 4  # the Theiler window, beyond a state's span: a wider one leaves fewer neighbours


@dataclass(frozen=True, eq=False)
class Embedding:
    """The states `lags` samples long and `delay` apart that have `ahead` more samples after them."""

    series: Floats  # (rows, channels), with unit variance
    delay: int
    lags: int
    ahead: int = 0

    @property
    def span(self) -> int:
        return (self.lags - 1) * self.delay + 1

    @cached_property
    def rows(self) -> Ints:
        return scoring.origins(self.series, self.span, self.ahead)

    def states(self, rows: Ints) -> Floats:
        return self.series[rows[..., None] - self.delay * np.arange(self.lags)].reshape(*rows.shape, -1)

    def distance(self, rows: Ints, others: Ints) -> Floats:
        return np.linalg.norm(self.states(rows) - self.states(others), axis=-1)

    def neighbours(self, references: int, count: int = 1) -> tuple[Ints, Ints]:
        """Some rows, and for each the `count` rows whose states are nearest, in no order.

        Rows close in time are alike only because the signal is smooth, and are passed over.
        """
        rows = self.rows
        points = self.states(rows)
        squares = np.sum(points**2, axis=1)
        window = min(self.span + THEILER_DELAYS * self.delay, len(rows) // 8)
        picked = np.random.default_rng(0).permutation(len(rows))[:references]
        nearest = []
        for batch in np.array_split(picked, -(-len(picked) // BATCH)):
            distances = points[batch] @ (-2 * points.T)
            distances += squares
            for own, place in zip(distances, batch, strict=True):
                own[max(place - window, 0) : place + window + 1] = np.inf
            if count == 1:
                nearest.append(distances.argmin(axis=1)[:, None])
            else:
                nearest.append(np.argpartition(distances, count, axis=1)[:, :count].copy())
        return rows[picked], rows[np.concatenate(nearest)]


def standardised(values: Floats) -> Floats:
    """The channels that vary, with unit variance, dithered by their resolution so that no two states tie."""
    values = values[:, np.nanmax(values, axis=0) > np.nanmin(values, axis=0) + 1e-100]
    values = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    resolution = [np.nanmin(np.diff(np.unique(channel))) for channel in values.T]
    dither = np.random.default_rng(0).uniform(-0.5, 0.5, values.shape)
    return values + np.maximum(resolution, TIE / 10) * dither
