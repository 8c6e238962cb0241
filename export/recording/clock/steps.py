"""What the steps between time stamps say about the clock behind them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from export.model import Floats

Flags = NDArray[np.bool_]

# How alike steps are, as shares of a step.
NEAR = 0.5  # within this, no sample was lost or added
SPREAD = 0.25  # within this, steps count as the same. More takes uneven sampling for jitter.
TIGHT = 0.1  # the slack when two clocks or rates are compared. With more, both would seem even.

EVEN = 0.9  # the share of like steps that makes a column a clock. Less takes slow signals for clocks.
STEPS_A_RESTART = 20  # a time goes back less often than this. Fewer lets shuffled rows pass.
STRAIGHTNESS = 500  # a clock drifts from a line by under one part in this. Less takes ramps for clocks.
COARSE_TICKS = 4  # a step of this many of the stamps' last digit is fine enough for rounding to be jitter
FEWEST_SPACINGS = 4  # between odd steps. Fewer must be all but equal to be put down to rounding.
JUMP = 1.5  # times its usual change: a signal that moves more across the long steps did lose samples there
RUN = 10  # equal steps in a row that show a rate of their own. Fewer come by chance.
SECOND_RATE_SHARE = 0.1  # of the steps, for another rate to be refused. Fewer are treated as gaps.
CATCH_UP = 4  # rows within which late stamps are on time again. More hides a loss that a repeat follows.
STEADY_ROWS = 100  # over which bursts must average out. More also lets a wandering clock pass.
SAMPLED_STEPS = 10_000  # that the usual one is chosen from. More only cost time.


def between(ticks: Floats) -> Floats:
    return np.diff(ticks[np.isfinite(ticks)])


def evenness(ticks: Floats, slack: float = NEAR) -> float:
    """The share of the steps that are within `slack` of the median one."""
    steps = between(ticks)
    median = np.median(steps) if len(steps) else 0
    return float(np.mean(np.abs(steps - median) < slack * abs(median))) if median else 0.0


def is_more_even(ticks: Floats, others: Floats) -> bool:
    return evenness(ticks, TIGHT) > evenness(others, TIGHT)


def rises(ticks: Floats) -> bool:
    """A restart or two is allowed."""
    steps = between(ticks)
    return bool(np.sum(steps < 0) < np.sum(steps > 0) / STEPS_A_RESTART)


def is_straight(ticks: Floats) -> bool:
    """Whether they never go back, and stay within about a step of a straight line that takes many."""
    if not np.isfinite(ticks).all():
        return False
    moves, span = np.diff(ticks), ticks[-1] - ticks[0]
    if moves.min() < 0 or moves.max() >= span / STEPS_A_RESTART:
        return False
    line = np.linspace(ticks[0], ticks[-1], len(ticks))
    return bool(np.abs(ticks - line).max() <= max(moves.max(), span / STRAIGHTNESS))


def unwrapped(ticks: Floats, period: float) -> Floats:
    """A clock that passes midnight, or a counter that overflows, goes on rising."""
    known = ~np.isnan(ticks)
    rising = ticks.copy()
    rising[known] += period * np.cumsum(np.diff(ticks[known], prepend=ticks[known][:1]) < -period / 2)
    return rising


def usual(steps: Floats) -> float:
    """The commonest step forward. Unlike the median, it is still the period when most steps are outages."""
    rising = np.sort(steps[steps > 0])
    rising = rising[:: len(rising) // SAMPLED_STEPS + 1]
    ends = np.searchsorted(rising, rising * (1 + SPREAD) / (1 - SPREAD))
    first = int(np.argmax(ends - np.arange(len(rising))))
    return float(np.median(rising[first : ends[first]]))


def jumps(values: Floats, at: Flags, against: Flags) -> bool:
    """Whether most channels change far more in the steps `at` than in those `against`."""
    change = np.nan_to_num(np.abs(np.diff(values, axis=0)))
    if not (at.any() and against.any()):
        return False
    return bool(np.mean(change[at].mean(axis=0) > JUMP * change[against].mean(axis=0)) >= 0.5)


def rounded(steps: Floats, step: float, values: Floats) -> Flags | None:
    """The steps of a steady loop whose stamps are cut to minutes, decimals or a system's ticks, if they are.

    Such steps take two neighbouring values, and the rarer comes regularly. Lost samples come at random.
    """
    decimal = 10 ** np.floor(np.log10(step) + 1e-3)
    # A tick, such as Windows' 15.6 ms, is the usual step itself, and is rounded again when it is printed.
    for unit, slack, share in (60, 0.01, 1), (decimal, 0.01, 1), (step, TIGHT, EVEN):
        counts = np.rint(steps / unit)
        common = round(step / unit)
        whole = np.abs(steps / unit - counts) <= np.where(counts, slack, 0)
        if not (whole.mean() >= share and 0 < common < COARSE_TICKS and np.median(counts) >= 1):
            continue
        is_common = counts == common
        is_other = max(whole & (counts == common - 1), whole & (counts == common + 1), key=np.count_nonzero)
        spacing = np.diff(np.flatnonzero(min(is_common, is_other, key=np.count_nonzero)))
        steady = is_common | is_other
        if len(spacing) < 2 or steady.mean() <= EVEN:
            continue
        low, middle, high = np.quantile(spacing, [0.25, 0.5, 0.75])
        regular = high - low <= max(1, middle / (2 if len(spacing) >= FEWEST_SPACINGS else 40))
        other = counts[is_other][0]
        longer = counts > min(other, common)
        if regular and not (other > 0 and jumps(values, longer & steady, ~longer)):
            return steady
    return None


def lasting_delay(periods: Floats) -> Floats:
    """By how many periods each step, itself given in periods, puts back the rows that follow it.

    Stamps come late and never early, so the earliest of a few shows the clock behind them.
    """
    lateness = np.r_[0, np.cumsum(np.where(periods < 0, 0, periods - 1))]
    earliest = sliding_window_view(np.pad(lateness, CATCH_UP - 1, "edge"), CATCH_UP).min(axis=1)
    return earliest[CATCH_UP:] - earliest[:-CATCH_UP]


def second_rate(steps: Floats, step: float) -> float | None:
    """Another step than the usual one, if many rows follow each other by it in long runs."""
    odd = (np.abs(steps / step - 1) > SPREAD) & (steps > 0)
    alike = odd[1:] & (np.abs(np.diff(steps)) < TIGHT * steps[1:])
    in_run = np.convolve(alike, np.ones(RUN))[: len(alike)] == RUN
    return usual(steps[1:][in_run]) if in_run.sum() > SECOND_RATE_SHARE * len(steps) else None


def is_steady(steps: Floats, long: float) -> bool:
    """Whether nine in ten runs of rows take the same time, to within one long step."""
    ticks, run = np.cumsum(steps), max(1, min(STEADY_ROWS, len(steps) // 3))
    spans = ticks[run:] - ticks[:-run]
    return len(spans) > 0 and bool(np.quantile(np.abs(spans - np.median(spans)), 0.9) <= 1.05 * long)
