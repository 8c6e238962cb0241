"""Serial captures that label their values: `x:1.5 y:2`, `Rs = 76.4 kΩ`, or one `label: value` a line."""

import io
import re
from collections import Counter, defaultdict
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from export.base import limits
from export.errors import UserError
from export.model import Floats, Ints
from export.recording import measures
from export.recording.table import FULL, HEAD, Column, Table, falls_short
from export.recording.text import cells, header, layout, pairs
from export.recording.text.pairs import Shape

MOST_LABELS = 128
LABELLED_SHARE = 0.25  # of the lines make a file a capture. Less takes a table with messages for one.
USUAL_SHARE = 0.1  # of the commonest shape's lines: a rarer shape is a message
DOUBTFUL_SHARE = 0.1  # of the lines may hold a number like `1,5`, as messages do. More are refused.
MOST_IDS = 8  # whole numbers after a word with no colon, as in `Sensor 2`. More are readings.
SHAPE_LINES = 1000  # that shapes are learned from. More see rarer ones, and cost time.
COUNTER = re.compile(r" #?\d+(?:/\d+)?(?=\s*[:=]\s)")  # as in `Reading 17: 2.5`
# A word, what parts it from a number, and the number: `level 7.5`, `Hum(%) - 40`, `x1.5`.
BARE = re.compile(
    rf"(?<![^\W\d])(?![eE]\d)([^\W\d]\w*?)([^\w:=.+-][^\w:=]*?|(?<!\d)(?=\d+\.\d))({pairs.NUMBER})(?!\s*[:=])"
)
HEXADECIMAL = re.compile(r"""\b(\w++)["'\s]*[:=]["'\s]*0x""")
TYPOGRAPHY = str.maketrans("−\u00a0\u202f：，", "-  :,")
LATIN_SIGNS = range(0x80, 0x300)  # the letters and signs beyond ASCII that a stray byte can read as
MESSAGE, BROKEN = -1, -2  # lines of no usual shape, without and with a usual label

Key = tuple[str, int]  # a field's name, and which of its numbers: 0 if it has only one


def is_labelled(sample: list[str]) -> bool:
    """Most lines have labels, and the rest are not a table."""
    labelled = [bool(pairs.pairs(line.translate(TYPOGRAPHY))) for line in sample]
    bare = [not re.search(r"[^\W\deE]", line) for line in sample]
    return sum(labelled) > LABELLED_SHARE * len(sample) and sum(labelled) > sum(bare)


def read(lines: list[str]) -> Table:
    """The usual shapes of line are learned from a sample. Labels that seldom come belong to messages."""
    remarks: list[str] = []
    lines = _tidied(lines, remarks)
    shapes, sample = _usual_shapes(lines), layout.sample_of_body(lines)
    units = _units(sample)
    if hexadecimal := dict.fromkeys(label for line in sample for label in HEXADECIMAL.findall(line)):
        remarks.append(f"Labels left out because their values are hexadecimal: {', '.join(hexadecimal)}.")

    kinds, numbers = _match(_with_noise_marked(lines, shapes), shapes)
    messages = [place for place in np.flatnonzero(kinds == MESSAGE).tolist() if lines[place].strip()]
    if messages:
        remarks.append(f"Lines with no usual label were skipped: {layout.tally(messages)}.")
    if broken := np.flatnonzero(kinds == BROKEN).tolist():
        remarks.append(f"Lines that are not whole rows were left out: {layout.tally(broken)}.")

    places = np.flatnonzero(kinds != MESSAGE)
    keys, values, opens = _rows(kinds[places], shapes, numbers)
    limits.require("the number of rows", values.shape[1], limits.ROWS)
    if opens.sum() < FULL * len(opens):
        remarks.append(f"A row takes several lines, and was taken to start at {keys[0][0]!r}.")
    _refuse_headings(lines, places[opens][:HEAD], kinds)
    columns = []
    for place, (name, part) in enumerate(keys):
        heading = name and header.tidy(f"{name} {part or ''}")
        columns.append(Column(place + 1, heading, values[place], unit=units.get(name, "")))
    fullest = max(len(column.present) for column in columns)
    for column in columns:
        column.occasional = falls_short(len(column.present), fullest)
    dt = measures.stated_period([lines[place] for place in messages[:HEAD]])
    return Table(columns, places[opens] + 1, dt, remarks=remarks)


def _tidied(lines: list[str], remarks: list[str]) -> list[str]:
    """Without comments, typographic signs, counters in labels, or a last line that is cut off."""
    lines = [line if line[:1].isalnum() or not layout.COMMENT.match(line) else "" for line in lines]
    sample = layout.sample_of_body(lines)
    if any(line != line.translate(TYPOGRAPHY) for line in lines if not line.isascii()):
        lines = [line.translate(TYPOGRAPHY) for line in lines]
    if _is_cut_off(lines):
        remarks.append(f"Line {len(lines):,} is cut off, and was left out.")
        lines.pop()
    if _has_counter(sample):
        lines = [COUNTER.sub("", line, 1) for line in lines]
    if bare := _bare_labels(layout.sample_of_body(lines)):
        lines = [
            BARE.sub(lambda found: bare.get(found.group(1, 2), found[1] + found[2]) + found[3], line)
            for line in lines
        ]
    return lines


def _bare_labels(sample: list[str]) -> dict[tuple[str, ...], str]:
    """A label for each text with no colon that a changing number follows. `Sensor 2` has few values."""
    numbers = defaultdict(set)
    for line in sample:
        for word, between, number in BARE.findall(line):
            numbers[word, between].add(number)
    labels: dict[tuple[str, ...], str] = {}
    for (word, between), seen in numbers.items():
        if len(seen) > (1 if "." in max(seen, key=len) else MOST_IDS):
            if set(between) & set(",;|"):  # the word is the unit of the value before
                labels[word, between] = f"{word}{between}after {word}: "
            else:
                labels[word, between] = word + between.rstrip(" -\t") + ": "
    return labels


def _is_cut_off(lines: list[str]) -> bool:
    if not (found := pairs.pairs(lines[-1])):
        return False
    last, above = found[-1], lines[-1 - layout.NEIGHBOURS : -1]
    earlier = [pair.numbers for line in above for pair in pairs.pairs(line) if pair.label == last.label]
    return lines[-1].endswith(last.numbers) and cells.is_cut_off(last.numbers, earlier)


def _has_counter(sample: list[str]) -> bool:
    """Whether the number in a label changes from line to line, unlike that of `Sensor 2`."""
    numbers = [found[0] for found in map(COUNTER.search, sample) if found]
    return len(set(numbers)) > max(len(sample) / 2, 4) or any("/" in number for number in numbers)


def _shared_labels(lines: list[str]) -> set[str]:
    """Labels whose group keeps changing, as `x` does between `accel: x=1` and `gyro: x=2`."""
    groups = defaultdict(list)
    for line in lines[len(lines) // 2 :][: layout.SAMPLED_ROWS]:
        for pair in pairs.pairs(line):
            groups[pair.label].append(pair.group)
    changes = {
        label: sum(bool(a and b and a != b) for a, b in pairwise(seen)) for label, seen in groups.items()
    }
    return {label for label, seen in groups.items() if changes[label] > max(len(seen) / 3, len(set(seen)))}


def _usual_shapes(lines: list[str]) -> list[Shape]:
    """Those with the most values come first."""
    shared = _shared_labels(lines)
    counts = Counter(filter(None, (pairs.shape(line, shared) for line in layout.spread(lines, SHAPE_LINES))))
    often = max(1, USUAL_SHARE * max(counts.values(), default=0))
    shapes = [shape for shape in counts if counts[shape] > often]
    shapes.sort(key=lambda shape: -len(_keys(shape)))
    if not shapes:
        raise UserError("its lines have labelled values, but no two have the same labels.")
    limits.require("the number of labelled values", sum(len(_keys(shape)) for shape in shapes), MOST_LABELS)
    for shape in shapes:
        name, count = Counter(field.name for field in shape).most_common(1)[0]
        if count > 1:
            raise UserError(f"the label {name!r} comes twice on a line. Give each value its own.")
    return shapes


def _keys(*shapes: Shape) -> list[Key]:
    keys: list[Key] = []
    for field in chain(*shapes):
        parts = range(1, field.size + 1) if field.size > 1 else [0]
        keys += [(field.name, part) for part in parts]
    return list(dict.fromkeys(keys))


def _units(sample: list[str]) -> dict[str, str]:
    """The unit after each label's value. Numbers that could be read in two ways are refused."""
    found = [pair for line in sample for pair in pairs.pairs(line)]
    doubtful = [text for _, text, *_ in found if re.fullmatch(r"-?\d+,\d+|-?\d{1,3},\d{3}\.\d+", text)]
    if len(doubtful) > DOUBTFUL_SHARE * len(sample):
        raise UserError(
            f"{doubtful[0]!r} may be one number or two. Write decimal points, and label each value."
        )
    units: dict[tuple[str, str], str] = {}
    for label, _, unit, group in found:
        first = units.setdefault((label, group), unit) if unit else unit
        if first != unit and (first.endswith(unit[1:] or unit) or unit.endswith(first)):
            raise UserError(f"{label!r} is given in both {first} and {unit}. Log it in one unit.")
    return {label: unit for (label, _), unit in units.items()}


def _with_noise_marked(lines: list[str], shapes: list[Shape]) -> list[str]:
    """Line noise reads as accented letters, and one that touches a label must not lengthen it."""
    names = "".join(field.name + field.name.swapcase() for field in chain(*shapes))
    noise = {code: "�" for code in LATIN_SIGNS if chr(code) not in names}
    return [line if line.isascii() else line.translate(noise) for line in lines]


def _match(lines: list[str], shapes: list[Shape]) -> tuple[Ints, list[Floats]]:
    """Each line's shape, and each shape's `(lines, keys)` numbers."""
    kinds, numbers = np.full(len(lines), MESSAGE), []
    labels = {field.label for field in chain(*shapes) if field.label}
    # Letter case counts only between labels that differ in nothing else.
    flags = re.IGNORECASE if len(set(map(str.casefold, labels))) == len(labels) else re.NOFLAG
    for kind, shape in enumerate(shapes):
        pattern = pairs.pattern(shape, flags)
        rest = np.flatnonzero(kinds == MESSAGE)
        matches = map(pattern.match, map(lines.__getitem__, rest.tolist()))
        rows = [",".join(match.groups()) if match else "" for match in matches]
        kinds[rest[np.array(list(map(bool, rows)), bool)]] = kind
        text = io.BytesIO("\n".join(rows).lower().encode())
        table = pd.read_csv(text, names=range(pattern.groups), na_values=["ovf"], dtype=float)
        numbers.append(table.to_numpy())
    usual = re.compile(rf"""\b(?:{"|".join(map(re.escape, labels))})["'\s]*[:=]""", flags)
    broken = [place for place in np.flatnonzero(kinds == MESSAGE).tolist() if usual.search(lines[place])]
    kinds[broken] = BROKEN
    return kinds, numbers


def _rows(kinds: Ints, shapes: list[Shape], numbers: list[Floats]) -> tuple[list[Key], Floats, np.ndarray]:
    """The keys in order, their `(keys, rows)` values, and which of the lines open a row."""
    seen = [shapes[kind] for kind in dict.fromkeys(kinds[:SHAPE_LINES].tolist()) if kind != BROKEN]
    keys = _keys(*(shapes[:1] if len(_keys(shapes[0])) == len(_keys(*shapes)) else seen), *shapes)
    spots = [[keys.index(key) for key in _keys(shape)] for shape in shapes]
    # A row ends where a label comes that should have come earlier. A broken line is a row of its own.
    firsts, lasts = np.zeros((2, len(shapes) + 2), int)  # with two more, which BROKEN and MESSAGE index
    firsts[: len(shapes)], lasts[: len(shapes)] = list(map(min, spots)), list(map(max, spots))
    lasts[BROKEN] = len(keys)
    opens = np.r_[True, firsts[kinds[1:]] <= lasts[kinds[:-1]]][: len(kinds)]
    rows = np.cumsum(opens) - 1
    values = np.full((len(keys), opens.sum()), np.nan)
    for kind, spot in enumerate(spots):
        values[np.ix_(spot, rows[kinds == kind])] = numbers[kind].T
    return keys, values, opens


def _refuse_headings(lines: list[str], starts: Ints, kinds: Ints) -> None:
    """The same labels under `Accelerometer:` and under `Gyroscope:` would read as one wild signal."""
    above = [lines[start - 1].strip() for start in starts.tolist() if start and kinds[start - 1] == MESSAGE]
    take_turns = 1 < len(set(above)) <= len(above) / 3 and all(a != b for a, b in pairwise(above))
    if len(above) > FULL * len(starts) and all(above) and take_turns:
        raise UserError(
            f"the same labels come under {above[-2]!r} and under {above[-1]!r}. Give each value its own."
        )
