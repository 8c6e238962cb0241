"""The time at which each row was taken, from the columns that count time or rows."""

import re
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from export.errors import UserError
from export.model import Floats
from export.recording.clock import calendar, dates, steps
from export.recording.measures import DAY, LIKELY_TIME_WORDS, SECONDS, TIME_WORDS, words
from export.recording.table import Column, Kind, Table, listing

LATEST = 1e30  # ticks, so that sums of their steps stay finite
DATED_SECONDS = 1e8, 1e11  # a time of this size counts from 1970. Three years is too long for a stopwatch.
COUNTING_SHARE = 0.7  # of a counter's steps are 1. The rest allow for lost rows and overflow.
EXACT_SHARE = 0.95  # of the steps are equal if whole numbers are seconds. A tick counter jitters more.
UNIX_SECONDS = 9e8, 2.5e9  # 1998 and 2049
SPREADSHEET_DAYS = 25_569, 73_051  # 1970 and 2100


@dataclass(frozen=True, eq=False)
class Axis:
    """When each row was taken."""

    name: str
    ticks: Floats  # NaN where a row has no time
    seconds: float | None  # in one tick
    counts: bool = False  # it numbers the rows
    guess: str = ""  # a remark on the unit, if the file does not state it

    @property
    def start(self) -> float | None:
        """The earliest time in seconds since 1970, if the ticks count from then."""
        first = float(np.nanmin(self.ticks, initial=np.inf)) * (self.seconds or 0)
        return first if DATED_SECONDS[0] < abs(first) < DATED_SECONDS[1] else None


def best(columns: list[Column], table: Table, form: str | None) -> Axis | None:
    """The time that `columns` give: in a known unit if possible, and then with the most even steps."""
    for column in columns:
        if (out_of_range := np.abs(column.values) > LATEST).any():
            row = int(out_of_range.argmax())
            raise UserError(
                f"{column.name!r} is {column.values[row]:g} at {table.place(row)}, which is no time."
            )
    axes = [_as_told(columns, form)] if form else _candidates(columns, table.remarks)
    moving = [axis for axis in axes if steps.between(axis.ticks).any()]
    if columns and not moving:
        table.remarks.append(
            f"The time in {listing(columns)} stands still, so the rows were taken as evenly spaced."
        )
    if len(moving) < 2:
        return next(iter(moving), None)

    def rank(axis: Axis) -> tuple[bool, float, bool, bool]:
        return axis.seconds is not None, round(steps.evenness(axis.ticks), 1), not axis.guess, not axis.counts

    return max(moving, key=rank)


def counts(column: Column) -> bool:
    moves = steps.between(column.values)
    return len(moves) > 0 and bool(np.mean(np.abs(moves) == 1) > COUNTING_SHARE)


def epoch_unit(column: Column) -> str | None:
    """The unit in which the numbers would be times of our own years, counted from 1970."""
    units = ("seconds", "milliseconds", "microseconds", "nanoseconds")
    return next((u for u in units if column.within(*(end / SECONDS[u] for end in UNIX_SECONDS))), None)


def _candidates(columns: list[Column], remarks: list[str]) -> list[Axis]:
    parts = calendar.split(columns)
    axes = []
    if parts:
        axes.append(Axis(", ".join(column.name for column in parts.values()), calendar.ticks(parts), 1.0))
    clocks = {}  # the seconds into its day, of each column that may give them
    for column in [column for column in columns if column not in parts.values()]:
        if column.kind is Kind.TEXT:
            raise UserError(f"the times in {listing([column])} are in no known form. Give --time-format.")
        if column.kind is Kind.NUMBER:
            axes.append(_from_number(column))
            if axes[-1].seconds == 3600 and column.within(-1, 25):
                clocks[column.name] = column.values * 3600
            elif axes[-1].seconds == 1 and axes[-1].ticks is not column.values and not axes[-1].start:
                clocks[column.name] = axes[-1].ticks % DAY
            continue
        ticks = column.values  # of text, zeros that are NaN in broken rows
        if column.texts is not None:
            heading = f"{column.heading} {column.unit}"
            ticks = ticks + dates.seconds(column.texts, column.kind, heading, remarks)
        if column.kind is Kind.CLOCK and not np.isnan(ticks).all():
            clocks[column.name], ticks = ticks, steps.unwrapped(ticks, _wrap_period(ticks))
        axes.append(Axis(column.name, ticks, 1.0))
    days = (axis for axis in axes if axis.seconds == 1 and axis.start and not np.any(axis.ticks % DAY > 0))
    if not clocks or not (day := next(days, None)):
        return axes
    dated = [Axis(f"{day.name}, {name}", day.ticks + clocks[name], 1.0) for name in clocks]
    return dated + [axis for axis in axes if axis.name not in clocks]


def _as_told(columns: list[Column], form: str) -> Axis:
    """By the user's unit, or by a `strptime` format for the columns with spaces between them."""
    numbers = [column for column in columns if column.kind is Kind.NUMBER]
    if form.casefold() in SECONDS and numbers:
        column = max(numbers, key=lambda column: not counts(column))
        return Axis(column.name, column.values, SECONDS[form.casefold()])
    if "%" not in form or not columns:
        raise UserError(
            "--time-format is the unit of a column of numbers, such as ms, or a format such as %d/%m/%Y. "
            "Name its column with --time."
        )
    columns = [column for column in columns if column.texts is not None] or columns
    try:
        width = len(datetime(2000, 1, 1).strftime(form.split(".")[0])) if len(columns) == 1 else 0
        parts = [_texts(column, width) for column in columns]
        texts = parts[0].str.cat(parts[1:], sep=" ") if parts[1:] else parts[0]
        ticks = dates.parsed(texts, form)
    except (ValueError, re.error) as error:
        raise UserError(f"--time-format {form} is not a format ({error}).") from None
    if np.isnan(ticks).mean() > 0.5:
        raise UserError(
            f"--time-format {form} does not fit times such as {texts[np.isnan(ticks)].iloc[0]!r}."
        )
    if not re.search("%[Yy]", form):
        ticks = ticks - dates.parsed(["1900"], "%Y")
        ticks = ticks if re.search("%[dj]", form) else steps.unwrapped(ticks, _wrap_period(ticks))
    return Axis(", ".join(column.name for column in columns), ticks, 1.0)


def _texts(column: Column, width: int) -> pd.Series:
    """Numbers get back the zeros that they began with."""
    if column.texts is not None:
        return column.texts.fillna("").str.strip().reset_index(drop=True)
    decimals = 6 if (column.present % 1).any() else 0
    width += decimals + 1 if decimals else 0
    return pd.Series([f"{x:0{width}.{decimals}f}" for x in column.values.tolist()])


def _from_number(column: Column) -> Axis:
    name, ticks, said = column.name, column.values, words(column.heading)
    if stated := [word for word in [*said, column.unit.strip("()[] ").casefold()] if word in SECONDS]:
        return Axis(name, ticks, SECONDS[stated[-1]])
    if re.search(r"[(\[ _]\W?[^\x00-\x7f]+s\b", f"{name} {column.unit}"):
        raise UserError(f"the unit of {name!r} is garbled. Give --encoding, or the unit with --time-format.")
    named_time = bool(set(said) & (TIME_WORDS | LIKELY_TIME_WORDS))
    if named_time or not said or epoch_unit(column):
        packed = calendar.packed(column)
        found = (packed[0], 1.0, packed[1]) if packed else _guess_unit(column, named_time)
        if found:
            guess = f"{name!r} has no unit, and was read as {found[2]}. If it is not, give --time-format."
            return Axis(name, found[0], found[1], guess=guess)
    if counts(column):
        span = np.ptp(column.present) + 1
        return Axis(name, steps.unwrapped(ticks, span) if span in (2**8, 2**16) else ticks, None, counts=True)
    guess = f"{name!r} has no unit. Give it with --time-format, or give --period."
    return Axis(name, ticks, None, guess=guess)


def _guess_unit(column: Column, named_time: bool) -> tuple[Floats, float, str] | None:
    """The ticks of a time that states no unit, the seconds in one, and that unit in words."""
    ticks, moves = column.values, steps.between(column.values)
    if not len(moves):
        return None
    if unit := epoch_unit(column):
        return ticks, SECONDS[unit], f"{unit} since 1970"
    step = float(np.median(moves))
    if column.within(*SPREADSHEET_DAYS):
        # These look like seconds since midnight, unless they step by whole minutes and by no round number.
        minutes = step * 1440
        whole_minutes = minutes > 0.9 and abs(minutes - round(minutes)) < 0.01
        by_the_clock = whole_minutes and abs(step - round(step, 3)) > 1e-4
        dated = by_the_clock or set(words(column.heading)) & {"date", "datum", "datetime"}
        return (ticks - SPREADSHEET_DAYS[0], DAY, "a spreadsheet's days") if dated else None
    # Whole numbers that jitter come from a tick counter, which seldom counts seconds.
    if (column.present % 1).any() or (named_time and np.mean(moves == step) > EXACT_SHARE):
        return ticks, 1.0, "seconds"
    return None


def _wrap_period(ticks: Floats) -> float:
    """The seconds after which a clock starts again. It may show no hours, or 12 with no AM or PM."""
    low, high = np.nanmin(ticks), np.nanmax(ticks)
    if high < 3600:
        return 3600
    return DAY / 2 if low >= 3600 and DAY / 2 < high < 13 * 3600 else DAY
