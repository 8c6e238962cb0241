"""Tables whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import re
from collections import defaultdict
from itertools import compress

import numpy as np
import pandas as pd

from export.base import limits
from export.errors import UserError
from export.model import Floats, Ints
from export.recording import measures
from export.recording.table import Kind, Table
from export.recording.text import cells, header, layout, parsing
from export.recording.text.layout import COMMENT, Layout

NUMBER_STARTS = frozenset("-0123456789")
COMMON_FORM = 0.05  # of the lines, and three, for a form to be another record. Rarer ones are broken rows.
MOST_BROKEN = 0.25  # of the rows, or three, become gaps. With more, the table is more likely misread.
WIDE = 100  # cells in a row, from which comparing the forms of lines costs too much time
SEARCHED_ROWS = 1000  # incomplete ones, that may be a second header. More only cost time.


def read(lines: list[str]) -> Table:
    remarks: list[str] = []
    usual = layout.find(lines)
    if others := _other_records(lines, usual):
        remarks.append(f"Lines unlike the rows were skipped: {layout.tally(others)}.")
        for place in others:
            lines[place] = ""
        usual = layout.find(lines)
    start = layout.first_row(lines, usual)
    stop = _end(lines, start, usual, remarks)
    first = usual.split(lines[start])
    above = header.unwrapped(lines[:start])
    top = header.find(above, first, usual)
    skipped = [place for place, line in enumerate(above) if place not in top.lines and _has_text(line)]
    if skipped:
        remarks.append(f"{_span(skipped[0], skipped[-1])} above the table and not read as samples.")
    if not top.names and stop > start + 1 and header.is_numbering(first, usual.split(lines[start + 1])):
        remarks.append(f"Line {start + 1:,} only numbers the columns, and was taken as their header.")
        start += 1
    elif not top.names and cells.lacks_start(first[0], _first_cells_after(lines, start, usual)):
        remarks.append(f"Line {start + 1:,} lacks its start, and was left out.")
        start += 1

    body, places = _rows(lines, start, stop)
    limits.require("the number of rows", len(body), limits.ROWS)
    if len(first) == 1 and len(body) < stop - start:
        remarks.append(
            "Empty lines and comments between samples were skipped. Write NaN for a missing sample."
        )
    sampled = parsing.ColumnSample(body, usual, top)
    columns, beyond = parsing.parse(body, sampled)
    dt = measures.stated_period([*top.notes, *sampled.settings, *lines[:start]])
    table = Table(columns, places + 1, dt, remarks=remarks)
    for row in np.flatnonzero(np.isnan(columns[max(usual.kinds)].values))[:SEARCHED_ROWS].tolist():
        if not set(map(cells.kind, usual.split(body[row]))) & set(layout.VALUES):
            header.refuse_another(body[row], table.place(row), top, usual)
    _blank_broken(table, _broken_rows(body, beyond, columns[max(usual.fields - 1, 0)].values, usual))
    # An empty column is worth a remark only if it has a name, and no setting stands under that.
    table.columns = [
        column
        for place, column in enumerate(columns)
        if place not in sampled.beside
        and (column.kind is not Kind.EMPTY or (column.heading and cells.kind(column.unit) is not Kind.NUMBER))
    ]
    return table


def _other_records(lines: list[str], usual: Layout) -> list[int]:
    """The places of lines such as trailers and status reports, which keep coming between the rows."""
    groups = defaultdict(list)
    sample = [line for line in layout.spread(lines[len(lines) // 2 :], 100) if _has_text(line)]
    if sample and len(usual.split(sample[-1])) >= WIDE:
        return []
    for row in map(usual.split, sample):
        groups[_form(row)].append(row)
    common = {form: rows for form, rows in groups.items() if len(rows) >= max(3, COMMON_FORM * len(sample))}
    main = max(common, key=lambda form: form[0] * len(common[form]), default=(0, False))
    foreign = {form for form in common if form != main and _disagree(common[form], common[main])}
    if not foreign:
        return []
    forms = [_form(usual.split(line)) for line in lines]
    first = next((n for n, form in enumerate(forms) if form == main and re.search(r"\d", lines[n])), 0)
    return [place for place in range(first, len(lines)) if forms[place] in foreign]


def _form(row: list[str]) -> tuple[int, bool]:
    return len(row), bool(row and re.match(r"\W*\d", row[0]))


def _disagree(rows: list[list[str]], others: list[list[str]]) -> bool:
    """Whether half of the cells that `rows` fill are unlike the others' in their kind or in their range."""
    unlike = []
    for pair in zip(zip(*rows, strict=True), zip(*others, strict=True), strict=False):
        kinds = [cells.usual_kind(column) for column in pair]
        ours, theirs = (pd.to_numeric(pd.Series(column, dtype=object), errors="coerce") for column in pair)
        apart = ours.min() > theirs.max() or ours.max() < theirs.min()
        apart |= kinds[0] is Kind.TEXT and not set(pair[0]) & set(pair[1])
        if Kind.EMPTY not in kinds:
            unlike.append(kinds[0] is not kinds[1] or apart)
    return 2 * sum(unlike) >= len(unlike) > 0


def _end(lines: list[str], start: int, usual: Layout, remarks: list[str]) -> int:
    """The line after the last whole row."""
    stop = len(lines)
    if _is_cut_off(lines[-1], lines[max(start, stop - 1 - layout.NEIGHBOURS) : -1], usual):
        remarks.append(f"Line {stop:,} is cut off, and was left out.")
        stop -= 1
    footer: list[int] = []
    while stop > start + 1 and len(footer) < layout.LONGEST_PREAMBLE and not usual.is_row(lines[stop - 1]):
        stop -= 1
        if _has_text(lines[stop]):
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


def _first_cells_after(lines: list[str], start: int, usual: Layout) -> list[str]:
    following = lines[start + 1 : start + 1 + layout.NEIGHBOURS]
    return [usual.split(line)[0] for line in following if usual.is_row(line)]


def _rows(lines: list[str], start: int, stop: int) -> tuple[list[str], Ints]:
    """The lines that are neither blank nor comments, and their places."""
    keep = [
        line[:1] in NUMBER_STARTS or not (line.isspace() or COMMENT.match(line or "#"))
        for line in lines[start:stop]
    ]
    return list(compress(lines[start:stop], keep)), start + np.flatnonzero(keep)


def _broken_rows(body: list[str], beyond: Floats, last: Floats, usual: Layout) -> Ints:
    """Rows with a number `beyond` the table, or too short to reach the `last` column that all rows have."""
    broken = ~np.isnan(beyond)
    for row in np.flatnonzero(np.isnan(last)).tolist():
        broken[row] |= len(body[row].split(usual.separator.strip(" ") or None)) < usual.fields
    return np.flatnonzero(broken)


def _blank_broken(table: Table, broken: Ints) -> None:
    """No cell of a broken row can be trusted to be whole, or in its column."""
    if not len(broken):
        return
    where, rows = table.place(broken[0]), set(broken.tolist())
    if len(broken) > max(3, MOST_BROKEN * table.rows):
        raise UserError(f"its rows differ in their number of fields, first at {where}.")
    table.remarks.append(f"Lines that are not whole rows were left out: {len(broken):,}, first {where}.")
    for column in table.columns:
        column.values[broken] = np.nan
        column.unreadable = [cell for cell in column.unreadable if cell[0] not in rows]


def _has_text(line: str) -> bool:
    return bool(re.search(r"\w", line)) and not COMMENT.match(line)


def _span(first: int, last: int) -> str:
    return f"Line {first + 1:,} is" if first == last else f"Lines {first + 1:,} to {last + 1:,} are"
