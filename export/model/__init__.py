"""The float predictor: a window of lagged samples, per-channel scaling and a chain of layers."""

from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from export.base import limits
from export.errors import UserError
from export.model import activations, window
from export.model.window import Arithmetic, Layout

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

LONGEST_WARMUP = 2**16 - 1  # a chip counts it in 16 bits
WINDOW_VALUES = 2**15  # a chip's tables give a place in the window in 16 bits


@dataclass(frozen=True, eq=False)
class Dense:
    """`weight @ x + bias`, through one of `export.model.activations` if it names one."""

    kind: ClassVar = "dense"
    weight: Floats  # (outputs, inputs)
    bias: Floats
    activation: str | None = None

    def __call__(self, x: Floats) -> Floats:
        return activations.apply(self.activation, x @ self.weight.T + self.bias)


@dataclass(frozen=True, eq=False)
class Monomials:
    """Its inputs, followed by products. Each row of `pairs` names two earlier values to multiply."""

    kind: ClassVar = "monomials"
    pairs: Ints  # (products, 2)

    @classmethod
    def up_to(cls, degree: int, inputs: int) -> "Monomials":
        """Every monomial of `inputs` variables from degree 1 to `degree`, lower degrees first."""
        place: dict[tuple[int, ...], int] = {(i,): i for i in range(inputs)}
        pairs = []
        for order in range(2, degree + 1):
            for term in combinations_with_replacement(range(inputs), order):
                place[term] = len(place)
                pairs.append((place[term[:-1]], term[-1]))
        return cls(np.array(pairs, dtype=np.int64).reshape(-1, 2))

    def __call__(self, x: Floats) -> Floats:
        values = np.empty((x.shape[1] + len(self.pairs), len(x)))
        values[: x.shape[1]] = x.T
        for place, (a, b) in enumerate(self.pairs.tolist(), x.shape[1]):
            np.multiply(values[a], values[b], out=values[place])
        return values.T


Layer = Dense | Monomials


@dataclass(frozen=True, eq=False)
class Model(Layout):
    """A trained predictor.

    A sample `x` is scaled to `(x - offset) / scale` and clipped to ±1, so `offset ± scale` is the model's
    range. Input `j * len(channels) + c` is channel `c`, `lags[j]` samples before the newest. The last layer
    is a `Dense` with no activation; it gives the next `steps` scaled rows, to which `skip @ inputs` is added.
    They are clipped to ±1 too, and fed back when the horizon is longer. `Layout` says what changes with
    inputs, states and taps.
    """

    name: str
    channels: tuple[str, ...]
    lags: tuple[int, ...]
    offset: Floats
    scale: Floats
    layers: tuple[Layer, ...]
    examples: Floats  # (rows, channels) of the signal, NaN at gaps: what quantisation is fitted and scored on
    skip: Floats | None = None  # (outputs, inputs)
    horizon: int = 1  # the steps that it was trained to forecast
    interval: Floats | None = None  # (horizon, channels): half the width of the 90% interval
    dt: float | None = None  # seconds between samples
    lyapunov_time: float | None = None  # in samples
    bits: int | None = None  # the word length asked for; None lets export choose
    notes: dict[str, Any] = field(default_factory=dict)  # how it was trained and what it scored, as JSON
    precision: str | None = None  # the name of the one that its budget allows; None lets export choose
    inputs: tuple[str, ...] = ()  # channels that are known for the steps ahead
    observed: tuple[str, ...] = ()  # channels that are forecast only to be fed back
    relative: tuple[str, ...] = ()  # channels that are read and forecast as (x - newest x) / scale
    shared: bool = False  # the chain takes one channel, and is evaluated for each
    states: int = 0  # values within ±1 that each pass writes and the next reads; they start at 0
    warmup: int = 0  # rows until the states have settled
    taps: Ints | None = None  # (reads, 2): the lag and the column of each value that the chain reads
    free_run: bool = False  # it was trained to run on its inputs alone
    calibration: Floats | None = None  # the detector's
    headroom: bool = True  # samples get room far beyond the range, where that costs no accuracy
    private: bool = True  # its file must not hold the rows that it was trained on
    simulated: bool = False  # its examples are its own simulation, since those rows were not at hand

    def __post_init__(self) -> None:
        limits.require("the number of channels", len(self.channels), limits.CHANNELS)
        limits.require("the number of lags", len(self.lags), limits.DEPTH)
        limits.require("the window's length", self.depth, limits.DEPTH)
        limits.require("the horizon", self.horizon, limits.HORIZON)
        limits.require("the state's warm-up", self.context, LONGEST_WARMUP)
        window_rows = self.depth + bool(self.inputs)
        limits.require("the number of values in the window", window_rows * self.width, WINDOW_VALUES)
        for width in self.widths:
            limits.require("a layer's width", width, limits.WIDTH)
        limits.require("the number of weights", self.weights, limits.WEIGHTS)
        if problem := self._problem():
            raise UserError(f"the model is not valid: {problem}.")

    @property
    def widths(self) -> list[int]:
        """The number of inputs, then of values out of each layer."""
        widths = [self.reads]
        for layer in self.layers:
            widths.append(len(layer.bias) if isinstance(layer, Dense) else widths[-1] + len(layer.pairs))
        return widths

    @property
    def steps(self) -> int:
        """Rows that one pass emits."""
        return self.widths[-1] // len(self.written)

    @property
    def weights(self) -> int:
        """Those that are stored. A pass multiplies by each `repeats` times."""
        dense = sum(layer.weight.size for layer in self.layers if isinstance(layer, Dense))
        return dense + (0 if self.skip is None else self.skip.size)

    def scaled(self, samples: Floats) -> Floats:
        """As the window holds them. A relative channel is clipped only as a pass reads it."""
        limit = np.where(np.isin(self.channels, self.relative), np.inf, 1)
        return np.clip((samples - self.offset) / self.scale, -limit, limit)

    @property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(
            self.evaluate,
            limit=1,
            subtract=lambda _, values, level: np.clip(values - level, -1, 1),
            add=lambda _, outputs, level: outputs + level,
        )

    def evaluate(self, inputs: Floats) -> Floats:
        """One pass: scaled `(batch, inputs)` to scaled `(batch, outputs)`."""
        values = inputs
        for layer in self.layers:
            values = layer(values)
        return np.clip(values if self.skip is None else values + inputs @ self.skip.T, -1, 1)

    def forecast(self, windows: Floats, horizon: int, inputs: Floats | None = None) -> Floats:
        """`(batch, rows, channels)` samples, oldest first, to `(batch, horizon, channels)` forecasts.

        `inputs` is `(batch, horizon, len(self.inputs))`; without it, the last ones are held. NaN is missing.
        """
        rows = np.full((len(windows), horizon, len(self.channels)), np.nan)
        if inputs is not None:
            rows[:, :, self.input_columns] = inputs
        for batch in batches(len(windows), self.repeats * sum(self.widths) + windows.shape[1] // 8):
            past, future = self.scaled(windows[batch]), self.scaled(rows[batch])
            missing = np.concatenate([np.isnan(past), np.isnan(future)], axis=1)
            rows[batch] = window.forecast(self, self.arithmetic, past, future, missing)
        return rows * self.scale + self.offset

    def _problem(self) -> str | None:
        channels, widths = len(self.channels), self.widths
        if problem := self.layout_problem(widths[-1] // max(len(self.written), 1)):
            return problem
        if not self.layers or not isinstance(self.layers[-1], Dense) or self.layers[-1].activation:
            return "its last layer must be dense, with no activation"
        if widths[-1] % len(self.written):
            return f"{widths[-1]} outputs are not whole rows of {len(self.written)} values"
        if self.bits not in (None, 16, 32):
            return f"words have 16 or 32 bits, not {self.bits}"
        if self.examples.shape[1:] != (channels,):
            return f"its examples have shape {self.examples.shape}, for {channels} channels"
        arrays: list[tuple[str, Floats | None, tuple[int, ...]]] = [
            ("offset", self.offset, (channels,)),
            ("scale", self.scale, (channels,)),
            ("linear path", self.skip, (widths[-1], widths[0])),
            ("interval", self.interval, (self.horizon, channels)),
        ]
        for number, (layer, inputs, outputs) in enumerate(
            zip(self.layers, widths, widths[1:], strict=False), 1
        ):
            if isinstance(layer, Dense):
                if not activations.is_valid(layer.activation):
                    return f"layer {number} has the unknown activation {layer.activation!r}"
                arrays.append((f"layer {number}", layer.weight, (outputs, inputs)))
                arrays.append((f"bias {number}", layer.bias, (outputs,)))
            elif ((layer.pairs < 0) | (layer.pairs >= np.arange(inputs, outputs)[:, None])).any():
                return f"layer {number} multiplies a value that does not exist yet"
        for what, array, shape in arrays:
            if array is not None and array.shape != shape:
                return f"its {what} has shape {array.shape}, not {shape}"
            if array is not None and not np.isfinite(array).all():
                return f"its {what} is not finite"
        return None if (self.offset + self.scale > self.offset).all() else "its range is empty"


def batches(windows: int, values: int) -> list[slice]:
    """As many windows at a time as keep the `values` of each one's pass in the cache."""
    size = 2**17 // values + 1
    return [slice(start, start + size) for start in range(0, windows, size)]


def lagged(windows: NDArray, lags: tuple[int, ...]) -> NDArray:
    """The `(batch, inputs)` that `lags` pick from `(batch, rows, channels)`, whose last row is the newest."""
    return windows[:, -1 - np.array(lags)].reshape(len(windows), len(lags) * windows.shape[2])
