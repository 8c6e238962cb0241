"""Recursive least squares in fixed point: `ftk_rls`, which explains the method and the formats."""

from .fixed import LARGEST, NO_SAMPLE, fill, saturate, times_power, zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LINEAR_CEILING = (1 << 30) - 1
OTHER_CEILING = 1 << 29
LINEAR_MEMORY = 11
OTHER_MEMORY = 10
FLOOR = 1 << 12
U_SHRINK_LIMIT = 1 << 27
U_RESET_LIMIT = 1 << 30
PROBE = 1 << 17
SLIGHT = 1 << 16


def shorten(value: int) -> "tuple[int, int]":
    """A multiplier of 16 bits, and the shift that it needs."""
    shift = 0
    while not -0x8000 <= value >> shift < 0x8000:
        shift += 4
    return value >> shift, shift


def inverted(variance: int, square: int, inverse: int) -> int:
    """The inverse of a `variance` that has just grown by `square`, from its `inverse` before that."""
    if square < 1 << 21:
        return inverse + (((1 << 28) - (variance >> 10) * inverse >> 14) * inverse >> 14)
    return (1 << 28) // (variance >> 10)


class Rls:
    """`count` features, of which the first `linear` also have a fit of their own, and `outputs` outputs."""

    def __init__(self, count: int, linear: int, outputs: int, vectors: "Any") -> None:
        self._vectors = vectors
        self.count, self.linear, self.outputs = count, linear, outputs
        self.weights = zeros((count + linear) * outputs)
        self.leads = [0] * outputs
        self.turn = [0]
        self.deviations = zeros(count)
        self.factor = zeros(count * (count - 1) // 2)
        self.features, self.steps, self.gains = zeros(count), zeros(count), zeros(count)
        self.gaps = [0] * outputs

    def parts(self) -> "list[tuple[Any, int, int]]":
        return [
            (self.weights, NO_SAMPLE, LARGEST),
            (self.leads, -1 << 26, 1 << 26),
            (self.turn, 0, self.count - 1),
            (self.deviations, FLOOR, LINEAR_CEILING),
            (self.factor, NO_SAMPLE, LARGEST),
        ]

    def row(self, i: int) -> int:
        return i * (2 * self.count - 1 - i) // 2

    def start(self) -> None:
        fill(self.weights, 0)
        self._start_covariance()

    def _start_covariance(self) -> None:
        for words in self.leads, self.turn, self.factor:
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

    def _fit(self, start: int, count: int) -> int:
        return saturate(self._vectors.dot(self.weights, self.features, start, count) >> 24, 25)

    def rescale(self, shifts: "list[int]", outputs: "list[int]") -> None:
        weights = self.weights
        for c in range(self.outputs):
            full = c * (self.count + self.linear)
            linear = full + self.count
            fill(weights, 0, full, linear + 1)
            for j in range(1, self.linear):
                shift = shifts[(j - 1) % self.outputs] - shifts[c]
                weights[full + j] = weights[linear + j] = times_power(weights[linear + j], shift)
            weights[full] = weights[linear] = 4 * (outputs[c] - self._fit(linear, self.linear))
        self._start_covariance()

    def predict(self, outputs: "list[int]") -> None:
        for c in range(self.outputs):
            start = c * (self.count + self.linear)
            full = self._fit(start, self.count)
            linear = self._fit(start + self.count, self.linear)
            self.gaps[c] = full - linear
            outputs[c] = full if self.leads[c] > 0 else linear

    def learn(self, errors: "list[int]") -> None:
        i = self.turn[0]
        self.turn[0] = (i + 1) % self.count
        size = self.largest(self.row(i), self.row(i + 1))
        if size >= U_RESET_LIMIT:
            self.start()
        probing = size >= U_SHRINK_LIMIT
        if probing:
            fill(self.features, 0)
            self.features[i] = PROBE
        for c in range(self.outputs):
            full = errors[c] if self.leads[c] > 0 else errors[c] - self.gaps[c]
            other = full + self.gaps[c]
            self.leads[c] += abs(other) - abs(full) - self.leads[c] >> 7
            errors[c], self.gaps[c] = (0, 0) if probing else (full, other)
        self.decorrelate()
        leverage, weight_shift = self.whiten(0, self.linear, LINEAR_MEMORY, LINEAR_CEILING), 0
        leverage += self.whiten(self.linear, self.count, OTHER_MEMORY, OTHER_CEILING)
        while leverage >> 2 * weight_shift > 1 << 11:
            weight_shift += 1
        self.update(weight_shift, errors, self.gaps)

    def largest(self, start: int, stop: int) -> int:
        entries = self.factor[start:stop]
        return max(max(entries), ~min(entries)) if stop > start else 0

    def decorrelate(self) -> None:
        features, steps, add_scaled, row = self.features, self.steps, self._vectors.add_scaled, 0
        for j in range(self.count):
            steps[j] = (features[j] >> 9) * 16 + 8
        for i in range(self.count - 1):
            if features[i]:
                add_scaled(steps, self.factor, i + 1, row, features[i] >> 9)
            row += self.count - 1 - i

    def whiten(self, start: int, stop: int, memory: int, ceiling: int) -> int:
        """Returns these features' part of the leverage."""
        deviations, steps, gains, leverage = self.deviations, self.steps, self.gains, 0
        for j in range(start, stop):
            deviation, step = deviations[j], steps[j] >> 4
            deviation += deviation >> memory
            if deviation > ceiling:
                deviation = ceiling
            if not -0x8000 <= step < 0x8000:
                step = saturate(step, 15)
            deviations[j] = deviation
            steps[j] = step
            gains[j] = gain = deviation * step >> 16
            gain >>= 14
            leverage += gain * gain >> 7
        return leverage

    def update(self, weight_shift: int, errors: "list[int]", linear_errors: "list[int]") -> None:
        gains, slight = self.gains, SLIGHT << weight_shift
        self._variance, self._inverse = 1 << 24, 1 << 14
        for j in range(self.linear):
            self._absorb(j, weight_shift)
        self._step_fit(self.count, self.linear, linear_errors)
        for j in range(self.linear, self.count):
            if -slight <= gains[j] < slight:
                gains[j] = 0
            else:
                self._absorb(j, weight_shift)
        self._step_fit(0, self.count, errors)

    def _absorb(self, j: int, weight_shift: int) -> None:
        deviation, whitened = self.deviations[j], (self.gains[j] >> weight_shift) + 256 >> 9
        step, step_shift = shorten(512 - self.steps[j] * self._inverse >> 10)
        gain, gain_shift = shorten((deviation * whitened >> 16 + weight_shift) + 8 >> 4)
        square = whitened * whitened
        self._variance += square
        self._inverse = inverted(self._variance, square, self._inverse)
        deviation -= deviation * ((square * self._inverse >> 16) + 64 >> 7) >> 16
        self.deviations[j] = max(deviation, FLOOR)
        self._vectors.shear_column(self.factor, self.gains, j, step, step_shift, gain, gain_shift)
        self.gains[j] = gain << 4 + gain_shift

    def _step_fit(self, start: int, count: int, errors: "list[int]") -> None:
        for error in errors:
            factor, shift = shorten(error * self._inverse >> 14)
            self._vectors.add_saturating(self.weights, self.gains, start, count, factor, shift)
            start += self.count + self.linear
