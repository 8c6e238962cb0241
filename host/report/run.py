"""Forecasts together with the series that they are about."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from export import scoring
from export.model import Floats, Ints, Model

WORK = 200_000_000  # multiply-adds that a report spends on one set of forecasts
MOST_VALUES = 2_000_000  # in one array of windows or forecasts


@dataclass(frozen=True, eq=False)
class Run:
    channels: tuple[str, ...]
    series: Floats  # (rows, channels)
    origins: Ints  # the last row seen before each forecast, rising
    forecasts: Floats  # (origins, horizon, channels)
    interval: Floats | None  # (steps, channels) half-widths
    dt: float | None

    @classmethod
    def of(cls, model: Model, series: Floats, origins: Ints, horizon: int) -> "Run":
        forecasts = model.forecast(scoring.windows(series, origins, model.depth), horizon)
        return cls(model.channels, series, origins, forecasts, model.interval, model.dt)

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

    def error(self, forecasts: Floats) -> Floats:
        """Mean squared error by step, over the truth's variance, averaged over the channels that vary."""
        errors = scoring.relative_error(forecasts, self.truth)
        varying = ~np.isnan(errors).any(axis=0)
        return errors[:, varying].mean(axis=1) if varying.any() else errors[:, 0]


def affordable(model: Model, horizon: int, work: int = WORK) -> int:
    """How many forecasts `work` pays for. A pass costs about 1,000 multiply-adds besides its weights."""
    passes = -(-horizon // model.steps)
    values = (model.depth + horizon) * len(model.channels)
    return max(50, min(work // (passes * (model.weights + 1000)), MOST_VALUES // values))


def closing_stretch(series: Floats, origins: Ints, horizon: int) -> Ints:
    """The last of `origins` whose forecasts do not overlap, over a stretch of about twelve swings."""
    recent = series[max(0, origins[-1] - 2000) : origins[-1] + 1, 0]
    recent = recent[~np.isnan(recent)]
    crossings = int(np.count_nonzero(np.diff(recent > recent.mean())))
    span = max(min(24 * len(recent) // (crossings + 1), 800), 3 * horizon, 80)
    chosen = [origins[-1]]
    for origin in origins[-2 : -span - 1 : -1]:
        if origins[-1] - span + horizon <= origin <= chosen[-1] - horizon:
            chosen.append(origin)
    return np.array(chosen[::-1])
