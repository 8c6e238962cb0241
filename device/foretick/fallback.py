"""One channel's fall-back to its last value: `ftk_fallback`, which explains the rules and their constants."""

from . import squares
from .fixed import NO_SAMPLE, Record, distance, fill_all, inlined, within, zeros

PEAK_RATE = 10
LARGEST_PEAK = 1 << 29
MISS_WEIGHT = 3
COMPARING, JUDGING, MOST_MISSES = 12, 40, 64
STEADY_RATE, QUICK_RATE = 8, 4
MOST_COMPARED = 64
LONGEST = 0x7FFF

FORECAST, LAST_VALUE = range(2)


class Fallback(Record):
    FIELDS = ("last", "peak", "misses", "missing", "held", "failed")  # and then `errors`
    WORDS = len(FIELDS) + squares.WORDS

    def __init__(self) -> None:
        self.errors = zeros(squares.WORDS)
        super().__init__()
        self.reset()

    def reset(self) -> None:
        self.clear()
        self.last = NO_SAMPLE
        fill_all(self.errors, 0)

    def confine(self) -> None:
        self.peak, self.misses = within(self.peak, 0, LARGEST_PEAK), within(self.misses, 0, LONGEST)
        self.missing, self.held = within(self.missing, 0, LONGEST), within(self.held, 0, LONGEST)
        self.failed = within(self.failed, 0, LONGEST)
        squares.confine_sums(self.errors, 0)

    @inlined
    def _compare(self, error: int, change: int) -> int:
        sums, held = self.errors, 0
        size, far_apart = max(error, change) >> sums[squares.SUMS], sums[FORECAST] >> 2 > sums[LAST_VALUE]
        calmer = size < 128 and size * size < sums[LAST_VALUE] >> STEADY_RATE + 7
        squares.fade(sums, 0, QUICK_RATE if far_apart or calmer else STEADY_RATE)
        squares.add(sums, 0, FORECAST, error)
        squares.add(sums, 0, LAST_VALUE, change)
        total = sums[FORECAST] - (sums[FORECAST] >> 3)
        while self.misses >= JUDGING and total > sums[LAST_VALUE] and held < MOST_COMPARED:
            held = max(2 * held, 1)
            total >>= 2
        return held

    @inlined
    def push(self, sample: int, forecast: int, expected: int, normal: int) -> None:
        if sample == NO_SAMPLE:
            self.missing = min(self.missing + 1, LONGEST)
            return
        change = 0 if self.last == NO_SAMPLE else distance(sample, self.last)
        error = 0 if forecast == NO_SAMPLE else distance(sample, forecast)
        most = 2 * self.peak if 0 < self.peak < LARGEST_PEAK // 2 else LARGEST_PEAK
        self.peak = max(self.peak - (self.peak >> PEAK_RATE), min(change, most))
        self.last, self.missing = sample, 0
        if error <= normal:
            self.misses = max(self.misses - 1, 0)
        elif self.misses < MOST_MISSES:
            self.misses += MISS_WEIGHT
        self.held = self._compare(min(error, most), min(change, most)) if self.misses >= COMPARING else 0
        if expected != forecast:
            error = max(error, distance(sample, expected))
        worst = max(self.peak, change)
        self.failed = error >> 1 > normal and error - worst > worst >> 1

    @inlined
    def rejects(self, steps: int, forecast: int) -> bool:
        return self.failed > 0 and distance(forecast, self.last) // steps > self.peak + (self.peak >> 1)
