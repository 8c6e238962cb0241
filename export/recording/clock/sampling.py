"""Putting rows on an even grid in time, with rows of NaN where samples are missing."""

import numpy as np

from export.base import limits
from export.errors import UserError
from export.model import Floats, Ints
from export.recording.clock import steps as stepping
from export.recording.clock.axes import Axis
from export.recording.clock.steps import Flags
from export.recording.table import FEWEST_ROWS, Table

JITTER = 0.05  # of the period: less is not worth a remark
FEW = 0.05  # of the steps: up to this many odd ones are accidents, and more are a pattern
OUTAGE = 3  # times the steps around it: nothing is interpolated across a longer step
BURST_OUTAGE = 2.5  # times the pause between bursts: a longer one is a gap. Less breaks at a late burst.
ON_GRID = 0.2  # of a period: a step this near a whole number of them. More lets uneven steps fit by chance.
# Steps on the grid are lost samples, and not coarse stamps, within these two.
LONGEST_LOSS = 4  # periods in a long step
FEWEST_KEPT = 0.7  # share of the steps that lose nothing
TIGHT_SHARE = 0.8  # of the steps near the period, for a steady clock with outages. Below, rows are resampled.
MOST_UNTIMED = 0.2  # of the rows may lack a time. With more, its format is more likely misread.
# A logic analyser's rows have at least these shares. Less would refuse a square wave that is evenly sampled.
UNEVEN_EDGES, CHANGING_EDGES = 0.3, 0.9


def regularise(
    values: Floats, present: Flags, axis: Axis, table: Table, period: float | None
) -> tuple[Floats, float]:
    """The evenly sampled rows, and their period in the axis's ticks, which the user may have given."""
    rows = _ordered(present, axis, table)
    values, steps = values[rows], np.diff(axis.ticks[rows])
    step = stepping.usual(steps)
    edges = _only_edges(values, steps / step)
    if period:
        if _share_on_grid(steps / period) > 1 - FEW and step < OUTAGE * period and not edges:
            return _on_steady_clock(values, steps, period, rows, table)[0], period
        table.remarks.append("The rows were interpolated onto the period that was given.")
        return _resampled(values, steps, max(step, period), period), period

    if not axis.counts and (steady := stepping.rounded(steps, step, values)) is not None:
        period = float(steps[steady].mean())
        table.remarks.append(
            "The time stamps are too coarse to show the period, so the rows were taken as evenly spaced. "
            "If the long steps are lost samples, give --period."
        )
        return _with_gaps(values, ~steady & ((steps > period) | (steps < 0)), steps / period), period
    ratio = steps / step
    near = np.abs(ratio - 1) < stepping.NEAR - 1e-3  # a step of 1.5 periods is not near, however it rounds
    if not axis.counts:
        _refuse_no_period(steps, step, edges, axis)
    if near.mean() >= 1 - FEW or axis.counts:
        return _on_steady_clock(values, steps, step, rows, table)

    long = float(np.quantile(steps[steps > 0], 1 - FEW, method="lower"))
    breaks = (steps > BURST_OUTAGE * long) | (steps < 0)
    on_grid = _share_on_grid(ratio) > 1 - FEW
    lost_singly = on_grid and long < LONGEST_LOSS * step and near.mean() > FEWEST_KEPT
    lost_in_runs = np.mean(steps == 0) < FEW and stepping.jumps(values, steps >= long, steps < long)
    if not (lost_singly or lost_in_runs) and stepping.is_steady(steps[~breaks], long):
        table.remarks.append(
            "The time stamps are coarse or come in bursts. The rows were taken as evenly spaced."
        )
        # The rows of the first stamp and of the last may be only some of theirs.
        whole = np.trim_zeros(steps[~breaks])[1:]
        period = float((whole if len(whole) else steps[~breaks]).mean())
        return _with_gaps(values, breaks, steps / period), period
    seldom_short = np.mean(ratio < stepping.NEAR) <= FEW
    if seldom_short and np.mean(np.abs(ratio[near] - 1) < stepping.SPREAD) > TIGHT_SHARE:
        return _on_steady_clock(values, steps, step, rows, table)
    table.remarks.append(
        f"Sampling is uneven: {1 - near.mean():.0%} of the steps are far from the usual one. "
        "The rows were interpolated linearly onto an even grid, whose step --period sets."
    )
    step = float(np.quantile(steps[steps > 0], 0.75))
    period = float(steps[(steps >= 0) & (steps <= OUTAGE * step)].mean())
    return _resampled(values, steps, step, period), period


def _ordered(present: Flags, axis: Axis, table: Table) -> Ints:
    """The rows that belong on the grid, oldest first."""
    # A clock that is not yet set gives one stamp to far more rows than it does later.
    runs = np.diff(np.flatnonzero(np.r_[True, np.diff(axis.ticks) != 0, True]))
    stuck = np.repeat(runs > stepping.RUN * np.median(runs), runs)
    timed, name, remarks = ~np.isnan(axis.ticks) & ~stuck, axis.name, table.remarks
    rows, samples, timeless = map(np.flatnonzero, (timed, timed & present, ~timed & present))
    where = f", first {table.place(timeless[0])}" if len(timeless) else ""
    if len(timeless) > MOST_UNTIMED * len(timed) or len(rows) < FEWEST_ROWS:
        raise UserError(
            f"only {len(rows):,} of its {len(timed):,} rows have a {name!r}{where}. "
            "Give --time-format, or --time none."
        )
    if len(timeless):
        remarks.append(f"Rows with no {name!r} were left out: {len(timeless):,}{where}.")
    # A row with no sample holds a lost one's place, unless it is an event or belongs to a faster channel.
    if FEWEST_ROWS <= len(samples) < len(rows):
        slower = np.median(np.diff(np.flatnonzero(present[rows]))) > 1
        if slower or stepping.is_more_even(axis.ticks[samples], axis.ticks[rows]):
            remarks.append(f"Rows between the samples were left out: {len(rows) - len(samples):,}.")
            rows = samples
    steps = np.diff(axis.ticks[rows])
    if np.sum(steps < 0) > np.sum(steps > 0):
        remarks.append("The newest row comes first, so the rows were reversed.")
        rows, steps = rows[::-1], -steps[::-1]
    back = np.flatnonzero(steps < 0)
    if not np.any(steps > 0):
        raise UserError(f"{name!r} stands still in the rows that have samples. Give --time none.")
    if len(back):
        place = table.place(rows[back[0] + 1])
        if len(back) > max(1, np.sum(steps > 0) / stepping.STEPS_A_RESTART):
            raise UserError(
                f"{name!r} goes backwards {len(back):,} times, first at {place}. "
                "Sort the rows by it or, if it is not the time, give --time."
            )
        remarks.append(f"{name!r} goes backwards at {place}. Each such restart is a gap.")
    return rows


def _refuse_no_period(steps: Floats, step: float, edges: bool, axis: Axis) -> None:
    unit, scale = (" s", axis.seconds) if axis.seconds else ("", 1)
    advice = "Choose the time between samples with --period, or take the rows as they are with --time none."
    if edges:
        raise UserError(f"it has a row only where a level changes, so the rows have no period. {advice}")
    if other := stepping.second_rate(steps, step):
        raise UserError(
            f"some of its rows are {step * scale:g}{unit} apart, and others {other * scale:g}{unit}. {advice}"
        )


def _only_edges(values: Floats, ratio: Floats) -> bool:
    """Whether the rows are a logic analyser's: unevenly spaced, and each with a change of level."""
    if np.mean(np.abs(ratio - 1) > stepping.SPREAD) <= UNEVEN_EDGES or not all(map(_is_switch, values.T)):
        return False
    return bool(np.diff(values, axis=0).any(axis=1).mean() > CHANGING_EDGES)


def _is_switch(channel: Floats) -> bool:
    known = channel[~np.isnan(channel)]
    return bool(len(known) and np.all((known == known.min()) | (known == known.max())))


def _share_on_grid(periods: Floats) -> float:
    return float(np.mean((np.abs(periods - np.rint(periods)) < ON_GRID) & (periods > stepping.NEAR)))


def _on_steady_clock(
    values: Floats, steps: Floats, step: float, rows: Ints, table: Table
) -> tuple[Floats, float]:
    """Rows on a steady clock, where a step may lose samples, go back, or repeat a sample.

    A stamp that is merely late lengthens one step and shortens those after it, which make up for it.
    """
    ratio = steps / step
    shorter = np.convolve(np.clip(1 - ratio, 0, 1) * (ratio > 0), [1, 0, 1])[1:-1]
    longer = np.convolve(np.clip(ratio - 1, 0, 1), [1, 0, 1])[1:-1]
    repeats = (ratio == 0) & (longer < 0.5)
    lasts = np.abs(stepping.lasting_delay(np.where(repeats, 1, ratio))) >= stepping.NEAR
    odd = (ratio - shorter >= 1.5) | (ratio + longer < 0.5)
    breaks = ~repeats & ((odd & lasts) | (ratio < 0))
    regular = steps[~breaks & ~repeats & (longer < 1) & (ratio < 2)]
    period = float(regular.mean()) if regular.any() else step
    if regular.any() and (jitter := regular.std() / period) > JITTER:
        table.remarks.append(f"Time steps vary by {jitter:.0%}. The rows were taken as evenly spaced.")
    if repeats.any():
        where = f"{repeats.sum():,}, first {table.place(rows[repeats.argmax() + 1])}"
        table.remarks.append(f"Rows that repeat the time before were left out: {where}.")
        values = values[np.r_[True, ~repeats]]
    return _with_gaps(values, breaks[~repeats], steps[~repeats] / period), period


def _with_gaps(values: Floats, breaks: Flags, periods: Floats) -> Floats:
    """A row of NaN for each lost sample, up to a window's length in one gap and the file's own in all."""
    longest = np.clip(len(values) // max(breaks.sum(), 1), 1, limits.DEPTH)
    lost = np.where(breaks, np.clip(np.rint(periods) - 1, 1, longest), 0).astype(np.int64)
    spaced = np.full((len(values) + lost.sum(), values.shape[1]), np.nan)
    spaced[np.r_[0, np.cumsum(lost + 1)]] = values
    return spaced


def _resampled(values: Floats, steps: Floats, step: float, period: float) -> Floats:
    """Each stretch between outages starts on the grid. A switch holds its level until the next row."""
    switches = [_is_switch(channel) for channel in values.T]
    breaks = steps < 0
    if not all(switches):
        breaks |= steps > OUTAGE * step
    ticks = np.r_[0, np.cumsum(np.where(breaks, 0, steps))] / period
    if ticks[-1] > limits.ROWS:
        raise UserError(f"that period gives over {limits.ROWS:,} rows. Give a longer --period.")
    places: list[Floats] = []  # in rows, with fractions
    for stretch in np.split(np.arange(len(values)), np.flatnonzero(breaks) + 1):
        times = ticks[stretch] - ticks[stretch[0]]
        places += [np.interp(np.arange(int(times[-1] + 1e-6) + 1), times, stretch), np.full(1, np.nan)]
    place, rows = np.concatenate(places[:-1]), np.arange(len(values))
    held = np.floor(place + 1e-4)
    channels = zip(switches, values.T, strict=True)
    return np.column_stack([np.interp(held if switch else place, rows, one) for switch, one in channels])
