"""Which columns count time or rows, and so are no signal."""

import re

import numpy as np

from export.model import Floats
from export.recording.measures import SECONDS, words
from export.recording.table import Column, Kind, Table

TIME_WORDS = {"time", "timestamp", "datetime", "date", "zeit", "datum", "temps", "tiempo", "tempo", "tijd"}
# These name a time or a count only if the column also rises: `t` may be a temperature.
LIKELY_TIME_WORDS = {"t", "ts", "elapsed", "uptime", "epoch", "unix", "utc", "clock", "runtime"}
COUNT_WORDS = {"index", "idx", "sample", "samples", "row", "seq", "sequence", "counter", "frame", "packet"}
COUNT_WORDS |= {"#", "n", "i", "k", "no", "nr", "id", "step", "record", "tick", "ticks", "number", "unnamed"}
CALENDAR = {  # the first mm is the month, and a second the minute
    "year": "year yr yyyy yy",
    "month": "month mon mo mm",
    "day": "day dy dd",
    "hour": "hour hr hh",
    "minute": "minute mn mm",
    "second": "second sec ss",
}
LATEST = 1e30


def find(table: Table) -> list[Column]:
    if table.regular:
        return []
    found = [column for column in table.columns if column.kind in (Kind.DATE, Kind.CLOCK)]
    found += calendar(table.columns).values()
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


def calendar(columns: list[Column]) -> dict[str, Column]:
    """The columns of a date that is split into year, month and so on."""
    parts: dict[str, Column] = {}
    for column in columns:
        fits = (part for part, names in CALENDAR.items() if column.heading.casefold() in names.split())
        if column.kind is Kind.NUMBER and (part := next((part for part in fits if part not in parts), None)):
            parts[part] = column
    return parts if {"year", "month"} <= set(parts) else {}


def steps_of(column: Column) -> Floats:
    present = column.present
    return np.diff(present[np.abs(present) <= LATEST])


def counts(column: Column) -> bool:
    steps = steps_of(column)
    return len(steps) > 0 and bool(np.mean(np.abs(steps) == 1) > 0.7)


def _is_called_time(column: Column, leads: bool) -> bool:
    """A column headed just `time` is the time. Under a name that only hints at it, the values must agree."""
    bare = set(words(re.sub(r"[(\[/].*", "", column.heading)))
    if bare & TIME_WORDS and bare <= TIME_WORDS | set(SECONDS) | {"t", "stamp"}:
        return True
    if not is_named(column):
        return False
    steps = steps_of(column)
    rises = np.sum(steps < 0) < np.sum(steps > 0) / 20  # a restart or two is allowed
    terse = len(column.heading) == 1  # such as T, I or h
    return bool(_is_even(steps, 0.5) or (rises and (leads or not terse)))


def _looks_like_time(column: Column, leads: bool) -> bool:
    """A counter, or even steps in a column that leads or has no name. With only one of those, very even."""
    steps = steps_of(column)
    if np.sum(steps > 0) <= 0.99 * len(steps):
        return False
    nameless = column.heading.casefold() in ("", "x")
    even = _is_even(steps, 0.5 if leads and nameless else 0.02)
    return counts(column) or (even and (leads or nameless))


def _is_even(steps: Floats, slack: float) -> bool:
    usual = np.median(steps) if len(steps) else 0
    return bool(np.sum(np.abs(steps - usual) < slack * abs(usual)) > 0.9 * len(steps))


def _is_index(column: Column) -> bool:
    return counts(column) and not TIME_WORDS & set(words(column.heading))
