"""The detector's limits from healthy rows, and its alarms' score against labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter
from scipy.special import stdtrit

from device.foretick.detector import TIME_SCALES
from export.detector import ERROR, LEVEL, SIZE, Limits
from export.model import Floats, Model

LEAST_ROWS = 30  # with fewer, the chip does better to calibrate itself
LEAST_INDEPENDENT = 5  # an average with fewer independent values may be drifting, and gets no limits
# Shares of the false-alarm rate, for each side of a limit. An average's false alarms come in long runs, which
# the alarm's hold makes longer, so it gets little: its tails are light, and that widens it little.
SPIKE_SHARE, OTHER_SHARE = 1 / 4, 1 / 100
CLIP_QUANTILE, CLIP_MARGIN = 0.995, 1.25  # higher lets a short fault count for more, and an outlier too
SIZE_TOLERANCE = 1.3  # the error's size may always change by this factor, as it does from one day to the next
PROBES = 256  # windows on which the final model is tried


def calibrate(
    model: Model, errors: Floats, values: Floats, false_alarm_rate: float, history: Floats | None = None
) -> Floats | None:
    """`Model.calibration`, or None if there are too few rows.

    `errors` are held-out one-step errors and `values` their samples: `(rows, channels)`, in order, NaN at
    gaps. `history` is all the healthy rows, if there are more than `values`.
    """
    history = values if history is None else history
    errors = errors[np.isfinite(errors).all(axis=1)]
    if len(errors) < LEAST_ROWS:
        return None
    rate = false_alarm_rate / len(model.forecast_columns)
    gap_gains, final_sizes = _probe(model, history, errors)
    rows = []
    for c, name in enumerate(model.channels):
        level = history[np.isfinite(history[:, c]), c]
        origin = float(np.median(level))
        clip = CLIP_MARGIN * float(np.quantile(np.abs(errors[:, c]), CLIP_QUANTILE))
        bounds = np.tile([-np.inf, np.inf], (len(TIME_SCALES), 1))
        bounds[SIZE, 0] = 0
        if c in model.forecast_columns:
            if name not in model.relative:
                bounds[LEVEL] = _level_bounds(level - origin, rate)
            bounds[ERROR] = _error_bounds(errors[:, c], clip, rate)
            bounds[SIZE] = _size_bounds(np.minimum(np.abs(errors[:, c]), clip), final_sizes[c], rate)
        rows.append(Limits(origin, clip, gap_gains[c], bounds).row())
    return np.array(rows)


def _probe(model: Model, history: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Per channel: how much of an error in the window reaches the forecast, and the error's mean size."""
    rng, rows = np.random.default_rng(0), model.context + 1
    gaps = np.r_[0, np.cumsum(np.isnan(history).any(axis=1))]
    starts = np.flatnonzero(gaps[rows:] == gaps[:-rows])
    if not len(starts):
        return np.ones(len(model.channels)), np.zeros(len(model.channels))
    windows = history[rng.choice(starts, PROBES)[:, None] + np.arange(rows)]
    past, inputs = windows[:, :-1], windows[:, -1:, model.input_columns]
    forecasts = model.forecast(past, 1, inputs)[:, 0]
    disturbed = model.forecast(past + rng.choice(errors, past.shape[:2]), 1, inputs)[:, 0]
    gains = _rms(disturbed - forecasts) / np.maximum(_rms(errors), np.finfo(float).tiny)
    return gains, np.abs(windows[:, -1] - forecasts).mean(axis=0)


def _level_bounds(level: Floats, rate: float) -> list[tuple[float, float]]:
    reaches = [_reach(_average(level, scale), OTHER_SHARE * rate, heavy=True) for scale in TIME_SCALES[LEVEL]]
    return [(-reach, reach) for reach in reaches]


def _error_bounds(errors: Floats, clip: float, rate: float) -> list[tuple[float, float]]:
    reaches = [_reach(errors, SPIKE_SHARE * rate, heavy=True)]
    for scale in TIME_SCALES[ERROR][1:]:
        reaches.append(_reach(_average(np.clip(errors, -clip, clip), scale), OTHER_SHARE * rate))
    return [(-reach, reach) for reach in reaches]


def _size_bounds(sizes: Floats, final_size: float, rate: float) -> list[tuple[float, float]]:
    """The saved model has seen more rows than those that gave `sizes`, so its errors may be smaller."""
    usual, bounds = sizes.mean(), []
    for scale in TIME_SCALES[SIZE]:
        average = _average(sizes, scale)
        high = max(usual + _reach(average - usual, OTHER_SHARE * rate), SIZE_TOLERANCE * usual)
        low = 0.0
        if average.min() > 0:
            fall = max(_reach(np.log(average / usual), OTHER_SHARE * rate), 2 * np.log(SIZE_TOLERANCE))
            low = min(usual, final_size) * np.exp(-fall)
        bounds.append((low, high))
    return bounds


def _average(values: Floats, scale: int) -> Floats:
    """The chip's exponential moving average over 2**scale samples."""
    weight, mean = 2.0**-scale, values.mean()
    return mean + lfilter([weight], [1, weight - 1], values - mean)


def _reach(deviations: Floats, probability: float, heavy: bool = False) -> float:
    """How far from 0 a later deviation lies, on one side, with this probability.

    It is the wider of Student's prediction limit, which grows as independent values get few, and the tail's
    extrapolation: as a power law if it may be `heavy`, and otherwise as an exponential.
    """
    independent = len(deviations) / _correlation_time(deviations)
    if independent < LEAST_INDEPENDENT:
        return np.inf
    student = -stdtrit(independent - 1, probability) * _rms(deviations) * np.sqrt(1 + 1 / independent)
    tail = np.sort(np.abs(deviations))[-int(np.sqrt(len(deviations))) - 1 :]
    rarity = np.log(max((len(tail) - 1) / (2 * probability * len(deviations)), 1))
    rarity *= 1 + 1 / np.sqrt(len(tail))  # one standard error of the tail's slope
    if heavy and tail[0] > 0:
        extrapolated = tail[0] * np.exp(min(np.log(tail[1:] / tail[0]).mean(), 1) * rarity)
    else:
        extrapolated = tail[0] + (tail[1:] - tail[0]).mean() * rarity
    return float(max(student, extrapolated))


def _correlation_time(values: Floats) -> float:
    """Samples per independent value: the autocorrelation, summed as far as it stays positive."""
    spectrum = np.fft.rfft(values - values.mean(), 2 * len(values))
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[: len(values)]
    if covariance[0] <= 0:
        return 1.0
    return float(1 + 2 * covariance[1 : np.argmax(covariance <= 0)].sum() / covariance[0])


def _rms(values: Floats) -> Floats:
    return np.sqrt(np.mean(values**2, axis=0))


@dataclass(frozen=True)
class AlarmScore:
    """A fault is a run of labelled rows. A figure is None where no row bears on it."""

    faults: int
    found: int  # faults with an alarm on at least one of their rows
    false_alarms: int  # alarms that began on a healthy row
    false_alarm_rate: float | None  # the share of healthy rows with the alarm on
    delay: float | None  # the median, in samples, from a found fault's first row to its alarm
    held: float | None  # the share of faults' rows with the alarm on
    f1: float | None  # row by row

    def facts(self) -> dict[str, str]:
        facts = {"Faults found": f"{self.found} of {self.faults}", "False alarms": f"{self.false_alarms}"}
        if self.false_alarm_rate is not None:
            facts["False alarms"] += f", on for {self.false_alarm_rate:.3%} of healthy rows"
        if self.delay is not None:
            facts["Delay"] = f"{self.delay:,.0f} samples (median)"
        if self.held is not None:
            facts["Alarm on"] = f"for {self.held:.1%} of faulty rows; F1 {self.f1:.2f}"
        return facts


def runs(flags: ArrayLike) -> list[tuple[int, int]]:
    """The start and stop of each run of true flags."""
    edges = np.flatnonzero(np.diff(np.r_[False, np.asarray(flags, bool), False]))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def score(alarms: ArrayLike, labels: ArrayLike) -> AlarmScore:
    """One of each a row. Any label but 0 marks a fault, and NaN a row that is not counted."""
    alarm, label = np.asarray(alarms, bool), np.asarray(labels, float)
    faulty, healthy = np.nan_to_num(label) != 0, label == 0
    faults = runs(faulty)
    delays = [alarm[start:stop].argmax() for start, stop in faults if alarm[start:stop].any()]
    hits, false_rows = np.sum(alarm & faulty), np.sum(alarm & healthy)
    return AlarmScore(
        faults=len(faults),
        found=len(delays),
        false_alarms=sum(bool(healthy[start]) for start, _ in runs(alarm)),
        false_alarm_rate=float(false_rows / healthy.sum()) if healthy.any() else None,
        delay=float(np.median(delays)) if delays else None,
        held=float(hits / faulty.sum()) if faults else None,
        f1=float(2 * hits / (hits + false_rows + faulty.sum())) if faults else None,
    )
