"""Which columns count time or rows, and so are no signal."""

import re

import numpy as np

from export.recording.clock import axes, calendar, steps
from export.recording.measures import LIKELY_TIME_WORDS, SECONDS, TIME_WORDS, words
from export.recording.table import Column, Kind, Table

COUNT_WORDS = {"index", "idx", "sample", "samples", "row", "seq", "sequence", "counter", "frame", "packet"}
COUNT_WORDS |= {"#", "n", "i", "k", "no", "nr", "id", "step", "record", "tick", "ticks", "number", "unnamed"}
SURE_WORDS = TIME_WORDS | {"elapsed", "index", "uptime", "epoch", "millis"}  # whatever stands beside them
RISING_SHARE = 0.99  # of the steps, where no heading speaks of time. Less takes a total for a clock.
RAMP_SLACK = 0.02  # of a step, unless the column is first and nameless. More takes a ramp for a clock.


def find(table: Table) -> list[Column]:
    if table.regular:
        return []
    found = [column for column in table.columns if column.kind in (Kind.DATE, Kind.CLOCK)]
    found += calendar.split(table.columns).values()
    numeric = [column for column in table.columns if column.kind is Kind.NUMBER]
    for column in [column for column in numeric if column not in found]:
        # It leads if there is no time yet, and only an index stands before it.
        leads = all(other in found and _is_index(other) for other in found + numeric[: numeric.index(column)])
        if _is_called_time(column, leads) or (len(numeric) > 1 and _looks_like_time(column, leads)):
            found.append(column)
    return sorted(found, key=lambda column: column.number)


def is_named(column: Column) -> bool:
    """Whether the heading speaks of a time or a count."""
    said = set(words(column.heading))
    known = TIME_WORDS | LIKELY_TIME_WORDS | COUNT_WORDS | set(SECONDS)
    return bool(said & SURE_WORDS or (said and said <= known))


def _is_called_time(column: Column, leads: bool) -> bool:
    """A column headed just `time` is the time. Under a name that only hints at it, the values must agree."""
    bare = set(words(re.sub(r"[(\[/].*", "", column.heading)))
    if bare & TIME_WORDS and bare <= TIME_WORDS | set(SECONDS) | {"t", "stamp"}:
        return True
    if not is_named(column):
        return False
    terse = len(column.heading) == 1  # such as T, I or h
    return steps.evenness(column.values) > steps.EVEN or (steps.rises(column.values) and (leads or not terse))


def _looks_like_time(column: Column, leads: bool) -> bool:
    """A counter, or a steady rise in a column that leads, has no name, or has a time's size or unit."""
    said, nameless = set(words(column.heading)), column.heading.casefold() in ("", "x")
    if not steps.rises(column.values):
        return False
    dated = axes.epoch_unit(column)
    if (dated and (nameless or "at" in said)) or (nameless and calendar.packed(column)):
        return True
    if (nameless or dated or said & {"ms", "us", "sec", "seconds"}) and steps.is_straight(column.present):
        return True
    if np.mean(steps.between(column.values) > 0) <= RISING_SHARE:
        return False
    even = steps.evenness(column.values, steps.NEAR if leads and nameless else RAMP_SLACK) > steps.EVEN
    return axes.counts(column) or (even and (leads or nameless))


def _is_index(column: Column) -> bool:
    return axes.counts(column) and not TIME_WORDS & set(words(column.heading))
