"""Text recordings: from the text to its lines, and on to the reader for their form."""

import re
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
from ftfy import fix_encoding

from export.base import limits
from export.errors import UserError
from export.recording.table import Column, Kind, Table
from export.recording.text import delimited, framing, labelled, layout

LONGEST_LINE = 50_000
FIRST_CHARACTERS = 100_000  # that a file's kind is judged by
CONTROL_SHARE = 0.05  # of those, plus 20: line noise has fewer control codes, and random bytes twice as many
CONTROL = re.compile("[\1-\10\16-\32\34-\37]|(?<=\0[^\0])\0")
_POINT = r"\d+(?:\.\d+)?:-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
TELEPLOT = re.compile(rf"^>([^:]+):({_POINT}(?:;{_POINT})*)(?:§[^|]*)?(?:\|(?!xy)\w*)?\s*$")
ESCAPE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")  # a terminal's colours and cursor moves
MOJIBAKE = re.compile(r"[^\0-\x7f]{2,40}")  # where UTF-8 may have been shown as Windows-1252, as in Â°C


def read(lines: list[str]) -> Table:
    stamps = framing.strip(lines)
    sample = layout.sample_of_body(lines)
    if layout.most_match(TELEPLOT, sample):
        return _teleplot(lines)
    table = labelled.read(lines) if labelled.is_labelled(sample) else delimited.read(lines)
    if stamps:
        stamps.add_to(table)
    return table


def _teleplot(lines: list[str]) -> Table:
    """`>name:time:value`, where more points may follow after semicolons, as a table in long format."""
    points = [
        (number, found[1], *point.split(":"))
        for number, found in enumerate(map(TELEPLOT.search, lines), 1)
        if found
        for point in found[2].split(";")
    ]
    numbers, names, times, values = (pd.Series(part, dtype=object) for part in zip(*points, strict=True))
    columns = [
        Column(1, "time (ms)", times.to_numpy(float)),
        Column.of_texts(2, "name", names, Kind.TEXT),
        Column(3, names[0] if names.nunique() == 1 else "value", values.to_numpy(float)),
    ]
    return Table(columns, numbers.to_numpy(int))


def split(text: str) -> list[str]:
    _refuse_binary(text[:FIRST_CHARACTERS])
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        text = _without_zeros(text)
    if not text or text.isspace():
        raise UserError("it is empty.")
    if (excess := text.count("\n") - limits.ROWS) > 0 and excess > _preamble(text):
        raise UserError(f"it has more than the {limits.ROWS:,} rows that can be read.")
    if not text.isascii():
        repaired = cache(fix_encoding)
        text = MOJIBAKE.sub(lambda signs: repaired(signs[0]), text)
    lines = ESCAPE.sub("", text).split("\n")
    if len(max(lines, key=len)) > LONGEST_LINE:
        line = np.argmax([len(line) for line in lines]) + 1
        raise UserError(
            f"line {line:,} has over {LONGEST_LINE:,} characters. Put each sample on its own line."
        )
    return lines


def _refuse_binary(start: str) -> None:
    """UTF-16 with no byte-order mark is among these, by the zero beside each character."""
    if len(CONTROL.findall(start)) > 20 + CONTROL_SHARE * len(start):
        raise UserError(
            "it holds binary data. Give it the ending of its kind, such as .xlsx or .gz, "
            "or name its --encoding, such as utf-16-le."
        )


def _preamble(text: str) -> int:
    """How many of the first lines are, apart from their numbers, unlike the usual one."""
    forms = re.sub(r"[-+.\d ]+", "", text[:1_000_000]).splitlines()[: 2 * layout.LONGEST_PREAMBLE]
    return len(forms) - max(Counter(forms).values())


def _without_zeros(text: str) -> str:
    """Zeros come from a reset, a string's terminator or a power cut. Inside a line, they garble it."""
    text = text.strip("\0").replace("\n\0", "\n").replace("\0\n", "\n")
    return re.sub("\0+", "�", text)
