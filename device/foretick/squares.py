"""Sums of squared errors with a shared scale: `ftk_squares`. Each is four words, from `at` on."""

from .fixed import compiled, confine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fixed import Words

SUMS = 3  # and then the scale
WORDS = SUMS + 1
LARGEST_ERROR = 1 << 14
LARGEST_SUM = 1 << 29
SMALL_SUM = 1 << 24
COARSEST_SCALE = 24


@compiled
def add(words: "Words", at: int, which: int, error: int) -> None:
    error >>= words[at + SUMS]
    while error >= LARGEST_ERROR or words[at + which] >= LARGEST_SUM:
        for index in range(at, at + SUMS):
            words[index] >>= 2
        error >>= 1
        words[at + SUMS] = min(words[at + SUMS] + 1, COARSEST_SCALE)
    words[at + which] += error * error


@compiled
def fade(words: "Words", at: int, rate: int) -> None:
    small = True
    for index in range(at, at + SUMS):
        words[index] += -words[index] >> rate
        small &= words[index] < SMALL_SUM
    if small and words[at + SUMS]:
        words[at + SUMS] -= 1
        for index in range(at, at + SUMS):
            words[index] *= 4


def confine_sums(words: "Words", at: int) -> None:
    confine(words, at, at + SUMS, 0, LARGEST_SUM + LARGEST_ERROR * LARGEST_ERROR)
    confine(words, at + SUMS, at + WORDS, 0, COARSEST_SCALE)
