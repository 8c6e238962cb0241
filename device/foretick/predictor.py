"""The trained predictor: `ftk_predictor`, call for call, over the tables that export writes.

`plan` is an `array("i")`: the word length, the fields that `Predictor` names, and where each stage starts. A
stage is its kind and then its own fields, which `portable` describes. `words` holds the weights and the
activation tables, at the word length.
"""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence
    from typing import Any


class Predictor:
    """`loops` is the `LOOPS` of `portable` or `viper`.

    The memory holds a pass's values, the history, the window that a pass reads, and the rows that it emits.
    """

    def __init__(self, plan: "array[int]", words: "array[int]", loops: "Any") -> None:
        self.channels, self.depth, self.steps, self._history = plan[1:5]
        self._to_words, self._to_samples, checksum, stages = plan[5:9]
        self.id = checksum & 0xFFFFFFFF
        self._plan, self._words = plan, words
        self._move, self._scale, kinds = loops
        self._stages = [(kinds[plan[at]], at + 1) for at in plan[9 : 9 + stages]]
        self._size = self.depth * self.channels
        self._window = self._history + self._size
        self._rows = self._window + self._size
        self._end = self._rows + self.steps * self.channels
        self._memory = array("i", range(self._end))
        self.reset()

    def reset(self) -> None:
        self.load([0] * self._size)
        self.seen = 0

    def words(self) -> "Sequence[int]":
        return self._memory[self._history : self._window]

    def load(self, words: "Sequence[int]") -> None:
        for index in range(self._size):
            self._memory[self._history + index] = words[index]
        self.rewind()

    def push(self, sample: "Sequence[int]") -> int:
        memory, channels, history = self._memory, self.channels, self._history
        newest = self._window - channels
        if newest != history:
            self._move(memory, history, history + channels, newest - history)
        status = self._scale(self._plan, self._to_words, memory, newest, sample, 0)
        self._at = 0
        if self.seen == self.depth:
            return status
        if not self.seen:
            for row in range(self.depth - 1):
                self._move(memory, history + row * channels, newest, channels)
        self.seen += 1
        return status | 2 if self.seen < self.depth else status

    def rewind(self) -> None:
        self._at = 0

    def next(self, row: "MutableSequence[int]") -> None:
        memory, plan, at = self._memory, self._plan, self._at
        if not at or at == self._end:
            size, words = self._size, self._words
            self._move(memory, self._window, at - size if at else self._history, size)
            for stage, fields in self._stages:
                stage(words, memory, plan, fields)
            at = self._rows
        self._scale(plan, self._to_samples, memory, at, row, 2)
        self._at = at + self.channels

    def amend(self, row: "Sequence[int]") -> None:
        self._scale(self._plan, self._to_words, self._memory, self._at - self.channels, row, 1)


def load(path: str, loops: "Any") -> Predictor:
    """The file holds the lengths of the plan and of the words, and then both."""
    with open(path, "rb") as file:
        lengths = array("I", file.read(8))
        plan = _read(file, "i", lengths[0])
        return Predictor(plan, _read(file, "h" if plan[0] == 16 else "i", lengths[1]), loops)


def _read(file: "Any", kind: str, length: int) -> "array[int]":
    """Made from bytes, an array would need its size twice over. A range takes none."""
    numbers = array(kind, range(min(length, 32767)))
    while len(numbers) < length:
        numbers.extend(numbers[: length - len(numbers)])
    file.readinto(numbers)
    return numbers
