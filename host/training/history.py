"""The rows that one fit may see, the regression problems that they pose, and the models that result."""

from copy import copy
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from export.model import Dense, Floats, Ints, Layer, Model
from export.model.scoring import futures, origins
from export.quantise.examples import excerpt
from host.training.design import Window
from host.training.growth import growth

# A model's range over the signal's. More room leaves fewer bits for the signal itself.
HEADROOM = 3.0
RELATIVE_HEADROOM = 6.0  # over the largest change within a window
DRIFT_ROOM = 8.0  # on top of HEADROOM, in multiples of how far the signal's level has wandered
PRECISE_HEADROOM = (1.4, 2.0)  # for fits that need every bit: after many rows, and after few
FEW_ROWS = 4000

PARTS = 8  # of the rows, whose means show how the level moves
WANDERING = 0.1  # the share of a channel's variance that lies between those parts
SLOW = 0.01  # the mean square of its change from row to row, over its variance
AHEAD = 0.5  # of the recording's length: how long after it the range and intervals allow for steady growth
OUTLIER_CLIP = 4.0  # lone outliers are clipped to this many times the range of the other samples


@dataclass(frozen=True, eq=False)
class Signal:
    """What every model of a signal has in common."""

    channels: tuple[str, ...]
    horizon: int = 1
    name: str = "model"
    dt: float | None = None
    bits: int | None = None
    inputs: tuple[str, ...] = ()
    observed: tuple[str, ...] = ()
    free_run: bool = False
    lyapunov_time: float | None = None
    private: bool = True

    @property
    def forecast_columns(self) -> Ints:
        return np.flatnonzero(~np.isin(self.channels, self.inputs))

    @property
    def target_columns(self) -> Ints:
        return np.flatnonzero(~np.isin(self.channels, self.inputs + self.observed))

    def fields(self) -> dict[str, Any]:
        """Those of a `Model`. Its interval is yet to be calibrated, but takes flash already."""
        return vars(self) | {"interval": np.zeros((self.horizon, len(self.channels)))}


@dataclass(frozen=True, eq=False)
class Scaling:
    """A model's range, and `scaled = gain * standardised + shift` for what it reads and what it writes."""

    offset: Floats
    scale: Floats
    gain_in: Floats
    shift_in: Floats
    gain_out: Floats
    shift_out: Floats


class History:
    """`rows` holds the `values` standardised: in standard deviations from their mean."""

    def __init__(self, signal: Signal, values: Floats, starts: tuple[int, ...] = (0,)) -> None:
        """`starts` has the first row of each separate recording among the values."""
        self.signal, self.values = signal, values
        self.pieces = np.split(values, [start for start in starts if 0 < start < len(values)])
        known = values[~np.isnan(values[:, 0])]
        low, high = _ordinary_range(known)
        self._middle = middle = low / 2 + high / 2
        self._half = half = np.where(high > low, high / 2 - low / 2, np.where(middle, np.abs(middle), 1))
        known = (np.clip(known, low, high) - middle) / half  # within ±1, so that no square overflows
        deviation = np.where(high > low, known.std(axis=0), 1)
        self.mean, self.deviation = middle + half * known.mean(axis=0), half * deviation
        self.rows = (np.clip(values, low, high) - self.mean) / self.deviation
        self.growth = growth(self.rows)

        levels = np.array([part.mean(axis=0) for part in np.array_split(known, PARTS)])
        rises = np.diff(levels, axis=0)
        slow = np.mean(np.diff(known, axis=0) ** 2, axis=0) < SLOW * deviation**2
        free = ~np.isin(signal.channels, signal.inputs) & (high > low)
        self.wandering = free & (slow | (levels.var(axis=0) > WANDERING * deviation**2))
        # A driven plant's level follows its inputs, so it is never taken for a trend.
        monotonic = (rises >= 0).all(axis=0) | (rises <= 0).all(axis=0)
        self.trending = self.wandering & monotonic & (not signal.inputs)
        self._wander = np.ptp(levels, axis=0)
        self._examples = excerpt(values)
        self.share = 1.0  # of the rows that the saved model is fitted on
        self.earlier: History | None = None  # of fewer rows: a fit may start from the one on those
        self.memo: dict[Any, Any] = {}  # for work that several designs have in common

    def assume_stationary(self) -> None:
        """For stretches from one attractor, between which any change of level or noise is chance."""
        self.wandering = self.trending = np.zeros_like(self.wandering)
        self.growth = self._wander = np.zeros_like(self.growth)

    def without(self, rows: Ints) -> "History":
        """With a gap in place of those rows, and in the same units."""
        other = copy(self)
        other.rows, other.memo = self.rows.copy(), {}
        other.rows[rows] = np.nan
        return other

    def relative(self, window: Window) -> NDArray[np.bool_]:
        """For each channel, whether this window takes it from its newest sample."""
        channels = self.wandering if window.relative else self.trending
        return np.full_like(channels, channels.any()) if window.shared else channels

    def taps(self, window: Window) -> Ints:
        """`(reads, 2)`: the lag and the channel of each value that is read, lag by lag."""
        channels = len(self.signal.channels)
        delays = np.zeros(channels, np.int64)
        delays[np.isin(self.signal.channels, self.signal.inputs)] = np.array(window.dead_times or 0) - 1
        return np.array([(lag + delays[c], c) for lag in window.lags for c in range(channels)])

    def origins(self, window: Window, most: int) -> Ints:
        return thinned(origins(self.rows, window.depth, window.steps), most)

    def pairs(self, window: Window, rows: Ints) -> tuple[Floats, Floats]:
        """What is read at each of `rows`, and what should be written; with shared weights, by channel."""
        (lags, columns), written = self.taps(window).T, self.signal.forecast_columns
        channels = len(self.signal.channels)
        inputs = self.rows.ravel()[rows[:, None] * channels + (columns - lags * channels)]
        inputs = inputs.reshape(len(rows), -1, channels)
        targets = futures(self.rows, rows, window.steps)
        if (relative := self.relative(window)).any():
            level = self.rows[rows, None] * relative
            inputs -= level
            targets -= level
        if window.shared:
            count = len(rows) * channels
            return inputs.swapaxes(1, 2).reshape(count, -1), targets.swapaxes(1, 2).reshape(count, -1)
        return inputs.reshape(len(rows), -1), targets[:, :, written].reshape(len(rows), -1)

    def scaled_pairs(self, window: Window, most: int) -> tuple[Floats, Floats]:
        """Up to `most` pairs in the units of a `precise` model."""
        inputs, targets = self.pairs(window, self.origins(window, most))
        scaling = self.scaling(window, precise=True)
        return inputs * scaling.gain_in + scaling.shift_in, targets * scaling.gain_out + scaling.shift_out

    def scaling(self, window: Window, precise: bool = False) -> Scaling:
        """A `precise` one leaves little room beyond the signal's range, and so most bits for the signal."""
        growth_factor = np.exp(self.growth * AHEAD * len(self.rows))
        if precise:
            scale = self._half * growth_factor * PRECISE_HEADROOM[len(self.rows) < FEW_ROWS]
        else:
            scale = self._half * (growth_factor * HEADROOM + DRIFT_ROOM * self._wander)
        offset, relative = self._middle, self.relative(window)
        if relative.any():
            change = self._largest_change(max(window.depth - 1, window.steps))
            scale = np.where(relative, RELATIVE_HEADROOM * growth_factor * change * self.deviation, scale)
        if window.shared:
            offset, scale = self.mean, self.deviation * np.max(scale / self.deviation)
        gain, shift = self.deviation / scale, np.where(relative, 0, (self.mean - offset) / scale)
        read = [0] if window.shared else np.arange(len(scale))
        written = [0] if window.shared else self.signal.forecast_columns
        read, written = np.tile(read, len(window.lags)), np.tile(written, window.steps)
        return Scaling(offset, scale, gain[read], shift[read], gain[written], shift[written])

    def model(
        self, window: Window, layers: tuple[Layer, ...], skip: Floats | None = None, precise: bool = True
    ) -> Model:
        """From layers in scaled units."""
        signal, scaling, lags, taps = self.signal, self.scaling(window, precise), window.lags, None
        if signal.inputs:
            lags, taps = tuple(range(window.depth)), self.taps(window)
        return Model(
            lags=lags,
            offset=scaling.offset,
            scale=scaling.scale,
            layers=layers,
            examples=self._examples,
            skip=skip,
            relative=tuple(compress(signal.channels, self.relative(window))),
            shared=window.shared,
            taps=taps,
            **signal.fields(),
        )

    def rescaled(self, window: Window, layers: tuple[Dense, ...], skip: Floats | None = None) -> Model:
        """From layers in standardised units."""
        scaling = self.scaling(window)
        chain, zero = list(layers), -scaling.shift_in / scaling.gain_in
        first = chain[0]
        chain[0] = replace(
            first, weight=first.weight / scaling.gain_in, bias=first.bias + first.weight @ zero
        )
        bias, gain = chain[-1].bias, scaling.gain_out[:, None]
        if skip is not None:
            bias, skip = bias + skip @ zero, gain * skip / scaling.gain_in
        chain[-1] = Dense(gain * chain[-1].weight, scaling.gain_out * bias + scaling.shift_out)
        return self.model(window, tuple(chain), skip, precise=False)

    def sketch(self, window: Window, hidden: tuple[int, ...], activation: str, linear_path: bool) -> Model:
        """A network of this shape with random weights."""
        scaling, random = self.scaling(window), np.random.default_rng(0).normal
        reads, writes = len(scaling.gain_in), len(scaling.gain_out)
        shapes = [(after, before) for before, after in pairwise((reads, *hidden, writes))]
        *inner, last = (Dense(random(0, s[1] ** -0.5, s), np.zeros(s[0]), activation) for s in shapes)
        skip = random(0, reads**-0.5, (writes, reads)) if linear_path else None
        return self.model(window, (*inner, replace(last, activation=None)), skip)

    def _largest_change(self, reach: int) -> Floats:
        """Of each standardised channel, within about so many rows."""
        spans = {min(2**power, reach) for power in range(reach.bit_length() + 1)}
        for span in spans - self.memo.keys():
            changes = np.abs(self.rows[span:] - self.rows[:-span])
            self.memo[span] = np.fmax.reduce(changes, axis=0, initial=0)
        largest = np.max([self.memo[span] for span in spans], axis=0)
        return np.where(largest > 0, largest, 1)


def thinned(rows: Ints, most: int) -> Ints:
    """Up to `most` of `rows`, drawn at random, since a stride could lock on to a period of the signal."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _ordinary_range(values: Floats) -> tuple[Floats, Floats]:
    """Each channel's least and greatest value, short of rare lone samples far beyond all the others."""
    centre = np.median(values, axis=0)
    distances = np.abs(values - centre)
    sustained = sliding_window_view(distances, 3, axis=0).min(axis=2).max(axis=0)
    reach = np.maximum(sustained, np.quantile(distances, 0.998, axis=0, method="lower"))
    limit = np.where(reach > 0, OUTLIER_CLIP * reach, np.inf)
    return np.maximum(values.min(axis=0), centre - limit), np.minimum(values.max(axis=0), centre + limit)
