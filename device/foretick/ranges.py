"""Range tracking: `ftk_range`, which explains the rules and their constants."""

from .fixed import LARGEST, NO_SAMPLE, Record, add_shifted, compiled, difference, inlined, saturate, within

WARMUP_SAMPLES = 128
EPOCH = 1024
STRAY_WEIGHT = 16
LEAST_ERROR = 1 << 8
LARGEST_ERROR = 1 << 25
FINEST_SHIFT, COARSEST_SHIFT = -18, 9
WARMUP_LIMIT, STRAY_LIMIT, CLIPPED = 3 << 21, 3 << 22, 63 << 18
STRAYS = 8
LEARNED_ERROR = 1 << 17
TIMEOUT_EPOCHS = 16

STEADY, QUIET, BURST, SILENCE = range(4)
KEEP_SCALE, RESCALE, RESTART = range(3)


def shift_for(span: int) -> int:
    shift = FINEST_SHIFT
    while span >> 23 + shift:
        shift += 1
    return shift


class Channel(Record):
    RANGE_FIELDS = ("middle", "shift", "low", "high", "recent_low", "recent_high", "error", "model_error")
    SURGE_FIELDS = ("recent", "ceiling")  # `ftk_surge`
    FIELDS = RANGE_FIELDS + SURGE_FIELDS

    def __init__(self) -> None:
        super().__init__()
        self.reset()

    def reset(self) -> None:
        self.clear()
        self.low, self.high = 1, 0
        self.begin_epoch()

    def begin_epoch(self) -> None:
        self.recent_low, self.recent_high = LARGEST, NO_SAMPLE

    @inlined
    def word(self, sample: int) -> int:
        shift = self.shift
        if shift > 0:
            return saturate((sample >> shift) - (self.middle >> shift), 24)
        return saturate(difference(sample, self.middle), 24 + shift) << -shift

    @inlined
    def moved(self, base: int, change: int) -> int:
        """The sample that is `change` words from `base`."""
        shift = self.shift
        if shift > 0:
            moved = add_shifted(base, change, shift)
        else:
            moved = difference(base, -(change + (1 << -shift >> 1) >> -shift))
        if not self.low <= moved <= self.high:
            moved = self._bounded(moved, base)
        return moved + 1 if moved == NO_SAMPLE else moved

    def _bounded(self, sample: int, base: int) -> int:
        margin = max(self.high - self.low, 0) >> 1
        return within(sample, min(base, self.low - margin), max(base, self.high + margin))

    @inlined
    def cover(self, sample: int) -> None:
        if not self.recent_low <= sample <= self.recent_high:
            self._widen(sample)

    @compiled
    def _widen(self, sample: int) -> None:
        self.low, self.high = min(self.low, sample), max(self.high, sample)
        self.recent_low, self.recent_high = min(self.recent_low, sample), max(self.recent_high, sample)

    def fit(self) -> int:
        span, before = max(self.high - self.low, 0), self.shift
        self.middle = 0 if self.low > self.high else self.low + (span >> 1)
        self.shift = shift_for(span)
        self.begin_epoch()
        return self.shift - before

    @inlined
    def resolution(self) -> int:
        return 1 << -1 - self.shift if self.shift < -9 else LEAST_ERROR

    def confine(self) -> None:
        self.shift = within(self.shift, FINEST_SHIFT, COARSEST_SHIFT)
        self.error = within(self.error, LEAST_ERROR, LARGEST_ERROR)
        self.model_error = within(self.model_error, LEAST_ERROR, LARGEST_ERROR)
        self.recent = within(self.recent, 0, LARGEST_ERROR)
        self.ceiling = within(self.ceiling, 0, LARGEST_ERROR)

    def is_quiet(self) -> bool:
        return max(self.recent_high - self.recent_low, 0) < (self.high - self.low) >> 3


class Progress(Record):
    OLD_FIELDS = ("seen", "age", "strays", "hold", "pending_outlier", "mode")  # those of version 1
    FIELDS = ("asleep", "countdown", "expects_glitch", "timeout") + OLD_FIELDS  # noqa: RUF005 (MicroPython)

    def confine(self) -> None:
        for name in self.FIELDS:
            self.set(name, within(self.get(name), 0, 2 * EPOCH - 1))
        self.expects_glitch &= 1

    def _set_mode(self, mode: int, timeout: int) -> None:
        self.mode = mode if timeout > 0 else STEADY
        self.timeout = max(timeout, 0)

    def _end_epoch(self, channels: "list[Channel]") -> bool:
        bursty, quiet, learned = self.mode >= BURST, False, False
        for channel in channels:
            recent = channel.recent_high - channel.recent_low
            if recent > 0 and channel.is_quiet() and shift_for(recent) < channel.shift - 1:
                quiet = True
                if not bursty:
                    channel.low, channel.high = channel.recent_low, channel.recent_high
            learned |= channel.error < LEARNED_ERROR
            channel.begin_epoch()
        if quiet and bursty:
            self._set_mode(SILENCE, self.timeout - 1)
        elif quiet:
            self._set_mode(QUIET, TIMEOUT_EPOCHS)
        elif self.mode == SILENCE:
            self._set_mode(BURST, TIMEOUT_EPOCHS)
        elif self.mode == BURST:
            self._set_mode(BURST, self.timeout - TIMEOUT_EPOCHS // 4)
        else:
            self._set_mode(self.mode, 0 if learned else self.timeout - 1)
        self.age = EPOCH
        return quiet and not bursty

    def _outgrow(self, largest: int) -> int:
        if self.age >= WARMUP_SAMPLES and largest < CLIPPED:
            return RESCALE
        if self.mode in (QUIET, SILENCE):
            self._set_mode(BURST, TIMEOUT_EPOCHS)
        return RESTART

    @inlined
    def advance(self, channels: "list[Channel]", largest: int) -> int:
        """Count a sample whose largest word had this size. Returns what becomes of the scale."""
        warming = self.age < WARMUP_SAMPLES
        stray = largest > (WARMUP_LIMIT if warming else STRAY_LIMIT)
        if stray:
            self.strays += STRAY_WEIGHT
        elif self.strays:
            self.strays -= 1
        if stray and (warming or self.strays >= STRAYS * STRAY_WEIGHT):
            return self._outgrow(largest)
        self.age += 1
        return RESCALE if self.age % EPOCH == 0 and self._end_epoch(channels) else KEEP_SCALE

    @inlined
    def silent(self, channels: "list[Channel]") -> bool:
        return self.mode == SILENCE and _all_quiet(channels)


def _all_quiet(channels: "list[Channel]") -> bool:
    for channel in channels:  # noqa: SIM110 (a generator would allocate)
        if not channel.is_quiet():
            return False
    return True
