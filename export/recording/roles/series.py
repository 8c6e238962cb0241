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
NEARLY_ALWAYS = 0.9  # the same for a key with only numbers to show for it. Less takes a command for a key.
MOST_IDS = 32  # distinct whole numbers in a key's first 1,000 rows. With more, it is a signal.
SMOOTHER = 2  # times, within each series. Less splits a signal by a state that it follows.
SHARED_STAMPS = 0.1  # of the rows repeat a time, and fewer than this within each series
BACKWARD_STEPS = 0.001  # the share allowed within a block, for a clock that is set now and then
ROW_SPAN = 0.75  # of the fastest series' period. Less splits one round of readings, and more joins two.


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
    members = {name: np.flatnonzero(codes == code) for code, name in enumerate(names)}
    parts = [(name, one) for name in names for one in numeric if varies(one.values[rows[members[name]]])]
    single = len({column for _, column in parts}) == 1
    for number, (name, column) in enumerate(parts, len(times) + 1):
        values = np.full(opens.sum(), np.nan)
        values[places[members[name]]] = column.values[rows[members[name]]]
        columns.append(Column(number, name if single else f"{name} {column.name}", values, unit=column.unit))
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
    ids = key.kind is Kind.NUMBER and len(np.unique(head)) <= MOST_IDS and not np.any(head > np.floor(head))
    if not (text or ids):
        return False
    sizes = pd.Series(key.values).value_counts()
    if np.sum(sizes >= FEWEST) < 2 or len(sizes) > len(key.values) / FEWEST:
        return False
    order, keys, named = np.argsort(key.values, kind="stable"), key.present, text or source
    same = np.diff(key.values[order]) == 0

    def steps_within(values: Floats) -> Floats:
        return np.diff(values[order])[same]

    numeric = [column.values for column in columns if column.kind is Kind.NUMBER and column is not key]
    if np.mean(np.diff(keys) != 0) <= (OFTEN if named else NEARLY_ALWAYS):
        # In blocks, each of which starts again. They may also be runs of the same sensors, by a stopwatch.
        if not axis or np.sum(steps.between(axis.ticks) < 0) < len(sizes) / 2:
            return False
        if np.mean(steps_within(axis.ticks) < 0) >= BACKWARD_STEPS:
            return False
        return named if axis.start else text and (source or any(_lie_apart(x, key) for x in numeric))
    smoother = any(0 < SMOOTHER * _variation(steps_within(x)) < _variation(np.diff(x)) for x in numeric)
    if axis:
        shared = np.mean(steps.between(axis.ticks) == 0)
        if np.mean(steps_within(axis.ticks) == 0) < SHARED_STAMPS < shared:
            return named or smoother
    # Names of days and months take turns too, but do not make the values smoother.
    count = len(sizes)
    cycles = not axis and count not in (7, 12) and np.mean(keys[count:] == keys[:-count]) > NEARLY_ALWAYS
    return bool((text and (source or cycles)) or (named and smoother))


def _lie_apart(values: Floats, key: Column) -> bool:
    groups = pd.Series(values).groupby(key.values)
    return bool(groups.min().max() > groups.max().min())


def _variation(changes: Floats) -> float:
    return float(np.nansum(np.abs(changes)))


def _series(keys: list[Column]) -> tuple[Ints, list[str]]:
    """Each row's series, numbered as they first come, and their names. A key counts if it adds to them."""
    names = pd.Series("", index=range(len(keys[0].values)), dtype=object)
    for key in keys:
        if key.texts is not None:
            texts = key.texts.str.strip().to_numpy(object)
        else:
            texts = np.array([f"{key.name} {value:g}" for value in key.values], object)
        longer = (names + " " + pd.Series(texts, dtype=object).where(~np.isnan(key.values))).str.strip()
        names = longer if longer.nunique() > names.nunique() else names
    codes, distinct = pd.factorize(names.where(names.map(names.value_counts()) >= FEWEST))
    return codes, list(distinct)


def _opens(codes: Ints, ticks: Floats) -> steps.Flags:
    """A row ends when one of its series comes again, or when most of the fastest one's period has passed."""
    moves = [np.diff(ticks[codes == code]) for code in np.unique(codes)]
    span = ROW_SPAN * min((steps.usual(move) for move in moves if move.any()), default=np.inf)
    seen: set[int] = set()
    opens, start = [], -np.inf
    for code, tick in zip(codes.tolist(), ticks.tolist(), strict=True):
        opens.append(code in seen or tick - start >= span)
        if opens[-1]:
            seen, start = set(), tick
        seen.add(code)
    return np.array(opens)
