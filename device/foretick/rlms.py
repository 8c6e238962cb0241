"""Saranli and Baykal's relocating LMS: `ftk_rlms.c`, which explains the steps. No value passes ±2**30."""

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
from .fixed import Record, compiled, fill, fill_all, inlined, saturate, within, zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .fixed import Words

MU = 128
NU = 512
STEEP = 11 << 22


class Rlms(Record):
    code = 1
    incremental = False

    def __init__(self, channels: int, lags: int, delay: int, centers: int, vectors: "Any") -> None:
        self._vectors = vectors
        self.channels, self.lags, self.delay, self.centers = channels, lags, delay, centers
        self.counters = zeros(1 + centers)
        self.positions = zeros(centers * channels * lags)
        self.inverse_width = zeros(centers)
        self.weights = zeros((1 + centers) * channels)
        self.radii2 = zeros(centers)
        super().__init__()

    def parts(self) -> "list[tuple[Any, int, int]]":
        """The lasting state in a checkpoint's order, each part with the range of its words."""
        return [
            (self.counters, 0, CERTAIN),
            (self.positions, -FARTHEST, FARTHEST - 1),
            (self.inverse_width, MIN_INVERSE_WIDTH, MAX_INVERSE_WIDTH),
            (self.weights, -1 << 23, (1 << 23) - 1),
        ]

    def start(self) -> None:
        fill_all(self.counters, CERTAIN // 2 - 1)
        fill_all(self.positions, -FARTHEST)
        fill_all(self.inverse_width, MAX_INVERSE_WIDTH)
        fill_all(self.weights, 0)

    def rescale(self, inputs: "Words", outputs: "Words", shifts: "Words") -> None:
        self.start()
        for c in range(self.channels):
            self.weights[c] = saturate(outputs[c] >> 2, 23)

    def reset_covariance(self) -> None:
        pass  # it has none, and always learns at one rate

    @compiled
    def predict(self, inputs: "Words", outputs: "Words") -> None:
        channels, weights = self.channels, self.weights
        self._vectors.squared_distances(self.radii2, inputs, self.positions, self.inverse_width)
        for c in range(channels):
            outputs[c] = weights[c]
        for center in range(self.centers):
            radius2 = self.radii2[center]
            if radius2 < SUPPORT:
                height = basis(radius2)
                for c in range(channels):
                    outputs[c] += (weights[(1 + center) * channels + c] >> 8) * height >> 7
        for c in range(channels):
            outputs[c] = saturate(outputs[c], 23) * 4

    @compiled
    def learn(self, inputs: "Words", errors: "Words", normalised: "Words") -> None:
        channels = self.channels
        for c in range(channels):
            errors[c] = saturate(errors[c] + 128 >> 8, 15)
            self.weights[c] = saturate(self.weights[c] + errors[c] * 2, 23)
        for center in range(self.centers):
            if self.radii2[center] < SUPPORT:
                self._descend(center, inputs, errors)
        chosen = choose_idle(self.counters, self.radii2, self.centers, MU, NU, 256)
        if chosen >= 0:
            self._relocate(chosen, inputs)

    def _relocate(self, center: int, inputs: "Words") -> None:
        self.inverse_width[center] = relocate(self.positions, self.centers, len(inputs), center, inputs)
        fill(self.weights, 0, (1 + center) * self.channels, (2 + center) * self.channels)

    @inlined
    def _descend(self, center: int, inputs: "Words", errors: "Words") -> None:
        positions, weights, radius2 = self.positions, self.weights, self.radii2[center]
        height, inverse_width, gradient = basis(radius2), self.inverse_width[center] >> 10, 0
        channels, axes = self.channels, self.channels * self.lags
        for c in range(channels):
            at = (1 + center) * channels + c
            gradient += errors[c] * (weights[at] >> 10) >> 9
            weights[at] = saturate(weights[at] + (errors[c] * height + 1024 >> 11), 23)
        if radius2 >= STEEP:
            return
        gradient = saturate((saturate(gradient, 13) * slope(radius2) >> 9) * inverse_width + 512 >> 10, 13)
        widening = saturate((gradient * (radius2 >> 12) >> 12) * inverse_width >> 10, 15)
        self.inverse_width[center] = within(
            self.inverse_width[center] - (widening * inverse_width >> 8), MIN_INVERSE_WIDTH, MAX_INVERSE_WIDTH
        )
        gradient = saturate(gradient * inverse_width >> 10, 15)
        self._vectors.approach(positions, inputs, center * axes, axes, gradient, 9)
