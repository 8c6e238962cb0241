"""Streaming a series through a board, and checking every value that comes back."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from device.foretick.forecaster import MISSING, USUAL_ERROR, WARMING
from export import scoring
from export.base import limits
from export.errors import UserError
from export.learner import Settings
from export.model import Floats, Ints
from export.program import Program
from export.protocol.identity import Identity
from export.units import Units
from hil.bench import expected
from hil.bench.aside import aside
from hil.device import Outputs, Times
from hil.firmware import PASS, Learner
from hil.target import Connection, Target

VALUES = 100_000_000  # the most that one run may forecast: they are all kept in memory
LONG = 2000  # samples, from which it pays to work out the reference in a second process

Progress = Callable[[float], object]


@dataclass(frozen=True)
class Cost:
    """None where a board cannot tell."""

    instructions_per_pass: int | None
    instructions_per_update: int | None
    flash_bytes: int | None
    ram_bytes: int | None  # with the peak stack
    learner_bytes: int | None
    microseconds_per_sample: float | None  # to take a sample and make its forecast, by the chip's timer
    worst_microseconds: int | None


@dataclass(frozen=True, eq=False)
class Result:
    identity: Identity
    emulated: bool
    channels: tuple[str, ...]
    series: Floats  # (rows, channels)
    origins: Ints  # the rows after which the board forecast
    forecasts: Floats  # (origins, horizon, channels): the board's, in the signal's own units
    status: Ints  # (rows,) the flags of ftk_status
    scores: Floats  # (rows,) each sample's forecast error, where 1 is usual; 0 with no learner
    mismatches: int
    first_mismatch: str | None
    cost: Cost
    scored_from: int  # accuracy leaves out the forecasts made before this row

    @cached_property
    def relative_error(self) -> Floats:
        """`(horizon, channels)`: 1 - R². NaN where there is nothing to compare with."""
        forecasts, truth = self._scored
        return scoring.relative_error(forecasts, truth) if len(truth) else np.full(truth.shape[1:], np.nan)

    @property
    def r2(self) -> Floats:
        """By step, averaged over the channels that vary."""
        errors = self.relative_error
        varying = ~np.isnan(errors[0])
        return 1 - errors[:, varying].mean(axis=1) if varying.any() else errors[:, 0]

    @cached_property
    def nmse_db(self) -> Floats:
        """By step: squared error over the signal's mean square, averaged over channels."""
        forecasts, truth = self._scored
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = ((forecasts - truth) ** 2).sum(axis=0) / (truth**2).sum(axis=0)
            return 10 * np.log10(ratios.mean(axis=1))

    @cached_property
    def _scored(self) -> tuple[Floats, Floats]:
        """The forecasts that came from a full window and have a whole future, and that future."""
        horizon = self.forecasts.shape[1]
        fair = np.isin(self.origins, scoring.origins(self.series, 1, horizon)) & (
            self.origins >= self.scored_from
        )
        fair &= self.status[self.origins] & (WARMING | MISSING) == 0
        return self.forecasts[fair], scoring.futures(self.series, self.origins[fair], horizon)


def run(
    series: Floats,
    program: Program | None = None,
    learner: str | Learner | Settings | None = None,
    *,
    horizon: int = 1,
    every: int = 1,
    channels: Sequence[str] | None = None,
    score_from: int | None = None,
    progress: Progress | None = None,
    **where: Any,
) -> Result:
    """Bench `series`, `(rows, channels)` in its own units with NaN at gaps.

    `where` has the fields of `Target`. A learner alone starts from nothing, so is scored on the second half.
    """
    series = np.asarray(series, np.float64)
    series = series[:, None] if series.ndim == 1 else series
    _require_sound(series, horizon, every, score_from)
    with Target(**where).connect(series.shape[1], program, learner) as connection:
        return check(connection, series, horizon, every, channels, progress, score_from)


def check(
    connection: Connection,
    series: Floats,
    horizon: int = 1,
    every: int = 1,
    channels: Sequence[str] | None = None,
    progress: Progress | None = None,
    score_from: int | None = None,
) -> Result:
    """Bench a board that has seen no sample yet."""
    _require_sound(series, horizon, every, score_from)
    program, learner = connection.firmware.program, connection.firmware.learner
    names = tuple(
        channels or (program.channels if program else (f"x{c + 1}" for c in range(series.shape[1])))
    )
    units = program.units if program else units_for(series)
    samples = units.encode(series)
    reference = partial(
        expected.outputs, samples, program, learner, horizon, every, board=connection.firmware.board
    )
    with aside(reference) if len(samples) >= LONG else nullcontext(reference) as reference_outputs:
        outputs, times = _stream(connection, samples, horizon, every, progress)
        mismatches = expected.compare(outputs, reference_outputs(), every, names)
    return Result(
        connection.device.identity,
        connection.emulator is not None,
        names,
        series,
        np.arange(0, len(series), every),
        units.decode(outputs.forecasts),
        outputs.status,
        outputs.scores / USUAL_ERROR,
        *mismatches,
        _cost(connection, times),
        scored_from=(0 if program else len(series) // 2) if score_from is None else score_from,
    )


def units_for(series: Floats) -> Units:
    """Units for a learner alone.

    They follow from the first rows, with room for 64 times their range, so that later samples do not change
    even the rounding of a forecast. Only a series that outgrows that room gets units that cover all of it.
    """
    rows = series[~np.isnan(series).any(axis=1)]
    low, high = rows[:100].min(axis=0), rows[:100].max(axis=0)
    low, high = low - 32 * (high - low), high + 32 * (high - low)
    least, most = np.nanmin(series, axis=0), np.nanmax(series, axis=0)
    roomy = (low <= least) & (most <= high)
    return Units.covering(np.where(roomy, low, least), np.where(roomy, high, most))


def _require_sound(series: Floats, horizon: int, every: int, score_from: int | None) -> None:
    if series.ndim != 2 or np.isinf(series).any() or np.isnan(series).any(axis=1).all():
        raise UserError("a series must be rows of finite numbers, with NaN only at gaps.")
    require_size(len(series), series.shape[1], horizon, every, score_from)


def require_size(samples: int, channels: int, horizon: int, every: int, score_from: int | None) -> None:
    limits.require("the number of samples", samples, limits.ROWS)
    limits.require("the horizon", horizon, limits.HORIZON)
    limits.require("the spacing of forecasts", every, limits.ROWS)
    if score_from and score_from >= samples:
        raise UserError(f"--score-from {score_from} leaves nothing to score: there are {samples:,} samples.")
    if (values := -(-samples // every) * channels * horizon) > VALUES:
        raise UserError(
            f"the run would forecast {values:,} values, and the limit is {VALUES:,}. Raise --every, or lower "
            "--samples or --horizon."
        )


def _stream(
    connection: Connection, samples: Ints, horizon: int, every: int, progress: Progress | None
) -> tuple[Outputs, Times | None]:
    """Counting instructions slows an emulator, so it counts a few of the last samples only."""
    device, emulator = connection.device, connection.emulator
    total, done = 2 * len(samples) + 4 * samples[::every].size * horizon, 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done / total)

    def part(start: int, stop: int | None) -> Outputs:
        return device.run(samples[start:stop], horizon, every, -start % every, advance)

    if emulator is None:
        return part(0, None), device.times()
    counted = min(32, max(1, 64 // horizon) * every)
    start = max(0, len(samples) - counted) // every * every
    parts = [part(0, start)]
    device.times()
    emulator.counting = True
    parts.append(part(start, start + counted))
    emulator.counting = False
    times = device.times() if emulator.keeps_time else None
    parts.append(part(start + counted, None))
    return Outputs.joined(parts), times


def _cost(connection: Connection, times: Times | None) -> Cost:
    emulator, image, firmware = connection.emulator, connection.image, connection.firmware
    per_pass = per_update = flash = ram = None
    if emulator and image:
        flash, ram = image.flash_bytes, image.static_bytes + (emulator.peak_stack() or image.stack_bytes)
        per_pass = emulator.instructions(PASS) if firmware.program else None
        per_update = emulator.instructions("ftk_forecaster_push") if firmware.learner else None
        if per_pass and per_update:  # a push also feeds the model and runs it once
            per_update -= per_pass + (emulator.instructions("ftk_predictor_push") or 0)
    return Cost(
        None if per_pass is None else round(per_pass),
        None if per_update is None else round(per_update),
        flash,
        ram,
        firmware.learner.state_bytes if firmware.learner else 0,
        times.mean if times else None,
        times.worst if times else None,
    )
