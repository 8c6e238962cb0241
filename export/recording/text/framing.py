"""What a terminal or a program prints around the values on each line: the time, brackets and prompts."""

import re
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from export.recording.table import Column, Kind, Table
from export.recording.text import cells, labelled, layout

_TIME = rf"{cells.CLOCK}|{cells.DATE}"
# What a serial monitor puts before each line: `12:00:00.000 -> ` or `[12:00:00.000] `.
PREFIX = re.compile(rf'^ *"?\[?({_TIME})(?:\]?\s*-?>|\](?![,;\t"])) *')
LOOSE_PREFIX = re.compile(rf'^ *"?\[?({_TIME})(?<! -1\d{{3}})(?!\.\d)[]"]?(?:(?:[\s,;:>|]|-(?![\d.]))+|$)')
UPTIME = re.compile(r"^[EWIDV] \((\d{1,15})\) ")  # a log's level and the milliseconds since boot
ANYWHERE = re.compile(
    rf"(?<![\w.])(?<!\d:)(?=\d{{4}}-\d\d-|\d\d?:\d\d?:\d)({cells.DATE}|{cells.CLOCK})(?!:?\d)"
)
TIME_HEADING = re.compile(r"(?i)^(?:date ?)?time(?:stamp)?[,;\s]+")
# As in `b'1,2\r\n'`, `00> 1,2`, `(1, 2)` and `/*1,2*/`. A minus sign is never part of one.
FRAME = re.compile(r"""(b['"]|[^,;\t]*(?:>|\]| -) +|\s*[^\w\s.+−-]*).*\d(?![-−])(\D*)""")
FRAMED_SHARE = 0.8  # of the lines have the same text around them. The rest allow for messages.


@dataclass(frozen=True)
class Stamps:
    """The time that was taken from each line of a file, if it had one."""

    texts: list[str | None]
    pattern: re.Pattern[str]

    def add_to(self, table: Table) -> None:
        """A prefix becomes the first column, and any other time the last."""
        assert table.lines is not None
        texts = pd.Series(self.texts, dtype=object).iloc[table.lines - 1]
        if self.pattern is UPTIME:
            time = Column(1, "time", texts.to_numpy(float), unit="ms")
        else:
            kind = Kind.DATE if cells.usual_kind(texts.dropna().iloc[:20]) is Kind.DATE else Kind.CLOCK
            time = Column.of_texts(1, "time", texts, kind)
        if self.pattern in (PREFIX, LOOSE_PREFIX):
            for column in table.columns:
                column.number += 1
            table.columns.insert(0, time)
        else:
            time.number += max((column.number for column in table.columns), default=0)
            table.columns.append(time)


def strip(lines: list[str]) -> Stamps | None:
    """Leave only the values and their labels in `lines`. A table's own time column stays."""
    stamps = _take(lines, PREFIX) or _take(lines, UPTIME)
    sample = layout.sample_of_body(lines)
    if labelled.is_labelled(sample):
        return stamps or _take(lines, LOOSE_PREFIX) or _take(lines, ANYWHERE)
    if layout.is_plain(sample):
        return stamps
    if not stamps and not layout.is_plain(_unframed(sample, sample)):
        untimed = [LOOSE_PREFIX.sub("", line) for line in sample]
        if layout.is_plain(untimed) or layout.is_plain(_unframed(untimed, untimed)):
            stamps, sample = _take(lines, LOOSE_PREFIX), untimed
    if not layout.is_plain(sample) and layout.is_plain(_unframed(sample, sample)):
        lines[:] = _unframed(lines, sample)
    return stamps


def _take(lines: list[str], pattern: re.Pattern[str]) -> Stamps | None:
    """If most lines have a time in this place, remove those times and return them."""
    if not layout.most_match(pattern, layout.sample_of_body(lines)):
        return None
    texts: list[str | None] = [None] * len(lines)
    for index, line in enumerate(lines):
        if not (found := pattern.search(line)):
            lines[index] = TIME_HEADING.sub("", line)
        elif found.start():
            texts[index], lines[index] = found[1], f"{line[: found.start()]},{line[found.end() :]}"
        else:
            rest = line[found.end() :]  # A spreadsheet may have put the line, or each part of it, in quotes.
            texts[index], lines[index] = found[1], rest.replace('"', "") if line[0] == '"' else rest
    return Stamps(texts, pattern)


def _unframed(lines: list[str], sample: list[str]) -> list[str]:
    """`lines` without the text that nearly all of the `sample` start and end with."""
    frames = Counter(found.groups() for found in map(FRAME.fullmatch, sample) if found)
    for (head, tail), count in frames.most_common(1):
        negative = head == "(" and "," not in sample[0]  # as accounts write it
        if count > FRAMED_SHARE * len(sample) and not negative:
            return [line.removeprefix(head).removesuffix(tail) for line in lines]
    return lines
