"""Dates and times of day that are written as plain numbers: split over columns, or packed into one."""

from dataclasses import replace
from itertools import pairwise, takewhile

import numpy as np
import pandas as pd

from export.model import Floats
from export.recording.clock import steps
from export.recording.measures import DAY, SECONDS, since_epoch, words
from export.recording.table import Column, Kind, varies

# Each part's headings and range. The first mm is the month, and a second the minute.
PARTS = {
    "year": ("year yr yyyy yy", 1900, 2100),
    "month": ("month mon mo mm", 1, 12),
    "day": ("day dy dd", 1, 31),
    "yearday": ("doy jday julianday dayofyear", 1, 366),
    "hhmm": ("hhmm hrmn hourminute", 0, 2400),
    "hour": ("hour hr hh", 0, 24),
    "minute": ("minute min mn mm", 0, 59),
    "second": ("second sec ss", 0, 60),
}
ORDERS = [  # in which columns with no headings may stand
    "year month day hour minute second",
    "day month year hour minute second",
    "month day year hour minute second",
    "year yearday hhmm second",
    "year yearday hour minute second",
    "hour minute second",
]
SEARCHED_ROWS, SEARCHED_COLUMNS = 2000, 16  # for a time with no headings. More only cost time.
PACKED_EVENNESS = 0.7  # that digits need when read as hhmmss. Less takes a plain counter for a clock.
MOVING_SHARE = 0.05  # of the rows must advance a date. With fewer, it is more likely a setting.
FRACTIONS = {SECONDS[unit]: unit for unit in ("ms", "us", "ns")}  # parts that may follow whole seconds


def split(columns: list[Column]) -> dict[str, Column]:
    """The columns of a time that is split into parts, by their headings or else by their values."""
    numeric = [column for column in columns if column.kind is Kind.NUMBER]
    parts: dict[str, Column] = {}
    for column in numeric:
        fits = [part for part in PARTS if "".join(words(column.heading)) in PARTS[part][0].split()]
        fits = [part for part in fits if part not in parts and not (part == "month" and "hour" in parts)]
        if fits:
            parts[fits[0]] = column
    if any(set(pair) <= set(parts) for pair in (("year", "month"), ("year", "yearday"), ("hour", "minute"))):
        return parts | _seconds_and_fraction(numeric)
    if pair := _seconds_and_fraction(numeric):
        return pair
    nameless = [column for column in numeric[:SEARCHED_COLUMNS] if not column.heading]
    heads = {replace(column, values=column.values[:SEARCHED_ROWS]): column for column in nameless}
    found = [_following(order.split(), [*heads][start:]) for start in range(len(heads)) for order in ORDERS]
    best = max(filter(None, found), key=lambda parts: (steps.evenness(ticks(parts)), len(parts)), default={})
    return {part: heads[column] for part, column in best.items()}


def ticks(parts: dict[str, Column]) -> Floats:
    return _seconds({part: column.values for part, column in parts.items()})


def packed(column: Column) -> tuple[Floats, str] | None:
    """Seconds and their format, if the digits spell a time: 20240131, 202401312359, 235959 or 2359."""
    digits, names = column.values, ["year", "month", "day", "hour", "minute", "second"]
    for count in 3, 4, 5, 6:
        year = 100 ** (count - 1)
        if column.within(1900 * year, 2100 * year):
            parts = {part: digits // (year // 100**place) % 100 for place, part in enumerate(names[:count])}
            seconds = _seconds(parts | {"year": digits // year})
            valid = np.isnan(seconds).mean() < 0.5 and not np.any(parts.get("hour", 0) > 24)
            if valid and steps.evenness(seconds) >= steps.evenness(digits):
                return seconds, "yyyymmddhhmmss"[: 2 * count + 2]
    if not column.within(-1, 240_000) or np.any((digits % 100 >= 60) | (digits % 10_000 >= 6000)):
        return None
    seconds, form = digits // 10_000 * 3600 + digits // 100 % 100 * 60 + digits % 100, "hhmmss"
    if column.within(-1, 2401) and column.present[0] > 0:  # a stopwatch would start at zero
        seconds, form = seconds * 60, "hhmm"
    seconds = steps.unwrapped(seconds, DAY)
    return (seconds, form) if steps.evenness(seconds) > max(steps.evenness(digits), PACKED_EVENNESS) else None


def _seconds_and_fraction(columns: list[Column]) -> dict[str, Column]:
    """Neighbours such as `tv_sec,tv_usec`, if the second makes the time more even than the first alone."""
    for whole, fraction in pairwise(columns):
        units = [SECONDS.get("".join(words(column.heading)[-1:]), 0) for column in (whole, fraction)]
        if units[0] == 1 and units[1] in FRACTIONS and fraction.within(-1, 1 / units[1]):
            both = whole.values + units[1] * fraction.values
            if steps.is_more_even(both, whole.values):
                return {"second": whole, FRACTIONS[units[1]]: fraction}
    return {}


def _fits(column: Column, part: str) -> bool:
    _, low, high = PARTS[part]
    within = column.within(low - 0.5, high + 0.5) or (part == "year" and column.within(-0.5, 99.5))
    return within and (part == "second" or not (column.present % 1).any())


def _following(order: list[str], columns: list[Column]) -> dict[str, Column]:
    """As many of the columns as fit `order` and make the time smoother, if that time keeps rising."""
    fitting = list(takewhile(lambda pair: _fits(pair[1], pair[0]), zip(order, columns, strict=False)))
    choices = [dict(fitting[:count]) for count in range(len(fitting), 1, -1)]
    times = [(ticks(parts), parts) for parts in choices if "year" in parts or "second" in parts]
    rising = [(np.std(steps.between(own)), parts) for own, parts in times if steps.rises(own)]
    if not rising:
        return {}
    best = min(rising, key=lambda pair: pair[0])[1]
    if "year" in best and best["year"].within(100, np.inf):
        return best if np.mean(steps.between(ticks(best)) > 0) > MOVING_SHARE else {}
    # Small whole numbers are common, so with no century more is asked of them.
    moving = sum(varies(column.values) for column in best.values())
    return best if len(best) > 2 and moving > 1 and steps.evenness(ticks(best)) > steps.EVEN else {}


def _seconds(parts: dict[str, Floats]) -> Floats:
    hhmm = parts.get("hhmm", 0)
    hours = (parts.get("yearday", 1) - 1) * 24 + parts.get("hour", 0) + hhmm // 100
    clock = np.asarray(hours * 3600 + (parts.get("minute", 0) + hhmm % 100) * 60 + parts.get("second", 0))
    clock = clock + sum(seconds * parts.get(unit, 0) for seconds, unit in FRACTIONS.items())
    if "year" not in parts:
        return steps.unwrapped(clock, DAY)
    year = parts["year"] + np.select([parts["year"] < 69, parts["year"] < 100], [2000, 1900], 0)
    days = pd.DataFrame({"year": year, "month": parts.get("month", 1.0), "day": parts.get("day", 1.0)})
    return since_epoch(pd.to_datetime(days.where(days.abs() < 1e4), errors="coerce", utc=True)) + clock
