"""Whether a signal does what it has not done before: `ftk_novelty`, which explains it and its constants.

Its state lies in the detector's `words`, from `start` on.
"""

from .fixed import compiled, confine, fill, inlined, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fixed import Words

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


@inlined
def _seen(words: "Words", start: int, row: int, columns: int) -> int:
    """Those of `columns`, a set of bits, that have been seen in a row of the grid. A word holds two rows."""
    return words[start + CELLS + (row >> 1)] >> 8 * (row & 1) & columns & 255


def _visit(words: "Words", start: int, row: int, column: int) -> bool:
    """Mark a cell as seen. Returns whether no cell beside it was."""
    near = 0
    for a in range(max((row >> 3) - 1, 0), min((row >> 3) + 2, 8)):
        for b in range(max((row & 7) - 1, 0), min((row & 7) + 2, 8)):
            near |= _seen(words, start, 8 * a + b, 7 << column >> 1)
    words[start + CELLS + (row >> 1)] |= 1 << 8 * (row & 1) + column
    return not near


@inlined
def _cover_recent(words: "Words", at: int, value: int) -> None:
    if value < words[at + RECENT_LOW]:
        words[at + RECENT_LOW] = value
    if value > words[at + RECENT_HIGH]:
        words[at + RECENT_HIGH] = value


@compiled
def _cover(words: "Words", at: int, mean: int, age: int) -> bool:
    """Widen the extremes to hold `mean`. Returns whether it passed them by the margin."""
    low, high = words[at + LOW], words[at + HIGH]
    if low <= mean <= high:
        return False
    words[at + (LOW if mean < low else HIGH)] = mean
    margin = (high - low >> RECORD_SHIFT) + (high - low) // age * YOUNG_MARGIN
    return max(low - mean, mean - high) > margin


def _forget(words: "Words", at: int, mean: int) -> None:
    words[at + LOW] += words[at + RECENT_LOW] - words[at + LOW] >> FORGETTING
    words[at + HIGH] -= words[at + HIGH] - words[at + RECENT_HIGH] >> FORGETTING
    words[at + RECENT_LOW] = words[at + RECENT_HIGH] = mean


@inlined
def _unbalanced(words: "Words", start: int, above: bool, age: int) -> bool:
    at = start + BALANCES
    words[start + BALANCE] += (WHOLE if above else -WHOLE) - words[start + BALANCE] >> BALANCE_SCALE
    balance, low, high = words[start + BALANCE], words[at + LOW], words[at + HIGH]
    excess, span = low - balance if balance < low else balance - high, abs(high - low)
    novel = excess > (span >> BALANCE_SHIFT) + span // age * YOUNG_BALANCE
    _cover_recent(words, at, balance)
    if novel or words[start + MUTED] or age < WARMUP or age % EPOCH == 0:
        _cover(words, at, words[at + RECENT_LOW], age)
        _cover(words, at, words[at + RECENT_HIGH], age)
    if age % EPOCH == 0:
        _forget(words, at, balance)
    return novel


@compiled
def push(words: "Words", start: int, first: int, alarm: bool) -> bool:
    """The three averages lie at `first` and at every third word after it."""
    age, muted, novel = words[start + AGE] + 1, words[start + MUTED], False
    span = words[start + HIGH] - words[start + LOW]
    cell = 0  # of the grid, with an octal digit for each average
    for i in range(3):
        at, mean = start + 4 * i, words[first + 3 * i]
        _cover_recent(words, at, mean)
        if not words[at + LOW] <= mean <= words[at + HIGH]:
            novel |= _cover(words, at, mean, age)
        cell = 8 * cell + (mean - words[at + LOW]) // ((words[at + HIGH] - words[at + LOW] >> 3) + 1)
        if age % EPOCH == 0:
            _forget(words, at, mean)
    if words[start + HIGH] - words[start + LOW] >> REGRID_SHIFT > span:
        fill(words, 0, start + CELLS, start + WORDS)
    if not _seen(words, start, cell >> 3, 1 << (cell & 7)):
        novel |= _visit(words, start, cell >> 3, cell & 7)
    novel |= _unbalanced(words, start, words[first] > words[first + 6], age)
    novel &= age >= WARMUP
    words[start + AGE] = age if age < 2 * OLD else OLD
    words[start + MUTED] = MUTED_SAMPLES if novel or alarm else max(muted - 1, 0)
    return novel and not muted


def confine_state(words: "Words", start: int, most: int) -> None:
    for at in range(start, start + AGE, 4):
        low = words[at + LOW] = within(words[at + LOW], -most, most)
        high = words[at + HIGH] = within(words[at + HIGH], low, most)
        confine(words, at + RECENT_LOW, at + 4, low, high)
    words[start + AGE] = within(words[start + AGE], -1, 2 * OLD)
    confine(words, start + BALANCE, start + MUTED, -WHOLE, WHOLE)
    confine(words, start + MUTED, start + WORDS, 0, 0xFFFF)
