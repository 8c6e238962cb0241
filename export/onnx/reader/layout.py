"""Which values of a window a network's inputs are, and which of the following rows its outputs are."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from export.errors import UserError
from export.model import Floats, Ints, scoring
from export.onnx.reader.foreign import Foreign
from export.onnx.reader.tracing import Shape

FEWEST_WINDOWS, MOST_WINDOWS = 20, 300  # that layouts are compared on: fewer mislead, and more cost time
MOST_TRIED, MOST_COMPARED = 20_000, 200  # ways to read the tensors, and those of them that are run
CONVINCING = 0.5  # another layout must leave under this share of the usual one's error, and of the variance
WARMUP = 64  # rows that a state is given to settle. More delay the chip's first forecast.


@dataclass(frozen=True)
class Roles:
    """The recording's channels, and by their columns what the user has said of them."""

    channels: tuple[str, ...]
    targets: list[int]  # in the user's order
    inputs: list[int]
    lags: tuple[int, ...] | None

    @property
    def columns(self) -> list[int]:
        return list(range(len(self.channels)))

    def without(self, columns: list[int]) -> list[int]:
        return [column for column in self.columns if column not in columns]

    def listing(self, columns: list[int]) -> str:
        return ", ".join(self.channels[column] for column in columns)


@dataclass(frozen=True)
class Layout:
    taps: Ints  # (values, 2): the lag and the column of each sample that the network takes
    outputs: Ints  # (steps, columns): where each forecast lies among the network's outputs
    columns: list[int]
    states: int  # that are fed back. A network's other states are zeros at each window's start.
    description: str

    @property
    def context(self) -> int:
        return max(int(self.taps[:, 0].max()), 0) + (WARMUP if self.states else 1)

    def run(
        self, function: Callable[[Floats], Floats], width: int, series: Floats, ends: Ints, rows: int = WARMUP
    ) -> Iterator[tuple[Floats, Floats]]:
        """A network's inputs and outputs at `ends`. With a state, first at the earlier of so many `rows`."""
        state = np.zeros((len(ends), width - len(self.taps)))
        for age in reversed(range(rows if self.states else 1)):
            inputs = np.hstack([series[ends[:, None] - age - self.taps[:, 0], self.taps[:, 1]], state])
            outputs = function(inputs)
            state = outputs[:, -self.states :] if self.states else state
            yield inputs, outputs

    def forecast(self, foreign: Foreign, series: Floats, ends: Ints) -> Floats:
        """`(len(ends), steps, channels)`. A channel that the network does not give holds its value."""
        *_, (_, outputs) = self.run(foreign.network, foreign.network.inputs, series, ends)
        rows = np.repeat(series[ends, None], len(self.outputs), axis=1)
        rows[:, :, self.columns] = outputs[:, self.outputs]
        return rows


def choose(foreign: Foreign, examples: Floats, roles: Roles) -> Layout:
    """The usual layout for the network's shapes, unless another forecasts the `examples` far better.

    Several input tensors have no usual layout, so there the best is taken.
    """
    layouts = _layouts(foreign, roles)

    def error(layout: Layout) -> float:
        steps = len(layout.outputs)
        ends = scoring.origins(examples, layout.context, steps, MOST_WINDOWS)
        if len(ends) < FEWEST_WINDOWS:
            return np.inf
        truth = scoring.futures(examples, ends, steps)
        errors = scoring.relative_error(layout.forecast(foreign, examples, ends), truth)
        return float(np.nan_to_num(errors[:, roles.targets]).mean())

    errors = list(map(error, layouts))
    best = int(np.argmin(errors))
    return layouts[best if len(foreign.windows) > 1 or errors[best] < CONVINCING * min(errors[0], 1) else 0]


def _layouts(foreign: Foreign, roles: Roles) -> list[Layout]:
    """All that the shapes allow, the usual one first."""
    windows, layouts, ranks = foreign.windows, [], []
    tables = all(map(_is_table, [*windows.values(), foreign.outputs[0]]))
    # A network with a state takes one row at a time. Given more, it starts afresh on each window.
    one_row = foreign.network.inputs - foreign.states <= len(roles.channels) + len(roles.inputs)
    states = foreign.states if one_row else 0
    given = list(_given(foreign, roles))
    for oldest_first, (outputs, columns, by_channel, gives) in product((True, False), given):
        ways = [
            list(_taken(name, shape, roles, oldest_first, len(outputs), alone=len(windows) == 1))
            for name, shape in windows.items()
        ]
        for parts in islice(product(*ways), MOST_TRIED // len(given)):
            taps = np.concatenate([part[0] for part in parts])
            if len(set(taps[:, 1])) == len(roles.channels) and _all_differ(taps):
                description = f"reads {'; '.join(part[2] for part in parts)}, and gives {gives}"
                layouts.append(Layout(taps, outputs, columns, states, description))
                # A square tensor is usually laid out like the other one.
                ranks.append((not oldest_first, tables and parts[0][1] != by_channel))
    if not given:
        raise UserError(
            f"its output, of shape {list(foreign.outputs[0])}, is not whole rows of the {len(roles.targets)} "
            "channels to forecast. Name those that it takes with --columns, and gives with --targets."
        )
    if not layouts:
        rows = foreign.network.inputs // len(roles.channels)
        shapes = " and ".join(str(list(shape)) for shape in windows.values())
        if roles.lags and len(windows) == 1 and rows != len(roles.lags):
            raise UserError(f"it takes {rows} rows, and --lags lists {len(roles.lags)}.")
        raise UserError(
            f"its input, of shape {shapes}, is not whole rows of the recording's {len(roles.channels)} "
            "channels. Choose them with --columns, and those that it reads ahead with --inputs."
        )
    return [layouts[n] for n in sorted(range(len(ranks)), key=ranks.__getitem__)[:MOST_COMPARED]]


def _given(foreign: Foreign, roles: Roles) -> Iterator[tuple[Ints, list[int], bool, str]]:
    """The ways to read the outputs: their places and columns, whether a channel at a time, and in words."""
    shapes = foreign.outputs[: len(foreign.outputs) - foreign.state_tensors]
    # An output for each target is one table. Any other outputs, such as a last state, are not forecasts.
    shape = (len(shapes), *shapes[0]) if shapes == shapes[:1] * len(roles.targets) else shapes[0]
    choices = sorted(roles.targets), roles.targets, roles.without(roles.inputs), roles.columns
    for columns in _distinct(*choices):
        for by_channel in _orders(shape, len(columns)):
            places = _places(math.prod(shape), len(columns), by_channel)
            what = f" of {roles.listing(columns)}" if columns != roles.columns else ""
            what += ", a channel at a time" if by_channel and min(places.shape) > 1 else ""
            yield places, columns, by_channel, f"the next {len(places)}{what}"
            if len(places) > 1 and any(len(places) in window for window in foreign.windows.values()):
                yield places[-1:], columns, by_channel, f"in its last row the next 1{what}"


def _taken(
    name: str, shape: Shape, roles: Roles, oldest_first: bool, steps: int, alone: bool
) -> Iterator[tuple[Ints, bool, str]]:
    """The ways to read an input tensor: its taps, whether a channel at a time, and in words."""
    size, targets = math.prod(shape), sorted(roles.targets)
    named = [[column] for column in roles.columns if roles.channels[column].casefold() == name.casefold()]
    parts = targets, roles.inputs, roles.without(roles.inputs), roles.without(targets)
    singles = ([column] for column in roles.columns)
    groups = [roles.columns] if alone else named or _distinct(roles.columns, *parts, *singles)
    # A flat tensor may end with the inputs for the row that is forecast.
    tails = [[], roles.inputs] if alone and roles.inputs and not _is_table(shape) else [[]]
    for columns, tail in product(groups, tails):
        known, rows = np.isin(columns, roles.inputs), (size - len(tail)) // len(columns)
        ages = list(range(rows))[:: -1 if oldest_first else 1]
        if not rows or (roles.lags and (not oldest_first or (alone and rows != len(roles.lags)))):
            continue
        ages = list(roles.lags) if roles.lags and rows == len(roles.lags) else ages
        leads = sorted({0, 1, steps}) if known.any() and not tail else [0]
        for by_channel, lead in product(_orders((size - len(tail),) if tail else shape, len(columns)), leads):
            taps = np.array([(0, 0)] * (size - len(tail)) + [(-1, column) for column in tail])
            places = _places(size - len(tail), len(columns), by_channel)
            taps[places, 0], taps[places, 1] = np.array(ages)[:, None] - lead * known, columns
            listed = ", ".join(map(str, ages if rows < 8 else [*ages[:2], "...", ages[-1]]))
            words = "rows " if alone else f"in {name!r} rows of {roles.listing(columns)} "
            words += f"that are {listed} samples old"
            words += ", a channel at a time" if by_channel and min(places.shape) > 1 else ""
            if lead:
                words += f", with the inputs from {lead} later"
            elif tail:
                words += ", then the next inputs"
            yield taps, by_channel, words


def _all_differ(taps: Ints) -> bool:
    lags, columns = taps.T
    return len(np.unique(lags * (columns.max() + 1) + columns)) == len(taps)


def _distinct(*groups: list[int]) -> list[list[int]]:
    return [list(group) for group in dict.fromkeys(map(tuple, groups)) if group]


def _places(size: int, channels: int, by_channel: bool) -> Ints:
    """`(rows, channels)`: where each value lies in the flattened tensor."""
    return np.arange(size).reshape(channels, -1).T if by_channel else np.arange(size).reshape(-1, channels)


def _is_table(shape: Shape) -> bool:
    return sum(size > 1 for size in shape) > 1


def _orders(shape: Shape, channels: int) -> list[bool]:
    """The ways in which a tensor can hold rows: False for a row at a time, and True for a channel."""
    if math.prod(shape) % channels:
        return []
    if not _is_table(shape):
        return [False] if channels in (1, math.prod(shape)) else [False, True]
    sizes = [size for size in shape if size > 1]
    return [by_channel for by_channel, size in ((False, sizes[-1]), (True, sizes[0])) if size == channels]
