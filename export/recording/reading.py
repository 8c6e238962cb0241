"""From what a user gives to one `Recording`: each source is loaded and interpreted, and they are joined."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from export.base import limits
from export.errors import UserError
from export.recording import Recording, arrays, axes, channels, counters, files, measures, sampling, values
from export.recording.options import Options
from export.recording.table import FEWEST_ROWS, Column, Table, listing

SHORTEST_PERIOD = 1e-18
PERIOD_TOLERANCE = 0.02  # between joined recordings: more than a clock's drift, less than another setting


def gather(data: Any, options: Options) -> Recording:
    sources = list(_sources(data))
    if not sources:
        raise UserError("no recording was given.")
    names = [str(s) if isinstance(s, Path) else f"recording {n}" for n, s in enumerate(sources, 1)]
    if len(sources) == 1 and not isinstance(sources[0], Path):
        names = ["the data"]
    tables = []
    for name, source in zip(names, sources, strict=True):
        with _named(name):
            tables.append(_load(source, options))
        limits.require("the number of rows", max(sum(table.rows for table in tables), 1), limits.ROWS)
    if len(tables) > 1 and options.columns is None and not options.expected:
        options = replace(options, expected=_all_channels(names, tables, options))
    parts = []
    for name, table in zip(names, tables, strict=True):
        with _named(name):
            parts.append(_interpret(table, options))
        options = replace(options, expected=options.expected or parts[0].channels)
    joined = _joined(names, parts)
    if isinstance(data, Recording):
        return replace(joined, starts=data.starts, labels=joined.labels if options.labels else data.labels)
    if not options.partial and any(isinstance(source, Path) for source in sources):
        with _named(", ".join(names)):
            values.require_variation(joined.values)
    return joined


@contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    except MemoryError:
        raise UserError(f"{name}: there is not enough memory to read it.") from None


def _sources(data: Any) -> Iterator[Any]:
    if isinstance(data, str | os.PathLike):
        yield from files.inside(Path(data)) if Path(data).is_dir() else [Path(data)]
    elif isinstance(data, list | tuple) and not (data and _is_row(data[0])):
        for item in data:
            yield from _sources(item)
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
        return arrays.from_frame(pd.DataFrame(source), options)
    if not isinstance(source, Recording):
        return Table(arrays.unnamed(source), regular=True)
    columns = arrays.unnamed(source.values)
    if len(columns) != len(source.channels):
        raise UserError(f"it names {len(source.channels)} channels, and has values for {len(columns)}.")
    for place, column in enumerate(columns):
        column.heading, column.unit = source.channels[place], (source.units and source.units[place]) or ""
    return Table(columns, dt=source.dt, regular=True, start_time=source.start_time, remarks=[*source.remarks])


def _all_channels(names: list[str], tables: list[Table], options: Options) -> list[str]:
    """Those that vary in any of the recordings: a command may be held still throughout one of them."""
    found: dict[str, str] = {}
    for name, table in zip(names, tables, strict=True):
        with _named(name):
            chosen, *_ = _roles(replace(table, remarks=[]), options)
        found = {channels.fold(channel): channel for channel in channels.names(chosen)} | found
    first = {channels.fold(channel): channel for channel in channels.names(tables[0].columns)}
    return [first[key] for key in first if key in found] + [found[key] for key in found if key not in first]


def _roles(table: Table, options: Options) -> tuple[list[Column], list[Column], list[Column]]:
    """The columns of the channels, of the time and of the labels."""
    labels = [channels.find(table.columns, options.labels)] if options.labels else []
    table = replace(table, columns=[column for column in table.columns if column not in labels])
    timing = counters.find(table)
    return channels.choose(table, timing, options), timing, labels


def _interpret(table: Table, options: Options) -> Recording:
    remarks = table.remarks
    fewest = 1 if options.partial or table.regular else FEWEST_ROWS
    values.require_rows(table.rows, fewest)
    chosen, timing, labels = _roles(table, options)
    series = np.column_stack([values.checked(column, table, remarks) for column in chosen + labels])
    axis, dt = axes.best(timing, table), table.dt
    channels.refuse_interleaving(table, axis, series)
    if timing:
        remarks.append(f"Columns taken as time or index, and not forecast: {listing(timing)}.")
    if axis and table.rows >= FEWEST_ROWS:
        series, period = sampling.regularise(series, axis, table, remarks)
        # What the file states beats a guess at the time column's unit.
        if axis.seconds and not (dt and axis.remark):
            dt = period * axis.seconds
        if axis.remark and not table.dt:
            remarks.append(axis.remark)
    signal = series[:, : len(chosen)]
    if not options.partial:
        values.spread_gaps(signal, fewest)
    kept = slice(None) if table.regular else values.span(signal, remarks)
    dt = dt if options.period is None else measures.period(options.period)
    units = tuple(measures.unit_of(column.heading, column.unit) for column in chosen)
    return Recording(
        channels.names(chosen),
        np.ascontiguousarray(signal[kept]),
        float(f"{dt:.9g}") if dt and dt > SHORTEST_PERIOD else None,
        tuple(remarks),
        units if any(units) else None,
        table.start_time,
        labels=np.nan_to_num(series[kept, -1]).round() if labels else None,
    )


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
    )
