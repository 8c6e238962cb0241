"""Reading a user's own log as an evenly sampled series. NumPy and pandas load only when one is read.

A file is decoded and parsed to a table (`files`, `text`), its columns are given roles (`roles`), and its rows
are put on a clock (`clock`). `reading` takes a source through those steps.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from export.recording.options import Options

if TYPE_CHECKING:
    from export.model import Floats


@dataclass(frozen=True, eq=False)
class Recording:
    """An evenly sampled series."""

    channels: tuple[str, ...]
    values: Floats  # (rows, channels); a gap is one or more rows of NaN
    dt: float | None = None  # seconds between rows
    remarks: tuple[str, ...] = ()  # each decision that reading took, as a sentence
    units: tuple[str | None, ...] | None = None  # of each channel; None if the file states none at all
    start_time: float | None = None  # of the first row, in seconds since 1970
    starts: tuple[int, ...] = (0,)  # the first row of each recording that was joined into this one
    labels: Floats | None = None  # (rows,), from the column that `labels=` names
    continuous: bool = True  # row n is n * dt after the first: nothing was joined, and no gap was shortened

    @property
    def rows(self) -> int:
        """The number of samples, which leaves out gaps."""
        import numpy as np

        return int(np.count_nonzero(~np.isnan(self.values).all(axis=1)))


def read(
    path: Path | str,
    columns: Sequence[str] | str | None = None,
    expected: Sequence[str] | None = None,
    **options: Any,
) -> Recording:
    """Read a text table, a serial capture or a binary file. The other keywords are those of `Options`.

    `columns` picks channels by name, in any letter case, or by number from 1: `read("log.csv", "x,y")`.
    `expected` holds the channels of the model that the recording is for. They are picked by name if
    `columns` is not given and the file has them all. Another number of channels, or order, is refused.
    """
    return gather(Path(path), columns, expected, **options)


def gather(
    data: Any,
    columns: Sequence[str] | str | None = None,
    expected: Sequence[str] | None = None,
    **options: Any,
) -> Recording:
    """One recording from a path, a folder, an array, a DataFrame, a `Recording`, or a list of them.

    Several are joined with a row of NaN between them. An array or a `Recording` keeps its rows as they are.
    """
    from export.recording import reading

    return reading.gather(data, Options(columns, expected, **options))
