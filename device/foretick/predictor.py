"""The trained predictor: `ftk_predictor`, call for call, over the tables that export writes.

`words` holds the weights and the activation tables, at the word length. `memory` holds a pass's values, some
single rows, the history, the window that a pass reads, and the rows that it emits. `plan` is an `array("i")`:

    0-3    the word length, channels, a row's width, and states
    4-7    where the history, the window and the rows start in the memory, and its end
    8      where the row to give next lies, or 0 after a rewind
    9-10   where in the plan the stages are that turn a sample into words, and back
    11-12  where the first row of the latest forecast is kept, and whether it is there
    13     where the plan lists the start of each stage of a pass, and then 0
    14-15  where the memory has room for 64-bit sums, and for the row of inputs ahead
    16-19  the model's id, and its masks of inputs, targets and relative channels
    20-24  the context, the horizon, where the intervals are or 0, and the calibration's start and end

A stage is its kind, and the fields that `portable` describes.
"""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence
    from typing import Any

_WARMING, _MISSING = 2, 4
_LARGEST = 0x7FFFFFFF
_NO_SAMPLE = -_LARGEST - 1


class Predictor:
    """`loops` is the `LOOPS` of `portable` or `viper`."""

    def __init__(self, plan: "array[int]", words: "array[int]", loops: "Any") -> None:
        self.channels, self.width, self._states, self._history, self._window = plan[1:6]
        self.id, self.inputs, self.targets, self._relative = (word & 0xFFFFFFFF for word in plan[16:20])
        self.context, self.horizon = plan[20:22]
        self.calibration = plan[plan[23] : plan[24]] or None
        self._input_columns = [c for c in range(self.channels) if self.inputs >> c & 1]
        self._size, self._limit = self._window - self._history, 32767 << plan[0] - 16
        self.depth, self.steps = self._size // self.width, (plan[7] - plan[6]) // self.width
        self._plan, self._words, self._memory = plan, words, _allocate("i", plan[7])
        self._row = _allocate("i", self.channels)
        self._take, self._give, self._copy = loops
        self.reset()

    def reset(self) -> None:
        for index in range(len(self._memory)):
            self._memory[index] = 0
        self.seen = self._plan[8] = self._plan[12] = 0

    def words(self) -> "Sequence[int]":
        return self._memory[self._history : self._window]

    def load(self, words: "Sequence[int]") -> None:
        for index in range(self._size):
            self._memory[self._history + index] = words[index]
        self.confine(self._memory, self._history, self._size)
        self._plan[8] = self._plan[12] = 0

    def confine(self, words: "MutableSequence[int]", start: int, count: int) -> None:
        for index in range(count):
            limit = _LARGEST if self._relative >> index % self.width & 1 else self._limit
            words[start + index] = min(max(words[start + index], -limit), limit)

    def exchange(self, words: "MutableSequence[int]", start: int, count: int) -> None:
        for index in range(count):
            word = self._memory[self._window - count + index]
            self._memory[self._window - count + index] = words[start + index]
            words[start + index] = word
        self._plan[8] = self._plan[12] = 0

    def given(self, words: "MutableSequence[int]", start: int) -> None:
        for index in range(self.width):
            words[start + index] = self._memory[self._plan[8] - self.width + index]

    def interval(self, step: int, channel: int) -> int:
        if not self._plan[22] or not 1 <= step <= self.horizon:
            return _NO_SAMPLE
        return self._plan[self._plan[22] + (step - 1) * self.channels + channel]

    def push(self, sample: "Sequence[int]") -> int:
        """The new row is put together right after the history, which then moves down over it."""
        plan, memory = self._plan, self._memory
        status = self._take(plan, memory, sample, self._window)
        if not self.seen:
            self._fill(sample)
        elif status & _MISSING or self._states:
            self._complete(sample)
        self._copy(memory, self._history, self._history + self.width, self._size)
        plan[8] = plan[12] = 0
        if self.seen >= self.context:
            return status
        self.seen += 1
        return status | _WARMING if self.seen < self.context else status

    def _fill(self, sample: "Sequence[int]") -> None:
        self.reset()
        self._take(self._plan, self._memory, sample, self._window)
        for row in range(self.depth):
            self._copy(self._memory, self._history + row * self.width, self._window, self.width)

    def _complete(self, sample: "Sequence[int]") -> None:
        """Make the new row again over its forecast, for the missing values, the states and the errors."""
        memory, first, row = self._memory, self._plan[11], self._window
        self._forecast_first(sample)
        self._copy(memory, row, first, self.width)
        self._take(self._plan, memory, sample, row)
        if self._states:
            error = row + self.channels + self._states
            for c in range(self.channels):
                if c not in self._input_columns:
                    memory[error] = min(max(memory[row + c] - memory[first + c], -self._limit), self._limit)
                    error += 1

    def _forecast_first(self, sample: "Sequence[int]") -> None:
        """Run a pass with the sample's inputs, unless the latest forecast began with those."""
        plan, memory = self._plan, self._memory
        plan[8] = 0
        if self.inputs:
            self._place_inputs(sample)
            for c in self._input_columns:
                if memory[plan[15] + c] != memory[plan[11] + c]:
                    plan[12] = 0
        if not plan[12]:
            self._give(self._words, memory, plan, self._row)

    def _place_inputs(self, sample: "Sequence[int]") -> None:
        """Those that are missing keep their last values."""
        if not self._plan[8]:
            self._copy(self._memory, self._plan[15], self._window - self.width, self.channels)
        self._take(self._plan, self._memory, sample, self._plan[15])

    def expect(self, sample: "Sequence[int]", row: "MutableSequence[int]") -> None:
        self._forecast_first(sample)
        self._plan[8] = self._plan[11]
        self._give(self._words, self._memory, self._plan, row)
        self._plan[8] = 0

    def rewind(self) -> None:
        self._plan[8] = 0

    def next(self, row: "MutableSequence[int]", inputs: "Sequence[int] | None" = None) -> None:
        if self.inputs:
            for index in range(len(self._input_columns)):
                self._row[self._input_columns[index]] = _NO_SAMPLE if inputs is None else inputs[index]
            self._place_inputs(self._row)
        self._give(self._words, self._memory, self._plan, row)

    def amend(self, row: "Sequence[int]") -> None:
        self._take(self._plan, self._memory, row, self._plan[8] - self.width)
        if self.inputs:
            self._take(self._plan, self._memory, row, self._plan[15])


def load(path: str, loops: "Any") -> Predictor:
    """The file holds the lengths of the plan and of the words, and then both."""
    with open(path, "rb") as file:
        lengths = _read(file, "i", 4, 2)
        plan = _read(file, "i", 4, lengths[0])
        return Predictor(plan, _read(file, "h" if plan[0] == 16 else "i", plan[0] // 8, lengths[1]), loops)


def _read(file: "Any", kind: str, size: int, length: int) -> "array[int]":
    numbers = _allocate(kind, length)
    if file.readinto(numbers) != size * length:
        raise OSError("tables.bin is cut short")
    return numbers


def _allocate(kind: str, length: int) -> "array[int]":
    """Made from bytes, an array would need its size twice over. A range takes none."""
    numbers = array(kind, range(min(length, 32767)))
    while len(numbers) < length:
        numbers.extend(numbers[: length - len(numbers)])
    return numbers
