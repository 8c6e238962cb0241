"""What a user can say about a recording that its file does not, as keywords and on the command line."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

FLAGS = {
    "columns": ("A,B", "the channels, by name or by number from 1 (default: the model's, or all that vary)"),
    "time": ("A,B", "the columns that give the time, or 'none' to take the rows as evenly spaced"),
    "time_format": ("FORMAT", "the time's unit, such as ms, or its strptime format, such as %%y/%%m/%%d"),
    "period": ("TIME", "the time between samples, such as 0.02, 20ms or 50Hz"),
    "missing": ("A,B", "the numbers that mean no reading, or 'none'"),
    "sheet": ("NAME", "a workbook's sheet, a MATLAB file's variable or a JSON file's key"),
    "encoding": ("NAME", "a text file's encoding, such as cp1251"),
}


@dataclass(frozen=True)
class Options:
    """The keywords of `read` and `gather`. `FLAGS` describes those that the commands have too."""

    columns: Sequence[str] | str | None = None
    expected: Sequence[str] | None = None  # the channels of the model that the recording is for
    time: Sequence[str] | str | None = None
    time_format: str | None = None
    period: float | str | None = None
    missing: Sequence[float] | float | str | None = None
    sheet: str | None = None
    encoding: str | None = None
    labels: str | None = None  # the column that marks abnormal rows, which is then no channel
    partial: bool = False  # a history or a plan: it may be short or constant, and rows may lack channels


def add(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading a recording")
    for name, (metavar, text) in FLAGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=text)


def given(args: argparse.Namespace) -> dict[str, Any]:
    """The options that the user gave, as keywords."""
    return {name: getattr(args, name) for name in FLAGS if getattr(args, name) is not None}
