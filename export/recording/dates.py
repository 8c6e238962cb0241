"""Dates and clock times, as seconds."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from export.errors import UserError
from export.model import Floats
from export.recording import cells
from export.recording.measures import DAY
from export.recording.table import Kind

SAMPLE = 500
EPOCH = pd.Timestamp(0, tz="UTC")


def seconds(texts: pd.Series, kind: Kind, remarks: list[str]) -> Floats:
    """NaN where a cell is not a time. A date counts from 1970, and a clock from its own zero."""
    sample = [text for text in texts.iloc[:: len(texts) // SAMPLE + 1].dropna() if cells.kind(text) is kind]
    if not sample:
        return np.full(len(texts), np.nan)
    if any(text != cells.clean(text) for text in sample):
        texts = texts.map(cells.clean, na_action="ignore")
        sample = [cells.clean(text) for text in sample]
    return _clock(texts, sample[0]) if kind is Kind.CLOCK else _dates(texts, _format(sample, remarks))


def _clock(texts: pd.Series, example: str) -> Floats:
    if example[-1].isalpha():
        return _dates("1970-01-01 " + texts, _format(["1970-01-01 " + example], []))
    if "," in example:
        texts = texts.str.replace(",", ".")
    if example.count(":") == 1:  # minutes and seconds if it has a fraction, else hours and minutes
        texts = "0:" + texts if re.search("[.,]", example) else texts + ":00"
    # A bare number would be taken for nanoseconds.
    elapsed = pd.to_timedelta(texts.where(texts.str.contains(":", regex=False)), errors="coerce")
    return np.array(elapsed.dt.total_seconds(), np.float64)


def _dates(texts: pd.Series, form: str) -> Floats:
    return since_epoch(pd.to_datetime(texts, format=form, errors="coerce", utc=True))


def since_epoch(dates: pd.Series) -> Floats:
    return np.array((dates - EPOCH).dt.total_seconds(), np.float64)


def _format(sample: list[str], remarks: list[str]) -> str:
    """The format that reads most of `sample`. Between day first and month first, the steadier one."""
    if re.match(r"\d{4}-\d\d", sample[0]) and not np.isnan(_dates(pd.Series(sample), "ISO8601")).any():
        return "ISO8601"
    forms = list(dict.fromkeys(form for text in sample[:: len(sample) // 8 + 1] for form in _guesses(text)))
    readings = {form: _dates(pd.Series(sample), form) for form in forms}
    failures = {form: int(np.isnan(times).sum()) for form, times in readings.items()}
    fewest = min(failures.values(), default=len(sample))
    if fewest > len(sample) // 20:
        raise UserError(
            f"its dates, such as {sample[0]!r}, are not in one known form. Write 2024-01-31 23:59:00."
        )
    travel = {form: np.nansum(np.abs(np.diff(readings[form]))) for form in forms if failures[form] == fewest}
    best = min(travel, key=lambda form: travel[form])
    if max(travel.values()) > travel[best] + DAY:
        day = pd.to_datetime(sample[-1], format=best, errors="coerce")
        remarks.append(f"The date {sample[-1]!r} was read as {day}, which spaces the rows most evenly.")
    return best


def _guesses(text: str) -> list[str]:
    """pandas guesses no two-digit years, so it is shown the text with a century too."""
    longer = re.sub(r"^((?:\d\d?[-/. ])?\w+[-/. ])(\d\d)(?![\d:/.-])", r"\g<1>20\2", text)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the order asked for is impossible
        forms = [guess_datetime_format(longer, dayfirst=first) for first in (False, True)]
    forms = [form for form in forms if form and not re.match(r"%Y.%d", form)]
    return [str(form) if longer == text else str(form).replace("%Y", "%y") for form in forms]
