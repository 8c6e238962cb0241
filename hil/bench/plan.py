"""What a bench is asked to send and to forecast."""

from dataclasses import dataclass

from export.base import limits
from export.errors import UserError

VALUES = 100_000_000  # the most that one run may forecast: they are all kept in memory


@dataclass(frozen=True)
class Plan:
    """What is sent and asked for: the options of `python -m hil`, under the same names."""

    horizon: int = 1
    every: int = 1
    samples: int | None = None
    score_from: int | None = None
    free_run: int | None = None
    intervals: bool = False

    def require(self, rows: int, channels: int) -> int:
        """Refuse a plan that does not suit a series of this size. Returns the number of samples to send."""
        samples = rows if self.samples is None else min(self.samples, rows)
        limits.require("the number of samples", samples, limits.ROWS)
        limits.require("the horizon", self.horizon, limits.HORIZON)
        limits.require("the spacing of forecasts", self.every, limits.ROWS)
        for option, row, least in ("--score-from", self.score_from, 0), ("--free-run", self.free_run, 1):
            if row is not None and not least <= row < samples:
                raise UserError(
                    f"{option} {row} leaves nothing to score. Give a row from {least} to {samples - 1:,}."
                )
        if (values := -(-samples // self.every) * channels * self.horizon) > VALUES:
            raise UserError(
                f"the run would forecast {values:,} values, and the limit is {VALUES:,}. Raise --every, or "
                "lower --samples or --horizon."
            )
        return samples
