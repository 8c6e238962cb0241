"""Whether a signal does what it has not done before: `ftk_novelty`, which explains it and its constants."""

from .fixed import fill, within

WORDS = 51
# Where the C structure's fields lie. Each of the three averages has the first four, as has the balance.
LOW, HIGH, RECENT_LOW, RECENT_HIGH = range(4)
AGE, BALANCE, BALANCES, MUTED, CELLS = 12, 13, 14, 18, 19

WARMUP = 128
RECORD_SHIFT = 7
YOUNG_MARGIN = 24
EPOCH = 512
FORGETTING = 4
REGRID_SHIFT = 2
MUTED_SAMPLES = 64
BALANCE_SCALE, BALANCE_SHIFT, YOUNG_BALANCE = 5, 2, 64
WHOLE = 1 << 20
OLD = 8192


class Novelty:
    """Its state lies in `words`, from `start`."""

    def __init__(self, words: "list[int]", start: int) -> None:
        self._words, self._start = words, start

    def _seen(self, row: int, columns: int) -> int:
        return self._words[self._start + CELLS + row // 2] >> 8 * (row % 2) & columns & 255

    def _visit(self, cell: int) -> bool:
        """`cell` has an octal digit for each average."""
        row, column, near = cell >> 3, cell & 7, 0
        if self._seen(row, 1 << column):
            return False
        for a in range(max((row >> 3) - 1, 0), min((row >> 3) + 2, 8)):
            for b in range(max((row & 7) - 1, 0), min((row & 7) + 2, 8)):
                near |= self._seen(8 * a + b, 7 << column >> 1)
        self._words[self._start + CELLS + row // 2] |= 1 << 8 * (row % 2) + column
        return not near

    def _cover_recent(self, at: int, value: int) -> None:
        words = self._words
        if value < words[at + RECENT_LOW]:
            words[at + RECENT_LOW] = value
        if value > words[at + RECENT_HIGH]:
            words[at + RECENT_HIGH] = value

    def _cover(self, at: int, mean: int, age: int) -> bool:
        words = self._words
        low, high = words[at + LOW], words[at + HIGH]
        self._cover_recent(at, mean)
        if low <= mean <= high:
            return False
        words[at + (LOW if mean < low else HIGH)] = mean
        margin = (high - low >> RECORD_SHIFT) + (high - low) // age * YOUNG_MARGIN
        return max(low - mean, mean - high) > margin

    def _forget(self, at: int, mean: int) -> None:
        words = self._words
        words[at + LOW] += words[at + RECENT_LOW] - words[at + LOW] >> FORGETTING
        words[at + HIGH] -= words[at + HIGH] - words[at + RECENT_HIGH] >> FORGETTING
        words[at + RECENT_LOW] = words[at + RECENT_HIGH] = mean

    def _unbalanced(self, above: bool, age: int) -> bool:
        words, start, at = self._words, self._start, self._start + BALANCES
        words[start + BALANCE] += (WHOLE if above else -WHOLE) - words[start + BALANCE] >> BALANCE_SCALE
        balance, low, high = words[start + BALANCE], words[at + LOW], words[at + HIGH]
        excess, span = low - balance if balance < low else balance - high, abs(high - low)
        novel = excess > (span >> BALANCE_SHIFT) + span // age * YOUNG_BALANCE
        self._cover_recent(at, balance)
        if novel or words[start + MUTED] or age < WARMUP or age % EPOCH == 0:
            self._cover(at, words[at + RECENT_LOW], age)
            self._cover(at, words[at + RECENT_HIGH], age)
        if age % EPOCH == 0:
            self._forget(at, balance)
        return novel

    def push(self, first: int, alarm: bool) -> bool:
        """The three averages lie at `first` and at every third word after it."""
        words, start = self._words, self._start
        age, muted, cell, novel = words[start + AGE] + 1, words[start + MUTED], 0, False
        span = words[start + HIGH] - words[start + LOW]
        for i in range(3):
            at, mean = start + 4 * i, words[first + 3 * i]
            novel |= self._cover(at, mean, age)
            cell = 8 * cell + (mean - words[at + LOW]) // ((words[at + HIGH] - words[at + LOW] >> 3) + 1)
            if age % EPOCH == 0:
                self._forget(at, mean)
        if words[start + HIGH] - words[start + LOW] >> REGRID_SHIFT > span:
            fill(words, 0, start + CELLS, start + WORDS)
        novel |= self._visit(cell)
        novel |= self._unbalanced(words[first] > words[first + 6], age)
        novel &= age >= WARMUP
        words[start + AGE] = age if age < 2 * OLD else OLD
        words[start + MUTED] = MUTED_SAMPLES if novel or alarm else max(muted - 1, 0)
        return novel and not muted

    def confine(self, most: int) -> None:
        words, start = self._words, self._start
        for at in range(start, start + AGE, 4):
            low = words[at + LOW] = within(words[at + LOW], -most, most)
            high = words[at + HIGH] = within(words[at + HIGH], low, most)
            words[at + RECENT_LOW] = within(words[at + RECENT_LOW], low, high)
            words[at + RECENT_HIGH] = within(words[at + RECENT_HIGH], low, high)
        words[start + AGE] = within(words[start + AGE], -1, 2 * OLD)
        for at in range(start + BALANCE, start + MUTED):
            words[at] = within(words[at], -WHOLE, WHOLE)
        for at in range(start + MUTED, start + WORDS):
            words[at] = within(words[at], 0, 0xFFFF)
