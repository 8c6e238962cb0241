"""The trained predictor: `ftk_predictor`, call for call, over the tables that export writes.

`words` holds the weights and the activation tables, at the word length. `memory` holds a pass's values, some
single rows, the history, the window that a pass reads, and the rows that it emits. `plan` starts with the
fields below. It goes on with the stages, each of which is its kind and the fields that `portable` describes.
"""

from array import array

from . import MISSING, WARMING
from .fixed import LARGEST, NO_SAMPLE, Record, compiled, fill_all, inlined, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence
    from typing import Any

    from .fixed import Words

BITS, CHANNELS, WIDTH, STATES = range(4)  # the width is that of a row
HISTORY, WINDOW, ROWS, END = range(4, 8)  # where the parts of the memory start, and its end
NEXT_ROW = 8  # where the row to give next lies, or 0 after a rewind
TO_WORDS, TO_SAMPLES = 9, 10  # where the stages are that turn a sample into words, and back
FIRST_ROW, HAS_FIRST_ROW = 11, 12  # where the latest forecast's first row is kept, and whether it is there
PASS = 13  # where the plan lists the start of each stage of a pass, and then 0
SUMS, AHEAD = 14, 15  # where the memory has room for 64-bit sums, and for the row of inputs ahead
ID, INPUTS, TARGETS, RELATIVE = range(16, 20)  # the last three are masks of channels
CONTEXT, HORIZON, INTERVALS = range(20, 23)  # the last is where they are, or 0
CALIBRATION, CALIBRATION_END, FIELDS = range(23, 26)

PRODUCTS, DENSE_16, DENSE_32, DENSE_64, GATHER, SCALE, OFFSET = range(7)  # the kinds of stage
SOURCE, TARGET = 0, 1  # the first fields of a SCALE stage


class Predictor(Record):
    """`stages` is the `STAGES` of `portable` or `viper`."""

    def __init__(self, plan: "Words", words: "array[int]", stages: "Any") -> None:
        self.channels, self.width = plan[CHANNELS], plan[WIDTH]
        self.id, self.inputs, self.targets, self._relative = (word & 0xFFFFFFFF for word in plan[ID:CONTEXT])
        self.context, self.horizon = plan[CONTEXT], plan[HORIZON]
        self.calibration = plan[plan[CALIBRATION] : plan[CALIBRATION_END]] or None
        self.depth = (plan[WINDOW] - plan[HISTORY]) // self.width
        self.steps = (plan[END] - plan[ROWS]) // self.width
        self._input_columns = [c for c in range(self.channels) if self.inputs >> c & 1]
        self._limit = 32767 << plan[BITS] - 16
        self._plan, self._words, self._memory = plan, words, _allocate("i", plan[END])
        self._row = _allocate("i", self.channels)
        self._stages, self._scale = stages, stages[SCALE]
        super().__init__()
        self.reset()

    def reset(self) -> None:
        fill_all(self._memory, 0)
        self.seen = 0
        self._forget_forecast()

    @inlined
    def _forget_forecast(self) -> None:
        self._plan[NEXT_ROW] = self._plan[HAS_FIRST_ROW] = 0

    @inlined
    def _copy(self, target: int, source: int, count: int) -> None:
        """Within the memory. The target may overlap the source from below."""
        memory = self._memory
        for index in range(count):
            memory[target + index] = memory[source + index]

    @compiled
    def _take(self, sample: "Sequence[int]", target: int) -> int:
        """Write a sample's words from `target` on. Returns the status flags."""
        plan, memory = self._plan, self._memory
        stage = plan[TO_WORDS]
        for channel in range(plan[CHANNELS]):
            memory[plan[stage + SOURCE] + channel] = sample[channel]
        plan[stage + TARGET] = target
        return self._scale(None, memory, plan, stage)

    @compiled
    def _pass(self) -> None:
        """From the history, or else from the window and the rows that the last pass left."""
        plan, rewound = self._plan, self._plan[NEXT_ROW] == 0
        source = plan[HISTORY] if rewound else plan[WINDOW] + plan[END] - plan[ROWS]
        self._copy(plan[WINDOW], source, plan[ROWS] - plan[WINDOW])
        index = plan[PASS]
        while plan[index]:
            self._stages[plan[plan[index]]](self._words, self._memory, plan, plan[index] + 1)
            index += 1
        if rewound:
            self._copy(plan[FIRST_ROW], plan[ROWS], plan[WIDTH])
            plan[HAS_FIRST_ROW] = 1
        plan[NEXT_ROW] = plan[ROWS]

    @compiled
    def _give(self, row: "MutableSequence[int]") -> None:
        """The next row of the forecast, after a pass if none is left."""
        plan, memory = self._plan, self._memory
        if not plan[NEXT_ROW] or plan[NEXT_ROW] == plan[END]:
            self._pass()
        stage = plan[TO_SAMPLES]
        plan[stage + SOURCE] = plan[NEXT_ROW]
        plan[NEXT_ROW] += plan[WIDTH]
        self._scale(None, memory, plan, stage)
        for channel in range(plan[CHANNELS]):
            row[channel] = memory[plan[stage + TARGET] + channel]

    def words(self) -> "Words":
        """The history, for a checkpoint."""
        return self._memory[self._plan[HISTORY] : self._plan[WINDOW]]

    def load(self, words: "Words") -> None:
        self._memory[self._plan[HISTORY] : self._plan[WINDOW]] = words
        self.confine(self._memory, self._plan[HISTORY], len(words))
        self._forget_forecast()

    def confine(self, words: "Words", start: int, count: int) -> None:
        for index in range(count):
            limit = LARGEST if self._relative >> index % self.width & 1 else self._limit
            words[start + index] = within(words[start + index], -limit, limit)

    @compiled
    def exchange(self, words: "Words", start: int, count: int) -> None:
        """Swap the newest `count` words of the history with those from `start` on."""
        memory, newest = self._memory, self._plan[WINDOW] - count
        for index in range(count):
            word = memory[newest + index]
            memory[newest + index] = words[start + index]
            words[start + index] = word
        self._forget_forecast()

    def given(self, words: "Words", start: int) -> None:
        """Copy the row that was given last, as the window holds it."""
        for index in range(self.width):
            words[start + index] = self._memory[self._plan[NEXT_ROW] - self.width + index]

    def interval(self, step: int, channel: int) -> int:
        if not self._plan[INTERVALS] or not 1 <= step <= self.horizon:
            return NO_SAMPLE
        return self._plan[self._plan[INTERVALS] + (step - 1) * self.channels + channel]

    @compiled
    def push(self, sample: "Sequence[int]") -> int:
        """The new row is put together right after the history, which then moves down over it."""
        plan, seen = self._plan, self.seen
        status = self._take(sample, plan[WINDOW])
        if not seen:
            self._fill(sample)
        elif status & MISSING or plan[STATES]:
            self._complete(sample)
        self._copy(plan[HISTORY], plan[HISTORY] + plan[WIDTH], plan[WINDOW] - plan[HISTORY])
        self._forget_forecast()
        if seen < plan[CONTEXT]:
            self.seen = seen + 1
        return status | WARMING if seen + 1 < plan[CONTEXT] else status

    def _fill(self, sample: "Sequence[int]") -> None:
        self.reset()
        self._take(sample, self._plan[WINDOW])
        for row in range(self.depth):
            self._copy(self._plan[HISTORY] + row * self.width, self._plan[WINDOW], self.width)

    def _complete(self, sample: "Sequence[int]") -> None:
        """Make the new row again over its forecast, for the missing values, the states and the errors."""
        memory, first, row = self._memory, self._plan[FIRST_ROW], self._plan[WINDOW]
        self._forecast_first(sample)
        self._copy(row, first, self.width)
        self._take(sample, row)
        if self._plan[STATES]:
            error = row + self.channels + self._plan[STATES]
            for c in range(self.channels):
                if not self.inputs >> c & 1:
                    memory[error] = within(memory[row + c] - memory[first + c], -self._limit, self._limit)
                    error += 1

    @inlined
    def _forecast_first(self, sample: "Sequence[int]") -> None:
        """Run a pass with the sample's inputs, unless the latest forecast began with those."""
        plan, memory = self._plan, self._memory
        plan[NEXT_ROW] = 0
        if self.inputs:
            self._place_inputs(sample)
            for c in range(self.channels):
                if self.inputs >> c & 1 and memory[plan[AHEAD] + c] != memory[plan[FIRST_ROW] + c]:
                    plan[HAS_FIRST_ROW] = 0
        if not plan[HAS_FIRST_ROW]:
            self._pass()

    def _place_inputs(self, sample: "Sequence[int] | None") -> None:
        """Those that are missing keep their last values, as all do with no `sample`."""
        if not self._plan[NEXT_ROW]:
            self._copy(self._plan[AHEAD], self._plan[WINDOW] - self.width, self.channels)
        if sample is not None:
            self._take(sample, self._plan[AHEAD])

    @compiled
    def expect(self, sample: "Sequence[int]", row: "MutableSequence[int]") -> None:
        """The forecast that `sample` is to be scored against."""
        self._forecast_first(sample)
        self._plan[NEXT_ROW] = self._plan[FIRST_ROW]
        self._give(row)
        self._plan[NEXT_ROW] = 0

    def rewind(self) -> None:
        self._plan[NEXT_ROW] = 0

    def next(self, row: "MutableSequence[int]", inputs: "Sequence[int] | None" = None) -> None:
        if self.inputs:
            if inputs is not None:
                for index in range(len(self._input_columns)):
                    self._row[self._input_columns[index]] = inputs[index]
            self._place_inputs(None if inputs is None else self._row)
        self._give(row)

    def amend(self, row: "Sequence[int]") -> None:
        """Put `row` in place of the one that was given last."""
        self._take(row, self._plan[NEXT_ROW] - self.width)
        if self.inputs:
            self._take(row, self._plan[AHEAD])


def load(path: str, stages: "Any") -> Predictor:
    """The file holds the lengths of the plan and of the words, and then both."""
    with open(path, "rb") as file:
        lengths = _read(file, "i", 4, 2)
        plan = _read(file, "i", 4, lengths[0])
        return Predictor(plan, _read(file, "h" if plan[0] == 16 else "i", plan[0] // 8, lengths[1]), stages)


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
