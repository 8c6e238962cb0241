"""Serial captures that label their values: `x:1.5 y:2`, `Rs = 76.4 kΩ`, or one `label: value` a line."""

import io
import re
from collections import Counter

import numpy as np
import pandas as pd

from export import limits
from export.errors import UserError
from export.model import Floats, Ints
from export.recording import cells, header, layout, measures, pairs
from export.recording.pairs import Shape
from export.recording.table import Column, Table

MOST_LABELS = 128
COUNTER = re.compile(r" #?\d+(?:/\d+)?(?=\s*[:=]\s)")  # as in `Reading 17: 2.5`
MESSAGE, BROKEN = -1, -2  # lines of no usual shape, without and with a usual label

Key = tuple[str, int]  # a label, and which of its numbers: 0 if it has only one


def is_labelled(sample: list[str]) -> bool:
    """Most lines have labels, and the rest are not a table."""
    labelled = [bool(pairs.pairs(line)) for line in sample]
    bare = [not re.search(r"[^\W\deE]", line) for line in sample]
    return sum(labelled) > len(sample) / 4 and sum(labelled) > sum(bare)


def read(lines: list[str], remarks: list[str]) -> Table:
    """The usual shapes of line are learned from a sample. Labels that seldom come belong to messages."""
    if _is_cut_off(lines):
        remarks.append(f"Line {len(lines):,} is cut off, and was left out.")
        lines = lines[:-1]
    lines = [line if line[:1].isalnum() or not layout.COMMENT.match(line) else "" for line in lines]
    if _has_counter(layout.sample_of_body(lines)):
        lines = [COUNTER.sub("", line, 1) for line in lines]
    counts = Counter(filter(None, map(pairs.shape, layout.spread(lines, 1000))))
    often = max(1, max(counts.values(), default=0) / 10)
    shapes = sorted(
        (shape for shape in counts if counts[shape] > often), key=lambda shape: -len(_keys(shape))
    )
    if not shapes:
        raise UserError("its lines have labelled values, but no two have the same labels.")
    limits.require("the number of labelled values", sum(len(_keys(shape)) for shape in shapes), MOST_LABELS)
    units = _units(layout.sample_of_body(lines))

    kinds, numbers = _match(lines, shapes)
    messages = [place for place in np.flatnonzero(kinds == MESSAGE).tolist() if lines[place].strip()]
    if messages:
        remarks.append(
            f"Lines with no usual label were skipped: {len(messages):,}, first line {messages[0] + 1:,}."
        )
    if len(broken := np.flatnonzero(kinds == BROKEN)):
        remarks.append(
            f"Lines that are not whole rows were left out: {len(broken):,}, first line {broken[0] + 1:,}."
        )

    places = np.flatnonzero(kinds != MESSAGE)
    kinds = kinds[places]
    seen = [shapes[kind] for kind in dict.fromkeys(kinds[:1000].tolist()) if kind != BROKEN]
    in_order = [*(shapes[:1] if len(set(_keys(shapes[0]))) == len(_keys(*shapes)) else seen), *shapes]
    keys = _keys(*in_order)
    spots = [[keys.index(key) for key in _keys(shape)] for shape in shapes]
    # A row ends where a label comes that should have come earlier. A broken line is a row of its own.
    firsts, lasts = np.array([*((min(spot), max(spot)) for spot in spots), (0, len(keys)), (0, 0)]).T
    opens = np.r_[True, firsts[kinds[1:]] <= lasts[kinds[:-1]]][: len(kinds)]
    rows = np.cumsum(opens) - 1
    if opens.sum() < 0.9 * len(opens):
        remarks.append(f"A row takes several lines, and was taken to start at {keys[0][0]!r}.")
    values = np.full((len(keys), opens.sum()), np.nan)
    for kind, spot in enumerate(spots):
        values[np.ix_(spot, rows[kinds == kind])] = numbers[kind].T

    columns = [
        Column(
            place + 1,
            label and header.tidy(f"{label} {part or ''}"),
            values[place],
            unit=units.get(label, ""),
        )
        for place, (label, part) in enumerate(keys)
    ]
    return Table(
        columns, places[opens] + 1, measures.stated_period([lines[place] for place in messages[:100]])
    )


def _has_counter(sample: list[str]) -> bool:
    """Whether the number in a label changes from line to line, unlike that of `Sensor 2`."""
    numbers = [found[0] for found in map(COUNTER.search, sample) if found]
    return len(set(numbers)) > max(len(sample) / 2, 4) or any("/" in number for number in numbers)


def _keys(*shapes: Shape) -> list[Key]:
    parts = (
        (label, part + (count > 1)) for shape in shapes for label, count in shape for part in range(count)
    )
    return list(dict.fromkeys(parts))


def _match(lines: list[str], shapes: list[Shape]) -> tuple[Ints, list[Floats]]:
    """Each line's shape, and each shape's `(lines, keys)` numbers."""
    kinds, numbers = np.full(len(lines), MESSAGE), []
    for kind, shape in enumerate(shapes):
        if len(dict(shape)) < len(shape):
            twice = Counter(label for label, _ in shape).most_common(1)[0][0]
            raise UserError(f"the label {twice!r} comes twice on a line. Give each value its own.")
        pattern = pairs.pattern(shape)
        rest = np.flatnonzero(kinds == MESSAGE)
        matches = map(pattern.match, map(lines.__getitem__, rest.tolist()))
        rows = [",".join(match.groups()) if match else "" for match in matches]
        kinds[rest[np.array(list(map(bool, rows)), bool)]] = kind
        text = io.BytesIO("\n".join(rows).lower().encode())
        numbers.append(
            pd.read_csv(text, names=range(pattern.groups), na_values=["ovf"], dtype=float).to_numpy()
        )
    labels = "|".join(re.escape(label) for shape in shapes for label, _ in shape if label)
    usual = re.compile(rf"""\b(?:{labels})["'\s]*[:=]""")
    kinds[[place for place in np.flatnonzero(kinds == MESSAGE).tolist() if usual.search(lines[place])]] = (
        BROKEN
    )
    return kinds, numbers


def _units(sample: list[str]) -> dict[str, str]:
    """The unit after each label's value. Numbers that could be read in two ways are refused."""
    found = [pair for line in sample for pair in pairs.pairs(line)]
    doubtful = [text for _, text, _ in found if re.fullmatch(r"-?\d+,\d+|-?\d{1,3},\d{3}\.\d+", text)]
    if len(doubtful) > len(sample) / 10:
        raise UserError(
            f"{doubtful[0]!r} may be one number or two. Write decimal points, and label each value."
        )
    units: dict[str, str] = {}
    for label, _, unit in found:
        first = units.setdefault(label, unit) if unit else unit
        if first != unit and (first.endswith(unit[1:] or unit) or unit.endswith(first)):
            raise UserError(f"{label!r} is given in both {first} and {unit}. Log it in one unit.")
    return units


def _is_cut_off(lines: list[str]) -> bool:
    for label, text, _ in pairs.pairs(lines[-1])[-1:]:
        earlier = [pair[1] for line in lines[-201:-1] for pair in pairs.pairs(line) if pair[0] == label]
        return lines[-1].endswith(text) and cells.is_cut_off(text, earlier)
    return False
