"""The arithmetic that the forecaster's parts share, as in `ftk_fixed.h`, and the marks for export's compiler.

Export translates the marked functions to viper, where an integer has 32 bits. So no value in them may need
more, except inside the functions of this module. docs/design/micropython.md has the rules.
"""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Function = TypeVar("Function")
    Words = array[int]

NO_SAMPLE = -0x80000000
LARGEST = 0x7FFFFFFF


def compiled(function: "Function") -> "Function":
    """Marks a function that the viper engine runs as machine code."""
    return function


def inlined(function: "Function") -> "Function":
    """Marks a function whose body is copied into the compiled ones that call it."""
    return function


class Record:
    """An object that marked functions work on. `FIELDS` names its integer attributes that change.

    A subclass sets its constant attributes, and then calls this `__init__`.
    """

    FIELDS: "tuple[str, ...]" = ()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> int: ...
        def __setattr__(self, name: str, value: object) -> None: ...

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        for name in self.FIELDS:
            setattr(self, name, 0)

    def get(self, name: str) -> int:
        return getattr(self, name)

    def set(self, name: str, value: int) -> None:
        setattr(self, name, value)


@inlined
def within(value: int, low: int, high: int) -> int:
    return low if value < low else high if value > high else value


def saturate(value: int, bits: int) -> int:
    """To -2**bits … 2**bits - 1."""
    top = value >> bits
    return value if top == 0 or top == -1 else (1 << bits) - 1 if top > 0 else -1 << bits


def difference(a: int, b: int) -> int:
    """Saturated."""
    return a - b if a - b >> 31 in (0, -1) else LARGEST if a > b else NO_SAMPLE


@inlined
def distance(a: int, b: int) -> int:
    """Saturated."""
    size = a - b if a > b else b - a  # in 32 bits this may wrap, which sets the same bit
    return LARGEST if size >> 31 else size


def add_shifted(base: int, change: int, shift: int) -> int:
    """Saturated, for a `shift` of at least 1."""
    return saturate(base + (change << shift), 31)


def scaled(value: int, factor: int) -> int:
    """For a `factor` of 16 bits."""
    return value * factor >> 16


def times_power(value: int, power: int) -> int:
    """`value * 2**power`, rounded down or saturated."""
    return saturate(value << power, 31) if power > 0 else value >> -power


def zeros(count: int) -> "Words":
    return array("i", bytes(4 * count))


@compiled
def fill(words: "Words", value: int, start: int, stop: int) -> None:
    for index in range(start, stop):
        words[index] = value


def fill_all(words: "Words", value: int) -> None:
    fill(words, value, 0, len(words))


def confine(words: "Words", start: int, stop: int, low: int, high: int) -> None:
    for index in range(start, stop):
        words[index] = within(words[index], low, high)


def copy(target: "Words", source: "Words", count: int) -> None:
    """Both have `count` words."""
    target[:] = source


def prepend(words: "Words", size: int, row: "Words", count: int) -> None:
    """Put a row of `count` before `size` words, whose last ones are lost."""
    words[:] = row + words[: size - count]
