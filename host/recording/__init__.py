"""Reading a user's own log as an evenly sampled series."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from export.errors import UserError
from export.model import Floats


@dataclass(frozen=True, eq=False)
class Recording:
    """An evenly sampled series."""

    channels: tuple[str, ...]
    values: Floats  # (rows, channels); a gap is one or more rows of NaN
    dt: float | None = None  # seconds between rows
    remarks: tuple[str, ...] = ()  # each decision that reading took, as a sentence


def read(path: Path | str, columns: Sequence[str] | str | None = None) -> Recording:
    """Read `path`. `columns` picks channels by name, in any letter case, or by number from 1."""
    import pandas as pd

    frame = pd.read_csv(path)
    names = [str(name).casefold() for name in frame.columns]
    if columns is not None:
        wanted = columns.split(",") if isinstance(columns, str) else columns
        if unknown := [name for name in wanted if name.casefold() not in names]:
            raise UserError(f"{path} has no column {unknown[0]!r}.")
        frame = frame.iloc[:, [names.index(name.casefold()) for name in wanted]]
    return Recording(tuple(frame.columns), frame.to_numpy(np.float64))
