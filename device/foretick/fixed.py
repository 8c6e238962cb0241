"""The arithmetic that the learners share: `ftk_fixed.h`."""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence

NO_SAMPLE = -0x80000000
LARGEST = 0x7FFFFFFF


def within(value: int, low: int, high: int) -> int:
    return low if value < low else high if value > high else value


def saturate(value: int, bits: int) -> int:
    """To -2**bits … 2**bits - 1."""
    top = value >> bits
    return value if top == 0 or top == -1 else (1 << bits) - 1 if top > 0 else -1 << bits


def times_power(value: int, power: int) -> int:
    """`value * 2**power`, rounded down or saturated."""
    return saturate(value << power, 31) if power > 0 else value >> -power


def zeros(count: int) -> "array[int]":
    return array("i", bytes(4 * count))


def fill(words: "MutableSequence[int]", value: int, start: int = 0, stop: "int | None" = None) -> None:
    for index in range(start, len(words) if stop is None else stop):
        words[index] = value
