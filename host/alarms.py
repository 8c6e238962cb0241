"""The detector's limits from healthy rows, and its alarms' score against labels."""

from dataclasses import astuple, dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from export.model import Floats, Model
from export.quantise.detector import Limits

LEAST_ROWS = 30  # with fewer, the chip does better to calibrate itself
LEAST_INDEPENDENT = 10  # an average with fewer independent values says nothing of its limit
BORROWED = 0.7  # of the limit of an average 8 times as short. White noise would allow 0.35, and a drift 1.
PRIOR_FREEDOM = 20  # added to Student's degrees of freedom, without which few values give limits of no use
FEW_ROWS = 120  # the errors' limits are 1 + this / rows times as wide: a short log has seen few conditions
# Shares of the false-alarm rate. An average's false alarms come in long runs, which the alarm's hold makes
# longer, so it gets little: its tails are light, and that widens it little.
SPIKE_SHARE, OTHER_SHARE = 1 / 2, 1 / 50
CLIP_QUANTILE, CLIP_MARGIN = 0.995, 1.25  # higher lets a short fault count for more, and an outlier too
SIZE_TOLERANCE = 0.3  # the error's size may always change by this share, as it does from one day to the next
MOST_TAIL_WEIGHT = 2  # beyond this, the tails are a signal's own bursts, which calibration has seen
REPEAT_MARGIN = 4  # times the longest healthy run of one value: more is slower to find a stuck sensor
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
    gap_gains, own_errors = _probe(model, history, errors)
    rows = [Limits()] * len(model.channels)
    for c in model.forecast_columns:
        signal = history[np.isfinite(history[:, c]), c]
        rows[c] = replace(_error_limits(errors[:, c], own_errors[:, c], rate), gap_gain=gap_gains[c])
        rows[c] = _with_signal_limits(rows[c], signal, _tail_weight(errors[:, c]), rate)
    return np.array([astuple(row) for row in rows])


def _probe(model: Model, history: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """How much of an error in the window reaches each channel's forecast, and some of the model's errors."""
    rng, rows = np.random.default_rng(0), model.context + 1
    gaps = np.r_[0, np.cumsum(np.isnan(history).any(axis=1))]
    starts = np.flatnonzero(gaps[rows:] == gaps[:-rows])
    if not len(starts):
        return np.ones(len(model.channels)), errors
    windows = history[rng.choice(starts, PROBES)[:, None] + np.arange(rows)]
    past, inputs = windows[:, :-1], windows[:, -1:, model.input_columns]
    forecasts = model.forecast(past, 1, inputs)[:, 0]
    disturbed = model.forecast(past + rng.choice(errors, past.shape[:2]), 1, inputs)[:, 0]
    gains = _rms(disturbed - forecasts) / np.maximum(_rms(errors), np.finfo(float).tiny)
    return gains, windows[:, -1] - forecasts


def _error_limits(errors: Floats, own_errors: Floats, rate: float) -> Limits:
    clip = CLIP_MARGIN * float(np.quantile(np.abs(errors), CLIP_QUANTILE))
    clipped = np.clip(errors, -clip, clip)
    usual = float(np.abs(clipped).mean())
    few_rows = 1 + FEW_ROWS / len(errors)
    margin = few_rows * _tail_weight(errors)
    # The saved model has seen more rows than those that gave `errors`, and may do better.
    smallest = (1 - SIZE_TOLERANCE) * min(usual, np.minimum(np.abs(own_errors), clip).mean())

    def signed(span: int) -> float:
        return margin * _limit(clipped, span, OTHER_SHARE * rate)

    def size(span: int) -> float:
        return max(margin * _limit(np.abs(clipped) - usual, span, OTHER_SHARE * rate), usual - smallest)

    return Limits(
        usual=usual,
        clip=clip,
        error_1=few_rows * _limit(errors, 1, SPIKE_SHARE * rate),
        error_8=signed(8),
        error_64=signed(64),
        size_8=size(8),
        size_64=size(64),
        size_256=size(256),
    )


def _with_signal_limits(limits: Limits, signal: Floats, tails: float, rate: float) -> Limits:
    origin = float(np.median(signal))
    longest = max((stop - start for start, stop in runs(np.diff(signal) == 0)), default=0)

    def level(span: int) -> float:
        return tails * _limit(signal - origin, span, OTHER_SHARE * rate)

    return replace(
        limits,
        origin=origin,
        repeats=REPEAT_MARGIN * (longest + 1),
        level_1=level(1),
        level_8=level(8),
        level_64=level(64),
    )


def _tail_weight(errors: Floats) -> float:
    """What widens the averages' limits: 1 for normal errors, and more where there are outliers.

    An outlier larger than any that was seen echoes through the forecasts that read it, and so moves an
    average further than its own past suggests.
    """
    sizes = np.abs(errors)
    normal = sizes.mean() * np.sqrt(np.pi / 2) * NormalDist().inv_cdf((1 + CLIP_QUANTILE) / 2)
    return float(np.clip(np.quantile(sizes, CLIP_QUANTILE) / normal, 1, MOST_TAIL_WEIGHT)) if normal else 1.0


def _limit(values: Floats, span: int, probability: float) -> float:
    """The magnitude that the chip's average over `span` later values passes with this probability.

    An average that has too few independent values varies less than a shorter one, and so borrows its limit.
    """
    limit = _estimate(values, span, probability, power_law=span == 1)
    if np.isinf(limit) and span > 1:
        return BORROWED * _estimate(values, span // 8, probability, power_law=False)
    return limit


def _estimate(values: Floats, span: int, probability: float, power_law: bool) -> float:
    """The wider of Student's prediction limit, which grows as independent values get few, and the tail's
    extrapolation: as a `power_law`, which allows for heavy tails, or as an exponential."""
    import pandas as pd  # here, so that scoring alarms does not wait for them
    from scipy.special import stdtrit

    average = pd.Series(np.r_[0, values]).ewm(alpha=1 / span, adjust=False).mean().to_numpy()[1:]
    independent = len(values) / max(_correlation_time(average), 2 * span - 1)
    if independent < LEAST_INDEPENDENT:
        return np.inf
    spread = _rms(average) * np.sqrt(1 + 1 / independent)
    student = -stdtrit(independent - 1 + PRIOR_FREEDOM, probability / 2) * spread
    tail = np.sort(np.abs(average))[-int(np.sqrt(len(values))) - 1 :]
    rarity = np.log(max((len(tail) - 1) / (probability * len(values)), 1))
    rarity *= 1 + 1 / np.sqrt(len(tail))  # one standard error of the tail's slope
    if power_law and tail[0] > 0:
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
