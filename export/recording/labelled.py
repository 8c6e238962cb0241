"""Serial captures that label their values: `x:1.5 y:2`, `Rs = 76.4 kΩ`, or one `label: value` a line."""

import re
from collections import Counter
from functools import lru_cache

import numpy as np

from export import limits
from export.errors import UserError
from export.recording import cells, header, layout, measures
from export.recording.table import MOST_COLUMNS, Column, Table

_NUMBER = r"[-+]?(?:(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+(?![.:/-]\d|x)|(?i:nan|inf|ovf|null)\b)"
# One or more numbers, at the start of the line or after a label. The colon in 12:30 is no label's.
_VALUES = re.compile(rf"(?:^|=|(?<!\b\d)(?<!\b\d\d):|:(?=\s))\s*({_NUMBER}(?:[,;\s]+{_NUMBER}(?![^\W\d]))*)")
_UNIT = re.compile(rf"\s*(?:{measures.UNIT}|\*[CF])(?=[\s,;|]|$)")


def is_labelled(sample: list[str]) -> bool:
    labelled = [line for line in sample if any(map(_label, _VALUES.split(line)[:-1:2]))]
    return len(labelled) > len(sample) / 2


def read(lines: list[str], remarks: list[str]) -> Table:
    """A row ends where a label comes again. Labels that seldom come belong to messages, not to samples."""
    sample = [dict(_pairs(line)) for line in layout.spread(lines, 1000) if not layout.COMMENT.match(line)]
    counts = Counter(label for pairs in sample for label in pairs)
    usual = {label for label, count in counts.items() if count > max(counts.values()) / 10 and count > 1}
    if not usual:
        raise UserError("its lines have labelled values, but no label comes twice.")
    limits.require("the number of labels", len(usual), MOST_COLUMNS)
    _refuse_decimal_commas(layout.sample_of_body(lines))
    if _is_cut_off(lines):
        remarks.append(f"Line {len(lines):,} is cut off, and was left out.")
        lines = lines[:-1]

    rows: list[dict[str, str]] = []
    places, others = [], []
    opener = None
    for place, line in enumerate(lines, 1):
        pairs = {} if layout.COMMENT.match(line) else {k: v for k, v in _pairs(line) if k in usual}
        if not any(label[0] != " " for label in pairs):
            others += [place] if line.strip() else []
            continue
        opener = opener or next(iter(pairs))
        if rows and opener not in pairs and rows[-1].keys().isdisjoint(pairs):
            rows[-1] |= pairs
        else:
            rows.append(pairs)
            places.append(place)
    if others:
        remarks.append(
            f"Lines without the usual labels were skipped: {len(others):,}, first line {others[0]:,}."
        )

    order = dict.fromkeys(
        [*max(rows[:20], key=len, default={}), *(label for label in counts if label in usual)]
    )
    units = _units(layout.sample_of_body(lines))
    columns = [
        Column(
            number,
            header.tidy(label) if label[0] != " " else "",
            _values(rows, label),
            unit=units.get(label, ""),
        )
        for number, label in enumerate(order, 1)
    ]
    notes = [lines[place - 1] for place in others[:100]]
    return Table(columns, np.array(places, np.int64), measures.stated_period(notes))


def _pairs(line: str) -> list[tuple[str, str]]:
    """Labels and numbers. A label with several numbers is numbered, as is the lack of one at the start."""
    parts = _VALUES.split(line)
    pairs = []
    for before, numbers in zip(parts[::2], parts[1::2], strict=False):
        label, values = _label(before), numbers.replace(",", " ").replace(";", " ").split()
        if label and len(values) == 1:
            pairs.append((label, numbers))
        elif label or not (before or pairs):
            pairs += [(f"{label} {number}", value) for number, value in enumerate(values, 1)]
    return pairs


@lru_cache(4096)
def _label(before: str) -> str:
    """The label in the text before a value, which may start with the unit of the value before that."""
    unit = _UNIT.match(before)
    if unit and re.search(r"\w", before[unit.end() :]):
        before = before[unit.end() :]
    label = re.split(r"[,;:|\t{>]|\s{2}", before.rstrip())[-1].strip(" \"'-")
    return label if re.match(r"[^\W\d]", label) else ""


def _units(sample: list[str]) -> dict[str, str]:
    """The unit after each label's value. One that changes, as on a meter that picks its range, is refused."""
    units: dict[str, str] = {}
    for line in sample:
        parts = _VALUES.split(line)
        for before, after in zip(parts[::2], parts[2::2], strict=False):
            found, label = _UNIT.match(after), _label(before)
            if label and found and (after is parts[-1] or after[found.end() :].strip()):
                unit = found[0].strip()
                if units.setdefault(label, unit) != unit and unit[1:] in units[label]:
                    raise UserError(
                        f"{label!r} is given in both {units[label]} and {unit}. Log it in one unit."
                    )
    return units


def _values(rows: list[dict[str, str]], label: str) -> np.ndarray:
    texts = (row.get(label, "nan") for row in rows)
    return np.array([np.nan if text.lower().endswith(("ovf", "null")) else float(text) for text in texts])


def _refuse_decimal_commas(sample: list[str]) -> None:
    values = [numbers for line in sample for numbers in _VALUES.findall(line)]
    doubtful = [numbers for numbers in values if re.fullmatch(r"-?\d+,\d+|-?\d{1,3},\d{3}\.\d+", numbers)]
    if len(doubtful) > len(sample) / 10:
        raise UserError(
            f"{doubtful[0]!r} may be one number or two. Write decimal points, and label each value."
        )


def _is_cut_off(lines: list[str]) -> bool:
    for label, value in _pairs(lines[-1])[-1:]:
        return cells.is_cut_off(value, [dict(_pairs(line)).get(label, "") for line in lines[-201:-1]])
    return False
