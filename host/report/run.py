"""Forecasts together with the series that they are about."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from export.model import Floats, Ints, Model, scoring
from host.training.history import thinned

WORK = 200_000_000  # multiply-adds that a report spends on one set of forecasts
MOST_VALUES = 2_000_000  # in one array of windows or forecasts
PLOTTED_CHANNELS = 4
PASS_WORK = 1000  # multiply-adds that a pass costs besides its weights
FEWEST_FORECASTS = 50  # that are scored, whatever they cost
# A plot of forecasts spans about so many swings of the signal, within these rows. More are too dense to read.
SWINGS, FEWEST_PLOTTED, MOST_PLOTTED = 12, 80, 800
SWING_ROWS = 2000  # the newest, in which swings are counted


@dataclass(frozen=True, eq=False)
class Signal:
    channels: tuple[str, ...]
    values: Floats  # (rows, channels)
    targets: list[int]  # the columns that are forecast
    dt: float | None = None
    units: Sequence[str | None] | None = None
    start_time: float | None = None  # in seconds since 1970

    def label(self, column: int) -> str:
        name, unit = self.channels[column], self.units[column] if self.units else None
        return f"{name} ({unit})" if unit and f"({unit})" not in name and f"[{unit}]" not in name else name

    def times(self, rows: Ints) -> np.ndarray:
        """Dates if they are known, or else seconds, or else the rows themselves."""
        if self.dt and self.start_time is not None:
            return np.round((self.start_time + rows * self.dt) * 1e6).astype("datetime64[us]")
        return rows * (self.dt or 1)

    @property
    def time_label(self) -> str:
        """Empty for dates."""
        if not self.dt:
            return "sample"
        return "seconds" if self.start_time is None else ""


@dataclass(frozen=True, eq=False)
class Run:
    signal: Signal
    origins: Ints  # the last row seen before each forecast, rising
    forecasts: Floats  # (origins, horizon, channels)
    interval: Floats | None  # (steps, channels) half-widths

    @classmethod
    def of(cls, model: Model, signal: Signal, origins: Ints, horizon: int, interval: bool = True) -> "Run":
        """Rows that a window lacks before the signal's first count as missing."""
        padded = np.pad(signal.values, ((model.context, 0), (0, 0)), constant_values=np.nan)
        forecasts = scoring.forecasts(model.forecast, model, padded, origins + model.context, horizon)
        return cls(signal, origins, forecasts, model.interval if interval else None)

    @property
    def series(self) -> Floats:
        return self.signal.values

    @property
    def horizon(self) -> int:
        return int(self.forecasts.shape[1])

    @cached_property
    def truth(self) -> Floats:
        return scoring.futures(self.series, self.origins, self.horizon)

    @property
    def last_value(self) -> Floats:
        """The forecasts of repeating the newest sample."""
        return np.broadcast_to(self.series[self.origins, None], self.forecasts.shape)

    def at(self, origins: Ints) -> "Run":
        """The forecasts that were made from any of `origins`."""
        keep = np.isin(self.origins, origins) & ~np.isnan(self.forecasts).any(axis=(1, 2))
        return replace(self, origins=self.origins[keep], forecasts=self.forecasts[keep])

    def thinned(self) -> "Run":
        """With no more forecasts than `MOST_VALUES` allows."""
        return self.at(thinned(self.origins, MOST_VALUES // (self.horizon * self.forecasts.shape[2])))

    def error(self, forecasts: Floats) -> Floats:
        """Mean squared error by step, over the truth's variance, averaged over the targets that vary."""
        errors = scoring.relative_error(forecasts, self.truth)[:, self.signal.targets]
        varying = ~np.isnan(errors).any(axis=0)
        return errors[:, varying].mean(axis=1) if varying.any() else errors[:, 0]


def affordable(model: Model, horizon: int, work: int = WORK) -> int:
    """How many forecasts `work` pays for."""
    passes = -(-horizon // model.steps) + (model.context if model.states else 0)
    values = (model.context + horizon) * model.width
    return max(FEWEST_FORECASTS, min(work // (passes * (model.weights + PASS_WORK)), MOST_VALUES // values))


def closing_stretch(series: Floats, origins: Ints, horizon: int) -> Ints:
    """The last of `origins` whose forecasts do not overlap, over some swings of the first column."""
    recent = series[max(0, origins[-1] - SWING_ROWS) : origins[-1] + 1, 0]
    recent = recent[~np.isnan(recent)]
    crossings = int(np.count_nonzero(np.diff(recent > recent.mean())))
    span = min(2 * SWINGS * len(recent) // (crossings + 1), MOST_PLOTTED)
    span = max(span, 3 * horizon, FEWEST_PLOTTED)
    chosen = [origins[-1]]
    for origin in origins[-2 : -span - 1 : -1]:
        if origins[-1] - span + horizon <= origin <= chosen[-1] - horizon:
            chosen.append(origin)
    return np.array(chosen[::-1])
