"""The default learner: `ftk_adaptive.c`, which explains the steps."""

from .centers import (
    CERTAIN,
    FARTHEST,
    MAX_INVERSE_WIDTH,
    MIN_INVERSE_WIDTH,
    SUPPORT,
    basis,
    choose_idle,
    relocate,
    slope,
)
from .fixed import Record, compiled, fill_all, inlined, saturate, within, zeros
from .rls import Rls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .fixed import Words

MOST_AXES = 8
FASTEST = 1 << 20
SLOWEST = 1 << 16
LEAST_GRADIENT = 8
MU = 32
NU = 256


class Adaptive(Record):
    code = 2
    incremental = True

    def __init__(self, channels: int, lags: int, delay: int, centers: int, vectors: "Any") -> None:
        self._vectors = vectors
        self.channels, self.lags, self.delay, self.centers = channels, lags, delay, centers
        self.axes = min(channels * lags, MOST_AXES)
        self.rls = Rls(1 + channels * lags + centers, 1 + channels * lags, channels, vectors)
        self.counters = zeros(1 + centers)
        self.positions, self.inverse_width = zeros(centers * self.axes), zeros(centers * self.axes)
        self.rates = zeros(centers)
        self.radii2 = zeros(centers)
        super().__init__()

    def parts(self) -> "list[tuple[Any, int, int]]":
        """The lasting state in a checkpoint's order, each part with the range of its words."""
        parts = [
            (self.counters, 0, CERTAIN),
            (self.positions, -FARTHEST, FARTHEST - 1),
            (self.inverse_width, MIN_INVERSE_WIDTH, MAX_INVERSE_WIDTH),
            (self.rates, SLOWEST, FASTEST),
        ]
        return parts + self.rls.parts()

    def start(self) -> None:
        self._start_centers()
        self.rls.start()

    def rescale(self, inputs: "Words", outputs: "Words", shifts: "Words") -> None:
        self._start_centers()
        self._write_linear_features(inputs)
        self.rls.rescale(shifts, outputs)

    def reset_covariance(self) -> None:
        self.rls.reset_covariance()

    def _start_centers(self) -> None:
        fill_all(self.counters, CERTAIN // 2 - 1)
        fill_all(self.positions, -FARTHEST)
        fill_all(self.inverse_width, MAX_INVERSE_WIDTH)
        fill_all(self.rates, FASTEST)

    @compiled
    def predict(self, inputs: "Words", outputs: "Words") -> None:
        features, radii2, linear = self.rls.features, self.radii2, self.rls.linear
        self._write_linear_features(inputs)
        self._vectors.squared_distances(radii2, inputs, self.positions, self.inverse_width)
        for center in range(self.centers):
            features[linear + center] = basis(radii2[center]) * 128 if radii2[center] < SUPPORT else 0
        self.rls.predict(outputs)

    @compiled
    def learn(self, inputs: "Words", errors: "Words", normalised: "Words") -> None:
        radii2, eagerness = self.radii2, 256
        for center in range(self.centers):
            eagerness = min(eagerness, radii2[center] >> 17)
            if radii2[center] < SUPPORT:
                self._descend(center, inputs, normalised)
        self.rls.learn(errors)
        chosen = choose_idle(self.counters, radii2, self.centers, MU, NU, eagerness)
        if chosen >= 0:
            self._relocate(chosen, inputs)

    def _relocate(self, center: int, inputs: "Words") -> None:
        inverse = relocate(self.positions, self.centers, self.axes, center, inputs)
        for k in range(self.axes):
            self.inverse_width[center * self.axes + k] = inverse if k < 3 + (center & 7) else inverse >> 2
        self.rates[center] = FASTEST
        self.rls.forget(self.rls.linear + center)

    @inlined
    def _write_linear_features(self, inputs: "Words") -> None:
        features = self.rls.features
        features[0] = 1 << 22
        for k in range(1, self.rls.linear):
            features[k] = inputs[k - 1]

    @inlined
    def _descend(self, center: int, inputs: "Words", normalised: "Words") -> None:
        """A gradient step for a centre that the inputs reach."""
        rls, gradient = self.rls, 0
        for c in range(rls.outputs):
            weight = rls.weights[c * (rls.count + rls.linear) + rls.linear + center]
            gradient += -normalised[c] if weight < 0 else normalised[c]
        if gradient:
            rate = self.rates[center] >> 8
            gradient = saturate(gradient, 7) * slope(self.radii2[center]) * rate + (1 << 14) >> 15
            if abs(gradient) >= LEAST_GRADIENT:
                self._move(center, gradient, inputs)
            self.rates[center] = max(self.rates[center] - (rate * rate >> 13), SLOWEST)

    @compiled
    def _move(self, center: int, gradient: int, inputs: "Words") -> None:
        """Step its widths and its position."""
        positions, inverse_width, axes = self.positions, self.inverse_width, self.axes
        for k in range(axes):
            at = center * axes + k
            value = inverse_width[at]
            knots = ((inputs[k] >> 10) - (positions[at] >> 8)) * (value >> 10) >> 10
            value -= (gradient * (knots * knots >> 12) + 2048 >> 12) * (value >> 10) >> 4
            inverse_width[at] = within(value, MIN_INVERSE_WIDTH, MAX_INVERSE_WIDTH)
        self._vectors.approach(positions, inputs, center * axes, axes, gradient, 8)
