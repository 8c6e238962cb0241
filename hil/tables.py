"""CSV that a spreadsheet opens safely and a program reads back exactly."""

import csv
import io
from collections.abc import Iterable


def header(names: Iterable[str]) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula. Foretick's reader drops it."""
    line = io.StringIO()
    guarded = (f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name for name in names)
    csv.writer(line).writerow(guarded)
    return line.getvalue().removesuffix("\r\n") + "\n"


def line(numbers: Iterable[float]) -> str:
    """At full precision, with an empty cell for NaN."""
    return ",".join(map(repr, numbers)).replace("nan", "") + "\n"
