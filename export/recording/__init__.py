"""Reading a user's own log as an evenly sampled series. pandas loads only when a file is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from export.base import limits
from export.errors import UserError
from export.model import Floats
from export.recording.table import Table, listing

MOST_BYTES = 2**30
SHORTEST_PERIOD = 1e-18


@dataclass(frozen=True, eq=False)
class Recording:
    """An evenly sampled series."""

    channels: tuple[str, ...]
    values: Floats  # (rows, channels); a gap is one or more rows of NaN
    dt: float | None = None  # seconds between rows
    remarks: tuple[str, ...] = ()  # each decision that reading took, as a sentence

    @property
    def rows(self) -> int:
        """The number of samples, which leaves out gaps."""
        return int(np.count_nonzero(~np.isnan(self.values[:, 0])))


def read(
    path: Path | str, columns: Sequence[str] | str | None = None, expected: Sequence[str] | None = None
) -> Recording:
    """Read a text table, a serial capture, a .npy array or a .wav file.

    `columns` picks channels by name, in any letter case, or by number from 1: `read("log.csv", "x,y")`.
    `expected` holds the channels of the model that the recording is for. They are picked by name if
    `columns` is not given and the file has them all; in any case the number of channels must agree.
    """
    remarks: list[str] = []
    try:
        return _interpret(_load(Path(path), remarks), columns, expected or (), remarks)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except MemoryError:
        raise UserError(f"{path}: there is not enough memory to read it.") from None


def _load(path: Path, remarks: list[str]) -> Table:
    from export.recording import arrays, text

    if path.is_char_device():
        raise UserError("it is a device. Save what it sends to a file first.")
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"it is larger than the {MOST_BYTES >> 30} GiB that can be read.")
    match path.suffix.casefold():
        case ".npy":
            return arrays.read_npy(path, remarks)
        case ".wav":
            return arrays.read_wav(path)
    return text.read_text(path, remarks)


def _interpret(
    table: Table, wanted: Sequence[str] | str | None, expected: Sequence[str], remarks: list[str]
) -> Recording:
    from export.recording import axes, channels, counters, sampling, values

    values.require_rows(max((len(column.values) for column in table.columns), default=0))
    timing = counters.find(table)
    if wanted is not None:
        chosen = channels.asked_for(table, wanted, timing, remarks)
    elif not (expected and (chosen := channels.of_model(table, expected, timing))):
        chosen = channels.by_default(table, timing, remarks)
        if len(expected) == len(chosen) and any(column.heading for column in chosen):
            remarks.append(f"Columns {listing(chosen)} were taken for the model's {', '.join(expected)}.")
    if expected and len(chosen) != len(expected):
        raise UserError(
            f"the model forecasts {', '.join(expected)}, but the file gives {listing(chosen)}. "
            f"Choose {len(expected)} with --columns, from {listing(table.columns)}."
        )
    limits.require("the number of channels", len(chosen), limits.CHANNELS)

    series = np.column_stack([values.checked(column, table, remarks) for column in chosen])
    axis, dt = axes.best(timing, table), table.dt
    channels.refuse_interleaving(table, axis, series)
    if timing:
        remarks.append(f"Columns taken as time or index, and not forecast: {listing(timing)}.")
    if axis:
        series, period = sampling.regularise(series, axis, table, remarks)
        # What the file states beats a guess at the time column's unit.
        if axis.seconds and not (dt and axis.remark):
            dt = period * axis.seconds
        if axis.remark and not table.dt:
            remarks.append(axis.remark)
    series = values.trimmed(series, remarks)
    dt = float(f"{dt:.9g}") if dt and dt > SHORTEST_PERIOD else None
    return Recording(channels.names(chosen), series, dt, tuple(remarks))
