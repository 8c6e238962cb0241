"""Checking the chosen columns' numbers, and turning what is missing into gaps."""

import re
from collections.abc import Sequence

import numpy as np

from export.errors import UserError
from export.model import Floats
from export.recording.table import Column, Table, varies

LARGEST = 1e100  # so that squares and their sums stay finite
# What loggers write for no reading: nines, as in 99.0 and -6999; a word's ends; SCPI's overload and NaN.
CODE = re.compile(
    r"-?(?:99+(?:\.9+)?|[67]999|8888+|3276[78]|65535|214748364[78]|4294967295|9\.91?e\+37)|-127"
)
CLEARANCE = 0.5  # of the other values' range: a code lies this far outside it. Less takes peaks for codes.
FEWEST_LEVELS = 6  # a signal with fewer, such as a command, may well have 99 as one
MOST_CODES = 4  # in one column. Each costs a pass over it.
MOST_GARBLED = 0.01  # of a column's cells are put down to line noise. More would hide another number format.


def codes(given: Sequence[float] | float | str | None) -> list[float] | None:
    """The numbers in a user's `--missing`."""
    if given is None:
        return None
    if isinstance(given, str):
        items = [] if given == "none" else given.split(",")
    else:
        items = np.ravel(given).tolist()
    try:
        return [float(item) for item in items]
    except ValueError:
        raise UserError(
            f"--missing takes numbers or 'none', not {given!r}. Words are always missing."
        ) from None


def blank_codes(column: Column, given: list[float] | None) -> None:
    """Turn the codes for no reading into NaN: those given, or else the usual ones where they stand apart."""
    found = _codes_in(column.present) if given is None else given
    if (marked := np.isin(column.values, found)).any():
        column.values = np.where(marked, np.nan, column.values)
        if given is None:
            column.remark = (
                f"{', '.join(f'{code:g}' for code in found)} in {column.name!r} was taken as no reading, "
                f"in {marked.sum():,} rows. If it is one, give --missing none."
            )


def _codes_in(rest: Floats) -> list[float]:
    suspects: list[float] = []
    while len(rest) and len(suspects) < MOST_CODES:
        ends = [end for end in {rest.min(), rest.max()} if _is_like_a_code(end, rest)]
        if not ends:
            break
        suspects += ends
        rest = rest[~np.isin(rest, ends)]
    if not suspects or not len(rest):
        return []
    margin = CLEARANCE * np.ptp(rest)
    stepped = len(np.unique(rest)) < FEWEST_LEVELS
    apart = [code for code in suspects if not rest.min() - margin <= code <= rest.max() + margin]
    return [code for code in apart if not stepped or code <= -999 or code > 1e37]


def _is_like_a_code(value: float, values: Floats) -> bool:
    """A short code, or a round one such as -200, must come more than once."""
    usual = bool(CODE.fullmatch(f"{value:.10g}"))
    if usual and abs(value) > 100:
        return True
    return (usual or (value < 0 and value % 100 == 0)) and int(np.sum(values == value)) > 1


def checked(column: Column, table: Table) -> Floats:
    """The column's values. A few garbled cells are line noise and become gaps; more are refused."""
    values, remarks = column.values, table.remarks
    if column.unreadable:
        row, text = column.unreadable[0]
        found = f"{text[:40]!r} in {column.name!r} at {table.place(row)}"
        if len(column.unreadable) > max(1, MOST_GARBLED * len(values)):
            raise UserError(f"{len(column.unreadable):,} cells are not plain numbers, first {found}.")
        remarks.append(
            f"Cells that are not numbers were taken as missing: {len(column.unreadable):,}, first {found}."
        )
    if (out_of_range := np.abs(values) > LARGEST).any():
        row = int(out_of_range.argmax())
        raise UserError(
            f"{column.name!r} is {values[row]:g} at {table.place(row)}, and values must be finite and within "
            f"±{LARGEST:g}. Leave the cell empty to make it a gap."
        )
    if column.remark:
        remarks.append(column.remark)
    return values


def spread_gaps(values: Floats, fewest: int) -> None:
    """A row that lacks one channel becomes a gap in all."""
    missing = np.isnan(values).any(axis=1)
    whole = int(np.sum(~missing))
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
    if not any(map(varies, values.T)):
        raise UserError("its signal is constant to within 1e-100, so there is nothing to forecast.")


def require_rows(rows: int, fewest: int) -> None:
    if rows < fewest:
        advice = " Put each sample on its own line." if rows == 1 else ""
        raise UserError(
            f"it is too short: {fewest} complete rows of finite numbers are needed, "
            f"and it has {rows}.{advice}"
        )
