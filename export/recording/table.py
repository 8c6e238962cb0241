"""What every file format is first read into: columns, with no meaning given to them yet."""

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from export.model import Floats, Ints

FEWEST_ROWS = 8
MOST_COLUMNS = 1024
HEAD = 100  # the first rows: text is kept for these only, and settings may stand beside them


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
    values: Floats  # NaN where a cell is missing. Text is numbered by distinct value, in the first rows only.
    kind: Kind = Kind.NUMBER
    unit: str = ""
    unreadable: list[tuple[int, str]] = field(default_factory=list)  # cells with digits but no number, by row

    @property
    def name(self) -> str:
        return self.heading or f"column{self.number}"

    @property
    def present(self) -> Floats:
        return self.values[~np.isnan(self.values)]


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


def turns(marks: np.ndarray) -> int:
    """How many distinct marks take turns from each row to the next, or 0 if they do not."""
    count = len(np.unique(marks))
    cycles = 1 < count <= len(marks) / 3 and np.mean(marks[count:] == marks[:-count]) > 0.9
    return count if cycles and np.all(marks[1:] != marks[:-1]) else 0


def listing(columns: list[Column], most: int = 40) -> str:
    """Columns by number and name, for a message."""
    names = [f"{column.number} {column.name!r}" for column in columns[:most]]
    return ", ".join(names) + (f" and {len(columns) - most:,} more" if len(columns) > most else "")
