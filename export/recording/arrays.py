"""Binary recordings: NumPy's .npy and .wav."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from export.base import limits
from export.errors import UserError
from export.recording.table import MOST_COLUMNS, Column, Table


def read_npy(path: Path, remarks: list[str]) -> Table:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    except Exception as error:  # a damaged header fails in as many ways as Python's own parser can
        raise UserError(f"it is damaged, cut off or not a .npy array of numbers ({error}).") from None
    if array.dtype.names and array.ndim == 1:
        return Table(_columns([(name, array[name]) for name in array.dtype.names]))
    if array.ndim not in (1, 2):
        raise UserError(f"its array has shape {array.shape}, and a recording is (rows,) or (rows, channels).")
    if array.ndim == 2 and len(array) <= limits.CHANNELS < array.shape[1]:
        remarks.append(f"The array has shape {array.shape}, so each of its rows was taken as a channel.")
        return Table(_unnamed(array.T))
    return Table(_unnamed(array))


def read_wav(path: Path) -> Table:
    from scipy.io import wavfile

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)  # chunks of metadata
        warnings.filterwarnings("error", "Reached EOF")
        try:
            rate, array = wavfile.read(path)
        except Exception as error:  # scipy trusts the header, and fails wherever a wrong one leads it
            raise UserError(f"it is damaged, cut off or not a PCM or float .wav file ({error}).") from None
    return Table(_unnamed(array), dt=1 / rate if rate else None, all_signals=True)


def _unnamed(array: NDArray) -> list[Column]:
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
