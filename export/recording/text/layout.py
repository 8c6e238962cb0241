"""Where a table lies among the lines of a file, and what separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median_high
from typing import TypeVar

from export.base import limits
from export.errors import UserError
from export.recording.table import MOST_COLUMNS, Kind
from export.recording.text import cells

SEPARATORS = "\t;|, "  # a tie goes to the earlier; " " stands for any run of spaces and tabs
COMMENT = re.compile(r"\s*(?:#(?!N/A|[\w/]+[!?])|%|//|```|sep=)+")
LONGEST_PREAMBLE = 5000
# Rules are tried on a sample. A larger one sees rarer forms, and costs time on every file.
SAMPLED_LINES, SAMPLED_CHARACTERS = 400, 20_000  # that show the file's form
SAMPLED_ROWS = 300  # that show what a column holds
NEIGHBOURS = 200  # lines that a first or last one is compared with, to see whether it is cut off
RAGGED_PENALTY = 0.2  # of a separator's score, if all rows differ in length. More favours a single column.
VALUE_SHARE = 0.25  # of a column's cells, for it to mark a row. With less, rows cannot be told from notes.
# Rows like `21,5` may be one number if this share are such pairs, and are if more than a few lack the comma.
PAIR_SHARE, COMMA_SHARE = 0.9, 0.98
VALUES = (Kind.NUMBER, Kind.DATE, Kind.CLOCK)
SUMMARY = re.compile(
    r"(?i)\W*(?:(?:grand )?totals?|sum|mean|average|min|max|minimum|maximum|count|std\w*)\W*"
)

Item = TypeVar("Item")


@dataclass(frozen=True)
class Layout:
    """The usual row."""

    separator: str
    fields: int  # a row with fewer is broken
    kinds: dict[int, Kind]  # of the columns that hold values, by place from 0
    indented: bool  # its first cell is empty
    marks: set[str]  # words that keep coming in place of a value, such as MM

    def split(self, line: str) -> list[str]:
        return split(line, self.separator)

    def is_row(self, line: str) -> bool:
        row = self.split(line)
        if COMMENT.match(line) or len(row) < self.fields or SUMMARY.fullmatch(row[0]):
            return False
        filled = [place for place in self.kinds if place < len(row) and row[place] not in self.marks]
        found = [(cells.kind(row[place]), self.kinds[place]) for place in filled]
        found = [(seen, usual) for seen, usual in found if seen is not Kind.EMPTY]
        return bool(found) and all(seen is usual for seen, usual in found)


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip(" ")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """Up to `most` items from all over. Golden-ratio steps vary, so that they cannot fall in with a cycle."""
    if len(items) <= most:
        return list(items)
    return [items[place] for place in sorted(int(k * 0.6180339887 % 1 * len(items)) for k in range(most))]


def sample_of_body(lines: list[str]) -> list[str]:
    """Some lines with digits from the last part of the file, where any preamble is over."""
    sample = [line for line in spread(lines, SAMPLED_LINES) if re.search(r"\d", line)]
    sample = [line for line in sample if not COMMENT.match(line)]
    last = max(len(sample) // 4, min(len(sample) // 2, 20), 1)  # a quarter, or half of a short file
    sample = sample[-last:]
    affordable = SAMPLED_CHARACTERS * len(sample) // (1 + sum(map(len, sample)))
    return spread(sample, max(5, affordable))


def find(lines: list[str]) -> Layout:
    sample = sample_of_body(lines)
    separator = _separator(sample)
    layout = _usual_row(sample, separator)
    if not layout.kinds:
        example = f" Write them as in '12.5,-3', and not as in {sample[-1][:60]!r}." if sample else ""
        raise UserError(f"it has no rows of finite numbers.{example}")
    if separator == "," and _is_one_column_with_commas(lines, sample, layout):
        return _usual_row(sample, ";")
    return layout


def tally(places: Sequence[int]) -> str:
    """How many lines there are at these places from 0, and the first, for a remark."""
    return f"{len(places):,}, first line {places[0] + 1:,}"


def most_match(pattern: re.Pattern[str], sample: list[str]) -> bool:
    return sum(bool(pattern.search(line)) for line in sample) > len(sample) / 2


def is_plain(sample: list[str]) -> bool:
    """Whether most of these lines part into cells of which none mixes a number with other text."""
    separator = _separator(sample)
    return sum(any(map(cells.embeds_number, split(line, separator))) for line in sample) <= len(sample) / 2


def first_row(lines: list[str], layout: Layout) -> int:
    """The first of three rows running, or an earlier row that no heading parts from them."""
    start, run = None, 0
    for index, line in enumerate(lines[:LONGEST_PREAMBLE]):
        if layout.is_row(line):
            start = index if start is None else start
            if not (layout.indented and layout.split(line)[0]):  # `Samples,400,400` may be a setting
                run += 1
            if run == 3:
                break
        elif line.strip() and not COMMENT.match(line):
            kinds = [cells.kind(cell) for cell in layout.split(line)]
            if Kind.TEXT in kinds:
                run = 0
                start = start if len(kinds) < layout.fields or set(kinds) & set(VALUES) else None
    if start is None:
        raise UserError(f"it has no rows of numbers in its first {LONGEST_PREAMBLE:,} lines.")
    return start


def _separator(sample: list[str]) -> str:
    return max(SEPARATORS, key=lambda separator: _fitness(sample, separator))


def _fitness(sample: list[str], separator: str) -> float:
    """The share of the text that becomes values, less a little for rows of unequal length."""
    rows = [split(line, separator) for line in sample]
    if not rows or (separator != "," and median_high(map(len, rows)) < 2):
        return -1
    limits.require("the number of columns", median_high(map(len, rows)), 4 * MOST_COLUMNS)
    words = [cell for row in rows for cell in row if cells.kind(cell) is Kind.TEXT]
    holding_separators = (bool(re.search(r"[,;|]-?\d|\d[,;|]", word)) for word in words)
    if separator == " " and sum(holding_separators) > len(rows) / 2:
        return -1  # spaces lie inside the cells of another separator
    share = 1 - _letters(words) / (sum(map(_letters, rows)) or 1)
    alike = Counter(map(len, rows)).most_common(1)[0][1] / len(rows)
    return round(share * (1 - RAGGED_PENALTY + RAGGED_PENALTY * alike), 2)


def _letters(row: list[str]) -> int:
    return len("".join(row).replace(" ", ""))


def _usual_row(sample: list[str], separator: str) -> Layout:
    rows = [split(line, separator) for line in sample]
    kinds, marks = {}, set()
    for place, column in enumerate(zip_longest(*rows, fillvalue="")):
        kind = cells.usual_kind(column)
        if kind in VALUES and sum(cells.kind(cell) is kind for cell in column) >= VALUE_SHARE * len(rows):
            kinds[place] = kind
            marks |= {cell for cell, times in Counter(column).items() if times > 2 and cell.isalpha()}
    # Other separators keep a cell in its place, so rows may leave their last cells out. Spaces do not.
    lengths = sorted(map(len, rows)) or [0]
    fields = lengths[len(lengths) // (2 if separator == " " else 4)]
    indented = not any(row[0] for row in rows[-3:]) and 0 not in kinds
    return Layout(separator, min(fields, max(kinds, default=0) + 1), kinds, indented, marks)


def _is_one_column_with_commas(lines: list[str], sample: list[str], layout: Layout) -> bool:
    """Whether rows like `21,5` are one number each, not two."""
    pairs = [re.fullmatch(r"\s*([-+]?\d+)(?:,(\d+(?:[eE][-+]?\d+)?))?\s*", line) for line in sample]
    wholes = [int(pair[1]) for pair in pairs if pair and len(pair[1]) < cells.MOST_DIGITS]
    fractions = [pair[2] for pair in pairs if pair and pair[2]]
    if len(wholes) < PAIR_SHARE * len(sample) or not fractions:
        return False
    above = [line for line in lines[: first_row(lines, layout)] if re.search(r"[^\W\d]", line)]
    if above and len(layout.split(above[-1])) > 1:
        return False
    some_whole = len(fractions) < COMMA_SHARE * len(wholes) - 1
    if some_whole or any(re.match(r"0\d|\d+[eE]", part) for part in fractions):
        return True
    if not above or COMMENT.match(above[-1]) or sorted(set(wholes)) == wholes:
        return False
    if len(set(fractions)) > 4 and max(map(len, fractions)) == 1:
        return True
    raise UserError(
        f"{sample[0].strip()!r} may be two numbers, or one with a decimal comma. "
        "Put two names above the columns, or write a decimal point."
    )
