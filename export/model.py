"""The float predictor: a window of lagged samples, per-channel scaling and a chain of layers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from export.base import limits
from export.errors import UserError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "elu": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
}


@dataclass(frozen=True, eq=False)
class Dense:
    """`weight @ x + bias`, through one of `ACTIVATIONS` if it names one."""

    weight: Floats  # (outputs, inputs)
    bias: Floats
    activation: str | None = None

    def __call__(self, x: Floats) -> Floats:
        sums = x @ self.weight.T + self.bias
        return ACTIVATIONS[self.activation](sums) if self.activation else sums


@dataclass(frozen=True, eq=False)
class Monomials:
    """Its inputs, followed by products. Each row of `pairs` names two earlier values to multiply."""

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
class Model:
    """A trained predictor.

    A sample `x` is scaled to `(x - offset) / scale` and clipped to ±1, so `offset ± scale` is the model's
    range. Input `j * len(channels) + c` is channel `c`, `lags[j]` samples before the newest. The last layer
    is a `Dense` with no activation; it gives the next `steps` scaled rows, to which `skip @ inputs` is added.
    They are clipped to ±1 too, and fed back when the horizon is longer.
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

    def __post_init__(self) -> None:
        limits.require("the number of channels", len(self.channels), limits.CHANNELS)
        limits.require("the number of lags", len(self.lags), limits.DEPTH)
        limits.require("the window's length", self.depth, limits.DEPTH)
        limits.require("the horizon", self.horizon, limits.HORIZON)
        for width in self.widths:
            limits.require("a layer's width", width, limits.WIDTH)
        limits.require("the number of weights", self.weights, limits.WEIGHTS)
        if problem := self._problem():
            raise UserError(f"the model is not valid: {problem}.")

    @property
    def depth(self) -> int:
        """Rows in the window."""
        return max(self.lags) + 1

    @property
    def widths(self) -> list[int]:
        """The number of inputs, then of values out of each layer."""
        widths = [len(self.lags) * len(self.channels)]
        for layer in self.layers:
            widths.append(len(layer.bias) if isinstance(layer, Dense) else widths[-1] + len(layer.pairs))
        return widths

    @property
    def steps(self) -> int:
        """Rows that one pass emits."""
        return self.widths[-1] // len(self.channels)

    @property
    def weights(self) -> int:
        """Multiply-adds in one pass."""
        dense = sum(layer.weight.size for layer in self.layers if isinstance(layer, Dense))
        return dense + (0 if self.skip is None else self.skip.size)

    def scaled(self, samples: Floats) -> Floats:
        return np.clip((samples - self.offset) / self.scale, -1, 1)

    def evaluate(self, inputs: Floats) -> Floats:
        """One pass: scaled `(batch, inputs)` to scaled `(batch, outputs)`."""
        values = inputs
        for layer in self.layers:
            values = layer(values)
        return np.clip(values if self.skip is None else values + inputs @ self.skip.T, -1, 1)

    def forecast(self, windows: Floats, horizon: int) -> Floats:
        """`(batch, depth, channels)` samples, oldest first, to `(batch, horizon, channels)` forecasts."""
        rows = np.empty((len(windows), horizon, len(self.channels)))
        for batch in batches(len(windows), sum(self.widths)):
            rows[batch] = roll_out(self.evaluate, self.scaled(windows[batch]), self.lags, horizon)
            rows[batch] = rows[batch] * self.scale + self.offset
        return rows

    def _problem(self) -> str | None:
        channels, widths = len(self.channels), self.widths
        if min(self.lags) < 0 or len(set(self.lags)) < len(self.lags):
            return "its lags must be distinct and not negative"
        if not self.layers or not isinstance(self.layers[-1], Dense) or self.layers[-1].activation:
            return "its last layer must be dense, with no activation"
        if widths[-1] % channels:
            return f"{widths[-1]} outputs are not whole rows of {channels} channels"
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
                if layer.activation not in (None, *ACTIVATIONS):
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


def roll_out(
    evaluate: Callable[[NDArray], NDArray], windows: NDArray, lags: tuple[int, ...], horizon: int
) -> NDArray:
    """Feed `evaluate` its own rows until there are `horizon` of them."""
    batch, known, channels = windows.shape
    rows = np.concatenate([windows, np.empty((batch, horizon, channels), windows.dtype)], axis=1)
    while known < rows.shape[1]:
        outputs = evaluate(lagged(rows[:, :known], lags))
        steps = min(outputs.shape[1] // channels, rows.shape[1] - known)
        rows[:, known : known + steps] = outputs[:, : steps * channels].reshape(batch, steps, channels)
        known += steps
    return rows[:, -horizon:]
