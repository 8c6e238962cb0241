"""Recursive least squares in fixed point: `ftk_rls`, which explains the method and the formats."""

from array import array

from .fixed import LARGEST, NO_SAMPLE, fill, saturate, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LINEAR_CEILING = (1 << 30) - 1
OTHER_CEILING = 1 << 29
LINEAR_MEMORY = 11
OTHER_MEMORY = 10
FLOOR = 1 << 12
SWOLLEN = 1 << 27
PROBE = 1 << 17
HALF = 1 << 31


def gain_of(total: int) -> int:
    return saturate(total >> 32, 14) << 17 | total >> 15 & 0x1FFFF


class Rls:
    """`count` features, of which the first `linear` also have a fit of their own, and `outputs` outputs."""

    def __init__(self, count: int, linear: int, outputs: int) -> None:
        self.count, self.linear, self.outputs = count, linear, outputs
        self.weights = self.zeros((count + linear) * outputs)
        self.leads = [0] * outputs
        self.turn = [0]
        self.deviations = self.zeros(count)
        self.factor = self.zeros(count * (count - 1) // 2)
        self.features, self.steps, self.gains = self.zeros(count), self.zeros(count), self.zeros(count)
        self.gaps = [0] * outputs

    def zeros(self, count: int) -> "Any":
        return array("i", bytes(4 * count))

    def parts(self) -> "list[tuple[Any, int, int]]":
        return [
            (self.weights, NO_SAMPLE, LARGEST),
            (self.leads, -1 << 26, 1 << 26),
            (self.turn, 0, self.count - 1),
            (self.deviations, FLOOR, LINEAR_CEILING),
            (self.factor, -1 << 30, (1 << 30) - 1),
        ]

    def row(self, i: int) -> int:
        return i * (2 * self.count - 1 - i) // 2

    def start(self) -> None:
        for words, _, _ in self.parts():
            fill(words, 0)
        fill(self.deviations, OTHER_CEILING)
        fill(self.deviations, LINEAR_CEILING, 0, self.linear)

    def forget(self, feature: int) -> None:
        for i in range(feature):
            self.factor[self.row(i) + feature - 1 - i] = 0
        fill(self.factor, 0, self.row(feature), self.row(feature + 1))
        for c in range(self.outputs):
            self.weights[c * (self.count + self.linear) + feature] = 0
        self.deviations[feature] = OTHER_CEILING

    def predict(self, outputs: "list[int]") -> None:
        for c in range(self.outputs):
            start = c * (self.count + self.linear)
            full = saturate(self.fit(start, self.count) >> 24, 25)
            linear = saturate(self.fit(start + self.count, self.linear) >> 24, 25)
            self.gaps[c] = full - linear
            outputs[c] = full if self.leads[c] > 0 else linear

    def learn(self, errors: "list[int]") -> None:
        i = self.turn[0]
        self.turn[0] = (i + 1) % self.count
        probing = self.swollen(self.row(i), self.row(i + 1))
        if probing:
            fill(self.features, 0)
            self.features[i] = PROBE
        inverse, linear_inverse = self.shrink(self.whiten())
        for c in range(self.outputs):
            full = errors[c] if self.leads[c] > 0 else errors[c] - self.gaps[c]
            other = full + self.gaps[c]
            self.leads[c] += abs(other) - abs(full) - self.leads[c] >> 7
            errors[c] = 0 if probing else full * inverse >> 16
            self.gaps[c] = 0 if probing else other * linear_inverse >> 16
        self.sweep(errors, self.gaps)

    def fit(self, start: int, count: int) -> int:
        total = 0
        for j in range(count):
            total += self.weights[start + j] * self.features[j]
        return total

    def swollen(self, start: int, stop: int) -> bool:
        return any(abs(entry) >= SWOLLEN for entry in self.factor[start:stop])

    def whiten(self) -> int:
        """Returns the leverage."""
        features, factor, count, leverage = self.features, self.factor, self.count, 0
        for j in range(count):
            total, at = features[j] << 20, j - 1
            for i in range(j):
                total += factor[at] * features[i]
                at += count - 2 - i
            self.steps[j] = saturate(total >> 20, 24)
            self.gains[j] = self.steps[j] * self.deviations[j] >> 26
            leverage += self.gains[j] ** 2 >> 16
        return leverage

    def lightness(self, leverage: int) -> int:
        shift = 0
        while leverage >> 2 * shift > 1 << 28:
            shift += 1
        return shift

    def shrink(self, leverage: int) -> "tuple[int, int]":
        """Returns the inverse innovation variances of the full fit and of the linear one."""
        lightness = self.lightness(leverage)
        half, variance, inverse = 1 << lightness >> 1, 1 << 24, 1 << 16
        for j in range(self.count):
            deviation, whitened = self.deviations[j], self.gains[j] + half >> lightness
            square = whitened * whitened >> 16
            self.steps[j] = self.steps[j] * inverse >> 9
            self.gains[j] = (deviation * whitened * 64 + HALF >> 32) + half >> lightness
            variance += square
            inverse = (1 << 30) // (variance >> 10)
            deviation -= deviation * (square * inverse >> 9) + HALF >> 32
            if j < self.linear:
                linear_inverse = inverse
                self.deviations[j] = within(deviation + (deviation >> LINEAR_MEMORY), FLOOR, LINEAR_CEILING)
            else:
                self.deviations[j] = within(deviation + (deviation >> OTHER_MEMORY), FLOOR, OTHER_CEILING)
        return inverse, linear_inverse

    def sweep(self, errors: "list[int]", linear_errors: "list[int]") -> None:
        factor, steps, gains, at = self.factor, self.steps, self.gains, 0
        for i in range(self.count):
            total = gains[i] << 20
            for j in range(i + 1, self.count):
                gain, entry = gain_of(total), factor[at]
                if j == self.linear:
                    self._step_weights(self.count + i, gain, linear_errors)
                factor[at] = saturate(entry - (steps[j] * gain + HALF >> 32), 30)
                total += entry * gains[j]
                at += 1
            self._step_weights(i, gain_of(total), errors)

    def _step_weights(self, at: int, gain: int, errors: "list[int]") -> None:
        for error in errors:
            self.weights[at] = saturate(self.weights[at] + (gain * error + (1 << 20) >> 21), 31)
            at += self.count + self.linear
