"""Outlier handling: `ftk_outliers`, which explains it."""

from .fixed import NO_SAMPLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fixed import Words
    from .learner_state import LearnerState

OUTLIER = 8
INSIDE_RANGE, OUTSIDE_RANGE = 1, 2


def mark(state: "LearnerState", c: int, reading: int, forecast: int) -> None:
    channel, progress = state.channels[c], state.progress
    glitch_view = state.row if progress.expects_glitch else state.other_view
    glitch_view[c] = forecast
    progress.pending_outlier |= INSIDE_RANGE if channel.low <= reading <= channel.high else OUTSIDE_RANGE


def _total_error(state: "LearnerState", sample: "Words") -> int:
    total = 0
    for c in range(state.count):
        if sample[c] != NO_SAMPLE and not state.inputs >> c & 1:
            total += abs(state.channels[c].word(sample[c]) - state.channels[c].word(state.forecast[c]))
    return total


def _change_view(state: "LearnerState") -> None:
    for c in range(state.count):
        newest = state.window[c]
        state.window[c] = state.other_view[c]
        state.other_view[c] = newest
    state.progress.expects_glitch ^= 1
    state.predict(state.window, state.base, state.forecast)


def settle(state: "LearnerState", sample: "Words") -> None:
    progress, before = state.progress, _total_error(state, sample)
    _change_view(state)
    after = _total_error(state, sample)
    if_glitch = after if progress.expects_glitch else before
    if_real = before if progress.expects_glitch else after
    outside = progress.pending_outlier & OUTSIDE_RANGE
    glitch = if_glitch >> 1 < if_real if outside else if_glitch < if_real >> 4
    if glitch != progress.expects_glitch:
        _change_view(state)
