"""Which columns are the signal."""

import csv
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from export.base import limits
from export.errors import UserError
from export.recording.measures import words
from export.recording.options import Options
from export.recording.roles.timing import is_named
from export.recording.table import HEAD, Column, Kind, Table, falls_short, listing, varies

SPARSE = 0.6  # of the fullest column's values: one with fewer would turn too many rows into gaps
FEWEST_READINGS = 5  # distinct cells with a number in them. Text with fewer names states, such as `mode 2`.


def choose(table: Table, timing: list[Column], options: Options) -> list[Column]:
    """The columns that the user names, or else the model's, or else all that vary."""
    expected = options.expected or ()
    if options.columns is not None:
        chosen = _asked_for(table, options.columns, timing)
    elif not (expected and (chosen := _of_model(table, expected, timing))):
        chosen = table.columns if table.regular else _by_default(table, timing)
        if len(expected) == len(chosen) and any(column.heading for column in chosen):
            table.remarks.append(
                f"Columns {listing(chosen)} were taken for the model's {', '.join(expected)}."
            )
    if expected and len(chosen) != len(expected):
        raise UserError(
            f"the model forecasts {', '.join(expected)}, but the file gives {listing(chosen)}. "
            f"Choose {len(expected)} with --columns, from {listing(table.columns)}."
        )
    for column, name in zip(chosen, expected, strict=False):
        if column.heading and fold(column.name) in set(map(fold, expected)) - {fold(name)}:
            raise UserError(
                f"column {listing([column])} would be taken for the model's {name!r}. "
                f"Give --columns in the model's order: {', '.join(expected)}."
            )
    limits.require("the number of channels", len(chosen), limits.CHANNELS)
    return chosen


def _asked_for(table: Table, wanted: Sequence[str] | str, timing: list[Column]) -> list[Column]:
    """The columns that a user names. One that only looked like a time is taken out of `timing`."""
    chosen = listed(table.columns, wanted)
    alone = len(chosen) == 1
    for column in chosen[:]:
        if chosen.count(column) > 1:
            raise UserError(f"column {listing([column])} is asked for twice.")
        if column.kind in (Kind.TEXT, Kind.EMPTY):
            raise UserError(f"column {listing([column])} holds no numbers.")
        may_be_signal = column.kind is Kind.NUMBER and not is_named(column) and (column.heading or alone)
        if column in timing and may_be_signal:
            timing.remove(column)
        elif column in timing:
            table.remarks.append(f"Column {listing([column])} gives the time, and is not forecast.")
            chosen.remove(column)
    if not chosen:
        raise UserError(f"--columns names no signal, and a time is never forecast. {_columns(table)}")
    return chosen


def listed(columns: list[Column], wanted: Sequence[str] | str) -> list[Column]:
    """The columns in a list, or in text with commas between them."""
    if isinstance(wanted, str) and not _matches(columns, wanted):
        wanted = next(csv.reader([" ".join(wanted.splitlines())], skipinitialspace=True))
    names = [wanted] if isinstance(wanted, str) else [str(name).strip() for name in wanted]
    return [find(columns, name) for name in names if name]


def _of_model(table: Table, expected: Sequence[str], timing: list[Column]) -> list[Column]:
    """The columns that bear the names of a model's channels, or none unless all are there."""
    if table.regular and len(table.columns) == len(expected) and not table.columns[0].heading:
        return table.columns  # an array is in the model's own order
    found = [_matches(table.columns, name) for name in expected]
    chosen = [matches[0] for matches in found if len(matches) == 1 and matches[0].kind is Kind.NUMBER]
    if len(set(chosen)) < len(expected) or any(column in timing and not column.heading for column in chosen):
        return []
    timing[:] = [column for column in timing if column not in chosen]
    return chosen


def _by_default(table: Table, timing: list[Column]) -> list[Column]:
    """Every column of numbers that varies, provided that they all belong to the same rows."""
    rest = [column for column in table.columns if column not in timing]
    for column in rest:
        if column.kind is Kind.TEXT and not is_named(column) and _holds_readings(column):
            row, text = column.unreadable[-1]
            raise UserError(
                f"column {listing([column])} holds no plain decimal numbers, but cells like {text[:40]!r} at "
                f"{table.place(row)}. Log plain numbers, or choose others with --columns. {_columns(table)}"
            )
    numeric = [column for column in rest if column.kind is Kind.NUMBER and not column.occasional]
    if not numeric:
        raise UserError(f"it has no column of finite numbers to forecast. {_columns(table)}")
    varying = [column for column in numeric if column.unreadable or varies(column.present)] or numeric
    for why, left in (
        ("they hold text", [column for column in rest if column.kind is Kind.TEXT]),
        ("they are empty", [column for column in rest if column.kind is Kind.EMPTY]),
        ("many rows lack them", [column for column in rest if column.occasional]),
        ("they are constant", [column for column in numeric if column not in varying]),
    ):
        if left:
            table.remarks.append(f"Columns left out because {why}: {listing(left)}.")
    filled = [np.flatnonzero(~np.isnan(column.values)) for column in varying]
    spans = [rows[-1] - rows[0] + 1 if len(rows) else 0 for rows in filled]
    widest, fullest = max(spans), max(map(len, filled))
    short = [
        column
        for column, rows, span in zip(varying, filled, spans, strict=True)
        if not column.unreadable and (falls_short(span, widest) or len(rows) < SPARSE * fullest)
    ]
    if short:
        raise UserError(
            f"far fewer rows have a value in {listing(short)} than in the other columns. "
            f"Choose the signal with --columns. {_columns(table)}"
        )
    if len(varying) > limits.CHANNELS:
        raise UserError(
            f"it has {len(varying):,} channels, and a model takes up to {limits.CHANNELS}. "
            f"Choose some with --columns. {_columns(table)}"
        )
    return varying


def names(columns: list[Column]) -> tuple[str, ...]:
    """Distinct in any letter case: a name that comes twice gets its column's number."""
    folded = [fold(column.name) for column in columns]
    return tuple(
        column.name if folded.count(key) == 1 else f"{column.name} ({column.number})"
        for column, key in zip(columns, folded, strict=True)
    )


def _holds_readings(column: Column) -> bool:
    """Whether most cells of a column of text have a number in them, and many differ."""
    texts = [text for _, text in column.unreadable]
    return len(texts) > len(column.values[:HEAD]) / 2 and len(set(texts)) >= FEWEST_READINGS


def find(columns: list[Column], name: str) -> Column:
    """By its number, its whole name, its name without the unit, or words that only its name has."""
    number = name.isdecimal()
    said = set() if number else set(words(name))
    for found in (
        [column for column in columns if number and name.lstrip("0") == str(column.number)],
        _matches(columns, name),
        [column for column in columns if fold(re.sub(r" ?[(\[].*| / .*", "", column.name)) == fold(name)],
        [column for column in columns if said and said <= set(words(column.name))],
    ):
        if len(found) > 1:
            raise UserError(f"{name!r} could be any of the columns {listing(found)}. Give its number.")
        if found:
            return found[0]
    raise UserError(f"it has no column {name!r}. Its columns are {listing(columns)}.")


def _matches(columns: list[Column], name: str) -> list[Column]:
    """Letter case counts only between columns that differ in nothing else."""
    spellings = {column: (column.name, f"{column.name} ({column.number})") for column in columns}
    exact = [column for column in columns if name in spellings[column]]
    return exact or [column for column in columns if fold(name) in map(fold, spellings[column])]


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def _columns(table: Table) -> str:
    return f"Its columns are {listing(table.columns)}."
