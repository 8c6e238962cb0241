"""Binary recordings: NumPy's .npy and .wav."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from export.base import limits
from export.errors import UserError
from export.recording import cells, dates, layout
from export.recording.options import Options
from export.recording.table import MOST_COLUMNS, Column, Kind, Table


def read_npy(path: Path, remarks: list[str]) -> Table:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    except Exception as error:  # a damaged header fails in as many ways as Python's own parser can
        raise UserError(f"it is damaged, cut off or not a .npy array of numbers ({error}).") from None
    if array.dtype.names and array.ndim == 1:
        return Table(_columns([(name, array[name]) for name in array.dtype.names]))
    if array.ndim == 2 and len(array) <= limits.CHANNELS < array.shape[1]:
        remarks.append(f"The array has shape {array.shape}, so each of its rows was taken as a channel.")
        return Table(unnamed(array.T))
    return Table(unnamed(array))


def read_wav(path: Path) -> Table:
    from scipy.io import wavfile

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)  # chunks of metadata
        warnings.filterwarnings("error", "Reached EOF")
        try:
            rate, array = wavfile.read(path)
        except Exception as error:  # scipy trusts the header, and fails wherever a wrong one leads it
            raise UserError(f"it is damaged, cut off or not a PCM or float .wav file ({error}).") from None
    return Table(unnamed(array), dt=1 / rate if rate else None, regular=True)


def from_frame(frame: pd.DataFrame, options: Options) -> Table:
    """An index that is more than the rows' numbers becomes the first column."""
    if not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(allow_duplicates=True)
    limits.require("the number of columns", frame.shape[1], MOST_COLUMNS)
    table = Table([])
    for number, (name, data) in enumerate(frame.items(), 1):
        column = Column(number, name if isinstance(name, str) else "", np.full(len(data), np.nan))
        if data.dtype.kind in "biuf":
            column.values = data.to_numpy(np.float64, na_value=np.nan, copy=True)
        elif data.dtype.kind == "M":
            column.kind, column.values = Kind.DATE, dates.since_epoch(pd.to_datetime(data, utc=True))
        elif data.dtype.kind == "m":
            column.kind, column.values = Kind.CLOCK, np.array(data.dt.total_seconds(), np.float64)
        else:
            texts = data.astype(object).where(data.notna(), "").map(str)
            column.kind = cells.usual_kind(layout.spread(texts.tolist(), 300))
            if column.kind is Kind.NUMBER:
                column.values = np.array(pd.to_numeric(texts, errors="coerce"), np.float64)
            elif column.kind is not Kind.TEXT:
                column.values = dates.seconds(texts, column.kind, column.heading, table.remarks)
        table.columns.append(column)
    return table


def unnamed(data: ArrayLike) -> list[Column]:
    try:
        array = np.asarray(data, np.float64 if isinstance(data, list | tuple) else None)
    except (TypeError, ValueError):
        raise UserError("it is not an array of numbers, with rows of one length.") from None
    if array.ndim not in (1, 2):
        raise UserError(f"its array has shape {array.shape}, and a recording is (rows,) or (rows, channels).")
    fields = array[None] if array.ndim == 1 else array.T
    limits.require("the number of columns", len(fields), MOST_COLUMNS)
    return _columns([("", values) for values in fields])


def _columns(fields: list[tuple[str, NDArray]]) -> list[Column]:
    for _, values in fields:
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            raise UserError(f"it holds {values.dtype} values, and a recording holds real numbers.")
        limits.require("the number of rows", len(values), limits.ROWS)
    with np.errstate(all="ignore"):
        return [
            Column(number, name, np.array(values, np.float64))
            for number, (name, values) in enumerate(fields, 1)
        ]
