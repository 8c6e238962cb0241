"""Which values of a window a network's inputs are, and which of the following rows its outputs are."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from export import scoring
from export.errors import UserError
from export.model import Floats, Ints, lagged
from export.onnx.reader.foreign import Foreign

FEWEST_WINDOWS, MOST_WINDOWS = 20, 500  # that layouts are compared on
CONVINCING = 0.5  # another layout must leave under this share of the usual one's error, and of the variance


@dataclass(frozen=True)
class Layout:
    """`inputs` and `outputs` are `(rows, channels)`: where each value lies in the flattened tensor."""

    lags: tuple[int, ...]
    inputs: Ints
    outputs: Ints

    @property
    def depth(self) -> int:
        return max(self.lags) + 1

    def flattened(self, windows: Floats) -> Floats:
        return lagged(windows, self.lags)[:, np.argsort(self.inputs.ravel())]

    def __str__(self) -> str:
        lags = map(str, self.lags if len(self.lags) < 8 else [*self.lags[:2], "...", self.lags[-1]])
        taken, given = (
            " a channel at a time" * bool((np.diff(places.ravel()) != 1).any())
            for places in (self.inputs, self.outputs)
        )
        return (
            f"reads rows that are {', '.join(lags)} samples old{taken and ','}{taken}, "
            f"and gives the next {len(self.outputs)}{given and ','}{given}"
        )


def choose(foreign: Foreign, examples: Floats, lags: tuple[int, ...] | None) -> Layout:
    """The usual layout for the network's shapes, unless another forecasts the `examples` far better.

    `lags` says how many samples old each row of the input is, if the user has.
    """
    layouts = _layouts(foreign, examples.shape[1], lags)
    depth, steps = layouts[0].depth, len(layouts[0].outputs)
    ends = scoring.origins(examples, depth, steps, MOST_WINDOWS)
    if len(ends) < FEWEST_WINDOWS:
        return layouts[0]
    windows, futures = scoring.windows(examples, ends, depth), scoring.futures(examples, ends, steps)

    def error(layout: Layout) -> float:
        forecasts = foreign.network(layout.flattened(windows))[:, layout.outputs]
        return float(np.nan_to_num(scoring.relative_error(forecasts, futures)).mean())

    best = min(layouts, key=error)
    return best if error(best) < CONVINCING * min(error(layouts[0]), 1) else layouts[0]


def _layouts(foreign: Foreign, channels: int, lags: tuple[int, ...] | None) -> list[Layout]:
    """All that the shapes allow, the usual one first."""
    taken, given = foreign.shape, foreign.output_shape
    inputs, outputs = _orders(taken, channels), _orders(given, channels)
    for what, ways, shape in (("input", inputs, taken), ("output", outputs, given)):
        if not ways:
            raise UserError(
                f"its {what}, of shape {list(shape)}, is not whole rows of the recording's {channels} "
                "channels. Choose the channels with --columns."
            )
    if lags and len(lags) * channels != foreign.network.inputs:
        raise UserError(f"it takes {foreign.network.inputs // channels} rows, and --lags lists {len(lags)}.")

    def places(shape: tuple[int, ...], by_channel: bool) -> Ints:
        numbers = np.arange(math.prod(shape))
        return numbers.reshape(channels, -1).T if by_channel else numbers.reshape(-1, channels)

    orders = list(product(inputs, outputs))
    if _is_table(taken) and _is_table(given):  # a square one is like the other
        orders.sort(key=lambda pair: pair[0] != pair[1])
    ages = tuple(range(foreign.network.inputs // channels))
    return [
        Layout(own, places(taken, first), places(given, second))
        for own in ([lags] if lags else [ages[::-1], ages])
        for first, second in orders
    ]


def _is_table(shape: tuple[int, ...]) -> bool:
    return sum(size > 1 for size in shape) > 1


def _orders(shape: tuple[int, ...], channels: int) -> list[bool]:
    """The ways in which a tensor can hold rows: False for a row at a time, and True for a channel."""
    if math.prod(shape) % channels:
        return []
    if not _is_table(shape):
        return [False, True]
    sizes = [size for size in shape if size > 1]
    return [by_channel for by_channel, size in ((False, sizes[-1]), (True, sizes[0])) if size == channels]
