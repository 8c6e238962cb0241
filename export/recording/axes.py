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
CALENDAR = ("year", "month", "day", "hour", "minute", "second")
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
    for column in numeric:
        if column in found:
            continue
        steps = _steps(column)
        if is_named(column) and (_is_only_time(column) or _rises(steps) or _rises(-steps, strictly=True)):
            found.append(column)
        elif len(numeric) > 1 and len(steps) and np.mean(steps > 0) > 0.99:
            # By its shape alone: a counter anywhere, or even steps with only counters before them.
            leads = all(
                other in found and _counts(other) for other in table.columns if other.number < column.number
            )
            leads = leads or (column is numeric[0] and not found)
            slack = 0.02 if column.heading and column.heading.casefold() != "x" else 0.5
            even = np.mean(np.abs(steps / np.median(steps) - 1) < slack) > 0.9
            if _counts(column) or (leads and even):
                found.append(column)
    return sorted(found, key=lambda column: column.number)


def is_named(column: Column) -> bool:
    """Whether the heading speaks of a time or a count."""
    said = set(words(column.heading))
    known = TIME_WORDS | LIKELY_TIME_WORDS | COUNT_WORDS
    return bool(said) and (bool(said & (TIME_WORDS | {"elapsed", "index"})) or said <= known | set(SECONDS))


def best(columns: list[Column], table: Table) -> Axis | None:
    """The time that `columns` give: in a known unit if possible, and then with the most even steps."""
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

    def merit(axis: Axis) -> tuple[bool, bool, float, bool]:
        steps = np.diff(axis.ticks)
        steps = steps[~np.isnan(steps)] if not np.isnan(steps).all() else np.zeros(1)
        even = np.mean(np.abs(steps - np.median(steps)) < np.abs(np.median(steps)) / 2)
        return bool(steps.any()), axis.seconds is not None, round(float(even), 1), not axis.counts

    axis = max(axes, key=merit, default=None)
    if axis is None or not merit(axis)[0]:
        return None
    if np.isinf(axis.ticks).any() or np.nanmax(np.abs(axis.ticks)) > 1e30:
        raise UserError(f"{table.place(int(np.nanargmax(np.abs(axis.ticks))))} has no finite {axis.name!r}.")
    return axis


def _from_number(column: Column) -> Axis:
    name, ticks, present = column.name, column.values, column.present
    said = words(column.heading)
    low, high = (present.min(), present.max()) if len(present) else (0, 0)
    unit = column.unit.strip("()[] ").casefold()
    stated = [word for word in [*said, unit] if word in SECONDS]
    if stated:
        return Axis(name, ticks, SECONDS[stated[-1]])
    timely = bool(set(said) & (TIME_WORDS | LIKELY_TIME_WORDS))
    if "date" in said and low >= 1e7 and high < 3e7:
        return Axis(
            name, _dated({"year": ticks // 10_000, "month": ticks // 100 % 100, "day": ticks % 100}), 1.0
        )
    for seconds, word in (
        (1.0, "seconds"),
        (1e-3, "milliseconds"),
        (1e-6, "microseconds"),
        (1e-9, "nanoseconds"),
    ):
        if (timely or not said) and low * seconds > 9e8 and high * seconds < 2.5e9:
            return Axis(name, ticks, seconds, remark=f"{name!r} was read as {word} since 1970.")
    # Days since 1900 look like seconds since midnight, until they step by an hour or a minute.
    like_days, step = SPREADSHEET_DAYS[0] < low and high < SPREADSHEET_DAYS[1], _usual_step(column)
    by_the_clock = abs(step * 1440 - round(step * 1440)) < 0.01 and abs(step * 1e3 - round(step * 1e3)) > 0.1
    if like_days and (
        {"date", "datum", "datetime"} & set(said) or (timely and by_the_clock and step > 1 / 1500)
    ):
        return Axis(name, ticks, DAY, remark=f"{name!r} was read as a spreadsheet's count of days.")
    if not timely and _counts(column):
        span = high - low + 1
        return Axis(name, _unwrapped(ticks, span) if span in (2**8, 2**16) else ticks, None, counts=True)
    fractional = bool((present % 1).any())
    if like_days:
        timely = fractional = False
    # Whole numbers that jitter come from a tick counter, which seldom counts seconds.
    if (timely and (fractional or np.mean(_steps(column) == step) > 0.95)) or (fractional and not said):
        return Axis(name, ticks, 1.0, remark=f"{name!r} has no unit, and was read as seconds.")
    return Axis(
        name, ticks, None, remark=f"{name!r} has no unit. Head it like 'time (ms)' to give the period."
    )


def _calendar(columns: list[Column]) -> dict[str, Column]:
    """The columns of a date that is split into year, month and so on."""
    parts = {column.heading.casefold(): column for column in columns if column.kind is Kind.NUMBER}
    return (
        {part: parts[part] for part in CALENDAR if part in parts} if {"year", "month"} <= set(parts) else {}
    )


def _dated(parts: dict[str, Floats]) -> Floats:
    table = pd.DataFrame({"day": 1.0} | parts)
    return dates.since_epoch(pd.to_datetime(table.where(table.abs() < 1e4), errors="coerce", utc=True))


def _is_only_time(column: Column) -> bool:
    said = set(words(re.sub(r"[(\[/].*", "", column.heading)))
    return bool(said & TIME_WORDS) and said <= TIME_WORDS | set(SECONDS) | {"t", "stamp"}


def _steps(column: Column) -> Floats:
    present = column.present
    return np.diff(present[np.abs(present) < 1e30])


def _usual_step(column: Column) -> float:
    steps = _steps(column)
    return float(np.median(steps)) if len(steps) else 0.0


def _rises(steps: Floats, strictly: bool = False) -> bool:
    """A restart or two is allowed. A slow signal that wanders is not."""
    ups, downs = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if strictly:
        return ups == len(steps) > 0 and bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.1) > 0.9)
    return bool(ups > 0 and downs <= ups / 20)


def _counts(column: Column) -> bool:
    steps = _steps(column)
    return len(steps) > 0 and bool(np.mean(np.abs(steps) == 1) > 0.7)


def _unwrapped(ticks: Floats, period: float) -> Floats:
    """A clock that passes midnight, or a counter that overflows, goes on rising."""
    known = ~np.isnan(ticks)
    rising = ticks.copy()
    rising[known] += period * np.cumsum(np.diff(ticks[known], prepend=ticks[known][:1]) < -period / 2)
    return rising
