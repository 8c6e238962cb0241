"""From what a user gives to one `Recording`: each source is loaded and interpreted, and they are joined."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from export.base import limits
from export.errors import UserError
from export.model import Floats
from export.recording import Recording, arrays, files, measures
from export.recording.clock import axes, sampling
from export.recording.clock.axes import Axis
from export.recording.clock.steps import Flags
from export.recording.options import Options
from export.recording.roles import channels, missing, series, timing
from export.recording.table import FEWEST_ROWS, Column, Kind, Table, listing

SHORTEST_PERIOD = 1e-18  # seconds: a shorter one is taken as unknown
SLOW_CHANNEL = 0.6  # with samples in a smaller share of the rows, the empty ones are its period, and not gaps
PERIOD_TOLERANCE = 0.15  # between joined recordings: more than a loop's drift, less than another setting
DATE_TOLERANCE = 0.002  # of a log's length, by which its rows' dates may be off. Less rejects jittery clocks.


@dataclass(frozen=True)
class Source:
    """A table whose columns have been told apart, but whose channels are still to be chosen."""

    name: str
    table: Table
    times: list[Column]
    labels: list[Column]
    axis: Axis | None


def gather(data: Any, options: Options) -> Recording:
    items, sources, rows = list(_items(data)), [], 0
    if not items:
        raise UserError("no recording was given.")
    for number, item in enumerate(items, 1):
        unnamed = f"recording {number}" if len(items) > 1 else "the data"
        name = str(item) if isinstance(item, Path) else unnamed
        with _named(name):
            sources.append(_with_roles(name, _load(item, options), options))
            rows += sources[-1].table.rows
            limits.require("the number of rows", rows, limits.ROWS)
    if len(sources) > 1 and options.columns is None and not options.expected:
        options = replace(options, expected=_all_channels(sources, options))
    parts = []
    for source in sources:
        with _named(source.name):
            parts.append(_recording(source, options))
        options = replace(options, expected=options.expected or parts[0].channels)
    names = [source.name for source in sources]
    joined = _joined(names, parts)
    if isinstance(data, Recording):
        labels = joined.labels if options.labels else data.labels
        return replace(joined, starts=data.starts, labels=labels, continuous=data.continuous)
    if not options.partial and any(isinstance(item, Path) for item in items):
        with _named(", ".join(names)):
            missing.require_variation(joined.values)
    return joined


@contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    except MemoryError:
        raise UserError(f"{name}: there is not enough memory to read it.") from None


def _items(data: Any) -> Iterator[Any]:
    if isinstance(data, str | os.PathLike):
        with _named(str(data)):
            yield from files.inside(Path(data)) if Path(data).is_dir() else [Path(data)]
    elif isinstance(data, list | tuple) and not (data and _is_row(data[0])):
        for item in data:
            yield from _items(item)
    else:
        yield data


def _is_row(item: Any) -> bool:
    """A number, or a plain list of them, belongs to one recording. An array in a list is a whole one."""
    first = item[0] if isinstance(item, list | tuple) and item else item
    return first is None or isinstance(first, int | float | np.number)


def _load(source: Any, options: Options) -> Table:
    if isinstance(source, Path):
        return files.load(source, options)
    if isinstance(source, pd.DataFrame | pd.Series | dict):
        try:
            frame = pd.DataFrame(source)
        except ValueError as error:
            raise UserError(f"its columns must be sequences of one length ({error}).") from None
        return arrays.from_frame(frame)
    if not isinstance(source, Recording):
        return Table(arrays.unnamed(source), regular=True)
    columns = arrays.unnamed(source.values)
    if len(columns) != len(source.channels):
        raise UserError(f"it names {len(source.channels)} channels, and has values for {len(columns)}.")
    for place, column in enumerate(columns):
        column.heading, column.unit = source.channels[place], (source.units and source.units[place]) or ""
    return Table(columns, dt=source.dt, regular=True, start_time=source.start_time, remarks=[*source.remarks])


def _with_roles(name: str, table: Table, options: Options) -> Source:
    missing.require_rows(table.rows, _fewest(table, options))
    labels = [channels.find(table.columns, options.labels)] if options.labels else []
    for column in labels:
        if column.kind is not Kind.NUMBER:
            raise UserError(f"the labels in column {listing(labels)} are not numbers. Write 0 and 1.")
        table.columns.remove(column)
    times = timing.find(table)
    clock = times
    if options.time is not None:
        clock = [] if options.time == "none" else channels.listed(table.columns, options.time)
    times += [column for column in clock if column not in times]
    axis = axes.best(clock, table, options.time_format)
    table, axis = series.widened(table, times, labels, axis)
    codes = missing.codes(options.missing)
    for column in table.columns:
        if column.kind is Kind.NUMBER and column not in times and not (table.regular and codes is None):
            missing.blank_codes(column, codes)
    return Source(name, table, times, labels, axis)


def _fewest(table: Table, options: Options) -> int:
    return 1 if options.partial or table.regular else FEWEST_ROWS


def _all_channels(sources: list[Source], options: Options) -> list[str]:
    """Those that vary in any of the recordings: a command may be held still throughout one of them."""
    found: dict[str, str] = {}
    for source in sources:
        with _named(source.name):
            chosen = channels.choose(replace(source.table, remarks=[]), source.times, options)
        found = {channels.fold(channel): channel for channel in channels.names(chosen)} | found
    first = {channels.fold(channel): channel for channel in channels.names(sources[0].table.columns)}
    return [first[key] for key in first if key in found] + [found[key] for key in found if key not in first]


def _recording(source: Source, options: Options) -> Recording:
    table, times, remarks = source.table, list(source.times), source.table.remarks
    chosen = channels.choose(table, times, options)
    values = np.column_stack([missing.checked(column, table) for column in chosen + source.labels])
    axis = source.axis
    if len(times) < len(source.times) and options.time is None:  # a supposed time was asked for as a channel
        axis = axes.best(times, table, options.time_format)
    if times:
        remarks.append(f"Columns taken as time or index, and not forecast: {listing(times)}.")
    blank = np.isnan(values[:, : len(chosen)])
    present = blank.sum(axis=1) < (len(chosen) if options.partial else 1)
    values, dt = _timed(values, present, axis, table, options)
    signal = values[:, : len(chosen)]
    if not options.partial:
        missing.spread_gaps(signal, _fewest(table, options))
    kept = slice(0, None) if table.regular else missing.span(signal, remarks)
    units = tuple(measures.unit_of(column.heading, column.unit) for column in chosen)
    timed = axis and replace(axis, ticks=axis.ticks[present & ~np.isnan(axis.ticks)])
    return Recording(
        channels.names(chosen),
        np.ascontiguousarray(signal[kept]),
        float(f"{dt:.9g}") if dt and dt > SHORTEST_PERIOD else None,
        tuple(remarks),
        units if any(units) else None,
        timed.start if timed else table.start_time,
        labels=np.nan_to_num(values[kept, -1]).round() if source.labels else None,
        continuous=not timed or _is_continuous(timed, len(signal[kept]), dt),
    )


def _is_continuous(axis: Axis, rows: int, dt: float | None) -> bool:
    if not (axis.start and axis.seconds and dt):
        return True
    periods = np.ptp(axis.ticks) * axis.seconds / dt
    return bool(abs(periods + 1 - rows) <= 2 + DATE_TOLERANCE * rows)


def _timed(
    values: Floats, present: Flags, axis: Axis | None, table: Table, options: Options
) -> tuple[Floats, float | None]:
    """The rows on an even grid, and its period. What the user or the file states beats a guessed unit."""
    given = None if options.period is None else measures.period(options.period)
    if not axis and not table.regular and present.mean() < SLOW_CHANNEL:
        axis = Axis("row", np.arange(len(values), dtype=float), table.dt, counts=True)
    if not axis or len(values) < FEWEST_ROWS:
        return values, given or table.dt
    if axis.guess and not (given or table.dt):
        table.remarks.append(axis.guess)
    seconds = None if axis.guess and table.dt else axis.seconds
    grid = given / seconds if given and seconds and (axis.start or not axis.guess) else None
    values, period = sampling.regularise(values, present, axis, table, grid)
    return values, given or (period * seconds if seconds else table.dt)


def _joined(names: list[str], parts: list[Recording]) -> Recording:
    if len(parts) == 1:
        return parts[0]
    periods = {name: part.dt for name, part in zip(names, parts, strict=True) if part.dt}
    if periods and max(periods.values()) > (1 + PERIOD_TOLERANCE) * min(periods.values()):
        fast, *_, slow = sorted(periods, key=periods.__getitem__)
        raise UserError(
            f"{fast} has a sample every {periods[fast]:g} s, and {slow} every {periods[slow]:g} s. "
            "Give recordings of one rate, or the one to bring them to with --period."
        )
    units = []
    for place, channel in enumerate(parts[0].channels):
        stated = sorted({unit for part in parts if part.units and (unit := part.units[place])})
        if len(stated) > 1:
            raise UserError(f"the recordings give {channel!r} in {' and in '.join(stated)}. Use one unit.")
        units.append(stated[0] if stated else None)
    gap = np.full((1, len(units)), np.nan)
    labels = [np.r_[part.labels, 0] for part in parts if part.labels is not None]
    return replace(
        parts[0],
        values=np.vstack([rows for part in parts for rows in (part.values, gap)][:-1]),
        dt=float(np.median(list(periods.values()))) if periods else None,
        remarks=tuple(
            f"{name}: {text}" for name, part in zip(names, parts, strict=True) for text in part.remarks
        ),
        units=tuple(units) if any(units) else None,
        starts=(0, *np.cumsum([len(part.values) + 1 for part in parts[:-1]]).tolist()),
        labels=np.concatenate(labels)[:-1] if labels else None,
        continuous=False,
    )
