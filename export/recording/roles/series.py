"""Tables in long format, where a column names the series that each row belongs to."""

from dataclasses import replace

import numpy as np
import pandas as pd

from export.errors import UserError
from export.model import Floats, Ints
from export.recording.clock import steps
from export.recording.clock.axes import Axis
from export.recording.measures import words
from export.recording.table import MOST_COLUMNS, Column, Kind, Table, listing, varies

SOURCE_WORDS = {"id", "sensor", "channel", "device", "node", "address", "entity", "field", "topic", "tag"}
SOURCE_WORDS |= {"name", "variable", "parameter", "metric", "measurement", "station", "probe", "series"}
FEWEST = 4  # rows of a series. A rarer name is a message or a repeated heading.
OFTEN = 0.3  # of the rows: a state, such as on or off, changes less often than series take turns


def widened(
    table: Table, times: list[Column], labels: list[Column], axis: Axis | None
) -> tuple[Table, Axis | None]:
    """The table with a column for each series, and its rows' times. Any other table comes back as it is.

    `times` and `labels` are updated in place. A new row has the highest label of the rows that it joins.
    """
    rest = [column for column in table.columns if column not in times]
    keys = [column for column in rest if not table.regular and _tells_series_apart(column, rest, axis)]
    named = [column for column in keys if column.kind is Kind.TEXT] or keys[:1]
    if not named:
        return table, axis
    named.sort(key=lambda column: (not _is_source(column), -len(np.unique(column.present))))
    codes, names = _series(named)
    rows = np.flatnonzero((codes >= 0) & (~np.isnan(axis.ticks) if axis else True))
    if axis:
        rows = rows[np.argsort(axis.ticks[rows], kind="stable")]
    codes = codes[rows]
    opens = _opens(codes, axis.ticks[rows]) if axis else np.r_[True, codes[1:] <= codes[:-1]]
    places = np.cumsum(opens) - 1
    numeric = [column for column in rest if column.kind is Kind.NUMBER and column not in keys]
    if len(names) * len(numeric) > MOST_COLUMNS:
        raise UserError(f"column {listing(named)} names {len(names):,} series. Save fewer of them.")
    columns = [replace(column, values=column.values[rows[opens]]) for column in times]
    parts = [
        (c, code) for code in range(len(names)) for c in numeric if varies(c.values[rows[codes == code]])
    ]
    single = len({column for column, _ in parts}) == 1
    for number, (column, code) in enumerate(parts, len(times) + 1):
        values = np.full(opens.sum(), np.nan)
        values[places[codes == code]] = column.values[rows[codes == code]]
        heading = names[code] if single else f"{names[code]} {column.name}"
        columns.append(Column(number, heading, values, unit=column.unit))
    table.remarks.append(
        f"Each of the {len(names)} series named in {listing(named)} was given its own column."
    )
    times[:] = columns[: len(times)]
    for column in labels:
        column.values = np.fmax.reduceat(column.values[rows], np.flatnonzero(opens))
    lines = None if table.lines is None else table.lines[rows[opens]]
    return replace(table, columns=columns, lines=lines), axis and replace(axis, ticks=axis.ticks[rows[opens]])


def _is_source(column: Column) -> bool:
    return bool(SOURCE_WORDS & set(words(column.heading)))


def _tells_series_apart(key: Column, columns: list[Column], axis: Axis | None) -> bool:
    """Whether the rows are in time order, or the values smooth, only within each of the key's groups."""
    text, source, head = key.kind is Kind.TEXT, _is_source(key), key.values[:1000]
    coded = key.kind is Kind.NUMBER and len(np.unique(head)) <= 32 and not np.any(head > np.floor(head))
    if not (text or coded):
        return False
    sizes = pd.Series(key.values).value_counts()
    if np.sum(sizes >= FEWEST) < 2 or len(sizes) > len(key.values) / FEWEST:
        return False
    order, keys = np.argsort(key.values, kind="stable"), key.present
    same = np.diff(key.values[order]) == 0
    numeric = [column.values for column in columns if column.kind is Kind.NUMBER and column is not key]
    if np.mean(np.diff(keys) != 0) <= (OFTEN if text or source else 0.9):
        # In blocks, each of which starts again. They may also be runs of the same sensors, by a stopwatch.
        restarts = axis is not None and np.sum(steps.between(axis.ticks) < 0) >= len(sizes) / 2
        if not (axis and restarts and np.mean(np.diff(axis.ticks[order])[same] < 0) < 0.001):
            return False
        return (axis.start is not None and (text or source)) or (
            text and (source or any(_lie_apart(x, key) for x in numeric))
        )
    smoother = any(
        0 < _total_variation(np.diff(x[order])[same]) < _total_variation(np.diff(x)) / 2 for x in numeric
    )
    if axis and np.mean(np.diff(axis.ticks[order])[same] == 0) < 0.1 < np.mean(
        steps.between(axis.ticks) == 0
    ):
        return text or source or smoother
    # Names of days and months take turns too, but do not make the values smoother.
    cycles = (
        not axis and len(sizes) not in (7, 12) and np.mean(keys[len(sizes) :] == keys[: -len(sizes)]) > 0.9
    )
    return bool((text and (source or cycles)) or ((text or source) and smoother))


def _lie_apart(values: Floats, key: Column) -> bool:
    groups = pd.Series(values).groupby(key.values)
    return bool(groups.min().max() > groups.max().min())


def _total_variation(changes: Floats) -> float:
    return float(np.nansum(np.abs(changes)))


def _series(keys: list[Column]) -> tuple[Ints, list[str]]:
    """Each row's series, numbered as they first come, and their names. A key counts if it adds to them."""
    names = pd.Series("", index=range(len(keys[0].values)), dtype=object)
    for key in keys:
        texts = key.texts.str.strip() if key.texts is not None else pd.Series(key.values).map("{:g}".format)
        texts = (texts if key.texts is not None else key.name + " " + texts).astype(object).to_numpy()
        longer = (names + " " + pd.Series(texts, dtype=object).where(~np.isnan(key.values))).str.strip()
        names = longer if longer.nunique() > names.nunique() else names
    codes, distinct = pd.factorize(names.where(names.map(names.value_counts()) >= FEWEST))
    return codes, list(distinct)


def _opens(codes: Ints, ticks: Floats) -> steps.Flags:
    """A row ends when one of its series comes again, or when most of the fastest one's period has passed."""
    moves = [np.diff(ticks[codes == code]) for code in np.unique(codes)]
    reach = 0.75 * min((steps.usual(move) for move in moves if move.any()), default=np.inf)
    seen: set[int] = set()
    opens, start = [], -np.inf
    for code, tick in zip(codes.tolist(), ticks.tolist(), strict=True):
        opens.append(code in seen or tick - start >= reach)
        if opens[-1]:
            seen, start = set(), tick
        seen.add(code)
    return np.array(opens)
