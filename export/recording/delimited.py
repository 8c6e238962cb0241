"""Tables whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
import pandas as pd

from export import limits
from export.errors import UserError
from export.model import Floats, Ints
from export.recording import cells, dates, header, layout, measures
from export.recording.layout import COMMENT, Layout
from export.recording.table import MOST_COLUMNS, Column, Kind, Table

HEAD = 100  # rows in which text is kept, and beside which an instrument may list its settings
CELLS_A_CHUNK = 100_000  # one stray word sends only its own chunk down the slow path


def read(lines: list[str], remarks: list[str]) -> Table:
    usual = layout.find(lines)
    start = layout.first_row(lines, usual)
    stop = _end(lines, start, usual, remarks)
    first = usual.split(lines[start])
    top = header.find(lines[:start], first, usual)
    if not top.names and stop > start + 1 and header.is_numbering(first, usual.split(lines[start + 1])):
        remarks.append(f"Line {start + 1:,} only numbers the columns, and was taken as their header.")
        start += 1
    skipped = [i for i in range(start) if i not in top.lines and re.search(r"\w", lines[i])]
    if skipped := [
        i for i in skipped if not COMMENT.match(lines[i]) and lines[i] != usual.separator.join(first)
    ]:
        remarks.append(f"{_span(skipped[0], skipped[-1])} above the table and not read as samples.")

    places = _row_places(lines, start, stop)
    body = [lines[place] for place in places.tolist()]
    limits.require("the number of rows", len(body), limits.ROWS)
    if len(first) == 1 and len(body) < stop - start:
        remarks.append(
            "Empty lines and comments between samples were skipped. Write NaN for a missing sample."
        )
    table = Table([], places + 1)
    settings = _parse(table, body, usual, top, remarks)
    table.dt = measures.stated_period([*top.notes, *settings, *lines[:start]])
    return table


def _end(lines: list[str], start: int, usual: Layout, remarks: list[str]) -> int:
    """The line after the last whole row."""
    stop = len(lines)
    if stop - 1 > start and _is_cut_off(lines[-1], lines[max(start, stop - 201) : -1], usual):
        remarks.append(f"Line {stop:,} is cut off, and was left out.")
        stop -= 1
    footer = []
    while stop > start + 1 and len(footer) < layout.LONGEST_PREAMBLE and not usual.is_row(lines[stop - 1]):
        stop -= 1
        if re.search(r"\w", lines[stop]) and not COMMENT.match(lines[stop]):
            footer.append(stop)
    if footer:
        remarks.append(f"{_span(footer[-1], footer[0])} below the last whole row and not read as samples.")
    return stop


def _is_cut_off(last: str, earlier: list[str], usual: Layout) -> bool:
    """Whether a last line with no line end stops short of where all the `earlier` ones do."""
    row, rows = usual.split(last), [usual.split(line) for line in earlier if usual.is_row(line)]
    if not re.match(r"\W*\d", last) or not rows:
        return False
    if len(row) < min(map(len, rows)):
        return True
    others = [other[len(row) - 1] for other in rows if len(other) >= len(row)]
    return len(row) - 1 in usual.kinds and cells.is_cut_off(row[-1], others)


def _row_places(lines: list[str], start: int, stop: int) -> Ints:
    """The lines that are neither blank nor comments."""
    keep = [
        line[:1].isdigit() or not (line.isspace() or COMMENT.match(line or "#")) for line in lines[start:stop]
    ]
    return start + np.flatnonzero(keep)


def _parse(table: Table, body: list[str], usual: Layout, top: header.Header, remarks: list[str]) -> list[str]:
    """Give `table` its columns, and return any settings that stand beside its first rows."""
    sample = [usual.split(line) for line in layout.spread(body, max(20, min(300, 40_000 // len(body[0]))))]
    filled = sorted(
        max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0) for row in sample
    )
    named = max((place for place, name in enumerate(top.names, 1) if name), default=0)
    width = max(filled[len(filled) * 9 // 10], max(usual.kinds) + 1, named)
    limits.require("the number of columns", width, MOST_COLUMNS)
    head, samples = _by_column([usual.split(line) for line in body[:HEAD]], width), _by_column(sample, width)
    beside = _settings_beside(head, _by_column([usual.split(line) for line in body[-3:]], width), usual)
    kinds = [
        usual.kinds.get(place) or cells.usual_kind(samples[place] + head[place]) for place in range(width)
    ]
    numeric = [
        place for place in range(width) if kinds[place] in (Kind.NUMBER, Kind.EMPTY) and place not in beside
    ]
    timed = [
        place for place in range(width) if kinds[place] in (Kind.DATE, Kind.CLOCK) and place not in beside
    ]
    mark = cells.decimal_mark([cell for place in numeric for cell in samples[place]], usual.separator)
    suffixes = {place: cells.usual_unit(samples[place], mark) for place in numeric} | {width: ""}

    names, units = ([*given, *[""] * (width + 1)] for given in (top.names, top.units))
    columns = [
        Column(
            place + 1, names[place], np.full(len(body), np.nan), kind, units[place] or suffixes.get(place, "")
        )
        for place, kind in enumerate([*kinds, Kind.NUMBER])  # the last catches rows with too many fields
    ]
    stamps: dict[int, list[pd.Series]] = {place: [] for place in timed}
    for rows, chunk in _chunks(body, usual.separator, mark, [*numeric, width], timed):
        for place in suffixes:
            columns[place].values[rows] = _numbers(chunk[place], mark, suffixes[place], columns[place])
        for place in timed:
            stamps[place].append(chunk[place])
    for place, column in enumerate(columns[:-1]):
        if place in stamps:
            column.values = dates.seconds(pd.concat(stamps[place]), column.kind, remarks)
        elif column.kind is Kind.TEXT:
            column.values[:HEAD] = pd.factorize(np.array(head[place]))[0]
        else:
            column.kind = Kind.NUMBER if len(column.present) or column.unreadable else Kind.EMPTY

    broken = _broken_rows(body, columns[-1].values, columns[max(usual.fields - 1, 0)].values, usual)
    if len(broken) > max(3, len(body) // 10):
        raise UserError(f"its rows differ in their number of fields, first at {table.place(broken[0])}.")
    if len(broken):
        remarks.append(
            f"Lines that are not whole rows were left out: {len(broken):,}, first {table.place(broken[0])}."
        )
        for column in columns:
            column.values[broken] = np.nan
            column.unreadable = [cell for cell in column.unreadable if cell[0] not in broken]
    for place, column in enumerate(columns[:-1]):
        # An empty column is worth a remark only if it has a name, and no setting stands under that.
        setting = cells.kind(column.unit) is Kind.NUMBER
        if place not in beside and (column.kind is not Kind.EMPTY or (column.heading and not setting)):
            table.columns.append(column)
    return [" ".join(row) for row in zip(*(head[place] for place in beside), strict=True)]


def _by_column(rows: list[list[str]], width: int) -> list[tuple[str, ...]]:
    return [column[1:] for column in zip_longest([""] * width, *rows, fillvalue="")][:width]


def _settings_beside(head: list[tuple[str, ...]], foot: list[tuple[str, ...]], usual: Layout) -> list[int]:
    """The columns of a list of labels and values that stands beside the first rows, and ends before they do."""
    places: list[int] = []
    for place, column in enumerate(head):
        labels = [cell for cell in column if cell.strip()]
        ends = place not in usual.kinds or place - 1 in places
        ends = ends and not "".join(foot[place] + column[HEAD - 3 :]).strip()
        starts = (
            len(set(labels)) == len(labels) > 1
            and column[0].strip()
            and cells.usual_kind(labels) is Kind.TEXT
        )
        if ends and (starts or place - 1 in places):
            places.append(place)
    return places


def _chunks(
    body: list[str], separator: str, mark: str, numeric: list[int], timed: list[int]
) -> Iterator[tuple[slice, pd.DataFrame]]:
    """The columns `numeric` and `timed`. The last of `numeric` lies beyond the table."""
    places = range(numeric[-1] + 1)
    size = max(1000, CELLS_A_CHUNK // len(places))
    for start in range(0, len(body), size):
        lines = body[start : start + size]
        # A header of full width lets pandas accept rows of any length.
        text = "\n".join([separator.join(map(str, places)), *lines, ""]).encode()
        for quoting in csv.QUOTE_MINIMAL, csv.QUOTE_NONE:  # a stray quote would swallow the lines after it
            try:
                chunk = pd.read_csv(
                    io.BytesIO(text),
                    sep=r"\s+" if separator == " " else separator,
                    header=0,
                    names=places,
                    usecols=numeric + timed,
                    index_col=False,
                    dtype=dict.fromkeys(timed, str),
                    decimal=mark,
                    quoting=quoting,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                )
            except pd.errors.ParserError:
                continue
            if len(chunk) == len(lines):
                chunk.index += start
                yield slice(start, start + len(lines)), chunk
                break
        else:
            raise UserError(f"its rows after {lines[0][:40]!r} cannot be split into cells.")


def _numbers(texts: pd.Series, mark: str, unit: str, column: Column) -> Floats:
    """The values of one chunk of a column. Garbled cells are added to `column.unreadable`."""
    if texts.dtype.kind in "iuf":
        return texts.to_numpy(np.float64)
    codes, distinct = pd.factorize(texts)
    values = [cells.number(str(text), mark, unit) for text in distinct]
    garbled = np.flatnonzero(np.isin(codes, [code for code, value in enumerate(values) if value is None]))
    column.unreadable += zip(texts.index[garbled].tolist(), map(str, texts.iloc[garbled]), strict=True)
    return np.array([*values, np.nan], np.float64)[codes]


def _broken_rows(body: list[str], beyond: Floats, last: Floats, usual: Layout) -> Ints:
    """Rows with a number `beyond` the table, or too short to reach the `last` column that all rows have."""
    broken = ~np.isnan(beyond)
    for row in np.flatnonzero(np.isnan(last)).tolist():
        line = body[row]
        broken[row] |= len(line.split(usual.separator.strip(" ") or None)) < usual.fields
    return np.flatnonzero(broken)


def _span(first: int, last: int) -> str:
    return f"Line {first + 1:,} is" if first == last else f"Lines {first + 1:,} to {last + 1:,} are"
