"""Recursive least squares in fixed point: `ftk_rls`, which explains the method and the formats."""

from .fixed import (
    LARGEST,
    NO_SAMPLE,
    Record,
    compiled,
    fill,
    fill_all,
    inlined,
    saturate,
    scaled,
    times_power,
    zeros,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .fixed import Words

LINEAR_CEILING = (1 << 30) - 1
OTHER_CEILING = 1 << 29
LINEAR_MEMORY = 11
OTHER_MEMORY = 10
FLOOR = 1 << 12
U_SHRINK_LIMIT = 1 << 27
U_RESET_LIMIT = 1 << 30
PROBE = 1 << 17
LARGEST_FIT = (1 << 25) - 1
LEAD_RATE = 7
SLIGHT = 1 << 16


@inlined
def excess_bits(value: int) -> int:
    """The shift that cuts a multiplier to 16 bits."""
    shift = 0
    while not -0x8000 <= value >> shift < 0x8000:
        shift += 4
    return shift


@inlined
def inverted(variance: int, square: int, inverse: int) -> int:
    """The inverse of a `variance` that has just grown by `square`, from its `inverse` before that."""
    if square < 1 << 21:
        return inverse + (((1 << 28) - (variance >> 10) * inverse >> 14) * inverse >> 14)
    return (1 << 28) // (variance >> 10)


class Rls(Record):
    """`count` features, of which the first `linear` also have a fit of their own, and `outputs` outputs."""

    FIELDS = ("_variance", "_inverse")  # of the innovation

    def __init__(self, count: int, linear: int, outputs: int, vectors: "Any") -> None:
        self._vectors = vectors
        self.count, self.linear, self.outputs = count, linear, outputs
        self.weights = zeros((count + linear) * outputs)
        self.leads = zeros(outputs)
        self.turn = zeros(1)
        self.deviations = zeros(count)
        self.factor = zeros(count * (count - 1) // 2)
        self.features, self.steps, self.gains = zeros(count), zeros(count), zeros(count)
        self.gaps = zeros(outputs)
        super().__init__()

    def parts(self) -> "list[tuple[Any, int, int]]":
        return [
            (self.weights, NO_SAMPLE, LARGEST),
            (self.leads, -1 << 26, 1 << 26),
            (self.turn, 0, self.count - 1),
            (self.deviations, FLOOR, LINEAR_CEILING),
            (self.factor, NO_SAMPLE, LARGEST),
        ]

    @inlined
    def row(self, i: int) -> int:
        return i * (2 * self.count - 1 - i) // 2

    def start(self) -> None:
        fill_all(self.weights, 0)
        self.reset_covariance()

    def reset_covariance(self) -> None:
        fill_all(self.leads, 0)
        fill_all(self.turn, 0)
        fill_all(self.factor, 0)
        fill_all(self.deviations, OTHER_CEILING)
        fill(self.deviations, LINEAR_CEILING, 0, self.linear)

    @compiled
    def forget(self, feature: int) -> None:
        for i in range(feature):
            self.factor[self.row(i) + feature - 1 - i] = 0
        fill(self.factor, 0, self.row(feature), self.row(feature + 1))
        for c in range(self.outputs):
            self.weights[c * (self.count + self.linear) + feature] = 0
        self.deviations[feature] = OTHER_CEILING

    @inlined
    def _fit(self, start: int, count: int) -> int:
        return self._vectors.dot(self.weights, self.features, start, count)

    def rescale(self, shifts: "Words", outputs: "Words") -> None:
        weights = self.weights
        for c in range(self.outputs):
            full = c * (self.count + self.linear)
            linear = full + self.count
            fill(weights, 0, full, linear + 1)
            for j in range(1, self.linear):
                shift = shifts[(j - 1) % self.outputs] - shifts[c]
                weights[full + j] = weights[linear + j] = times_power(weights[linear + j], shift)
            if abs(self._fit(linear, self.linear)) >= LARGEST_FIT:
                fill(weights, 0, full, linear + self.linear)
            weights[full] = weights[linear] = 4 * (outputs[c] - self._fit(linear, self.linear))
        self.reset_covariance()

    @compiled
    def predict(self, outputs: "Words") -> None:
        for c in range(self.outputs):
            start = c * (self.count + self.linear)
            full = self._fit(start, self.count)
            linear = self._fit(start + self.count, self.linear)
            self.gaps[c] = full - linear
            outputs[c] = full if self.leads[c] > 0 else linear

    @compiled
    def learn(self, errors: "Words") -> None:
        probing, leads, gaps = self._regularise(), self.leads, self.gaps
        for c in range(self.outputs):
            full = errors[c] if leads[c] > 0 else errors[c] - gaps[c]
            linear = full + gaps[c]
            leads[c] += abs(linear) - abs(full) - leads[c] >> LEAD_RATE
            errors[c] = 0 if probing else full
            gaps[c] = 0 if probing else linear
        self._decorrelate()
        leverage, weight_shift = self._whiten(), 0
        while leverage >> 2 * weight_shift > 1 << 11:
            weight_shift += 1
        self._update(weight_shift, errors, gaps)

    @inlined
    def _regularise(self) -> bool:
        """Inspect one row of U. Returns whether this sample is spent on shrinking it."""
        factor, i, size = self.factor, self.turn[0], 0
        self.turn[0] = (i + 1) % self.count
        for at in range(self.row(i), self.row(i + 1)):
            size |= ~factor[at] if factor[at] < 0 else factor[at]
        if size >= U_RESET_LIMIT:
            self.start()
        if size < U_SHRINK_LIMIT:
            return False
        fill_all(self.features, 0)
        self.features[i] = PROBE
        return True

    @inlined
    def _decorrelate(self) -> None:
        features, steps, factor, add_scaled = self.features, self.steps, self.factor, self._vectors.add_scaled
        for j in range(self.count):
            steps[j] = (features[j] >> 9) * 16 + 8
        for i in range(self.count - 1):
            if features[i]:
                add_scaled(steps, factor, i + 1, self.count, self.row(i), features[i] >> 9)

    @inlined
    def _whiten(self) -> int:
        """Returns the sample's leverage."""
        deviations, steps, gains, leverage = self.deviations, self.steps, self.gains, 0
        memory, ceiling = LINEAR_MEMORY, LINEAR_CEILING
        for j in range(self.count):
            if j == self.linear:
                memory, ceiling = OTHER_MEMORY, OTHER_CEILING
            deviation, step = deviations[j] + (deviations[j] >> memory), saturate(steps[j] >> 4, 15)
            if deviation > ceiling:
                deviation = ceiling
            gain = scaled(deviation, step)
            deviations[j], steps[j], gains[j] = deviation, step, gain
            leverage += (gain >> 14) * (gain >> 14) >> 7
        return leverage

    @compiled
    def _update(self, weight_shift: int, errors: "Words", linear_errors: "Words") -> None:
        gains, slight = self.gains, SLIGHT << weight_shift
        self._variance, self._inverse = 1 << 24, 1 << 14
        for j in range(self.count):
            if j < self.linear or not -slight <= gains[j] < slight:
                self._absorb(j, weight_shift)
            else:
                gains[j] = 0
            if j == self.linear - 1:
                self._step_fit(self.count, self.linear, linear_errors)
        self._step_fit(0, self.count, errors)

    @inlined
    def _absorb(self, j: int, weight_shift: int) -> None:
        """Bierman's step for feature `j`."""
        deviation, whitened = self.deviations[j], (self.gains[j] >> weight_shift) + 256 >> 9
        step = 512 - self.steps[j] * self._inverse >> 10
        gain = (scaled(deviation, whitened) >> weight_shift) + 8 >> 4
        square = whitened * whitened
        self._variance += square
        self._inverse = inverted(self._variance, square, self._inverse)
        deviation -= scaled(deviation, scaled(square, self._inverse) + 64 >> 7)
        self.deviations[j] = max(deviation, FLOOR)
        step_shift, gain_shift = excess_bits(step), excess_bits(gain)
        step, gain = step >> step_shift, gain >> gain_shift
        self._vectors.shear_column(self.factor, self.gains, self.count, j, step, step_shift, gain, gain_shift)
        self.gains[j] = gain << 4 + gain_shift

    @compiled
    def _step_fit(self, start: int, count: int, errors: "Words") -> None:
        for c in range(self.outputs):
            factor = scaled(4 * errors[c], self._inverse)
            shift = excess_bits(factor)
            self._vectors.add_saturating(self.weights, self.gains, start, count, factor >> shift, shift)
            start += self.count + self.linear
