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
from .fixed import fill, saturate, within, zeros
from .rls import Rls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

MOST_AXES = 8
FASTEST = 1 << 20
SLOWEST = 1 << 16
LEAST_GRADIENT = 8
MU = 32
NU = 256


class Adaptive:
    code = 2
    incremental = True

    def __init__(self, channels: int, lags: int, delay: int, centers: int, vectors: "Any") -> None:
        self._vectors = vectors
        self.channels, self.lags, self.delay, self.centers = channels, lags, delay, centers
        self.axes = min(channels * lags, MOST_AXES)
        self.rls = Rls(1 + channels * lags + centers, 1 + channels * lags, channels, vectors)
        self.counters = [0] * (1 + centers)
        self.positions, self.inverse_width = zeros(centers * self.axes), zeros(centers * self.axes)
        self.rates = zeros(centers)
        self.radii2 = zeros(centers)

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

    def rescale(self, inputs: "Sequence[int]", outputs: "list[int]", shifts: "list[int]") -> None:
        self._start_centers()
        self._write_linear_features(inputs)
        self.rls.rescale(shifts, outputs)

    def _start_centers(self) -> None:
        fill(self.counters, CERTAIN // 2 - 1)
        fill(self.positions, -FARTHEST)
        fill(self.inverse_width, MAX_INVERSE_WIDTH)
        fill(self.rates, FASTEST)

    def predict(self, inputs: "Sequence[int]", outputs: "list[int]") -> None:
        features, at = self.rls.features, self.rls.linear
        self._write_linear_features(inputs)
        self._vectors.squared_distances(self.radii2, inputs, self.positions, self.inverse_width)
        for radius2 in self.radii2:
            features[at] = basis(radius2) * 128 if radius2 < SUPPORT else 0
            at += 1
        self.rls.predict(outputs)

    def learn(self, inputs: "Sequence[int]", errors: "list[int]", normalised: "list[int]") -> None:
        self.move(inputs, normalised)
        self.rls.learn(errors)
        chosen = choose_idle(self.counters, self.radii2, MU, NU, min(min(self.radii2) >> 17, 256))
        if chosen >= 0:
            inverse = relocate(self.positions, self.axes, chosen, inputs)
            for k in range(self.axes):
                self.inverse_width[chosen * self.axes + k] = inverse if k < 3 + (chosen & 7) else inverse >> 2
            self.rates[chosen] = FASTEST
            self.rls.forget(self.rls.linear + chosen)

    def _write_linear_features(self, inputs: "Sequence[int]") -> None:
        features = self.rls.features
        features[0] = 1 << 22
        for k in range(len(inputs)):
            features[1 + k] = inputs[k]

    def move(self, inputs: "Sequence[int]", normalised: "list[int]") -> None:
        """Step the positions and widths of the centres that the inputs reach."""
        rls = self.rls
        for center in range(self.centers):
            if self.radii2[center] >= SUPPORT:
                continue
            rate, gradient, at = self.rates[center], 0, rls.linear + center
            for error in normalised:
                gradient += -error if rls.weights[at] < 0 else error
                at += rls.count + rls.linear
            if not gradient:
                continue
            gradient = saturate(gradient, 7) * slope(self.radii2[center]) * (rate >> 8) + (1 << 14) >> 15
            if abs(gradient) >= LEAST_GRADIENT:
                self.step(center, gradient, inputs)
            self.rates[center] = max(rate - ((rate >> 8) ** 2 >> 13), SLOWEST)

    def step(self, center: int, gradient: int, inputs: "Sequence[int]") -> None:
        positions, inverse_width, start = self.positions, self.inverse_width, center * self.axes
        for at in range(start, start + self.axes):
            value = inverse_width[at]
            knots = ((inputs[at - start] >> 10) - (positions[at] >> 8)) * (value >> 10) >> 10
            value -= (gradient * (knots * knots >> 12) + 2048 >> 12) * (value >> 10) >> 4
            if not MIN_INVERSE_WIDTH <= value <= MAX_INVERSE_WIDTH:
                value = within(value, MIN_INVERSE_WIDTH, MAX_INVERSE_WIDTH)
            inverse_width[at] = value
        self._vectors.approach(positions, inputs, start, self.axes, gradient, 8)
