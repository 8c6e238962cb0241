"""Which columns count time or rows, and the time that they give."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from export.errors import UserError
from export.model import Floats
from export.recording import dates
from export.recording.measures import DAY, SECONDS, words
from export.recording.table import Column, Kind, Table

TIME_WORDS = {"time", "timestamp", "datetime", "date", "zeit", "datum", "temps", "tiempo", "tempo", "tijd"}
# These name a time or a count only if the column also rises: `t` may be a temperature.
LIKELY_TIME_WORDS = {"t", "ts", "elapsed", "uptime", "epoch", "unix", "utc", "clock", "runtime"}
COUNT_WORDS = {
    "index",
    "idx",
    "sample",
    "samples",
    "row",
    "seq",
    "sequence",
    "counter",
    "frame",
    "packet",
    "#",
}
COUNT_WORDS |= {"n", "i", "k", "no", "nr", "id", "step", "record", "tick", "ticks", "number", "unnamed"}
CALENDAR = {  # the first mm is the month, and a second the minute
    "year": "year yr yyyy yy",
    "month": "month mon mo mm",
    "day": "day dy dd",
    "hour": "hour hr hh",
    "minute": "minute mn mm",
    "second": "second sec ss",
}
LATEST = 1e30
UNIX_SECONDS = 9e8, 2.5e9  # 1998 and 2049
SPREADSHEET_DAYS = 25_569, 73_051  # 1970 and 2100


@dataclass(frozen=True, eq=False)
class Axis:
    """When each row was taken."""

    name: str
    ticks: Floats  # NaN where a row has no time
    seconds: float | None  # in one tick
    counts: bool = False  # it numbers the rows
    remark: str = ""


def find(table: Table) -> list[Column]:
    """The columns that are time, date or index, and so are no signal."""
    if table.all_signals:
        return []
    found = [column for column in table.columns if column.kind in (Kind.DATE, Kind.CLOCK)]
    found += _calendar(table.columns).values()
    numeric = [column for column in table.columns if column.kind is Kind.NUMBER]
    for column in [column for column in numeric if column not in found]:
        # It leads if there is no time yet, and only an index stands before it.
        leads = all(other in found and _is_index(other) for other in found + numeric[: numeric.index(column)])
        by_shape = len(numeric) > 1 and _looks_like_time(column, leads)
        if by_shape or _is_called_time(column, leads):
            found.append(column)
    return sorted(found, key=lambda column: column.number)


def is_named(column: Column) -> bool:
    """Whether the heading speaks of a time or a count."""
    said = set(words(column.heading))
    known = TIME_WORDS | LIKELY_TIME_WORDS | COUNT_WORDS
    return bool(said) and (bool(said & (TIME_WORDS | {"elapsed", "index"})) or said <= known | set(SECONDS))


def best(columns: list[Column], table: Table) -> Axis | None:
    """The time that `columns` give: in a known unit if possible, and then with the most even steps."""
    for column in columns:
        if (wild := np.abs(column.values) > LATEST).any():
            row = int(wild.argmax())
            raise UserError(
                f"{column.name!r} is {column.values[row]:g} at {table.place(row)}, which is no time."
            )
    calendar = _calendar(columns)
    axes = [_from_number(column) for column in columns if column.kind is Kind.NUMBER]
    if calendar:
        ticks = _dated({part: column.values for part, column in calendar.items()})
        axes = [axis for axis in axes if axis.name not in {column.name for column in calendar.values()}]
        axes.append(Axis(", ".join(column.name for column in calendar.values()), ticks, 1.0))
    days = [column for column in columns if column.kind is Kind.DATE]
    axes += [Axis(column.name, column.values, 1.0) for column in days]
    for column in columns:
        if column.kind is Kind.CLOCK and days and not (days[0].present % DAY).any():
            axes.insert(0, Axis(f"{days[0].name}, {column.name}", days[0].values + column.values, 1.0))
        elif column.kind is Kind.CLOCK:
            axes.append(Axis(column.name, _unwrapped(column.values, DAY), 1.0))

    def merit(axis: Axis) -> tuple[bool, float, bool]:
        steps = np.diff(axis.ticks)
        steps = steps[~np.isnan(steps)]
        even = np.mean(np.abs(steps - np.median(steps)) < np.abs(np.median(steps)) / 2)
        return axis.seconds is not None, round(float(even), 1), not axis.counts

    moving = [axis for axis in axes if np.nan_to_num(np.diff(axis.ticks)).any()]
    return max(moving, key=merit) if len(moving) > 1 else next(iter(moving), None)


def _is_called_time(column: Column, leads: bool) -> bool:
    """A column headed just `time` is the time. Under a name that only hints at it, the values must agree."""
    bare = set(words(re.sub(r"[(\[/].*", "", column.heading)))
    if bare & TIME_WORDS and bare <= TIME_WORDS | set(SECONDS) | {"t", "stamp"}:
        return True
    if not is_named(column):
        return False
    steps = _steps(column)
    rises = np.sum(steps < 0) < np.sum(steps > 0) / 20  # a restart or two is allowed
    terse = len(column.heading) == 1  # such as T, I or h
    return bool(_is_even(steps, 0.5) or (rises and (leads or not terse)))


def _looks_like_time(column: Column, leads: bool) -> bool:
    """A counter, or even steps in a column that leads or has no name. With only one of those, very even."""
    steps = _steps(column)
    if np.sum(steps > 0) <= 0.99 * len(steps):
        return False
    nameless = column.heading.casefold() in ("", "x")
    even = _is_even(steps, 0.5 if leads and nameless else 0.02)
    return _counts(column) or (even and (leads or nameless))


def _from_number(column: Column) -> Axis:
    name, ticks, said = column.name, column.values, words(column.heading)
    if stated := [word for word in [*said, column.unit.strip("()[] ").casefold()] if word in SECONDS]:
        return Axis(name, ticks, SECONDS[stated[-1]])
    if "date" in said and _within(column, 1e7, 3e7):
        parts = {"year": ticks // 10_000, "month": ticks // 100 % 100, "day": ticks % 100}
        return Axis(name, _dated(parts), 1.0)
    if guess := _guess_unit(column):
        return Axis(name, ticks, guess[0], remark=f"{name!r} has no unit, and was read as {guess[1]}.")
    if _counts(column):
        span = np.ptp(column.present) + 1
        return Axis(name, _unwrapped(ticks, span) if span in (2**8, 2**16) else ticks, None, counts=True)
    return Axis(name, ticks, None, remark=f"{name!r} has no unit. A heading like 'time (ms)' would give one.")


def _guess_unit(column: Column) -> tuple[float, str] | None:
    """The seconds in one tick of a time that states no unit, and that unit in words."""
    said, steps = set(words(column.heading)), _steps(column)
    timely = bool(said & (TIME_WORDS | LIKELY_TIME_WORDS))
    if not len(steps) or (said and not timely):
        return None
    for unit in "seconds", "milliseconds", "microseconds", "nanoseconds":
        if _within(column, *(end / SECONDS[unit] for end in UNIX_SECONDS)):
            return SECONDS[unit], f"{unit} since 1970"
    step = float(np.median(steps))
    if _within(column, *SPREADSHEET_DAYS):
        # These look like seconds since midnight, unless they step by whole minutes and by no round number.
        minutes = step * 1440
        by_the_clock = (
            minutes > 0.9 and abs(minutes - round(minutes)) < 0.01 and abs(step - round(step, 3)) > 1e-4
        )
        return (DAY, "a spreadsheet's days") if by_the_clock or said & {"date", "datum", "datetime"} else None
    # Whole numbers that jitter come from a tick counter, which seldom counts seconds.
    return (
        (1.0, "seconds") if (column.present % 1).any() or (timely and np.mean(steps == step) > 0.95) else None
    )


def _within(column: Column, low: float, high: float) -> bool:
    return bool(len(column.present) and low < column.present.min() and column.present.max() < high)


def _calendar(columns: list[Column]) -> dict[str, Column]:
    """The columns of a date that is split into year, month and so on."""
    parts: dict[str, Column] = {}
    for column in columns:
        fits = (part for part, names in CALENDAR.items() if column.heading.casefold() in names.split())
        if column.kind is Kind.NUMBER and (part := next((part for part in fits if part not in parts), None)):
            parts[part] = column
    return parts if {"year", "month"} <= set(parts) else {}


def _dated(parts: dict[str, Floats]) -> Floats:
    table = pd.DataFrame({"day": 1.0} | parts)
    return dates.since_epoch(pd.to_datetime(table.where(table.abs() < 1e4), errors="coerce", utc=True))


def _steps(column: Column) -> Floats:
    present = column.present
    return np.diff(present[np.abs(present) <= LATEST])


def _is_even(steps: Floats, slack: float) -> bool:
    usual = np.median(steps) if len(steps) else 0
    return bool(np.sum(np.abs(steps - usual) < slack * abs(usual)) > 0.9 * len(steps))


def _is_index(column: Column) -> bool:
    return _counts(column) and not TIME_WORDS & set(words(column.heading))


def _counts(column: Column) -> bool:
    steps = _steps(column)
    return len(steps) > 0 and bool(np.mean(np.abs(steps) == 1) > 0.7)


def _unwrapped(ticks: Floats, period: float) -> Floats:
    """A clock that passes midnight, or a counter that overflows, goes on rising."""
    known = ~np.isnan(ticks)
    rising = ticks.copy()
    rising[known] += period * np.cumsum(np.diff(ticks[known], prepend=ticks[known][:1]) < -period / 2)
    return rising
