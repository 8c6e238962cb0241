"""The window of rows that a chain of layers reads and extends. Float and integer forecasts share this."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

AHEAD = -1  # the lag of the row that is being forecast, whose inputs are known


class Layout:
    """What a `Model` and its `Program` have in common: the channels' roles, and what a pass reads.

    A row's columns are the channels, then the states, then with states an error for each channel that is not
    an input. An error is the measurement less its forecast, and is 0 where nothing was measured.

    A pass reads its `taps`, which are rows of (lag, column). It writes `steps` rows of the channels that are
    not inputs, and then the next states.
    """

    channels: tuple[str, ...]
    lags: tuple[int, ...]
    inputs: tuple[str, ...]
    observed: tuple[str, ...]
    relative: tuple[str, ...]
    shared: bool
    states: int
    warmup: int
    taps: NDArray[np.int64] | None

    @cached_property
    def targets(self) -> tuple[str, ...]:
        return tuple(name for name in self.channels if name not in self.inputs + self.observed)

    @cached_property
    def target_columns(self) -> list[int]:
        return self.columns(self.targets)

    @cached_property
    def input_columns(self) -> list[int]:
        return self.columns(self.inputs)

    @cached_property
    def forecast_columns(self) -> list[int]:
        """Those of the targets and the observed channels."""
        return self.columns(set(self.channels) - set(self.inputs))

    def columns(self, names: Iterable[str]) -> list[int]:
        """In the order of `channels`."""
        wanted = set(names)
        return [column for column, name in enumerate(self.channels) if name in wanted]

    def mask(self, names: Iterable[str]) -> int:
        """With a bit for each of those channels, as a chip keeps them."""
        return sum(1 << column for column in self.columns(names))

    @cached_property
    def depth(self) -> int:
        """Rows in the window."""
        return max(self.lags) + 1

    @cached_property
    def context(self) -> int:
        """The rows that a forecast needs before it: they fill the window, and let the state settle."""
        return max(self.depth, self.warmup)

    @cached_property
    def width(self) -> int:
        """Columns in a row of the window."""
        return len(self.channels) + (self.states + len(self.forecast_columns) if self.states else 0)

    @cached_property
    def read(self) -> NDArray[np.int64]:
        """`taps`, or their default: each channel at each lag, the inputs ahead, the states and the errors."""
        if self.taps is not None:
            return self.taps
        channels = len(self.channels)
        taps = [(lag, column) for lag in self.lags for column in range(1 if self.shared else channels)]
        taps += [(AHEAD, column) for column in self.input_columns]
        taps += [(0, column) for column in range(channels, self.width)]
        return np.array(taps, np.int64)

    @property
    def reads(self) -> int:
        return len(self.read)

    @cached_property
    def places(self) -> NDArray[np.int64]:
        """Where each tap lies among the window's values, oldest row first. The row ahead follows them."""
        return (self.depth - 1 - self.read[:, 0]) * self.width + self.read[:, 1]

    @cached_property
    def written(self) -> list[int]:
        """The columns that one evaluation of the chain gives, for each step."""
        channels = len(self.channels)
        return [0] if self.shared else [*self.forecast_columns, *range(channels, channels + self.states)]

    @property
    def repeats(self) -> int:
        """Evaluations of the chain in one pass."""
        return len(self.channels) if self.shared else 1

    def layout_problem(self, steps: int) -> str | None:
        if min(self.lags) < 0 or len(set(self.lags)) < len(self.lags):
            return "its lags must be distinct and not negative"
        if unknown := {*self.inputs, *self.observed, *self.relative} - set(self.channels):
            return f"it has no channel {min(unknown)!r}"
        if not self.targets or set(self.inputs) & set(self.observed):
            return "it needs a target, and each channel takes one role"
        if steps > 1 and (self.inputs or self.states):
            return "with inputs or states, a pass gives one step"
        if self.shared and (self.inputs or self.states or self.taps is not None):
            return "shared weights go with no inputs, states or taps"
        if self.states < 0 or (self.states and self.relative):
            return "states go with no relative channel"
        if self.read.shape[1:] != (2,) or len(np.unique(self.read, axis=0)) < self.reads:
            return "its taps must be distinct pairs of a lag and a column"
        lags, columns = self.read.T
        in_window = (lags >= 0) & (lags < self.depth) & (columns >= 0) & (columns < self.width)
        if not (in_window | ((lags == AHEAD) & np.isin(columns, self.input_columns))).all():
            return "a tap lies outside its window"
        return None


@dataclass(frozen=True)
class Arithmetic:
    """How a pass computes, in floats or in integers."""

    evaluate: Callable[[NDArray], NDArray]  # the chain
    limit: float  # what an error is clipped to
    # For a relative channel, given its column: (values, level) to what the chain reads, and the way back.
    subtract: Callable[[int, NDArray, NDArray], NDArray]
    add: Callable[[int, NDArray, NDArray], NDArray]


class Window:
    """A batch of windows, with room for `room` more rows. Each starts from its `(rows, channels)`."""

    def __init__(self, layout: Layout, arithmetic: Arithmetic, start: NDArray, room: int) -> None:
        self.layout, self._arithmetic = layout, arithmetic
        self._relative = layout.columns(layout.relative)
        self._channels, self._known = len(layout.channels), layout.depth
        self._rows = np.zeros((len(start), layout.depth + room + 1, layout.width), start.dtype)
        self._rows[:, : layout.depth, : start.shape[2]] = start[:, -layout.depth :]

    def newest(self, rows: int) -> NDArray:
        return self._rows[:, self._known - rows : self._known]

    def taps(self, ahead: NDArray | None = None, missing: NDArray | None = None) -> NDArray:
        """`(batch * repeats, reads)`: what the chain reads.

        `ahead` is `(batch, channels)` and gives the next row's inputs. Those that are `missing` are held.
        """
        layout, newest = self.layout, self._rows[:, self._known - 1]
        if layout.inputs:
            held = newest[:, : self._channels]
            given = held if ahead is None else ahead
            if missing is not None:
                given = np.where(missing, held, given)
            self._rows[:, self._known, layout.input_columns] = given[:, layout.input_columns]
        rows = self._rows[:, self._known - layout.depth : self._known + 1].reshape(len(newest), -1)
        values = rows[:, layout.places + np.arange(layout.repeats)[:, None]]
        for column in self._relative:
            taps = (slice(None), column) if layout.shared else (slice(None), 0, layout.read[:, 1] == column)
            values[taps] = self._arithmetic.subtract(column, values[taps], newest[:, column, None])
        return values.reshape(-1, layout.reads)

    def predict(self, ahead: NDArray | None = None, missing: NDArray | None = None) -> NDArray:
        """One pass: the next `(batch, steps, width)`."""
        layout, newest = self.layout, self._rows[:, self._known - 1]
        outputs = self._arithmetic.evaluate(self.taps(ahead, missing))
        if layout.shared:
            rows = outputs.reshape(len(newest), self._channels, -1).swapaxes(1, 2)
        elif layout.inputs or layout.states:
            rows = self._rows[:, self._known, None].copy()
            rows[:, 0, layout.written] = outputs
        else:
            rows = outputs.reshape(len(newest), -1, self._channels)
        for column in self._relative:
            if column not in layout.input_columns:
                rows[:, :, column] = self._arithmetic.add(column, rows[:, :, column], newest[:, column, None])
        return rows

    def append(self, rows: NDArray) -> None:
        self._rows[:, self._known : self._known + rows.shape[1]] = rows
        self._known += rows.shape[1]

    def measure(self, predicted: NDArray, sample: NDArray, missing: NDArray) -> None:
        """Append a `(batch, channels)` sample. What is `missing` takes its value from the `predicted` row."""
        layout, limit, row = self.layout, self._arithmetic.limit, predicted.copy()
        row[:, : self._channels] = np.where(missing, predicted[:, : self._channels], sample)
        if layout.states:
            errors = (row - predicted)[:, layout.forecast_columns]
            row[:, self._channels + layout.states :] = np.clip(errors, -limit, limit)
        self.append(row[:, None])


def forecast(
    layout: Layout,
    arithmetic: Arithmetic,
    past: NDArray,
    future: NDArray,
    missing: NDArray[np.bool_],
) -> NDArray:
    """The rows of `future` as they are forecast from `past`, and from `future`'s own inputs.

    Both are `(batch, rows, channels)`, scaled as the window holds them. `missing` spans the rows of both.
    With states or gaps the past is taken row by row, as after a reset: the first row fills the window.
    """
    known, horizon = past.shape[1], future.shape[1]
    if layout.states or known < layout.depth or missing[:, known - layout.depth : known].any():
        window = Window(layout, arithmetic, np.where(missing[:, :1], 0, past[:, :1]), known + horizon)
        for row in range(1, known):
            predicted = window.predict(past[:, row], missing[:, row])
            window.measure(predicted[:, 0], past[:, row], missing[:, row])
    else:
        window = Window(layout, arithmetic, past, horizon)
    step = 0
    while step < horizon:
        rows = window.predict(future[:, step], missing[:, known + step])[:, : horizon - step]
        window.append(rows)
        step += rows.shape[1]
    return window.newest(horizon)[:, :, : len(layout.channels)]
