"""Whether a learner's correction is used, and whether it sleeps: `ftk_trust`, which explains it."""

from .fixed import NO_SAMPLE, inlined
from .outliers import OUTLIER
from .ranges import WARMUP_SAMPLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fixed import Words
    from .learner_state import LearnerState
    from .ranges import Progress

AWAKE_SAMPLES = 512
SLEEP_SAMPLES = 46
RECENT_RATE = 4
CEILING_RATE = 11
AGREE, SHIFTED = 8192, 3700
SIGNS_RATE, USUAL_RATE = 6, 7

NO_GAIN, SMALL_GAIN, LARGE_GAIN, OVERWHELMING_GAIN = range(4)


@inlined
def trusted(state: "LearnerState", c: int) -> bool:
    if not state.corrects:
        return True
    progress, channel = state.progress, state.channels[c]
    ready = not progress.asleep and progress.age >= WARMUP_SAMPLES
    return ready and channel.error * 5 < channel.model_error * 4


@inlined
def gain(state: "LearnerState", c: int) -> int:
    channel = state.channels[c]
    if channel.error * 5 < channel.model_error:
        return OVERWHELMING_GAIN
    return LARGE_GAIN if channel.error * 2 < channel.model_error else SMALL_GAIN


@inlined
def skips(state: "LearnerState") -> bool:
    return state.corrects and state.progress.asleep > 0 and state.progress.countdown & 3 > 0


@inlined
def idle(state: "LearnerState") -> bool:
    return state.corrects and state.progress.asleep > 0 and state.progress.countdown > 0


@inlined
def wake(progress: "Progress") -> None:
    progress.asleep, progress.countdown = 0, AWAKE_SAMPLES


@inlined
def observe(state: "LearnerState", c: int, model_error: int) -> None:
    progress, channel = state.progress, state.channels[c]
    level = channel.ceiling + channel.resolution()
    if progress.asleep:
        model_error = min(model_error, OUTLIER * level)
    channel.recent += model_error - channel.recent >> RECENT_RATE
    if progress.asleep:
        channel.ceiling += channel.recent - channel.ceiling >> CEILING_RATE
        if channel.recent > 2 * level or channel.error * 4 < channel.model_error * 3:
            wake(progress)
    elif trusted(state, c):
        channel.ceiling = 0
        wake(progress)
    else:
        channel.ceiling = max(channel.ceiling, channel.recent)


@inlined
def _recent_of(word: int) -> int:
    return (word & 0x7FFF) - (word & 0x8000) >> 1


@inlined
def test_signs(state: "LearnerState", sample: "Words", base: "Words") -> None:
    progress, words, shifted = state.progress, state.other_view, False
    for c in range(state.count):
        word = words[c]
        if sample[c] != NO_SAMPLE and not state.inputs >> c & 1:
            recent, above = _recent_of(word), 1 if sample[c] > base[c] else 0
            recent += (AGREE if above == word & 1 else -AGREE) - recent >> SIGNS_RATE
            word = word >> 16 << 16 | 2 * recent + above & 0xFFFF
        if not progress.asleep or not progress.countdown & 7:
            excess = _recent_of(word) - (word >> 17)
            shifted |= abs(excess) > SHIFTED
            word += (excess >> USUAL_RATE - 1) + 1 >> 1 << 17
        words[c] = word
    if shifted and progress.asleep:
        wake(progress)


@inlined
def advance(progress: "Progress") -> None:
    if progress.countdown:
        progress.countdown -= 1
    else:
        progress.asleep, progress.countdown = 1, SLEEP_SAMPLES
