"""Checking an array that comes from a user's program, and not from the reader of recordings."""

import numpy as np
from numpy.typing import ArrayLike

from export.base import limits
from export.errors import UserError
from export.model import Floats

LARGEST = 1e120  # its square, summed over every row, is still finite


def checked(values: ArrayLike) -> Floats:
    """`values` as `(rows, channels)`, with a whole row of NaN wherever a channel has one."""
    try:
        series = np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise UserError(f"a signal is an array of real numbers: {error}") from None
    if series.ndim not in (1, 2):
        raise UserError(f"a signal has the shape (rows, channels), not {series.shape}.")
    limits.require("the number of rows", len(series), limits.ROWS)
    series = series.reshape(len(series), series.size // len(series))
    limits.require("the number of channels", series.shape[1], limits.CHANNELS)
    if (wild := np.abs(series) > LARGEST).any():
        raise UserError(
            f"row {wild.any(axis=1).argmax():,} holds {series[wild][0]:g}, and values must be finite and "
            f"within ±{LARGEST:g}. NaN marks a gap."
        )
    missing = np.isnan(series)
    gaps = missing.any(axis=1, keepdims=True)
    if gaps.all():
        raise UserError("every row of the signal has a NaN.")
    if (missing != gaps).any():
        series = np.where(gaps, np.nan, series)
    if not (np.nanmax(series, axis=0) - np.nanmin(series, axis=0) > 1 / LARGEST).any():
        raise UserError(f"the signal is constant, or varies by less than {1 / LARGEST:g}.")
    return series
