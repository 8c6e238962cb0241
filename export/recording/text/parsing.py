"""From the rows of a table to its columns. A sample says what each holds, and pandas reads them."""

import io
from itertools import zip_longest

import numpy as np
import pandas as pd

from export.base import limits
from export.errors import UserError
from export.model import Floats
from export.recording.table import HEAD, MOST_COLUMNS, Column, Kind
from export.recording.text import cells, layout
from export.recording.text.header import Header
from export.recording.text.layout import Layout

CELLS_A_CHUNK = 100_000  # a stray word sends only its own chunk down the slow path
SAMPLED_CHARACTERS = 40_000  # so that fewer rows of a wide table are sampled


class ColumnSample:
    """What a sample of the rows says about each column, by its place from 0."""

    def __init__(self, body: list[str], usual: Layout, header: Header) -> None:
        self.separator, self.header = usual.separator, header
        count = max(20, min(layout.SAMPLED_ROWS, SAMPLED_CHARACTERS // len(body[0])))
        sample = [usual.split(line) for line in layout.spread(body, count)]
        filled = sorted(map(_filled, sample))
        # The longest tenth of the rows may be two lines run together.
        self.width = max(filled[len(filled) * 9 // 10], max(usual.kinds) + 1, _filled(header.names))
        limits.require("the number of columns", self.width, MOST_COLUMNS)

        samples = self._by_column(sample)
        self.head = self._by_column([usual.split(line) for line in body[:HEAD]])
        self.beside = self._settings_beside(self._by_column([usual.split(line) for line in body[-3:]]), usual)
        self.kinds = [
            Kind.TEXT if place in self.beside else usual.kinds.get(place) or cells.usual_kind(some + first)
            for place, (some, first) in enumerate(zip(samples, self.head, strict=True))
        ]
        numeric = self.places(Kind.NUMBER, Kind.EMPTY)
        numbers = [cell for place in numeric for cell in samples[place]]
        self.mark = cells.decimal_mark(numbers, usual.separator)
        for place in numeric:
            cells.refuse_grouping(samples[place], self.mark)
        self.units = [cells.usual_unit(some, self.mark) for some in samples]

    @property
    def settings(self) -> list[str]:
        return [" ".join(row) for row in zip(*(self.head[place] for place in self.beside), strict=True)]

    def places(self, *kinds: Kind) -> list[int]:
        return [place for place, kind in enumerate(self.kinds) if kind in kinds]

    def _by_column(self, rows: list[list[str]]) -> list[tuple[str, ...]]:
        return [column[1:] for column in zip_longest([""] * self.width, *rows, fillvalue="")][: self.width]

    def _settings_beside(self, foot: list[tuple[str, ...]], usual: Layout) -> list[int]:
        """The columns of a list of labels and values that stands beside the first rows only."""
        places: list[int] = []
        for place, column in enumerate(self.head):
            labels = [cell for cell in column if cell.strip()]
            opens = column[0].strip() and place not in usual.kinds and cells.usual_kind(labels) is Kind.TEXT
            ends = not "".join(foot[place] + column[HEAD - 3 :]).strip()
            if ends and ((opens and len(set(labels)) == len(labels) > 1) or place - 1 in places):
                places.append(place)
        return places


def parse(body: list[str], sampled: ColumnSample) -> tuple[list[Column], Floats]:
    """The columns, and each row's number beyond the last of them, which should be NaN."""
    padding = [""] * sampled.width
    names, units = sampled.header.names + padding, sampled.header.units + padding
    columns = []
    for place, kind in enumerate(sampled.kinds):
        unit = units[place] or sampled.units[place]
        columns.append(Column(place + 1, names[place], np.full(len(body), np.nan), kind, unit))
    beyond = Column(sampled.width + 1, "", np.full(len(body), np.nan))
    numeric = sampled.places(Kind.NUMBER, Kind.EMPTY)
    texts: dict[int, list[pd.Series]] = {place: [] for place in range(sampled.width) if place not in numeric}
    size = max(1000, CELLS_A_CHUNK // sampled.width)
    for start in range(0, len(body), size):
        chunk = _chunk(body[start : start + size], sampled, list(texts))
        for place in numeric:
            cells.fill(columns[place], start, chunk[place], sampled.mark, sampled.units[place])
        cells.fill(beyond, start, chunk[sampled.width], sampled.mark, "")
        for place in texts:
            texts[place].append(chunk[place])
    for place, column in enumerate(columns):
        if place in texts:
            whole = pd.concat(texts[place], ignore_index=True)
            columns[place] = Column.of_texts(place + 1, column.heading, whole, column.kind, column.unit)
        else:
            column.kind = Kind.NUMBER if len(column.present) or column.unreadable else Kind.EMPTY
        if column.kind is Kind.TEXT:
            head = enumerate(sampled.head[place])
            columns[place].unreadable = [(row, cell) for row, cell in head if cells.embeds_number(cell)]
    return columns, beyond.values


def _filled(row: list[str]) -> int:
    """How many cells there are up to the last that is not empty."""
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def _chunk(lines: list[str], sampled: ColumnSample, texts: list[int]) -> pd.DataFrame:
    """All columns, and one more. Under a header that wide, rows may have any length."""
    places = range(sampled.width + 1)
    text = "\n".join([sampled.separator.join(map(str, places)), *lines, ""])
    if '"' in text:  # one that is never closed would swallow the lines after it
        text = "\n".join(line.replace('"', "") if line.count('"') % 2 else line for line in text.split("\n"))
    try:
        chunk = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+" if sampled.separator == " " else sampled.separator,
            header=0,
            names=places,
            usecols=places,
            index_col=False,
            dtype=dict.fromkeys(texts, object),
            decimal=sampled.mark,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except (pd.errors.ParserError, OverflowError) as error:
        raise UserError(f"the rows after {lines[0][:40]!r} cannot be read ({str(error).strip()}).") from None
    if len(chunk) != len(lines):
        raise UserError(f"a quotation mark in the rows after {lines[0][:40]!r} is never closed.")
    return chunk
