"""Streaming a series through a board, and checking every value that comes back."""

from collections.abc import Sequence
from dataclasses import fields, replace
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np

from device.foretick.forecaster import USUAL_ERROR
from export.errors import UserError
from export.learner import Settings
from export.model import Floats, Ints
from export.program import Program
from export.program.units import NO_SAMPLE, Units
from hil.bench import expected, sense
from hil.bench.cost import Cost
from hil.bench.plan import Plan
from hil.bench.result import Result
from hil.bench.stream import Progress, Stream
from hil.device import Outputs
from hil.firmware import Firmware, Learner
from hil.target import Connection, Target

__all__ = ["Cost", "Plan", "Result", "check", "run", "units_for"]

UNSCORED = (
    "No forecast is followed by enough samples to be scored. Give a longer signal or a shorter horizon."
)


def run(
    series: Floats,
    program: Program | None = None,
    learner: str | Learner | Settings | None = None,
    *,
    channels: Sequence[str] | None = None,
    labels: Floats | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Bench `series`, `(rows, channels)` in its own units with NaN at gaps.

    The `options` are the fields of `Plan` and of `Target`. A learner alone starts from nothing, so is scored
    on the second half.
    """
    series = np.asarray(series, np.float64)
    series = series[:, None] if series.ndim == 1 else series
    plan = {field.name: options.pop(field.name) for field in fields(Plan) if field.name in options}
    _require_sound(series, Plan(**plan))
    with Target(**options).connect(series.shape[1], program, learner) as connection:
        return check(connection, series, channels=channels, labels=labels, progress=progress, **plan)


def check(
    connection: Connection,
    series: Floats,
    horizon: int = 1,
    *,
    channels: Sequence[str] | None = None,
    labels: Floats | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Bench a board that has seen no sample yet. The `options` are the fields of `Plan`."""
    plan, firmware = Plan(horizon, **options), connection.firmware
    count, program = _require_sound(series, plan), firmware.program
    names = tuple(
        channels or (program.channels if program else (f"x{c + 1}" for c in range(series.shape[1])))
    )
    inputs, targets = _roles(firmware)
    # The rows after the last sample give the last forecasts their inputs.
    known = series[: count + plan.horizon] if inputs else series[:count]
    units = program.units if program else units_for(known)
    samples = units.encode(known)
    if plan.free_run is not None:
        samples[plan.free_run :, np.setdiff1d(range(len(names)), inputs)] = NO_SAMPLE

    with ThreadPool(1) as pool:  # unlike an executor's, its thread does not hold up an interrupt
        reference = pool.apply_async(_reference, (samples, count, connection, plan))
        outputs, cost = Stream(connection, samples, count, plan, progress).run()
        mismatches, first_mismatch = expected.compare(outputs, reference.get(), plan.every, names)

    origins = np.arange(0, count, plan.every)
    if inputs:
        origins = origins[origins + plan.horizon < len(known)]
    widths = None
    if outputs.widths is not None:
        widths = replace(units, origin=0 * units.origin).decode(outputs.widths[: len(origins)])[:, :, targets]
    if labels is not None:
        labels = np.where(np.arange(count) < (plan.score_from or 0), np.nan, labels[:count])
    result = Result(
        identity=connection.device.identity,
        emulated=connection.emulator is not None,
        channels=names,
        targets=tuple(names[column] for column in targets),
        series=series[:count],
        origins=origins,
        rows=units.decode(outputs.forecasts[: len(origins)]),
        half_widths=widths,
        status=outputs.status,
        scores=outputs.scores / USUAL_ERROR,
        blame=outputs.blame,
        mismatches=mismatches,
        first_mismatch=first_mismatch,
        cost=cost,
        scored_from=_scored_from(plan, count, program),
        free_run=plan.free_run,
        labels=labels,
    )
    remarks = () if len(result.scored) else (UNSCORED,)
    return replace(result, nonsense=sense.nonsense(result, program), remarks=remarks)


def _roles(firmware: Firmware) -> tuple[list[int], list[int]]:
    """The columns of the inputs, and of the targets."""
    if firmware.program:
        return firmware.program.input_columns, firmware.program.target_columns
    mask, columns = firmware.learner.inputs if firmware.learner else 0, range(firmware.channels)
    return [c for c in columns if mask >> c & 1], [c for c in columns if not mask >> c & 1]


def _reference(samples: Ints, count: int, connection: Connection, plan: Plan) -> Outputs:
    """What the board should answer to the first `count` samples."""
    firmware, compact = connection.firmware, connection.device.identity.compact
    whole = expected.outputs(
        samples, firmware.program, firmware.learner, plan.horizon, plan.every, plan.intervals, compact
    )
    forecasts = len(range(0, count, plan.every))
    return Outputs(
        whole.status[:count],
        whole.scores[:count],
        whole.forecasts[:forecasts],
        None if whole.blame is None else whole.blame[:count],
        None if whole.widths is None else whole.widths[:forecasts],
    )


def _scored_from(plan: Plan, count: int, program: Program | None) -> int:
    if plan.score_from is not None:
        return plan.score_from
    if plan.free_run is not None:
        return plan.free_run - 1  # whose forecast is of the first row that the board is not sent
    return 0 if program else count // 2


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


def _require_sound(series: Floats, plan: Plan) -> int:
    if series.ndim != 2 or np.isinf(series).any() or np.isnan(series[: plan.samples]).any(axis=1).all():
        raise UserError("a series must be rows of finite numbers, with NaN only at gaps.")
    return plan.require(*series.shape)
