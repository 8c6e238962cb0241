"""Units of measure and of time, as files spell them."""

import re

import numpy as np
import pandas as pd

from export.errors import UserError
from export.model import Floats

TIME_WORDS = {"time", "timestamp", "datetime", "date", "zeit", "datum", "temps", "tiempo", "tempo", "tijd"}
TIME_WORDS |= {"yyyymmdd", "hhmmss", "hhmm"}
# These name a time only if the column also rises: `t` may be a temperature.
LIKELY_TIME_WORDS = {"t", "ts", "elapsed", "uptime", "epoch", "unix", "utc", "clock", "runtime", "at"}
EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s")
DAY = 86_400.0
SECONDS = {
    spelling: seconds
    for spellings, seconds in {
        "ns nsec nsecs nanos nanosec nanosecond nanoseconds": 1e-9,
        "us μs usec usecs micros microsecond microseconds": 1e-6,
        "ms msec msecs millis millisec millisecond milliseconds": 1e-3,
        "s sec secs second seconds sekunden": 1.0,
        "min mins minute minutes": 60.0,
        "h hh hr hrs hour hours": 3600.0,
        "d day days": DAY,
        "week weeks": 7 * DAY,
        "month months": 365.25 / 12 * DAY,
        "yr year years": 365.25 * DAY,
    }.items()
    for spelling in spellings.split()
}

_ONE_UNIT = (  # a ° or a µ that was read in the wrong encoding is �
    r"(?:[pnuμµ�mcdhkKMG]?(?:V|A|W|Wh|Hz|Pa|Ω|[Oo]hms?|bar|g|m|s|N|Nm|T|F|J|[lL]|rad|Sa|S)"
    r"|[°�]\s?[CFK]?|[CK%‰]|[Dd]eg\s?[CFT]?|%\s?RH|dBm?|mmHg|psi|pp[mb]|rpm|bpm|dps|lx|lux|LSB|a\.u\."
    rf"|(?i:volts?|amps?|amperes?|watts?|degrees?|celsius|counts?|units?|{'|'.join(SECONDS)}))"
    r"(?:\^?-?[23]|[²³])?"
)
UNIT = rf"{_ONE_UNIT}(?:[/·*]{_ONE_UNIT})*"

_SYMBOLS = {"volt": "V", "amp": "A", "ampere": "A", "watt": "W", "degc": "°C", "c": "°C", "celsiu": "°C"}

_STATED = re.compile(
    r"\b(?:(?P<rate>sampl\w*[ _]?(?:rate|freq\w*)|fs)"
    r"|sampl\w*[ _]?(?:interval|period)|x?increment|delta_x|interval|dt)"
    r"(?:(?:[ _]*[(\[]|_)(?P<before>[\w/]+)[)\]]?)?[\s:=,;\"']+"
    r"(?P<number>\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)(?![\d:.,]*\d)[ ,;\t]*(?P<after>[^\W\d][\w/]*)?"
)
_HERTZ = {"": 1.0, "hz": 1.0, "sps": 1.0, "sa/s": 1.0, "s/s": 1.0, "khz": 1e3, "ksa/s": 1e3, "msa/s": 1e6}


def is_unit(text: str) -> bool:
    """Whether a cell under a column's name gives its unit, such as `mV`, `[lbf]` or `0.008 sec`."""
    return bool(re.fullmatch(rf"\(.*\)|\[.*\]|-|[\d.]*\s*{UNIT}", text))


def words(name: str) -> list[str]:
    """`timeStamp_ms` and `Time stamp (ms)` both give time, stamp, ms."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|[MU]S\b)", " ", name).casefold())


def stated_period(notes: list[str]) -> float | None:
    """The seconds between samples, if a note such as `Sample rate: 100 Hz` or `Increment 2e-9` gives them."""
    for note in notes:
        found = _STATED.search(note.casefold())
        if not found or re.fullmatch(r"[1-9]\d{0,2},\d{3}", found["number"]):  # 1,000 may be 1 or 1000
            continue
        number, unit = float(found["number"].replace(",", ".")), found["before"] or found["after"] or ""
        if not 1e-15 < number < 1e15:
            continue
        if found["rate"] and unit in _HERTZ:
            return 1 / (number * _HERTZ[unit])
        # A bare whole number is as likely to be milliseconds as seconds.
        if not found["rate"] and (unit in SECONDS or not (unit or number.is_integer())):
            return number * SECONDS.get(unit, 1.0)
    return None


def period(given: float | str) -> float:
    """The seconds in a user's `0.02`, `20ms` or `50 Hz`."""
    key = "sample rate" if str(given).casefold().endswith("hz") else "interval"
    unit = "" if str(given)[-1:].isalpha() else "s"
    number = re.sub(r"^\.", "0.", str(given))
    if not (seconds := stated_period([f"{key} {number}{unit}"])):
        raise UserError(
            f"--period is a time such as 0.02, 20ms or 5min, or a rate such as 50Hz, not {given!r}."
        )
    return seconds


def unit_of(heading: str, stated: str = "") -> str | None:
    """The unit that is `stated` under a heading or after each number, or that ends it, as in `U (mV)`."""
    ending = re.search(rf"(?:[(\[]|[,/] |_(?=\w\w|[VAW]))({UNIT})[)\]]?$", heading)
    stated = stated.strip("()[] ")
    unit = ending[1] if ending else None
    if re.fullmatch(UNIT, stated):
        unit = stated
    return unit and _SYMBOLS.get(unit.casefold().removesuffix("s"), re.sub("[µμ]", "u", unit))


def since_epoch(dates: pd.Series) -> Floats:
    return np.array((dates - EPOCH).dt.total_seconds(), np.float64)
