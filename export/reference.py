"""The integer reference. It defines every rounding and saturation; all back ends match it bit for bit.

Every `>>` rounds down. The quantiser proves that each sum fits its 32 or 64 bits, for any input.
"""

from collections.abc import MutableSequence, Sequence

import numpy as np

from device.foretick import MISSING, SATURATED, WARMING
from export.model import Floats, Ints, batches, window
from export.model.window import Arithmetic, Window
from export.program import FRACTION_MASK, Products, Program, Scaling, Sums, word_limit
from export.program.units import LARGEST, NO_SAMPLE, Units


def to_words(scaling: Scaling, samples: Ints, column: int | slice = slice(None)) -> Ints:
    centred = _clip(samples, scaling.low[column], scaling.high[column]) - scaling.middle[column]
    shift = scaling.shift[column]
    return (centred * scaling.gain[column] + (1 << shift >> 1)) >> shift


def to_samples(program: Program, words: Ints, column: int | slice = slice(None)) -> Ints:
    scaling, shift = program.scaling, program.bits - 1
    return scaling.middle[column] + ((words * scaling.span[column] + (1 << shift - 1)) >> shift)


def sample_range(program: Program) -> tuple[Ints, Ints]:
    """By channel, the lowest and highest sample that is not clipped."""
    relative, scaling = np.isin(program.channels, program.relative), program.scaling
    return np.where(relative, 1 - LARGEST, scaling.low), np.where(relative, LARGEST - 1, scaling.high)


def to_window(program: Program, samples: Ints) -> Ints:
    """Rows of samples as the window holds them."""
    rows, relative = to_words(program.scaling, samples), program.columns(program.relative)
    rows[..., relative] = _clip(samples[..., relative], 1 - LARGEST, LARGEST - 1)
    return rows


def from_window(program: Program, rows: Ints) -> Ints:
    samples, relative = to_samples(program, rows), program.columns(program.relative)
    samples[..., relative] = rows[..., relative]
    return samples


def arithmetic(program: Program) -> Arithmetic:
    def subtract(column: int, samples: Ints, level: Ints) -> Ints:
        return to_words(program.scaling, samples - level, column)

    def add(column: int, words: Ints, level: Ints) -> Ints:
        return _clip(level + to_samples(program, words, column), -LARGEST, LARGEST)

    return Arithmetic(lambda inputs: evaluate(program, inputs), word_limit(program.bits), subtract, add)


def product(a: Ints, b: Ints, bits: int) -> Ints:
    return a * b >> 15 if bits == 16 else (a * b >> 32) * 2


def dense(stage: Sums, inputs: Ints, bits: int) -> Ints:
    if bits == 16:
        sums = _dot(inputs, stage) + stage.bias
    elif stage.truncates:
        sums = _high_words(inputs, stage) + stage.bias
    else:
        sums = (_dot(inputs >> 16, stage) << 16) + _dot(inputs & 0xFFFF, stage) + stage.bias
    if stage.table is not None:
        if bits == 16:
            return _line(stage, stage.table, sums)
        curve = _quadratic if stage.truncates else _cubic
        return curve(stage, stage.table, sums)
    low, high = stage.bounds(bits)
    if stage.truncates:
        return _clip(sums, low >> stage.shift, high >> stage.shift) << stage.shift
    return _clip(sums >> stage.shift, low, high)


def _line(stage: Sums, knots: Ints, sums: Ints) -> Ints:
    position = _clip(sums, 0, (1 << stage.shift) - 1) >> (stage.segment_bits - 16)
    left, right = knots.take(position >> 16), knots[1:].take(position >> 16)
    return left + ((right - left) * (position & 0xFFFF) >> 16)


def _quadratic(stage: Sums, table: Ints, sums: Ints) -> Ints:
    position = _clip(sums, 0, (1 << stage.shift) - 1)
    c0, c1, c2 = table.T.take(position >> stage.segment_bits, axis=1)
    fraction = position << (31 - stage.segment_bits) & FRACTION_MASK
    return c0 + ((c1 + (c2 * fraction >> 32)) * fraction >> 32)


def _cubic(stage: Sums, table: Ints, sums: Ints) -> Ints:
    position = (_clip(sums >> 32, 0, (1 << stage.shift) - 1) << 32 | sums & 0xFFFFFFFF) >> stage.segment_bits
    c0, c1, c2, c3 = table.T.take(position >> 32, axis=1)
    fine = (position & 0xFFFFFFFF) - 2**31  # from the middle of the segment
    coarse = fine >> 16
    return c0 + ((c1 + ((c2 + (c3 * coarse >> 16)) * coarse >> 16)) * fine >> 32)


def evaluate(program: Program, inputs: Ints) -> Ints:
    """The chain: `(batch, reads)` words to `(batch, outputs)` words."""
    values = np.empty((len(inputs), program.values), np.int64)
    values[:, : program.reads] = inputs
    for stage in program.stages:
        if isinstance(stage, Products):
            for start, stop, a, b in stage.waves:
                values[:, start:stop] = product(values[:, a], values[:, b], program.bits)
        else:
            outputs, width = stage.weight.shape
            read = values[:, stage.source : stage.source + width]
            values[:, stage.target : stage.target + outputs] = dense(stage, read, program.bits)
    return values[:, program.last.target :]


def forecast(program: Program, windows: Ints, horizon: int, inputs: Ints | None = None) -> Ints:
    """`Model.forecast` in samples, where `NO_SAMPLE` is missing."""
    rows = np.full((len(windows), horizon, len(program.channels)), NO_SAMPLE, np.int64)
    if inputs is not None:
        rows[:, :, program.input_columns] = inputs
    for batch in batches(len(windows), program.repeats * program.values):
        past, future = to_window(program, windows[batch]), to_window(program, rows[batch])
        missing = np.concatenate([windows[batch], rows[batch]], axis=1) == NO_SAMPLE
        rows[batch] = from_window(
            program, window.forecast(program, arithmetic(program), past, future, missing)
        )
    return rows


def forecast_values(program: Program, windows: Floats, horizon: int, inputs: Floats | None = None) -> Floats:
    """`forecast`, from and to the signal's own units: the chip's counterpart of `Model.forecast`."""
    units, columns = program.units, program.input_columns
    planned = (
        None if inputs is None else Units(units.origin[columns], units.fraction_bits[columns]).encode(inputs)
    )
    return units.decode(forecast(program, units.encode(windows), horizon, planned))


class Predictor:
    """`ftk_predictor`, call for call. `forecast` above is much faster on many windows."""

    def __init__(self, program: Program) -> None:
        self.program, self._arithmetic = program, arithmetic(program)
        self.channels, self.steps, self.id = len(program.channels), program.steps, program.id
        self.inputs, self.targets = program.mask(program.inputs), program.mask(program.targets)
        self.width, self.depth = program.width, program.depth
        self.context, self.horizon = program.context, program.horizon
        self.calibration = None if program.calibration is None else program.calibration.ravel().tolist()
        self._low, self._high = sample_range(program)
        self.reset()

    def reset(self) -> None:
        self.seen = 0
        self.load([0] * self.program.depth * self.program.width)

    def words(self) -> list[int]:
        """The window, oldest row first, for a checkpoint."""
        return self._history.ravel().tolist()

    def load(self, words: Sequence[int]) -> None:
        self._history = self._confined(words)[None]
        self.rewind()

    def confine(self, words: MutableSequence[int], start: int, count: int) -> None:
        _put(words, start, self._confined(words[start : start + count]))

    def _confined(self, words: Sequence[int]) -> Ints:
        limits = np.full(self.width, word_limit(self.program.bits))
        limits[self.program.columns(self.program.relative)] = LARGEST
        return _clip(np.array(words, np.int64).reshape(-1, self.width), -limits, limits)

    def exchange(self, words: MutableSequence[int], start: int, count: int) -> None:
        own = self.words()
        self.load([*own[: len(own) - count], *words[start : start + count]])
        _put(words, start, np.array(own[len(own) - count :]))

    def given(self, words: MutableSequence[int], start: int) -> None:
        _put(words, start, self._rows[0, self._taken - 1 - self.steps])

    def interval(self, step: int, channel: int) -> int:
        widths = self.program.interval
        return NO_SAMPLE if widths is None or not 1 <= step <= len(widths) else int(widths[step - 1, channel])

    def push(self, sample: Sequence[int]) -> int:
        program, values = self.program, np.array([sample], np.int64)
        row, missing = to_window(program, values), values == NO_SAMPLE
        if self.seen:
            rows = Window(program, self._arithmetic, self._history, 1)
            predicts = program.states or missing.any()
            rows.measure(rows.predict(row, missing)[:, 0] if predicts else row, row, missing)
        else:
            rows = Window(program, self._arithmetic, np.where(missing, 0, row)[:, None], 0)
        self._history = rows.newest(program.depth)
        self.seen = min(self.seen + 1, program.context)
        self.rewind()
        outside = ((values < self._low) | (values > self._high)) & ~missing
        warming = self.seen < program.context
        return int(SATURATED * outside.any() | WARMING * warming | MISSING * missing.any())

    def expect(self, sample: Sequence[int], row: MutableSequence[int]) -> None:
        self.rewind()
        self.next(row, [sample[column] for column in self.program.input_columns])
        self.rewind()

    def rewind(self) -> None:
        self._rows = self._history
        self._taken = self.steps

    def next(self, row: MutableSequence[int], inputs: Sequence[int] | None = None) -> None:
        program = self.program
        if self._taken == self.steps:
            ahead = np.full((1, self.channels), NO_SAMPLE, np.int64)
            if inputs is not None and program.inputs:
                ahead[0, program.input_columns] = inputs
            rows = Window(program, self._arithmetic, self._rows, self.steps)
            rows.append(rows.predict(to_window(program, ahead), ahead == NO_SAMPLE))
            self._rows, self._taken = rows.newest(program.depth + self.steps), 0
        self._taken += 1
        _put(row, 0, from_window(program, self._given()))

    def amend(self, row: Sequence[int]) -> None:
        values = np.array(row, np.int64)
        np.copyto(self._given(), to_window(self.program, values), where=values != NO_SAMPLE)

    def _given(self) -> Ints:
        """The channels of the row that `next` last gave."""
        return self._rows[0, self._taken - 1 - self.steps, : self.channels]


def _put(words: MutableSequence[int], start: int, values: Ints) -> None:
    for index, value in enumerate(values.ravel().tolist(), start):
        words[index] = value


def _dot(halves: Ints, stage: Sums) -> Ints:
    """Exact, since no partial sum reaches 2^53, and much faster than NumPy's integer product."""
    return (halves.astype(np.float64) @ stage.columns).astype(np.int64)


def _high_words(inputs: Ints, stage: Sums) -> Ints:
    """The sums of each product's high word, over as many inputs at a time as stay in the cache."""
    weight, values = stage.weight.T[:, :, None], np.ascontiguousarray(inputs.T)[:, None]
    sums = np.zeros((len(stage.bias), len(inputs)), np.int64)
    some = 2**15 // max(sums.size, 1) + 1
    for start in range(0, len(values), some):
        products = weight[start : start + some] * values[start : start + some]
        sums += np.right_shift(products, 32, out=products).sum(axis=0)
    return np.ascontiguousarray(sums.T)


def _clip(values: Ints, low: Ints | int, high: Ints | int) -> Ints:
    """np.clip is several times slower on a few values."""
    return np.minimum(np.maximum(values, low), high)
