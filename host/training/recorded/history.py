"""The rows that one fit may see, and the units that it works in."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from export.model import Dense, Floats, Ints, Layer, Model
from export.quantise.examples import excerpt
from export.recording import Recording
from export.scoring import futures, origins
from host.training.budget import random_layers
from host.training.recorded.growth import growth

HEADROOM = 3.0  # a model's range, over the signal's
DRIFT_ROOM = 8.0  # and on top of that, in multiples of how far the signal's level has wandered
DRIFTING = 0.25  # the share of a channel's variance that lies between eighths of the recording
AHEAD = 0.5  # of the recording's length: how long after it the range and intervals allow for steady growth
GLITCH = 4.0  # a lone sample is cut back to this many times the reach of the others


class History:
    """A recording up to row `end`. `rows` holds it in standard deviations from its mean."""

    def __init__(
        self, recording: Recording, end: int | None = None, horizon: int = 1, bits: int | None = None
    ) -> None:
        values = recording.values[:end]
        known = values[~np.isnan(values[:, 0])]
        low, high = _ordinary_range(known)
        self.middle = middle = low / 2 + high / 2
        self._half = half = np.where(high > low, high / 2 - low / 2, np.where(middle, np.abs(middle), 1))
        known = (np.clip(known, low, high) - middle) / half  # within ±1, so that no square overflows
        deviation = np.where(high > low, known.std(axis=0), 1)
        levels = np.array([part.mean(axis=0) for part in np.array_split(known, 8)])

        self.mean, self.deviation = middle + half * known.mean(axis=0), half * deviation
        self.rows = (np.clip(values, low, high) - self.mean) / self.deviation
        self.drifting = levels.var(axis=0) > DRIFTING * deviation**2
        self.growth = growth(self.rows)
        self._wander = np.ptp(levels, axis=0)
        self._examples = excerpt(values)
        self.share = len(values) / len(recording.values)
        self.channels, self.dt, self.horizon, self.bits = recording.channels, recording.dt, horizon, bits

    def scale(self, headroom: float) -> Floats:
        swell = np.exp(self.growth * AHEAD * len(self.rows))
        return self._half * (headroom * swell + DRIFT_ROOM * self._wander)

    def origins(self, lags: tuple[int, ...], steps: int, most: int) -> Ints:
        return thinned(origins(self.rows, max(lags) + 1, steps), most)

    def pairs(self, rows: Ints, lags: tuple[int, ...], steps: int) -> tuple[Floats, Floats]:
        """A model's inputs at each of `rows`, and the outputs that it should give."""
        inputs = self.rows[rows[:, None] - np.array(lags)]
        return inputs.reshape(len(rows), -1), futures(self.rows, rows, steps).reshape(len(rows), -1)

    def level(self, lags: int, rows: int) -> Floats:
        """The matrix that takes the inputs to `rows` copies of each drifting channel's newest sample."""
        return np.kron(np.tile(np.eye(1, lags), (rows, 1)), np.diag(self.drifting))

    def to_scaled(self, headroom: float, rows: int) -> tuple[Floats, Floats]:
        """The gain and shift that take so many of `rows`, side by side, to a model's scaled units."""
        scale = self.scale(headroom)
        return np.tile(self.deviation / scale, rows), np.tile((self.mean - self.middle) / scale, rows)

    def model(
        self,
        lags: tuple[int, ...],
        layers: tuple[Layer, ...],
        skip: Floats | None = None,
        headroom: float = HEADROOM,
    ) -> Model:
        """Layers in scaled units as a model. Its interval, not yet calibrated, takes flash already."""
        scale, interval = self.scale(headroom), np.zeros((self.horizon, len(self.channels)))
        return Model(
            "model", self.channels, lags, self.middle, scale, layers, self._examples, skip,
            horizon=self.horizon, interval=interval, dt=self.dt, bits=self.bits,
        )  # fmt: skip

    def rescaled(self, lags: tuple[int, ...], layers: tuple[Dense, ...], skip: Floats | None = None) -> Model:
        """Layers in the units of `rows` as a model."""
        gain_in, shift_in = self.to_scaled(HEADROOM, len(lags))
        gain_out, shift_out = self.to_scaled(HEADROOM, len(layers[-1].bias) // len(self.channels))
        chain, zero = list(layers), -shift_in / gain_in
        chain[0] = replace(
            chain[0], weight=chain[0].weight / gain_in, bias=chain[0].bias + chain[0].weight @ zero
        )
        bias = chain[-1].bias + (0 if skip is None else skip @ zero)
        chain[-1] = Dense(gain_out[:, None] * chain[-1].weight, gain_out * bias + shift_out)
        return self.model(lags, tuple(chain), None if skip is None else gain_out[:, None] * skip / gain_in)

    def sketch(self, lags: tuple[int, ...], hidden: tuple[int, ...], steps: int, skip: bool = False) -> Model:
        """A network of this shape with random weights, which is enough to tell what it would cost."""
        widths = [len(lags) * len(self.channels), *hidden, steps * len(self.channels)]
        path = random_layers([widths[0], widths[-1]])[0].weight if skip else None
        return self.model(lags, random_layers(widths), path)


def thinned(rows: Ints, most: int) -> Ints:
    """Up to `most` of `rows`, drawn at random, since a stride could lock on to a period of the signal."""
    return np.sort(np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False))


def _ordinary_range(values: Floats) -> tuple[Floats, Floats]:
    """Each channel's least and greatest value, short of rare lone samples far beyond all the others."""
    centre = np.median(values, axis=0)
    distances = np.abs(values - centre)
    sustained = sliding_window_view(distances, 3, axis=0).min(axis=2).max(axis=0)
    reach = np.maximum(sustained, np.quantile(distances, 0.998, axis=0, method="lower"))
    limit = np.where(reach > 0, GLITCH * reach, np.inf)
    return np.maximum(values.min(axis=0), centre - limit), np.minimum(values.max(axis=0), centre + limit)
