"""Text recordings: from a file to its lines, and on to the reader for their form."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from export.base import limits
from export.errors import UserError
from export.recording import delimited, framing, labelled, layout
from export.recording.table import Table

LONGEST_LINE = 50_000
ESCAPE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")  # a terminal's colours and cursor moves


def read_text(path: Path, remarks: list[str]) -> Table:
    lines = _lines(path)
    stamps = framing.strip(lines)
    reader = labelled if labelled.is_labelled(layout.sample_of_body(lines)) else delimited
    table: Table = reader.read(lines, remarks)
    if stamps:
        stamps.add_to(table, remarks)
    return table


def _lines(path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        text = _without_zeros(text)
    if not text or text.isspace():
        raise UserError("it is empty.")
    if (excess := text.count("\n") - limits.ROWS) > 0 and excess > _preamble(text):
        raise UserError(f"it has more than the {limits.ROWS:,} rows that can be read.")
    lines = ESCAPE.sub("", text).split("\n")
    if len(max(lines, key=len)) > LONGEST_LINE:
        line = np.argmax([len(line) for line in lines]) + 1
        raise UserError(
            f"line {line:,} has over {LONGEST_LINE:,} characters. Put each sample on its own line."
        )
    return lines


def _preamble(text: str) -> int:
    """How many of the first lines are, apart from their numbers, unlike the usual one."""
    forms = re.sub(r"[-+.\d ]+", "", text[:1_000_000]).splitlines()[: 2 * layout.LONGEST_PREAMBLE]
    return len(forms) - max(Counter(forms).values())


def _without_zeros(text: str) -> str:
    """Zeros come from a reset, a string's terminator or a power cut. Inside a line, they garble it."""
    text = text.strip("\0").replace("\n\0", "\n").replace("\0\n", "\n")
    start = re.sub("\0{16,}", "", text[:100_000])
    if start.count("\0") + start.count("�") > len(start) / 5:
        raise UserError(
            "it holds binary data, such as a workbook, an archive or UTF-16 text. "
            "Give a text table saved as UTF-8, a .npy file or a .wav file."
        )
    return re.sub("\0+", "�", text)
