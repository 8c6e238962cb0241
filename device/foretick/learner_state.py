"""A learning method at work on a stream of samples: `ftk_learner_state`, which explains the rules."""

from . import MISSING, WARMING, outliers, trust
from .fixed import (
    NO_SAMPLE,
    Record,
    compiled,
    confine,
    fill_all,
    inlined,
    prepend,
    saturate,
    times_power,
    within,
    zeros,
)
from .outliers import OUTLIER
from .ranges import RESCALE, RESTART, STRAY_LIMIT, STRAY_WEIGHT, WARMUP_SAMPLES, Channel, Progress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .fixed import Words

STEADY_RATE, CHANGE_RATE, QUICK_RATE = 7, 5, 4
FIRST_ERROR = 1 << 20
GAP_HOLD = 4

LEARN, TRACK, FROZEN, WAIT = range(4)


@inlined
def _followed(channel: Channel, mean: int, size: int, rate: int) -> int:
    return max(mean + (min(size, OUTLIER * mean) - mean >> rate), channel.resolution())


def _start_channel(channel: Channel) -> None:
    channel.fit()
    channel.error = channel.model_error = FIRST_ERROR


class LearnerState(Record):
    """`method` is an `Rlms` or an `Adaptive`. It `corrects` a model's forecast, or else makes its own.

    A `base` is the row that the learner is to improve on: the model's forecast, and the inputs' values.
    """

    # Whether `forecast` is that for `base`, and then what the channels of one sample have in common.
    FIELDS = ("_current", "_idle", "_measured", "_first", "_rate", "_largest", "_status")

    def __init__(self, method: "Any", inputs: int, corrects: bool) -> None:
        self.method, self.inputs, self.corrects = method, inputs, corrects
        self.count, self.lags, self.delay = method.channels, method.lags, method.delay
        self.depth = 1 + (self.lags - 1) * self.delay
        self.base, self.forecast, self.row = zeros(self.count), zeros(self.count), zeros(self.count)
        self.outputs, self.normalised = zeros(self.count), zeros(self.count)
        self.words, self.window = zeros(self.count * self.lags), zeros(self.count * self.depth)
        self.other_view, self._incremental = zeros(self.count), method.incremental
        self.progress, self.channels = Progress(), [Channel() for _ in range(self.count)]
        super().__init__()
        self.reset()

    def reset(self) -> None:
        self.progress.clear()
        for channel in self.channels:
            channel.reset()
        fill_all(self.other_view, 0)
        fill_all(self.window, 0)
        self._restart()
        self._current = False

    def confine(self) -> None:
        self.progress.confine()
        for channel in self.channels:
            channel.confine()
        for words, low, high in self.method.parts():
            confine(words, 0, len(words), low, high)
        self._current = False

    def _wake(self) -> None:
        if self.corrects:
            trust.wake(self.progress)

    def _restart(self) -> None:
        self.progress.age = self.progress.strays = 0
        for channel in self.channels:
            channel.recent = channel.ceiling = 0
            _start_channel(channel)
        self._wake()
        self.method.start()

    @inlined
    def _gather(self, c: int, window: "Words", base: int) -> None:
        """Write a channel's lags to `words`. Where `base` is known, it takes the place of the oldest."""
        channel, words, known = self.channels[c], self.words, self.corrects or self.inputs >> c & 1
        for lag in range(self.lags):
            sample = base if known and lag == self.lags - 1 else window[lag * self.delay * self.count + c]
            words[lag * self.count + c] = channel.word(sample)

    @inlined
    def _origin(self, c: int, window: "Words", base: "Words") -> int:
        if self.corrects:
            return base[c]
        return window[c] if self._incremental else self.channels[c].middle

    @compiled
    def predict(self, window: "Words", base: "Words", forecast: "Words") -> None:
        for c in range(self.count):
            self._gather(c, window, base[c])
        self.method.predict(self.words, self.outputs)
        for c in range(self.count):
            if self.inputs >> c & 1:
                forecast[c] = base[c]
            else:
                forecast[c] = self.channels[c].moved(self._origin(c, window, base), self.outputs[c])
        self._current = False

    @compiled
    def first(self, base: "Words") -> None:
        """Make `forecast` the first step for `base`, unless it is that already."""
        for c in range(self.count):
            if self.base[c] != base[c]:
                self.base[c], self._current = base[c], False
        if not self._current:
            self.predict(self.window, base, self.forecast)
        self._current = True

    @inlined
    def extend(self, window: "Words", row: "Words") -> None:
        prepend(window, self.count * self.depth, row, self.count)

    @compiled
    def use(self, forecast: "Words", row: "Words") -> None:
        """Copy the trusted channels."""
        for c in range(self.count):
            if trust.trusted(self, c):
                row[c] = forecast[c]

    @compiled
    def correct(self, window: "Words", row: "Words") -> None:
        self.predict(window, row, self.normalised)
        self.use(self.normalised, row)
        self.extend(window, row)

    def _rescale(self, base: "Words") -> None:
        self.progress.strays = 0
        for c in range(self.count):
            channel = self.channels[c]
            self.normalised[c] = growth = channel.fit()
            channel.error = times_power(channel.error, -growth)
            channel.model_error = times_power(channel.model_error, -growth)
            channel.recent = channel.ceiling = 0
            channel.confine()
            self._gather(c, self.window, base[c])
            change = channel.word(self.row[c]) - channel.word(self._origin(c, self.window, base))
            self.outputs[c] = 0 if self.inputs >> c & 1 else change
        self._wake()
        self.method.rescale(self.words, self.outputs, self.normalised)

    @inlined
    def _assess(self, c: int, word: int, base: int, frozen: bool) -> bool:
        channel, trusted, rate, outlier = self.channels[c], trust.trusted(self, c), self._rate, False
        if not self._idle:
            error, most = word - channel.word(self.forecast[c]), 2 * OUTLIER * channel.error
            ratio = abs(error) * 16 // channel.error
            self.outputs[c] = within(error, -most, most)
            self.normalised[c] = saturate(-ratio if error < 0 else ratio, 7)
            outlier = ratio >= 16 * OUTLIER
            if rate and outlier and self.corrects:
                rate = QUICK_RATE
            if rate:
                channel.error = _followed(channel, channel.error, abs(error), rate)
        if self.corrects:
            base_word = channel.word(base)
            size, stray = abs(word - base_word), abs(base_word) > STRAY_LIMIT
            if (trusted or stray) and not frozen:
                channel.cover(base)
            if stray:
                self._largest = max(self._largest, abs(base_word))
            if not trusted:
                outlier = size >= OUTLIER * channel.model_error
            elif channel.error * 3 < channel.model_error:
                rate = QUICK_RATE
            if self._rate and not self._idle:
                channel.model_error = _followed(channel, channel.model_error, size, rate)
            if self._rate:
                trust.observe(self, c, size)
        return outlier

    def _take_first_reading(self, c: int, reading: int) -> None:
        channel = self.channels[c]
        for row in range(self.depth):
            self.window[row * self.count + c] = reading
        channel.low = channel.high = reading
        _start_channel(channel)
        self._first = True

    @compiled
    def _take_reading(self, c: int, reading: int, base: int, frozen: bool) -> None:
        progress, channel, is_input = self.progress, self.channels[c], self.inputs >> c & 1
        forecast = self.forecast[c] if not self._idle and trust.trusted(self, c) else base
        self.outputs[c] = self.normalised[c] = 0
        self.row[c] = forecast if reading == NO_SAMPLE else reading
        if not self.corrects:
            self.other_view[c] = self.row[c]
        if reading == NO_SAMPLE:
            self._status = MISSING
            return
        if not is_input:
            self._measured = True
        if channel.low > channel.high:
            self._take_first_reading(c, reading)
            return
        word = channel.word(reading)
        self._largest = max(self._largest, abs(word))
        outlier = not is_input and self._assess(c, word, base, frozen)
        if outlier and progress.age >= WARMUP_SAMPLES and not progress.hold:
            if not self.corrects:
                outliers.mark(self, c, reading, forecast)
            frozen |= progress.strays <= STRAY_WEIGHT  # a glitch must not widen the range
        if not frozen:
            channel.cover(reading)

    @inlined
    def _choose_rate(self, frozen: bool) -> int:
        progress = self.progress
        if progress.hold or (frozen and not self.corrects):
            return 0
        if progress.age < WARMUP_SAMPLES:
            return QUICK_RATE
        changing = progress.asleep if self.corrects else progress.pending_outlier
        return CHANGE_RATE if changing else STEADY_RATE

    @compiled
    def push(self, sample: "Words", base: "Words", learning: int) -> int:
        slept = self.progress.asleep
        status = self._take_or_skip(sample, base, learning)
        if self.corrects:
            trust.test_signs(self, sample, base)
            if slept and not self.progress.asleep and learning != FROZEN:
                self.method.reset_covariance()
        return status

    @inlined
    def _take_or_skip(self, sample: "Words", base: "Words", learning: int) -> int:
        whole = trust.skips(self)
        for c in range(self.count):
            whole &= sample[c] != NO_SAMPLE
        if not whole:
            return self._take(sample, base, learning)
        self.progress.countdown -= 1
        self.extend(self.window, sample)
        self._current = False
        return 0

    @compiled
    def _take(self, sample: "Words", base: "Words", learning: int) -> int:
        progress, frozen = self.progress, learning == FROZEN
        self._idle, self._largest, self._status = trust.idle(self), 0, 0
        self._measured = self._first = False
        if progress.pending_outlier and not self.corrects:
            outliers.settle(self, sample)
        if learning == WAIT:
            progress.age, progress.hold = 0, 1
        self._rate = self._choose_rate(frozen)
        progress.pending_outlier = 0
        for c in range(self.count):
            self._take_reading(c, sample[c], base[c], frozen)

        hold = progress.hold
        progress.hold = max(hold - 1, 0) if self._measured else min(hold + GAP_HOLD, self.depth)
        if self.corrects and learning != WAIT:
            trust.advance(progress)
        if self._measured and not frozen and not self._first:
            change = progress.advance(self.channels, self._largest)
            if change == RESTART:
                self._restart()
            elif change == RESCALE:
                self._rescale(base)
            elif learning == LEARN and not hold and not self._idle and not progress.silent(self.channels):
                self.method.learn(self.words, self.outputs, self.normalised)
        self.extend(self.window, self.row)
        self._current = False
        if progress.seen < self.depth:
            progress.seen += 1
        return self._status | WARMING if progress.seen < self.depth else self._status
