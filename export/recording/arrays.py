"""Tables from data that needs no parsing: arrays, data frames, and the trees of JSON and MATLAB files."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from export.base import limits
from export.errors import UserError
from export.recording import measures
from export.recording.table import MOST_COLUMNS, Column, Kind, Table
from export.recording.text import cells, layout

DEEPEST = 8  # levels of a tree that are searched for arrays


def unnamed(data: ArrayLike) -> list[Column]:
    try:
        array = np.asarray(data, np.float64 if isinstance(data, list | tuple) else None)
    except (TypeError, ValueError):
        raise UserError("it is not an array of numbers, with rows of one length.") from None
    if array.ndim not in (1, 2):
        raise UserError(f"its array has shape {array.shape}, and a recording is (rows,) or (rows, channels).")
    if array.dtype.kind not in "biuf":
        raise UserError(f"it holds {array.dtype} values, and a recording holds real numbers.")
    fields = array[None] if array.ndim == 1 else array.T
    limits.require("the number of rows", len(array), limits.ROWS)
    limits.require("the number of columns", len(fields), MOST_COLUMNS)
    with np.errstate(all="ignore"):
        return [Column(number, "", np.array(field, np.float64)) for number, field in enumerate(fields, 1)]


def from_npy(array: NDArray) -> Table:
    if array.dtype.names and array.ndim == 1:
        return from_frame(pd.DataFrame(array))
    if _is_on_its_side(array.shape):
        remark = f"The array has shape {array.shape}, so each of its rows was taken as a channel."
        return Table(unnamed(array.T), remarks=[remark])
    return Table(unnamed(array))


def from_frame(frame: pd.DataFrame) -> Table:
    """An index that is more than the rows' numbers becomes the first column."""
    if frame.index.dtype.kind not in "iu" or frame.index.name:
        frame = frame.reset_index(allow_duplicates=True)
    limits.require("the number of columns", frame.shape[1], MOST_COLUMNS)
    return Table([_column(number, name, data) for number, (name, data) in enumerate(frame.items(), 1)])


def from_tree(tree: Any, wanted: str | None) -> Table:
    """The longest arrays in nested mappings, side by side. What stands beside them may name and time them."""
    leaves = dict(_leaves(tree, ()))
    frames = {path: leaf for path, leaf in leaves.items() if isinstance(leaf, pd.DataFrame)}
    found = {path: frame for path, frame in frames.items() if not wanted or wanted in (*path, ".".join(path))}
    if not found:
        others = f" Choose --sheet from {', '.join(map('.'.join, frames))}." if frames else ""
        raise UserError(f"it holds no array{f' called {wanted!r}' if wanted else ''}.{others}")
    rows = max(map(len, found.values()))
    longest = {path: frame for path, frame in found.items() if len(frame) == rows}
    short = [frame for frame in frames.values() if len(frame) < rows]
    shared = len(longest) > 1
    table = from_frame(pd.concat([_headed(*item, short, shared) for item in longest.items()], axis=1))
    table.dt = measures.stated_period(
        [f"{path[-1]} {leaves[path]}" for path in leaves if path and path not in frames]
    )
    if left := [".".join(path) for path in found if limits.CHANNELS < len(found[path]) < rows]:
        table.remarks.append(f"Shorter arrays were left out, and --sheet picks one: {', '.join(left[:40])}.")
    return table


def _leaves(node: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each list or array as a frame, and each single value as it is."""
    if isinstance(node, dict) and len(node) > limits.CHANNELS and all(key[:1].isdigit() for key in node):
        yield from _leaves(list(node), (*path[:-1], "index"))  # a series, keyed by its times
        yield from _leaves(list(node.values()), path)
    elif isinstance(node, dict) and len(path) < DEEPEST:
        for key, child in node.items():
            if not key.startswith("__"):  # MATLAB's own header
                yield from _leaves(child, (*path, key))
    elif not isinstance(node, list | np.ndarray) or getattr(node, "ndim", 1) not in (1, 2) or not len(node):
        yield path, node
    elif all(isinstance(item, dict) for item in node):
        holds_arrays = any(isinstance(x, list) and len(x) > limits.CHANNELS for x in node[0].values())
        if len(node) == 1 or (holds_arrays and len(node) <= limits.CHANNELS):
            for number, item in enumerate(node):
                yield from _leaves(item, (*path, str(number)) if len(node) > 1 else path)
        else:
            yield path, pd.json_normalize([_lists_numbered(item) for item in node])
    else:
        nested = isinstance(node, np.ndarray) or all(isinstance(item, list) for item in node)
        frame = pd.DataFrame(node if nested else pd.Series(node))
        yield path, frame.T if _is_on_its_side(frame.shape) else frame


def _lists_numbered(record: dict[str, Any]) -> dict[str, Any]:
    """So that each item of a list gets a column."""
    return {key: dict(enumerate(x, 1)) if isinstance(x, list) else x for key, x in record.items()}


def _headed(
    path: tuple[str, ...], frame: pd.DataFrame, short: list[pd.DataFrame], shared: bool
) -> pd.DataFrame:
    """A matrix takes its names from a list of as many, or else from its own."""
    if not isinstance(frame.columns, pd.RangeIndex):
        return frame.add_prefix(f"{path[-1]}.") if shared and path else frame
    width, name = frame.shape[1], path[-1] if path else ""
    if width == 1:
        return frame.set_axis([name], axis=1)
    for other in short:
        names = other.get("name", other.get(0))
        if names is not None and len(names) == width and all(isinstance(item, str) for item in names):
            return frame.set_axis(list(names), axis=1)
    return frame.set_axis([f"{name} {n + 1}" for n in range(width)], axis=1) if shared else frame


def _is_on_its_side(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[0] <= limits.CHANNELS < shape[1]


def _column(number: int, name: Any, data: pd.Series) -> Column:
    heading = name if isinstance(name, str) else ""
    if data.dtype.kind in "biuf":
        return Column(number, heading, data.to_numpy(np.float64, na_value=np.nan, copy=True))
    if data.dtype.kind == "M":
        return Column(number, heading, measures.since_epoch(pd.to_datetime(data, utc=True)), Kind.DATE)
    if data.dtype.kind == "m":
        return Column(number, heading, np.array(data.dt.total_seconds(), np.float64), Kind.CLOCK)
    texts = data.astype(object).map(str, na_action="ignore").reset_index(drop=True)
    kind = cells.usual_kind(layout.spread(texts.dropna().tolist(), layout.SAMPLED_ROWS))
    if kind not in (Kind.NUMBER, Kind.EMPTY):
        return Column.of_texts(number, heading, texts, kind)
    column = Column(number, heading, np.empty(len(texts)), kind)
    cells.fill(column, 0, texts, ".", "")
    return column
