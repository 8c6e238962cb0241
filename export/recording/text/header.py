"""What the lines above a table say about it: the columns' names and units, and notes."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from export.errors import UserError
from export.recording import measures
from export.recording.table import Kind
from export.recording.text import cells
from export.recording.text.layout import COMMENT, VALUES, Layout

HEADER_LINES = 6  # lines with text above the first row that may be its header. More reach settings.
MOST_WORDS = 4  # in a name in a comment. With more, the comment is a sentence.
PLACEHOLDER = re.compile(r"%\w+\((\w+)\)")  # in a format string, as in %float(speed)
SETTING = re.compile(r"[^\d\s]\s*[:=]\s*\d+(?:\.\d+)?(?:x|$)|\d:\d\d:")  # gain=2, boot:0x13, at 10:00:00


@dataclass(frozen=True)
class Header:
    names: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # from 0

    @property
    def notes(self) -> list[str]:
        """Each name with what stands under it, which may be a setting such as `Increment 2e-9`."""
        return [f"{name} {unit}" for name, unit in zip(self.names, self.units, strict=False)]


def find(above: list[str], first: list[str], layout: Layout) -> Header:
    """The header among the lines `above` the table, whose first row has the cells `first`."""
    with_text = [index for index in reversed(range(len(above))) if re.search(r"\w", above[index])]
    nearest = with_text[:HEADER_LINES]
    headings = [(index, row) for index in nearest if (row := _heading(above[index], first, layout))]
    # A comment is a header only where it is the line next to the table or its units, and no plain line is.
    plain = [(index, row) for index, row in headings if not _comment(above[index])]
    headings = plain or (headings if headings and headings[0][0] == nearest[0] else [])
    if not headings:
        if nearest and not COMMENT.match(above[nearest[0]]):
            _refuse_split_decimals(above[nearest[0]], nearest[0], first, layout)
        return Header()
    under = 0
    for (index, row), (higher, _) in pairwise(headings):
        if higher != index - 1 or _are_names(row, layout):
            break
        under += 1
    units = max((row for _, row in headings[:under]), key=lambda row: _unit_share(row, layout), default=[])
    return Header(headings[under][1], units, [index for index, _ in headings[: under + 1]])


def unwrapped(above: list[str]) -> list[str]:
    """Lines with the breaks taken out of quoted cells, such as a spreadsheet's heading over its unit."""
    quoted = r'(?:^|(?<=[,;\t]))"[^"\n,;\t]*(?:\n[^"\n]*){1,3}"(?=[,;\t]|$)'
    return re.sub(quoted, lambda cell: cell[0].replace("\n", " "), "\n".join(above), flags=re.M).split("\n")


def refuse_another(line: str, place: str, top: Header, layout: Layout) -> None:
    """Rows under a second header that differs from the first belong to other columns."""
    names = [tidy(cell).casefold() for cell in top.names if cell.strip()]
    row = [tidy(cell).casefold() for cell in layout.split(line) if cell.strip()]
    if row != names and len(row) >= len(layout.kinds) > 1 and set(row) & set(names):
        raise UserError(f"{place} heads a second table, with other columns. Save each table in its own file.")


def is_numbering(row: list[str], second: list[str]) -> bool:
    """Whether a first row is the header 0,1,2 that a data frame without names is saved with."""
    numbers = row[1:] if row[0] == "" else row
    counts = len(row) > 2 and numbers == [str(place) for place in range(len(numbers))]
    return counts and (row[0] == "" or not any(cell.isdecimal() for cell in second))


def tidy(name: str) -> str:
    """A name without its quotes, odd spaces, or the apostrophe that keeps a spreadsheet from running it."""
    name = " ".join("".join(letter if letter.isprintable() else " " for letter in name).split())
    return re.sub(r"^'(.*)'$|^'(?=[-=+@])", lambda found: found[1] or "", name)


def _comment(line: str) -> re.Match[str] | None:
    """A sign that a separator follows is the first name."""
    return None if re.match(r"[%#]\s*[,;\t]", line) else COMMENT.match(line)


def _heading(line: str, first: list[str], layout: Layout) -> list[str] | None:
    """The cells of `line`, if they could be names or units."""
    if comment := _comment(line):
        line = line[comment.end() :].strip(" ")
        if names := PLACEHOLDER.findall(line):
            line = layout.separator.join(names)
    row = _spaced(line, first, layout) if layout.separator == " " else layout.split(line)
    if len(first) == 1:  # any line has the width of a single column, so more is asked of it
        if (comment and " " in line) or re.search(r"[\s,;]\d+[.,]\d|[,;]\s*\d", line):
            return None
        row = [layout.separator.join(row).rstrip(layout.separator)]
    elif len(row) == len(first) - 1 > 1 and first[0] == "1":  # R writes no name above its row numbers
        row = ["", *row]
    row = [tidy(cell) for cell in row]
    prose = comment and any(cell.count(" ") >= MOST_WORDS for cell in row)
    if prose or len(row) <= max(layout.kinds):
        return None
    return row if _are_words([row[place] for place in layout.kinds]) else None


def _are_words(over: list[str]) -> bool:
    """Whether the cells `over` the columns of values are mostly filled, and not with values or settings."""
    titled = len(over) == 2 and not over[1]
    if titled or 2 * sum(map(bool, over)) < len(over) or any(map(SETTING.search, over)):
        return False
    numeric = [cell for cell in over if cells.kind(cell) in VALUES and not measures.is_unit(cell)]
    if numeric:  # Wavelengths or depths may name columns, but then a word stands first, over the time.
        distinct = len(numeric) > 1 and len(set(over)) == len(over) and all(map(str.isdecimal, numeric))
        return distinct and cells.kind(over[0]) is Kind.TEXT
    return any(cells.kind(cell) is Kind.TEXT for cell in over)


def _spaced(line: str, first: list[str], layout: Layout) -> list[str]:
    """Names above a table of spaces may hold spaces themselves, and one may cover a date and its time."""
    wide = re.split(r"\s{2,}|\t", line.strip())
    bracketed = re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", line)
    dated = layout.kinds.get(0) is Kind.DATE and layout.kinds.get(1) is Kind.CLOCK
    for row in layout.split(line), wide, bracketed, re.split(r"\s*[,;]\s*", line.strip()):
        if len(row) == len(first):
            return row
        if len(row) == len(first) - 1 and dated:
            return ["date", *row]
    return layout.split(line) if '"' in line else []


def _unit_share(row: list[str], layout: Layout) -> float:
    filled = [row[place] for place in layout.kinds if row[place]]
    return sum(map(measures.is_unit, filled)) / len(filled)


def _are_names(row: list[str], layout: Layout) -> bool:
    filled = [row[place] for place in layout.kinds if row[place]]
    if any(kind is Kind.DATE and not row[place] for place, kind in layout.kinds.items()):
        return False  # such as `,Avg,Max`, which says how each column was processed
    if len(layout.kinds) == 1 and re.fullmatch(r"[^\W\d]{5,}", filled[0]):  # such as volts, under a title
        return True
    return _unit_share(row, layout) < 0.5 and len(set(filled)) == len(filled)


def _refuse_split_decimals(line: str, index: int, first: list[str], layout: Layout) -> None:
    names = [name for name in layout.split(line) if name.strip()]
    wholes = sum(bool(re.fullmatch(r"\s*-?\d+\s*", cell)) for cell in first)
    pairs = len(first) - len(names)
    words = all(cells.kind(name) is Kind.TEXT for name in names)
    if layout.separator == "," and words and len(names) > 1 and 0 < 2 * pairs <= wholes:
        raise UserError(
            f"line {index + 1:,} names {len(names)} columns, and the rows have {len(first)} fields. "
            "If commas mark decimals or thousands too, save the file with semicolons between its columns."
        )
