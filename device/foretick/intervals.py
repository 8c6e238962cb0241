"""One channel's adaptive 90% intervals: `ftk_intervals`, which explains them and their constants."""

from .fixed import NO_SAMPLE, Record, compiled, confine, distance, fill_all, inlined, within, zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

OCTAVES = 8
WORDS, COMPACT_WORDS = 6 + 3 * OCTAVES, 5
# Where the C structure's fields lie in `words`. An octave is its growth, its forecast and its wait.
FIRST, STREAK, WIDENING, MISSING, SPOILED, LAST, GROWTH = range(7)
FORECAST, WAIT = 1, 2

DOUBLE = 512
WIDEST = 31 * DOUBLE - 1
MOST_GROWTH = 12 * DOUBLE
USUAL_GROWTH = DOUBLE // 2
MISS_WEIGHT = 9
GAIN = 6
HASTE = 4
MISS_STREAK = 8
HIT_STREAK = 64
OCTAVE_GAIN = 2 * GAIN
GAP_DECAY = DOUBLE // 4
LONGEST = WIDEST


@inlined
def logarithm(value: int) -> int:
    if not value:
        return 0
    whole = 0
    while value >> whole >= 32:
        whole += 5
    while value >> whole > 1:
        whole += 1
    return min((whole - 1) * DOUBLE + (value << 9 - whole if whole < 9 else value >> whole - 9), WIDEST)


def exponential(power: int) -> int:
    power = within(power, 0, WIDEST)
    whole, mantissa = power // DOUBLE, DOUBLE + power % DOUBLE
    return mantissa >> 9 - whole if whole < 9 else mantissa << whole - 9


class Intervals(Record):
    """`predictor` may be None. `words` are those of the C structure."""

    def __init__(self, predictor: "Any", channel: int, compact: bool = False) -> None:
        self._predictor, self._channel, self._full = predictor, channel, not compact
        self.words = zeros(COMPACT_WORDS if compact else WORDS)
        super().__init__()
        self.reset()

    def _trained(self, step: int) -> int:
        """The logarithm of the model's width, or -1 where it has none."""
        width = self._predictor.interval(step, self._channel) if self._predictor else NO_SAMPLE
        return -1 if width == NO_SAMPLE else logarithm(width)

    def _last_trained(self, step: int) -> int:
        """The model's last step that has a width, or `step` if that is sooner. There is one for step 1."""
        low = 1
        while low < step:
            middle = low + step + 1 >> 1
            if self._trained(middle) < 0:
                step = middle - 1
            else:
                low = middle
        return low

    def reset(self) -> None:
        words = self.words
        fill_all(words, 0)
        words[FIRST] = self._trained(1)
        if not self._full:
            return
        words[GROWTH] = USUAL_GROWTH
        for k in range(OCTAVES):
            start = 1 << k
            if self._trained(start + 1) < 0:
                break
            end = self._last_trained(2 * start)
            rise = self._trained(end) - self._trained(start)
            growth = min(abs(rise) * start // (end - start), MOST_GROWTH)
            words[GROWTH + 3 * k], words[LAST] = -growth if rise < 0 else growth, k

    def confine(self) -> None:
        words = self.words
        confine(words, FIRST, WIDENING, -HIT_STREAK, WIDEST)
        confine(words, WIDENING, LAST, 0, WIDEST)
        if self._full:
            words[LAST] = within(words[LAST], 0, OCTAVES - 1)
            for at in range(GROWTH, WORDS, 3):
                words[at] = within(words[at], -MOST_GROWTH, MOST_GROWTH)
                words[at + WAIT] = within(words[at + WAIT], 0, (1 << OCTAVES) + 1)

    @compiled
    def _growth_to(self, step: int) -> int:
        if not self._full:
            return logarithm(within(step, 1, LONGEST)) >> 1
        words, at, total, k = self.words, GROWTH, 0, 0
        while step > 2 << k:
            total += words[at]
            at += 3 if k < words[LAST] else 0
            k += 1
        return within(total + (words[at] * (step - (1 << k)) >> k), -WIDEST, WIDEST)

    @inlined
    def is_free(self, k: int) -> bool:
        """Whether octave `k` may keep another forecast."""
        return self.words[GROWTH + 3 * k + WAIT] == 0

    @inlined
    def keep(self, k: int, step: int, forecast: int) -> None:
        words, at = self.words, GROWTH + 3 * k
        while words[LAST] < k:
            words[GROWTH + 3 * words[LAST] + 3] = words[GROWTH + 3 * words[LAST]]
            words[LAST] += 1
        words[at + FORECAST] = NO_SAMPLE if words[MISSING] or words[WIDENING] else forecast
        words[at + WAIT] = step + 1

    @inlined
    def due(self, k: int) -> bool:
        """Count a sample in octave `k`. Returns whether the kept forecast was for this one."""
        words, at = self.words, GROWTH + 3 * k
        if words[at + WAIT]:
            words[at + WAIT] -= 1
        return words[at + WAIT] == 1

    @compiled
    def score(self, k: int, step: int, sample: int) -> None:
        words, at = self.words, GROWTH + 3 * k
        if sample == NO_SAMPLE or words[at + FORECAST] == NO_SAMPLE:
            return
        missed = logarithm(distance(sample, words[at + FORECAST])) > words[FIRST] + self._growth_to(step)
        change = OCTAVE_GAIN * (MISS_WEIGHT if missed else -1)
        words[at] = within(words[at] + change, -MOST_GROWTH, MOST_GROWTH)
        if k < words[LAST]:
            words[at + 3] = within(words[at + 3] - change, -MOST_GROWTH, MOST_GROWTH)

    @inlined
    def _score_first_step(self, first: int, error: int) -> int:
        words = self.words
        if error > first:
            words[STREAK] = within(words[STREAK] + 1, 1, MISS_STREAK)
            first += MISS_WEIGHT * GAIN
            if words[STREAK] == MISS_STREAK:
                first = max(first, error - DOUBLE)
        else:
            words[STREAK] = within(words[STREAK] - 1, -HIT_STREAK, -1)
            first -= HASTE * GAIN if words[STREAK] == -HIT_STREAK else GAIN
        return within(first, 0, WIDEST)

    @inlined
    def push(self, sample: int, forecast: int, context: int) -> None:
        words = self.words
        if forecast == NO_SAMPLE:
            return
        if sample == NO_SAMPLE:
            words[MISSING] += words[MISSING] < LONGEST
            words[SPOILED] = min(context, LONGEST)
            return
        error, widening = logarithm(distance(sample, forecast)), words[WIDENING]
        first = error if words[FIRST] < 0 else words[FIRST]
        if words[MISSING]:
            widening = within(self._growth_to(1 + words[MISSING]), widening, WIDEST)
        words[FIRST] = first if widening else self._score_first_step(first, error)
        widening = error + DOUBLE - first if error > first + widening else widening - GAP_DECAY
        words[SPOILED] -= words[SPOILED] > 0
        words[WIDENING] = within(widening, 0, WIDEST) if words[SPOILED] else 0
        words[MISSING] = 0

    def width(self, step: int) -> int:
        words = self.words
        if words[FIRST] < 0 or not step:
            return NO_SAMPLE
        ahead = within(min(step, LONGEST) + words[MISSING], 1, LONGEST)
        power = words[FIRST] + words[WIDENING] + self._growth_to(ahead)
        if not self._full and self._trained(1) >= 0:
            known = self._last_trained(ahead)
            power += self._trained(known) - self._trained(1) - self._growth_to(known)
        return exponential(power)
