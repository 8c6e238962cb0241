"""Dates and clock times in text, as seconds."""

import csv
import io
import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from export.errors import UserError
from export.model import Floats
from export.recording.clock.steps import evenness
from export.recording.measures import DAY, since_epoch
from export.recording.table import Kind
from export.recording.text import cells

SAMPLE = 500  # cells that a format is chosen on. More only cost time.
GUESSED = 8  # of those, that pandas is asked to guess a format from, which is slow
MOST_UNREAD = 0.05  # of the sample may fail the format, as line noise. More would hide a second format.
LONGEST_CLOCK = 30  # characters: more digits than that could overflow
# What pandas does not read, and a spelling that it does.
RESPELLINGS = {
    r"(:\d\d:\d\d):(\d{3})": r"\1.\2",
    r"^(\d{8})_": r"\1T",
    rf"{cells.WEEKDAY}| \(.*\)$": "",
    rf" ?{cells.ZONE}": "",
    r"^([A-Z][a-z]{2}) +(\d\d?) (?=[\d:.]+$)": r"\2 \1 2000 ",  # a system log gives no year
}
_DAY_AND_CLOCK = re.compile(rf"[^:]*([ T_])({cells.CLOCK})")


def seconds(texts: pd.Series, kind: Kind, heading: str, remarks: list[str]) -> Floats:
    """NaN where a cell is not a time. A date counts from 1970, and a clock from its own zero."""
    texts = texts.fillna("")
    sample = [text for text in texts.iloc[:: len(texts) // SAMPLE + 1] if cells.kind(text) is kind]
    if not sample:
        return np.full(len(texts), np.nan)
    if any(text != cells.clean(text) for text in sample):
        texts, sample = texts.map(cells.clean), [cells.clean(text) for text in sample]
    for odd, plain in RESPELLINGS.items():
        if any(re.search(odd, text) for text in sample):
            texts = texts.astype(object).str.replace(odd, plain, regex=True)
            sample = [re.sub(odd, plain, text) for text in sample]
    if kind is Kind.CLOCK:
        times = _clock([text[:LONGEST_CLOCK] for text in texts.tolist()], sample[0])
        if re.fullmatch(r"\d+:\d\d", sample[0]):
            if re.search(r"(?i)\b(?:mm?|min):s", heading):
                return times / 60
            remarks.append(
                f"Times such as {sample[-1]!r} were read as hours and minutes. "
                "If they are not, give --time-format %M:%S."
            )
        return times
    if re.match(r"\d{4}-\d\d|\d{8}T", sample[0]) and not np.isnan(parsed(sample, "ISO8601")).any():
        return parsed(texts, "ISO8601")
    found = _DAY_AND_CLOCK.fullmatch(max(sample, key=len))
    if not found:
        return parsed(texts, _format(sample, 0, remarks))
    # Apart, each day is parsed only once.
    days, times = _apart(texts.tolist(), *found.groups())
    return parsed(days, _format(*_apart(sample, *found.groups()), remarks)) + times


def parsed(texts: pd.Series | list[str], form: str) -> Floats:
    return since_epoch(pd.to_datetime(pd.Series(texts, dtype=object), format=form, errors="coerce", utc=True))


def _apart(texts: list[str], joint: str, clock: str) -> tuple[list[str], Floats]:
    """The days and the seconds into them, of dates that end in `joint` and a time like `clock`."""
    cuts = 1 + clock.count(joint)
    days = [text.rsplit(joint, cuts)[0] for text in texts]
    clocks = [text[len(day) + 1 : len(day) + LONGEST_CLOCK] for text, day in zip(texts, days, strict=True)]
    times = _clock(clocks, clock)
    times[[row for row in np.flatnonzero(np.isnan(times)) if not clocks[row]]] = 0  # midnight may go unsaid
    return days, times


def _clock(texts: list[str], example: str) -> Floats:
    """Two parts are minutes and seconds if there is a fraction, and otherwise hours and minutes."""
    scales = [3600, 60, 1]
    if example.count(":") < 2:
        scales = [60, 1] if re.search("[.,]", example) else [3600, 60]
    text = "\n".join(["h:m:s:half", *texts, ""]).replace(",", ".")
    if twelve_hours := example[-1].isalpha():  # AM or PM becomes one more field, of seconds
        text = text.upper().replace(" ", "").replace("AM", ":0").replace("PM", ":43200")
    table = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=":",
        usecols=range(len(scales) + 1 if twelve_hours else len(scales)),
        index_col=False,
        quoting=csv.QUOTE_NONE,
        skip_blank_lines=False,
        low_memory=False,
    )
    parts = table.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64)
    parts = np.where(np.abs(parts) < 1e9, parts, np.nan)
    return parts[:, :-1] @ scales % (DAY / 2) + parts[:, -1] if twelve_hours else parts @ scales


def _format(sample: list[str], clocks: Floats | int, remarks: list[str]) -> str:
    """Of the formats that read most of `sample`, the one that spaces its rows most evenly and closely."""
    forms = dict.fromkeys(form for text in sample[:: len(sample) // GUESSED + 1] for form in _guesses(text))
    readings = {form: parsed(sample, form) for form in forms}
    failures = {form: int(np.isnan(times).sum()) for form, times in readings.items()}
    fewest = min(failures.values(), default=len(sample))
    if fewest > MOST_UNREAD * len(sample):
        if len(set(sample)) == 1:
            return "%Y"  # a clock that was never set: no row gets a date
        raise UserError(
            f"its dates, such as {sample[0]!r}, are in no one known form. Give --time-format, or --time none."
        )
    times = {form: readings[form] + clocks for form in forms if failures[form] == fewest}
    variation = {form: np.nansum(np.abs(np.diff(times[form]))) for form in times}
    even = {form: evenness(times[form]) for form in times}
    best = min(times, key=lambda form: (even[form] < 1, variation[form]))
    for other in times:
        if even[other] == 1 and variation[other] > 2 * variation[best] and len(set(sample)) == len(sample):
            raise UserError(f"dates such as {sample[-1]!r} may be {best} or {other}. Give --time-format.")
    if max(variation.values()) > min(variation.values()) + DAY or len(set(even.values())) > 1:
        remarks.append(
            f"Dates such as {sample[-1]!r} were read as {best}, which spaces the rows most evenly."
        )
    return best


def _guesses(text: str) -> list[str]:
    """pandas guesses no two-digit years, so it is shown the text with a century: last, and then first."""
    text, tail = text.rstrip(", "), text[len(text.rstrip(", ")) :]
    short = not re.search(r"\d{4}", text)
    longer = [re.sub(r"(?<=[-/. ])(\d\d)(?=$| \d+:)", r"20\1", text), f"20{text}"] if short else [text]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the order asked for is impossible
        guesses = [guess_datetime_format(one, dayfirst=first) for one in longer for first in (False, True)]
    forms = [form + tail for form in guesses if form and not re.match(r"%Y.%d", form)]
    return [form.replace("%Y", "%y") for form in forms] if short else forms
