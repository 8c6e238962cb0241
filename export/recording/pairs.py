"""The labelled values on one line of a serial capture."""

import re
from functools import lru_cache

from export.recording import measures

_DIGITS = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?+(?![.:/x-]\d)"  # not of 1/30 or 0x1f
NUMBER = rf"(?:[-+]?+(?:{_DIGITS}|(?i:nan|inf)\b)|ovf|null)"
# One or more numbers, at the start of the line or after a label. The colon in 12:30 is no label's.
_VALUES = re.compile(
    rf"(?:^|=|(?<!\b\d)(?<!\b\d\d):|:(?=\s))[\s(\[]*({NUMBER}(?:[,;\s]+{NUMBER}(?![^\W\d]))*)"
)
_UNIT = re.compile(rf"\s*(?:{measures.UNIT}|\*[CF])(?=[\s,;|]|$)")

Shape = tuple[tuple[str, int], ...]  # each label, or "" for none at the start, and how many numbers follow it


def pairs(line: str) -> list[tuple[str, str, str]]:
    """Each label, the text of its numbers, and the unit after them."""
    parts = _VALUES.split(line)
    found = []
    for place in range(0, len(parts) - 1, 2):
        before, numbers, after = parts[place : place + 3]
        label = _label(before, place > 0)
        if label or (place == 0 and not before):
            unit = _UNIT.match(after)
            is_next_label = unit and place + 3 < len(parts) and not after[unit.end() :].strip()
            found.append((label, numbers, unit[0].strip() if unit and not is_next_label else ""))
    return found if any(label for label, _, _ in found) else []


def shape(line: str) -> Shape:
    return tuple((label, len(re.split(r"[,;\s]+", numbers))) for label, numbers, _ in pairs(line))


def pattern(shape: Shape) -> re.Pattern[str]:
    """Matches a line of this shape, with a group for each number. Two lines run together do not match."""
    text = ""
    for label, count in shape:
        text += rf"""(?>.*?{_whole(label)}["'\s]*+[:=])""" if label else ""
        text += r"[\s(\[]*+" + r"[,;\s]++".join([f"({NUMBER})"] * count)
    first = next(label for label, _ in shape if label)
    return re.compile(rf"{text}(?!.*{_whole(first)}\s*[:=])")


def _whole(label: str) -> str:
    """Not the end of a longer word. Looking back only once the label is found is much faster."""
    return rf"{re.escape(label)}(?<![^\W\d]{re.escape(label)})"


@lru_cache(4096)
def _label(before: str, after_value: bool) -> str:
    """The label in the text before a value, which may start with the unit of the value before that."""
    unit = after_value and _UNIT.match(before)
    if unit and re.search(r"\w", before[unit.end() :]):
        before = before[unit.end() :]
    label = re.split(r"[,;:|\t{>]|\s{2}", before.rstrip())[-1].strip(" \"'-").lstrip(")] ")
    return label if re.match(r"[^\W\d]", label) else ""
