"""The adaptive learner's inner loops in numpy. They give the same bits as the loops that MicroPython runs."""

from typing import Any

import numpy as np

from device.foretick import adaptive, centers, rls
from export.model import Ints

_HEIGHTS = np.array(centers.SPLINE, np.int64)
_SLOPES = np.append(-np.diff(_HEIGHTS), 0)


def _within(values: Ints, low: Any, high: Any) -> Ints:
    return np.minimum(np.maximum(values, low, out=values), high, out=values)


def _saturate(values: Ints, bits: int) -> Ints:
    return _within(values, -(1 << bits), (1 << bits) - 1)


class Rls(rls.Rls):
    def __init__(self, count: int, linear: int, outputs: int) -> None:
        super().__init__(count, linear, outputs)
        # `_upper` is U with its diagonal, row by row, and `_above` says where `factor` lies in it.
        self._rows, self._columns = np.triu_indices(count)
        self._above = np.flatnonzero(self._rows != self._columns)
        self._upper = np.full(len(self._rows), 1 << 20)
        self._by_column = np.argsort(self._columns, kind="stable")
        self._rows_by_column = self._rows[self._by_column]
        self._column_starts = np.arange(count).cumsum()
        self._row_starts = np.flatnonzero(self._rows == self._columns)
        self._columns_above, self._before = self._columns[self._above], self._above - 1
        self._fit_ends = np.concatenate(
            [np.flatnonzero(self._columns == last - 1) for last in (count, linear)]
        )
        self._fit_of = np.repeat([0, 1], [count, linear])
        is_linear = np.arange(count) < linear
        self._memory = np.where(is_linear, rls.LINEAR_MEMORY, rls.OTHER_MEMORY)
        self._ceiling = np.where(is_linear, rls.LINEAR_CEILING, rls.OTHER_CEILING)
        self._inverses = np.full(count + 1, 1 << 16)
        self.fits = self.weights.reshape(outputs, -1)

    def zeros(self, count: int) -> Ints:
        return np.zeros(count, np.int64)

    def fit(self, start: int, count: int) -> int:
        return int(self.weights[start : start + count].dot(self.features[:count]))

    def swollen(self, start: int, stop: int) -> bool:
        return max(map(abs, self.factor[start:stop].tolist()), default=0) >= rls.SWOLLEN

    def whiten(self) -> int:
        self._upper[self._above] = self.factor
        terms = self._upper[self._by_column] * self.features[self._rows_by_column]
        self.steps = _saturate(np.add.reduceat(terms, self._column_starts) >> 20, 24)
        self.gains = self.steps * self.deviations >> 26
        return sum((self.gains * self.gains >> 16).tolist())

    def shrink(self, leverage: int) -> tuple[int, int]:
        lightness, deviations, inverses = self.lightness(leverage), self.deviations, self._inverses
        half = 1 << lightness >> 1
        whitened = self.gains + half >> lightness if lightness else self.gains
        squares = whitened * whitened >> 16
        inverses[1:] = (1 << 30) // (squares.cumsum() + (1 << 24) >> 10)
        self.steps = self.steps * inverses[:-1] >> 9
        self.gains = deviations * whitened + (1 << 25) + (half << 26) >> 26 + lightness
        deviations -= deviations * (squares * inverses[1:] >> 9) + rls.HALF >> 32
        deviations += deviations >> self._memory
        _within(deviations, rls.FLOOR, self._ceiling)
        return int(inverses[-1]), int(inverses[self.linear])

    def sweep(self, errors: list[int], linear_errors: list[int]) -> None:
        terms = self._upper * self.gains[self._columns]
        terms[self._row_starts[1:]] -= np.add.reduceat(terms, self._row_starts)[
            :-1
        ]  # so each row sums from 0
        gains = terms.cumsum() >> 15
        gains = _saturate(gains >> 17, 14) << 17 | gains & 0x1FFFF
        self.factor -= self.steps[self._columns_above] * gains[self._before] + rls.HALF >> 32
        _saturate(self.factor, 30)
        each = np.array([errors, linear_errors]).T[:, self._fit_of]
        self.fits += gains[self._fit_ends] * each + (1 << 20) >> 21
        _saturate(self.weights, 31)


class Adaptive(adaptive.Adaptive):
    solver = Rls
    rls: Rls

    def __init__(self, channels: int, lags: int, delay: int, centers: int) -> None:
        super().__init__(channels, lags, delay, centers)
        self._positions = self.positions.reshape(centers, -1)
        self._sharpness = self.sharpness.reshape(centers, -1)
        self._weights = self.rls.fits[:, self.rls.linear : self.rls.count]
        self._ones = np.ones(self.axes, np.int64)

    def activate(self, inputs: list[int]) -> None:
        features, linear = self.rls.features, self.rls.linear
        features[:linear] = [1 << 22, *inputs]
        self._offsets = (features[1 : 1 + self.axes] >> 10) - (self._positions >> 8)
        knots = _saturate(self._offsets * (self._sharpness >> 10) >> 10, 13)
        self._squares = knots * knots
        radii2 = np.minimum(self._squares.dot(self._ones), centers.SUPPORT)
        self._segments = radii2 >> 19
        self._slopes = _SLOPES[self._segments]
        features[linear:] = _HEIGHTS[self._segments] - (self._slopes * (radii2 & 0x7FFFF) >> 19) << 7
        self.radii2 = radii2.tolist()

    def move(self, inputs: list[int], surprises: list[int]) -> None:
        coarse = self.paces >> 8
        pulls = _saturate(np.dot(surprises, self._weights >> 63 | 1), 7)
        settled = self.paces - (coarse * coarse >> 13) * (pulls * (self._segments < 128) != 0)
        pulls = (pulls * self._slopes * coarse + (1 << 14) >> 15)[:, None]  # 0 outside the support
        swells = pulls * (self._squares >> 12) + 2048 >> 12
        self._positions += pulls * self._offsets + 128 >> 8
        self._sharpness -= swells * (self._sharpness >> 11) >> 3
        _saturate(self.positions, 22)
        _within(self.sharpness, centers.BLUNTEST, centers.SHARPEST)
        np.maximum(settled, adaptive.SLOWEST, out=self.paces)
