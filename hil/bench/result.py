"""What a bench found, and how accurate the board's forecasts were."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from device.foretick import ANOMALY, WARMING
from export.model import Floats, Ints, batches, scoring
from export.protocol.identity import Identity
from hil.bench.cost import Cost

if TYPE_CHECKING:
    from host.alarms import AlarmScore


@dataclass(frozen=True, eq=False)
class Result:
    """Values are in the signal's own units."""

    identity: Identity
    emulated: bool
    channels: tuple[str, ...]
    targets: tuple[str, ...]
    series: Floats  # (rows, channels): the truth, with what a free run kept from the board
    origins: Ints  # the rows after which the board forecast
    rows: Floats  # (origins, horizon, channels): what it sent back, with the channels that are no targets
    half_widths: Floats | None  # (origins, horizon, targets) of the 90% intervals, if they were asked for
    status: Ints  # (rows,) the flags of ftk_status
    scores: Floats  # (rows,) anomaly scores
    blame: Ints | None  # (rows,) the channel that each score points to
    mismatches: int
    first_mismatch: str | None
    cost: Cost
    scored_from: int  # accuracy leaves out the forecasts made before this row
    free_run: int | None = None  # from this row on, the board was sent only the inputs
    labels: Floats | None = None  # (rows,), not 0 during a fault; NaN where it does not count
    nonsense: str | None = None  # why the signal does not suit the forecaster
    trained_on: bool = False  # rows that the model trained on are among those scored
    remarks: tuple[str, ...] = ()

    @cached_property
    def forecasts(self) -> Floats:
        """`(origins, horizon, targets)`."""
        return self.rows if self.targets == self.channels else self.rows[:, :, self._columns]

    @property
    def alarms(self) -> NDArray[np.bool_]:
        """`(rows,)`: whether the board judged the signal abnormal."""
        return self.status & ANOMALY != 0

    @cached_property
    def alarm_score(self) -> "AlarmScore | None":
        """How the alarms match the labels, if there are any."""
        if self.labels is None:
            return None
        from host import alarms

        return alarms.score(self.alarms, self.labels)

    @property
    def passed(self) -> bool:
        """Whether every value matched the reference, and the run makes sense."""
        return not self.mismatches and (self.labels is not None or self.nonsense is None)

    @property
    def rms(self) -> dict[str, float]:
        """The RMS error of each target, over all steps."""
        return dict(zip(self.targets, np.sqrt(self.squared_error.mean(axis=0)).tolist(), strict=True))

    @cached_property
    def squared_error(self) -> Floats:
        """`(horizon, targets)`: its mean. NaN where there is nothing to compare with."""
        return self._mean(lambda scored, errors: errors**2)

    @cached_property
    def coverage(self) -> float | None:
        """The share of true values that lay inside their intervals."""
        if (widths := self.half_widths) is None:
            return None
        stated = self._mean(lambda scored, errors: ~np.isnan(widths[scored])).sum()
        inside = self._mean(lambda scored, errors: np.abs(errors) <= widths[scored]).sum()
        return float(inside / stated) if stated > 0 else None

    @cached_property
    def relative_error(self) -> Floats:
        """`(horizon, targets)`: 1 - R². NaN for a target that is constant."""
        return self.squared_error / np.where(self._variance > 0, self._variance, np.nan)

    @property
    def r2(self) -> Floats:
        """By step, averaged over the targets that vary."""
        errors = self.relative_error
        varying = ~np.isnan(errors[0])
        return 1 - errors[:, varying].mean(axis=1) if varying.any() else errors[:, 0]

    @cached_property
    def nmse_db(self) -> Floats:
        """By step: squared error over the signal's mean square, averaged over the targets."""
        origins, squares = self.origins[self.scored], self.truth**2
        steps = range(1, self.rows.shape[1] + 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            power = np.array([squares[origins + step].sum(axis=0) for step in steps]) / len(origins)
            return 10 * np.log10((self.squared_error / power).mean(axis=1))

    @property
    def _columns(self) -> list[int]:
        return [self.channels.index(target) for target in self.targets]

    @cached_property
    def truth(self) -> Floats:
        """`(rows, targets)`."""
        return self.series[:, self._columns]

    @cached_property
    def scored(self) -> Ints:
        """Which forecasts count: those that came from a full window and have a whole future."""
        fair = np.isin(self.origins, scoring.origins(self.series, 1, self.rows.shape[1]))
        fair &= self.origins >= self.scored_from
        if self.free_run is None:
            fair &= self.status[self.origins] & WARMING == 0
        return np.flatnonzero(fair)

    @cached_property
    def _variance(self) -> Floats:
        """`(targets,)` of the truth, in which a row counts once for each scored forecast that reaches it."""
        origins, rows = self.origins[self.scored], len(self.series)
        if not len(origins):
            return np.full(len(self.targets), np.nan)
        starts = np.bincount(origins + 1, minlength=rows + 1)
        stops = np.bincount(origins + 1 + self.rows.shape[1], minlength=rows + 1)
        counts = np.cumsum(starts - stops)[:rows]
        truth, counts = self.truth[counts > 0], counts[counts > 0]
        truth = truth - truth[0]  # so that a constant has no variance at all
        return np.average((truth - np.average(truth, 0, counts)) ** 2, 0, counts)

    def _mean(self, figure: Callable[[Ints, Floats], NDArray]) -> Floats:
        """`(horizon, targets)`: the mean of a `figure` of some scored forecasts' numbers and errors."""
        total = np.zeros(self.forecasts.shape[1:])
        for batch in batches(len(self.scored), total.size):
            scored = self.scored[batch]
            truth = scoring.futures(self.truth, self.origins[scored], len(total))
            total += figure(scored, self.forecasts[scored] - truth).sum(axis=0)
        return total / (len(self.scored) or np.nan)
