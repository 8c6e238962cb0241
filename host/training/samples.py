"""The samples of a system that training may see, and the regression problems that they pose."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from export.errors import UserError
from export.model import Floats, Layer, Model, lagged, scoring
from host.systems import System

# The model's range over the samples'. It leaves room for a signal that drifts, and costs half a bit.
HEADROOM = 1.4
STRETCH = 1000  # rows
# Seeds are pairs, of the user's and one of these. So no plain seed, such as the bench's, repeats a start.
TRAINING, TEST = 1, 2


@dataclass(frozen=True, eq=False)
class Samples:
    """80% for training and 20% for validation, each `(rows, channels)` with NaN rows between stretches."""

    system: System
    training: Floats
    validation: Floats

    @classmethod
    def draw(cls, system: System, count: int, seed: int, noise: float = 0.0) -> "Samples":
        """At most `count` rows in all."""
        fifth = max(1, count // STRETCH // 5)
        stretches = measured(system, 5 * fifth, count // (5 * fifth), (seed, TRAINING), noise)
        if np.ptp(stretches, axis=1).max() <= 1e-9 * max(np.abs(stretches).max(), np.abs(system.start).max()):
            raise UserError(f"{system.name} comes to rest, so there is nothing to forecast.")
        return cls(system, joined(stretches[fifth:]), joined(stretches[:fifth]))

    @cached_property
    def range(self) -> tuple[Floats, Floats]:
        """The models' offset and scale."""
        low, high = np.nanmin(self.training, axis=0), np.nanmax(self.training, axis=0)
        return (low + high) / 2, np.where(high > low, HEADROOM * (high - low) / 2, 1.0)

    def pairs(self, series: Floats, lags: tuple[int, ...]) -> tuple[Floats, Floats]:
        """Scaled inputs, and the scaled row that follows each."""
        offset, scale = self.range
        scaled, depth = (series - offset) / scale, max(lags) + 1
        origins = scoring.origins(scaled, depth, 1)
        return lagged(scoring.windows(scaled, origins, depth), lags), scaled[origins + 1]

    def model(self, layers: tuple[Layer, ...], lags: tuple[int, ...]) -> Model:
        examples = np.concatenate([self.validation, self.training])[:20_000]
        system = self.system
        return Model(system.name, system.channels, lags, *self.range, layers, examples, dt=system.dt)


def measured(system: System, count: int, length: int, seed: tuple[int, int], noise: float) -> Floats:
    """`system.stretches`, plus white noise of `noise` times each channel's standard deviation."""
    clean = system.stretches(count, length, seed)
    return clean + noise * clean.std(axis=(0, 1)) * np.random.default_rng([*seed, 1]).normal(size=clean.shape)


def joined(stretches: Floats) -> Floats:
    """One series, with a gap after each stretch."""
    padded = np.pad(stretches, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    return padded.reshape(-1, stretches.shape[2])
