"""Cutting a series into forecasting problems, and scoring the answers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from export.model import Floats, Ints
from export.model.window import Layout


def origins(series: Floats, depth: int, horizon: int, most: int | None = None) -> Ints:
    """Rows that end a window of `depth` and precede `horizon` more, with no gap; `most` spreads a subset."""
    gaps = np.concatenate([[0], np.cumsum(np.isnan(series).any(axis=1))])
    span = depth + horizon
    rows = np.flatnonzero(gaps[span:] == gaps[:-span]) + depth - 1
    if most is not None and len(rows) > most:
        rows = rows[np.linspace(0, len(rows) - 1, most).astype(np.int64)]
    return rows


def windows(series: NDArray, rows: Ints, depth: int) -> NDArray:
    """`(len(rows), depth, channels)`: each of `rows` and those before it, oldest first."""
    return series[rows[:, None] + np.arange(1 - depth, 1)]


def futures(series: NDArray, rows: Ints, horizon: int) -> NDArray:
    """`(len(rows), horizon, channels)`: what follows each of `rows`."""
    return series[rows[:, None] + np.arange(1, horizon + 1)]


def forecasts(
    forecast: Callable[[Floats, int, Floats], Floats],
    layout: Layout,
    series: Floats,
    rows: Ints,
    horizon: int,
) -> Floats:
    """From each of `rows`, with the series' own inputs. `forecast` is a `Model`'s, or takes the same."""
    inputs = futures(series[:, layout.input_columns], rows, horizon)
    return forecast(windows(series, rows, layout.context), horizon, inputs)


def relative_error(forecasts: Floats, truth: Floats) -> Floats:
    """`(horizon, channels)`: mean squared error over the truth's variance, which is 1 - R².

    A channel whose truth is constant has no variance to compare with, and gives NaN.
    """
    variance = np.nanvar(truth, axis=(0, 1))
    return np.nanmean((forecasts - truth) ** 2, axis=0) / np.where(variance > 0, variance, np.nan)


def crossing(r2: Floats, level: float = 0.0) -> float | None:
    """The step, interpolated, at which R² by step first falls below `level`; None if it never does."""
    curve = np.concatenate([[1.0], r2])
    below = np.flatnonzero(curve < level)
    if not below.size:
        return None
    step = below[0]
    return float(step - (level - curve[step]) / (curve[step - 1] - curve[step]))
