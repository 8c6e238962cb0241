"""What one cell of text holds, and how a file writes its numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from export.errors import UserError
from export.recording.measures import UNIT
from export.recording.table import Column, Kind

MOST_DIGITS = 20  # of a whole number: a longer one is no reading

CLOCK = r"\d{1,4}:(?:\d\d:\d\d:\d{3}|(?:\d\d?:\d\d?|\d\d)(?:[.,]\d+)?)(?: ?[AaPp][Mm])?"
ZONE = r"(?:UTC|GMT|[A-Z]{1,2}[DES]T)\b"
_OFFSET = r"[-+]\d\d(?::?\d\d)?| [-+][01]\d:?(?:00|30|45)"
WEEKDAY = r" \([A-Z][a-z]+day\)"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = (
    r"(?:[A-Z][a-z]{2,8},? )??"
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d{4}[-/]\d\d"
    rf"|(?:\d\d?[- ])?{_MONTH}[- ](?:\d{{4}}|\d\d)|{_MONTH} +\d\d?(?:,? (?:{CLOCK} )?\d{{4}}|(?= \d\d:))"
    r"|\d{8}[T_]\d{6}(?:\.\d+)?Z?)"
    rf"(?:(?:T|_|,? +|{WEEKDAY} ){CLOCK}(?: ?(?:Z|{ZONE})(?! *[:=]))?(?:{_OFFSET})?(?: \([A-Z][\w ]+\))?)?"
)
MISSING = re.compile(r"(?i)[-+]?nan|n/?a|null|none|ovf|err|error|-+|\?|#n/a|#[\w/]+[!?]")

_CLOCK, _DATE = re.compile(CLOCK), re.compile(DATE)
_INFINITE = re.compile(r"(?i)[-+]?inf(?:inity)?", re.ASCII)
_NUMBERS = {
    mark: re.compile(
        rf"([-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?)"
        rf" ?({UNIT})?"
    )
    for mark, group in (".,", ",.")
}
# A number in a cell of text, but not that of `CH1` or `run 2`.
_EMBEDDED = re.compile(r"\d\.\d|\b0x|(?<![\w#-])(?<![^\W\d] )-?\d+\b")
_GROUPING = re.compile(r"(?<=\d)[\u00a0\u202f\u2009'’](?=\d{3})")


def clean(cell: str) -> str:
    """Without padding, quotes, brackets or typographic spellings."""
    if not cell.isascii() or "'" in cell:
        cell = unicodedata.normalize("NFKC", _GROUPING.sub("", cell)).replace("−", "-")
    return cell.strip(" \t'\"[]")


def kind(cell: str) -> Kind:
    cell = clean(cell)
    if not cell or MISSING.fullmatch(cell):
        return Kind.EMPTY
    if _NUMBERS["."].fullmatch(cell) or _NUMBERS[","].fullmatch(cell) or _INFINITE.fullmatch(cell):
        return Kind.NUMBER
    if _CLOCK.fullmatch(cell):
        return Kind.CLOCK
    return Kind.DATE if _DATE.fullmatch(cell) else Kind.TEXT


def usual_kind(column: Iterable[str]) -> Kind:
    """The commonest kind among the cells that are not empty. A word for no reading counts only once."""
    counts: Counter[Kind] = Counter()
    for cell, times in Counter(column).items():
        counts[kind(cell)] += times if re.search(r"\d", cell) else 1
    del counts[Kind.EMPTY]
    return counts.most_common(1)[0][0] if counts else Kind.EMPTY


def embeds_number(cell: str) -> bool:
    return kind(cell) is Kind.TEXT and bool(_EMBEDDED.search(cell))


def refuse_grouping(column: Iterable[str], mark: str) -> None:
    """`1.012` among numbers like `987` is more likely a thousand than one."""
    numbers = {clean(cell).lstrip("-") for cell in column if kind(cell) is Kind.NUMBER}
    grouped = {cell for cell in numbers if re.fullmatch(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}", cell)}
    rest = numbers - grouped
    if grouped and all(map(str.isdecimal, rest)) and sum(len(cell) == 3 for cell in rest) > 2:
        raise UserError(
            f"{min(grouped)!r}, in a column with {max(rest)!r}, may mark decimals or thousands. "
            "Save the numbers with no thousands separator."
        )


def decimal_mark(numbers: list[str], separator: str) -> str:
    """The point or the comma, by the cells that can be read in only one way."""
    fits = {mark: {cell for cell in numbers if _NUMBERS[mark].fullmatch(clean(cell))} for mark in ".,"}
    points, commas = fits["."] - fits[","], fits[","] - fits["."]
    if points or commas:
        return "," if len(commas) > len(points) else "."
    doubtful = min((cell for cell in fits["."] if "," in cell), default=None)
    if doubtful and separator != ";":
        raise UserError(
            f"the comma in {doubtful.strip()!r} may mark decimals or thousands. "
            "Save the numbers with a decimal point and no thousands separator."
        )
    return "," if doubtful else "."


def usual_unit(column: Iterable[str], mark: str) -> str:
    """The unit that most of a column's numbers are followed by, as in `21.5 °C`."""
    found = (_NUMBERS[mark].fullmatch(clean(cell)) for cell in column)
    counts = Counter(match[2] or "" for match in found if match)
    return counts.most_common(1)[0][0] if counts else ""


def number(cell: str, mark: str, unit: str) -> float | None:
    """NaN for a cell that is empty or a word. None for one that has digits, but is no number in `unit`."""
    cell = clean(cell)
    found = _NUMBERS[mark].fullmatch(cell)
    if found and found[2] in (None, unit):
        return float(found[1].replace("," if mark == "." else ".", "").replace(",", "."))
    if _INFINITE.fullmatch(cell):
        return float(cell)
    return float("nan") if MISSING.fullmatch(cell) or not re.search(r"\d", cell) else None


def fill(column: Column, start: int, texts: pd.Series, mark: str, unit: str) -> None:
    """Put the numbers in `texts` into the column, from row `start` on."""
    rows = slice(start, start + len(texts))
    if texts.dtype.kind in "iuf":
        column.values[rows] = texts.to_numpy(np.float64)
        return
    codes, distinct = pd.factorize(texts.to_numpy(object))
    values = [number(str(text), mark, unit) for text in distinct]
    column.values[rows] = np.array([*values, np.nan], np.float64)[codes]
    garbled = np.flatnonzero(np.isin(codes, [code for code, value in enumerate(values) if value is None]))
    column.unreadable += zip((start + garbled).tolist(), map(str, texts.iloc[garbled]), strict=True)


def lacks_start(cell: str, others: list[str]) -> bool:
    """Whether a number is only the end of one like the `others`, as when a capture begins inside a line."""
    cell, others = clean(cell), [clean(other) for other in others]
    if not others or not all(re.fullmatch(r"-?\d*\.?\d{1,20}", text) for text in (cell, *others)):
        return False
    decimals = {len(other.partition(".")[2]) for other in others}
    if len(decimals) == 1 and len(cell) <= max(decimals) and cell != "0":
        return True
    low, high = min(map(float, others)), max(map(float, others))
    shorter = len(cell.partition(".")[0]) < min(len(other.partition(".")[0]) for other in others)
    return shorter and not 2 * low - high <= float(cell) <= 2 * high - low


def is_cut_off(cell: str, others: list[str]) -> bool:
    """Whether a number has fewer decimals than all the `others`, or a whole number has lost a digit."""
    cell, others = clean(cell), [clean(other) for other in others if kind(other) is Kind.NUMBER]
    if not others or kind(cell) is Kind.EMPTY:
        return False
    after_digits = [len(re.sub(r"^[-+]?\d*", "", text)) for text in (cell, *others)]
    if any(after_digits) or len(cell) > MOST_DIGITS:
        return after_digits[0] < min(after_digits[1:])
    if len(cell) >= min(map(len, others)):
        return False
    return cell == "+" or 2 * abs(float(cell)) < min(abs(float(other)) for other in others)
