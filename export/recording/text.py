"""Text recordings: from a file to its lines, and on to the reader for their form."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from export import limits
from export.errors import UserError
from export.recording import cells, dates, delimited, labelled, layout
from export.recording.table import Column, Kind, Table

LONGEST_LINE = 50_000

COLOUR = re.compile(r"\x1b\[[\d;]*m")  # as a terminal's log holds
TUPLE = re.compile(r"\s*[(\[][^()\[\]]*,[^()\[\]]*[)\]]\s*")  # as MicroPython prints a row
_TIME = rf"{cells.CLOCK}|{cells.DATE}"
# What a serial monitor puts before each line: `12:00:00.000 -> ` or `[12:00:00.000] `.
PREFIX = re.compile(rf"\[?({_TIME})(?:\]? *-?>|\](?![,;\t])) *")
LOOSE_PREFIX = re.compile(rf"\[?({_TIME})\]?(?:[-\s,;:>|]+|$)")


def read_text(path: Path, remarks: list[str]) -> Table:
    lines = _lines(path)
    stamps = _take_prefixes(lines, PREFIX)
    sample = layout.sample_of_body(lines)
    if sum(bool(TUPLE.fullmatch(line)) for line in sample) > len(sample) / 2:
        lines = [line.strip(" ()[]") for line in lines]
    if labelled.is_labelled(sample):
        stamps = stamps or _take_prefixes(lines, LOOSE_PREFIX)
        table = labelled.read(lines, remarks)
    else:
        table = delimited.read(lines, remarks)
    if stamps and table.lines is not None:
        texts = pd.Series(stamps, dtype=object).iloc[table.lines - 1]
        kind = Kind.DATE if cells.usual_kind(texts.dropna().iloc[:20]) is Kind.DATE else Kind.CLOCK
        table.columns.insert(0, Column(0, "time", dates.seconds(texts, kind, remarks), kind))
        for column in table.columns:
            column.number += 1
    return table


def _lines(path: Path) -> list[str]:
    # A logger that loses power leaves zeros after its last byte.
    text = path.read_text(encoding="utf-8-sig", errors="replace").rstrip("\0")
    if "\0" in text:
        raise UserError("it holds binary data. Give a text table saved as UTF-8, a .npy file or a .wav file.")
    if not text or text.isspace():
        raise UserError("it is empty.")
    if text.count("\n") > limits.ROWS + layout.LONGEST_PREAMBLE:
        raise UserError(f"it has more than the {limits.ROWS:,} rows that can be read.")
    lines = COLOUR.sub("", text).split("\n")
    if len(max(lines, key=len)) > LONGEST_LINE:
        line = np.argmax([len(line) for line in lines]) + 1
        raise UserError(
            f"line {line:,} has over {LONGEST_LINE:,} characters. Put each sample on its own line."
        )
    return lines


def _take_prefixes(lines: list[str], prefix: re.Pattern[str]) -> list[str | None]:
    """If most lines start with a time, remove those times and return them."""
    sample = layout.sample_of_body(lines)
    if sum(bool(prefix.match(line)) for line in sample) <= len(sample) / 2:
        return []
    stamps: list[str | None] = [None] * len(lines)
    for index, line in enumerate(lines):
        if found := prefix.match(line):
            stamps[index], lines[index] = found[1], line[found.end() :]
    return stamps
