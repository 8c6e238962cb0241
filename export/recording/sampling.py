"""Putting rows on an even grid in time, with rows of NaN where samples are missing."""

import numpy as np
from numpy.typing import NDArray

from export.base import limits
from export.errors import UserError
from export.model import Floats, Ints
from export.recording.axes import Axis
from export.recording.table import FEWEST_ROWS, Table

JITTER = 0.05  # of the period: less is not worth a remark

Flags = NDArray[np.bool_]


def regularise(values: Floats, axis: Axis, table: Table, remarks: list[str]) -> tuple[Floats, float]:
    """The evenly sampled rows, and their period in the axis's ticks."""
    rows = _ordered(values, axis, table, remarks)
    ticks, values = axis.ticks[rows], values[rows]
    steps = np.diff(ticks)
    usual = float(np.median(steps[steps > 0]))
    ratio = steps / usual
    odd = np.mean(np.abs(ratio - 1) >= 0.499)  # the share of steps that are not about the usual one
    on_grid = np.mean((np.abs(ratio - np.rint(ratio)) < 0.2) & (ratio > 0.5)) > 0.95

    if odd <= 0.05 or (on_grid and (odd <= 0.3 or axis.counts)):
        breaks, repeats = _slips(ratio)
        regular = steps[~breaks & ~repeats]
        period, jitter = float(regular.mean()), regular.std() / regular.mean()
        if jitter > JITTER:
            remarks.append(f"Time steps vary by {jitter:.0%}. The rows were taken as evenly spaced.")
        if repeats.any():
            where = f"{repeats.sum():,}, first {table.place(rows[repeats.argmax() + 1])}"
            remarks.append(f"Rows that repeat the time before were left out: {where}.")
        return _with_gaps(values[np.r_[True, ~repeats]], breaks[~repeats], steps[~repeats] / period), period

    long = float(np.quantile(steps[steps > 0], 0.95, method="lower"))
    breaks = (steps > 2.5 * long) | (steps < 0)
    period = float(steps[~breaks].mean())
    if _is_steady(steps[~breaks], long):
        remarks.append("The time stamps are coarse or come in bursts. The rows were taken as evenly spaced.")
        # The rows of the first stamp and of the last may be only some of theirs.
        whole = np.trim_zeros(steps[~breaks])[1:]
        period = float(whole.mean()) if len(whole) else period
        return _with_gaps(values, breaks, steps / period), period
    remarks.append(
        f"Sampling is uneven: {odd:.0%} of the steps are far from the usual one. "
        "The rows were interpolated linearly onto an even grid."
    )
    return _resampled(values, steps, breaks, period), period


def _ordered(values: Floats, axis: Axis, table: Table, remarks: list[str]) -> Ints:
    """The rows that have a time, oldest first."""
    rows = np.flatnonzero(~np.isnan(axis.ticks))
    timeless = np.flatnonzero(np.isnan(axis.ticks) & ~np.isnan(values).all(axis=1))
    if len(timeless) > len(values) / 5 or len(rows) < FEWEST_ROWS:
        where = f", first {table.place(timeless[0])}" if len(timeless) else ""
        raise UserError(f"only {len(rows):,} of its {len(values):,} rows have a {axis.name!r}{where}.")
    if len(timeless):
        remarks.append(
            f"Rows with no {axis.name!r} were left out: {len(timeless):,}, first {table.place(timeless[0])}."
        )
    steps = np.diff(axis.ticks[rows])
    if np.sum(steps < 0) > np.sum(steps > 0):
        remarks.append("The newest row comes first, so the rows were reversed.")
        rows, steps = rows[::-1], -steps[::-1]
    back = np.flatnonzero(steps < 0)
    if len(back):
        place = table.place(rows[back[0] + 1])
        if len(back) > max(1, np.sum(steps > 0) / 20):
            raise UserError(
                f"{axis.name!r} goes backwards {len(back):,} times, first at {place}. "
                "Sort the rows by it or, if it is not the time, rename it."
            )
        remarks.append(f"{axis.name!r} goes backwards at {place}. Each such restart is a gap.")
    return rows


def _slips(ratio: Floats) -> tuple[Flags, Flags]:
    """Of steps measured in usual ones, those that lose samples or go back, and those that repeat one.

    A stamp that is merely late lengthens one step and shortens its neighbour, which makes up for it.
    """
    shorter = np.convolve(np.clip(1 - ratio, 0, 1) * (ratio > 0), [1, 0, 1])[1:-1]
    longer = np.convolve(np.clip(ratio - 1, 0, 1), [1, 0, 1])[1:-1]
    return (ratio - shorter >= 1.5) | (ratio < 0), (ratio == 0) & (longer < 0.5)


def _is_steady(steps: Floats, long: float) -> bool:
    """Whether every run of rows takes the same time, to within one long step."""
    ticks, run = np.cumsum(steps), max(1, min(100, len(steps) // 3))
    spans = ticks[run:] - ticks[:-run]
    return len(spans) > 0 and bool(np.quantile(np.abs(spans - np.median(spans)), 0.9) <= 1.05 * long)


def _with_gaps(values: Floats, breaks: Flags, periods: Floats) -> Floats:
    """A row of NaN for each lost sample, up to a window's length in one gap and the file's own in all."""
    longest = np.clip(len(values) // max(breaks.sum(), 1), 1, limits.DEPTH)
    lost = np.where(breaks, np.clip(np.rint(periods) - 1, 1, longest), 0).astype(np.int64)
    spaced = np.full((len(values) + lost.sum(), values.shape[1]), np.nan)
    spaced[np.r_[0, np.cumsum(lost + 1)]] = values
    return spaced


def _resampled(values: Floats, steps: Floats, breaks: Flags, period: float) -> Floats:
    """Each stretch between breaks starts on the grid. A missing cell spoils the grid points around it."""
    ticks = np.r_[0, np.cumsum(np.where(breaks, 0, steps))] / period
    pieces = []
    for stretch in np.split(np.arange(len(values)), np.flatnonzero(breaks) + 1):
        times = ticks[stretch] - ticks[stretch[0]]
        grid = np.arange(int(times[-1] + 1e-6) + 1)
        pieces.append(np.column_stack([np.interp(grid, times, channel) for channel in values[stretch].T]))
        pieces.append(np.full((1, values.shape[1]), np.nan))
    return np.vstack(pieces[:-1])
