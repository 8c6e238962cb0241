"""Choosing the rows of a recording that a model carries as its examples."""

import numpy as np

from export.model import Floats

ROWS, STRETCHES = 20_000, 8


def excerpt(values: Floats) -> Floats:
    """All of a short recording; of a long one, stretches from all along it, with a gap after each."""
    if len(values) <= ROWS:
        return values
    length, gap = ROWS // STRETCHES, np.full((1, values.shape[1]), np.nan)
    starts = np.linspace(0, len(values) - length, STRETCHES).astype(int)
    return np.concatenate([rows for start in starts for rows in (values[start : start + length], gap)])
