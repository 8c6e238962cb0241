"""What every file format is first read into: columns, with no meaning given to them yet."""

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
import pandas as pd

from export.model import Floats, Ints

FEWEST_ROWS = 8  # with fewer, neither a period nor a column's role can be told
MOST_COLUMNS = 1024
FULL = 0.9  # of the fullest column's rows: a column with fewer is not part of the same signal
HEAD = 100  # the first rows, beside which settings may stand


class Kind(Enum):
    NUMBER = auto()
    DATE = auto()  # with or without a time of day; held as seconds
    CLOCK = auto()  # a time of day, or an elapsed time such as 1:02.5; held as seconds
    TEXT = auto()
    EMPTY = auto()


@dataclass(eq=False)
class Column:
    number: int  # its place in the file, from 1
    heading: str  # empty if the file gives none
    values: Floats  # NaN where a cell is missing
    kind: Kind = Kind.NUMBER
    unit: str = ""
    unreadable: list[tuple[int, str]] = field(default_factory=list)  # cells with digits but no number, by row
    texts: pd.Series | None = None  # the cells, unless they are numbers
    occasional: bool = False  # a capture's label that many rows lack
    remark: str = ""  # made only if the column is chosen

    @classmethod
    def of_texts(cls, number: int, heading: str, texts: pd.Series, kind: Kind, unit: str = "") -> "Column":
        """Text is numbered by distinct value. Times are zero, until the clock reads them."""
        codes = pd.factorize(texts)[0] if kind is Kind.TEXT else 0.0
        return cls(number, heading, np.where(texts.isna(), np.nan, codes), kind, unit, texts=texts)

    @property
    def name(self) -> str:
        return self.heading or f"column{self.number}"

    @property
    def present(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    def within(self, low: float, high: float) -> bool:
        return bool(low < np.fmin.reduce(self.values) and np.fmax.reduce(self.values) < high)


@dataclass(eq=False)
class Table:
    columns: list[Column]
    lines: Ints | None = None  # the line of the file that each row is on, from 1
    dt: float | None = None  # the period that the file states, in seconds
    regular: bool = False  # its rows are evenly spaced, and all its columns are signals
    start_time: float | None = None
    remarks: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return max((len(column.values) for column in self.columns), default=0)

    def place(self, row: int) -> str:
        """Where a user finds `row` in the file."""
        return f"row {row + 1:,}" if self.lines is None else f"line {self.lines[row]:,}"


def varies(values: Floats) -> bool:
    """A smaller spread than this would underflow when squared."""
    return bool(len(values) and np.fmax.reduce(values) > np.fmin.reduce(values) + 1e-100)


def falls_short(rows: int, most: int) -> bool:
    """Whether a column has clearly fewer rows than the fullest. Its first and last may be cut off."""
    return rows < FULL * most - 2


def listing(columns: list[Column], most: int = 40) -> str:
    """Columns by number and name, for a message."""
    names = [f"{column.number} {column.name!r}" for column in columns[:most]]
    return ", ".join(names) + (f" and {len(columns) - most:,} more" if len(columns) > most else "")
