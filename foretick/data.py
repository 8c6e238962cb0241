"""What the calls take as data, and how a few rows of it become an array of the right shape."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from export.base import limits
from export.errors import UserError
from export.model import Floats, Model
from export.recording import Recording, gather

Folder: TypeAlias = str | PathLike[str]
# A DataFrame is an `ArrayLike`, and a mapping is columns by name.
Source: TypeAlias = Folder | ArrayLike | Mapping[str, ArrayLike] | Recording
Data: TypeAlias = Source | Sequence[Source]


def history(data: Any, model: Model) -> Floats:
    """`(rows, channels)`. Data that states another period or unit than the model's is refused."""
    if not _is_table(data):
        return rows(data, model.channels, "history")
    from export.model.matching import read_for

    return read_for(model, data, partial=True).values


def _is_table(data: Any) -> bool:
    return isinstance(data, str | PathLike | Mapping | Recording) or hasattr(data, "columns")


def rows(data: Any, channels: Sequence[str], what: str) -> Floats:
    """`(rows, channels)`, with NaN where a value is missing. Columns that have names are picked by name."""
    if _is_table(data):
        return gather(data, expected=channels, partial=True).values
    try:
        given = np.asarray(data)
        values = given.astype(np.float64, casting="unsafe" if given.dtype == object else "same_kind")
    except (TypeError, ValueError) as error:
        raise UserError(f"{what} must be rows of real numbers: {error}") from None
    if values.ndim == 1 and len(channels) == 1:
        values = values[:, None]
    if values.shape[1:] != (len(channels),):
        raise UserError(
            f"{what} must have the shape (rows, {len(channels)}), with a column for each of "
            f"{', '.join(channels)}, and has {given.shape}."
        )
    if np.isinf(values).any():
        raise UserError(f"{what} must be finite. NaN marks a missing value.")
    return values


def ahead(usual: int, steps: int | None, inputs: Any, channels: Sequence[str]) -> tuple[int, Floats | None]:
    """The number of steps to forecast, and the `(steps, channels)` inputs for them if any are given."""
    if inputs is not None and not channels:
        raise UserError("inputs were given, and it has none. Train with inputs= to name those known ahead.")
    planned = None if inputs is None else rows(inputs, channels, "inputs")
    if steps is None:
        steps = usual if planned is None else len(planned)
    if not isinstance(steps, Integral):
        raise UserError(f"steps must be a whole number, not {steps!r}.")
    limits.require("the number of steps", steps, limits.ROWS)
    if planned is not None and len(planned) != steps:
        raise UserError(f"inputs must have a row for each of the {steps:,} steps, and has {len(planned):,}.")
    return int(steps), planned
