"""What takes the place of some builtins, and of parts of `device.foretick.fixed`, in the translated modules.

The results are the same, but no value on the way needs more than 32 bits, and nothing is allocated.
"""

from array import array

from device.foretick.fixed import LARGEST, NO_SAMPLE, fill, inlined, within, zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from device.foretick.fixed import Words


class Record:
    """`fields` has the values of `FIELDS`, and then a word for each attribute that `LINKS` names.

    That word is an integer's value, or the distance in bytes to an array, to another record's `fields`, or to
    such words for the items of a list. MicroPython never moves an array, so viper can follow them.
    """

    FIELDS: "tuple[str, ...]" = ()
    LINKS: "tuple[str, ...]" = ()

    def __init__(self) -> None:
        self._lists: list[Words] = []
        self.fields = self._linked([0] * len(self.FIELDS) + [getattr(self, name, 0) for name in self.LINKS])

    def _linked(self, parts: "list[Any]") -> "Words":
        from uctypes import addressof

        words = zeros(len(parts))
        for index, part in enumerate(parts):
            if isinstance(part, list):
                part = self._linked(part)
                self._lists.append(part)
            part = getattr(part, "fields", part)
            if isinstance(part, array):
                word = addressof(part) - addressof(words)
                if word >> 31 not in (0, -1):
                    raise MemoryError("the heap is too large for viper")
            elif isinstance(part, int):
                word = part - (part >> 31 << 32)  # a mask of channels may have its top bit set
            else:
                word = 1 if part else 0
            words[index] = word
        return words

    def clear(self) -> None:
        fill(self.fields, 0, 0, len(self.FIELDS))

    def get(self, name: str) -> int:
        return self.fields[self.FIELDS.index(name)]

    def set(self, name: str, value: int) -> None:
        self.fields[self.FIELDS.index(name)] = value


@inlined
def min(a: int, b: int) -> int:
    return a if a < b else b


@inlined
def max(a: int, b: int) -> int:
    return a if a > b else b


@inlined
def abs(value: int) -> int:
    return -value if value < 0 else value


@inlined
def saturate(value: int, bits: int) -> int:
    return within(value, -1 << bits, (1 << bits) - 1)


@inlined
def difference(a: int, b: int) -> int:
    if b < 0:
        return a - b if a <= LARGEST + b else LARGEST
    return a - b if a >= NO_SAMPLE + b else NO_SAMPLE


@inlined
def add_shifted(base: int, change: int, shift: int) -> int:
    whole, most = (base >> shift) + change, LARGEST >> shift
    if whole > most:
        return LARGEST
    return NO_SAMPLE if whole < -1 - most else whole << shift | base & (1 << shift) - 1


@inlined
def scaled(value: int, factor: int) -> int:
    return (value >> 16) * factor + ((value & 0xFFFF) * factor >> 16)


@inlined
def copy(target: "Words", source: "Words", count: int) -> None:
    for index in range(count):
        target[index] = source[index]


@inlined
def prepend(words: "Words", size: int, row: "Words", count: int) -> None:
    for index in range(size - 1, count - 1, -1):
        words[index] = words[index - count]
    copy(words, row, count)
