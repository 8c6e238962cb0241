"""Checking the chosen columns' numbers, and turning what is missing into gaps."""

import numpy as np

from export.errors import UserError
from export.model import Floats
from export.recording.channels import varies
from export.recording.table import Column, Table

LARGEST = 1e100  # so that squares and their sums stay finite
# What loggers write for no reading, and what SCPI instruments write for overload and not-a-number.
PLACEHOLDERS = (-999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0, 9.9e37, -9.9e37, 9.91e37)


def checked(column: Column, table: Table, remarks: list[str]) -> Floats:
    """The column's values. A few garbled cells are line noise and become gaps; more are refused."""
    values = column.values
    if column.unreadable:
        row, text = column.unreadable[0]
        found = f"{text[:40]!r} in {column.name!r} at {table.place(row)}"
        if len(column.unreadable) > max(1, len(values) // 100):
            raise UserError(f"{len(column.unreadable):,} cells are not plain numbers, first {found}.")
        remarks.append(
            f"Cells that are not numbers were taken as missing: {len(column.unreadable):,}, first {found}."
        )
    if (wild := np.abs(values) > LARGEST).any():
        row = int(wild.argmax())
        raise UserError(
            f"{column.name!r} is {values[row]:g} at {table.place(row)}, and values must be finite and within "
            f"±{LARGEST:g}. Leave the cell empty to make it a gap."
        )
    marked = np.isin(values, PLACEHOLDERS)
    if marked.any() and len(rest := values[~marked & ~np.isnan(values)]):
        marked &= (values < rest.min() - np.ptp(rest)) | (values > rest.max() + np.ptp(rest))
        if marked.any():
            remarks.append(f"{values[marked][0]:g} in {column.name!r} was taken to mean no reading.")
            return np.where(marked, np.nan, values)
    return values


def spread_gaps(values: Floats, fewest: int) -> None:
    """A row that lacks one channel becomes a gap in all."""
    missing = np.isnan(values).any(axis=1)
    whole = np.count_nonzero(~missing)
    if whole < fewest <= np.count_nonzero(~np.isnan(values), axis=0).min():
        raise UserError("its channels have their values in different rows. Choose one with --columns.")
    require_rows(whole, fewest)
    values[missing] = np.nan


def span(values: Floats, remarks: list[str]) -> slice:
    """From the first sample to the last."""
    samples = np.flatnonzero(~np.isnan(values).all(axis=1))
    require_rows(len(samples), 1)
    if dropped := len(values) - (samples[-1] + 1 - samples[0]):
        remarks.append(f"Incomplete rows at the start or the end were left out: {dropped:,}.")
    if len(gaps := np.flatnonzero(np.diff(samples) > 1)):
        longest = np.diff(np.r_[-1, gaps, len(samples) - 1]).max()
        remarks.append(
            f"Gaps, where samples or cells are missing: {len(gaps):,}, first after sample {gaps[0] + 1:,}. "
            f"No window spans one. The longest unbroken stretch has {longest:,} rows."
        )
    return slice(samples[0], samples[-1] + 1)


def require_variation(values: Floats) -> None:
    if not any(varies(channel[~np.isnan(channel)]) for channel in values.T):
        raise UserError("its signal is constant to within 1e-100, so there is nothing to forecast.")


def require_rows(rows: int, fewest: int) -> None:
    if rows < fewest:
        advice = " Put each sample on its own line." if rows == 1 else ""
        raise UserError(
            f"it is too short: {fewest} complete rows of finite numbers are needed, "
            f"and it has {rows}.{advice}"
        )
