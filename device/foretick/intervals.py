"""One channel's adaptive 90% intervals: `ftk_intervals`, which explains them and their constants."""

from .fixed import LARGEST, NO_SAMPLE, fill, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

OCTAVES = 8
WORDS = 6 + 4 * OCTAVES
FIRST, WIDENING, STREAK, AGE, MISSING, SPOILED, GROWTH = range(7)
STEP, FORECAST, WAIT = 1, 2, 3  # where an octave's other words lie, from its growth

DOUBLE = 1024
WIDEST = 31 * DOUBLE - 1
MOST_GROWTH = 12 * DOUBLE
USUAL_GROWTH = DOUBLE // 2
MISS_WEIGHT = 9
GAIN = 12
HASTE = 4
MISS_STREAK = 8
HIT_STREAK = 64
EARLY_TRIALS = 32
GAP_DECAY = DOUBLE // 4
LONGEST = 16383


def logarithm(value: int) -> int:
    if value < 1:
        return 0
    whole = 0
    while value >> whole > 1:
        whole += 1
    return (whole - 1) * DOUBLE + (value << 10 - whole if whole < 10 else value >> whole - 10)


def exponential(power: int) -> int:
    power = within(power, 0, WIDEST)
    whole, mantissa = power >> 10, DOUBLE + power % DOUBLE
    return mantissa >> 10 - whole if whole < 10 else mantissa << whole - 10


def distance(sample: int, forecast: int) -> int:
    return min(abs(sample - forecast), LARGEST)


class Intervals:
    """`predictor` may be None. `words` are those of the C structure."""

    def __init__(self, predictor: "Any", channel: int) -> None:
        self._predictor, self._channel = predictor, channel
        self.words = [0] * WORDS
        self.reset()

    def _trained(self, step: int) -> int:
        return self._predictor.interval(step, self._channel) if self._predictor else NO_SAMPLE

    def reset(self) -> None:
        words = self.words
        fill(words, 0)
        trained = self._trained(1) != NO_SAMPLE
        words[FIRST] = logarithm(self._trained(1)) if trained else -1
        for k in range(OCTAVES):
            start, end, growth = 1 << k, 2 << k, USUAL_GROWTH
            trained = trained and self._trained(start + 1) != NO_SAMPLE
            if trained:
                while self._trained(end) == NO_SAMPLE:
                    end -= 1
                rise = logarithm(self._trained(end)) - logarithm(self._trained(start))
                growth = abs(rise) * start // (end - start) * (-1 if rise < 0 else 1)
            words[GROWTH + 4 * k] = within(growth, -MOST_GROWTH, MOST_GROWTH)

    def confine(self) -> None:
        words = self.words
        for at, low, high in (
            (FIRST, -1, WIDEST),
            (WIDENING, 0, WIDEST),
            (STREAK, -HIT_STREAK, MISS_STREAK),
            (AGE, 0, LONGEST),
            (MISSING, 0, LONGEST),
            (SPOILED, 0, 0xFFFF),
        ):
            words[at] = within(words[at], low, high)
        for at in range(GROWTH, WORDS, 4):
            words[at] = within(words[at], -MOST_GROWTH, MOST_GROWTH)
            words[at + STEP] = within(words[at + STEP], 0, 1 << OCTAVES)
            words[at + WAIT] = within(words[at + WAIT], 0, words[at + STEP] + 1)

    def _growth_to(self, step: int) -> int:
        words, at, total, k = self.words, GROWTH, 0, 0
        while step > 2 << k:
            total += words[at]
            at = min(at + 4, WORDS - 4)
            k += 1
        return total + (words[at] * (step - (1 << k)) >> k)

    def _score_later_steps(self, sample: int) -> None:
        words = self.words
        for k in range(OCTAVES):
            at = GROWTH + 4 * k
            if not words[at + WAIT]:
                continue
            words[at + WAIT] -= 1
            if words[at + WAIT] == 1 and sample != NO_SAMPLE:
                gain = HASTE * GAIN if words[AGE] >> k < 2 * EARLY_TRIALS else GAIN
                width = exponential(words[FIRST] + self._growth_to(words[at + STEP]))
                change = MISS_WEIGHT * gain if distance(sample, words[at + FORECAST]) > width else -gain
                words[at] = within(words[at] + change, -MOST_GROWTH, MOST_GROWTH)

    def _score_first_step(self, error: int, missed: bool) -> None:
        words = self.words
        first = words[FIRST]
        if missed:
            streak = within(words[STREAK] + 1, 1, MISS_STREAK)
            first += MISS_WEIGHT * GAIN
            if streak == MISS_STREAK:
                first = max(logarithm(error) - DOUBLE, first)
        else:
            streak = within(words[STREAK] - 1, -HIT_STREAK, -1)
            first -= HASTE * GAIN if streak == -HIT_STREAK else GAIN
        words[FIRST] = within(first, 0, WIDEST)
        words[STREAK] = streak

    def push(self, sample: int, forecast: int, context: int) -> None:
        words = self.words
        self._score_later_steps(sample)
        if forecast == NO_SAMPLE:
            return
        if sample == NO_SAMPLE:
            words[MISSING] = min(words[MISSING] + 1, LONGEST)
            words[SPOILED] = context
            return
        error, widening = distance(sample, forecast), words[WIDENING]
        if words[FIRST] < 0:
            words[FIRST] = logarithm(error)
        if words[MISSING]:
            widening = within(self._growth_to(1 + words[MISSING]), widening, WIDEST)
        missed = error > exponential(words[FIRST] + widening)
        if not widening:
            self._score_first_step(error, missed)
        if words[SPOILED]:
            widening = logarithm(error) + DOUBLE - words[FIRST] if missed else widening - GAP_DECAY
            words[SPOILED] -= 1
        words[WIDENING] = within(widening, 0, WIDEST) if words[SPOILED] else 0
        words[MISSING] = 0
        words[AGE] = min(words[AGE] + 1, LONGEST)

    def note(self, step: int, forecast: int) -> None:
        words, at = self.words, GROWTH
        if not 2 <= step <= 1 << OCTAVES or words[MISSING] or words[WIDENING]:
            return
        rest = step - 1 >> 1
        while rest:
            rest >>= 1
            at += 4
        if not words[at + WAIT] or words[at + WAIT] > words[at + STEP]:
            words[at + STEP] = step
            words[at + FORECAST] = forecast
            words[at + WAIT] = step + 1

    def width(self, step: int) -> int:
        words = self.words
        if words[FIRST] < 0 or not step:
            return NO_SAMPLE
        return exponential(words[FIRST] + words[WIDENING] + self._growth_to(step + words[MISSING]))
