"""Range tracking: `ftk_range`, which explains the rules and their constants."""

from .fixed import LARGEST, NO_SAMPLE, saturate, within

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


class Channel:
    """`recent` and `ceiling` are those of `ftk_surge`."""

    FIELDS = ("middle", "shift", "low", "high", "recent_low", "recent_high", "error", "model_error")

    def __init__(self) -> None:
        self.low, self.high = 1, 0
        self.middle = self.shift = self.error = self.model_error = self.recent = self.ceiling = 0
        self.begin_epoch()

    def begin_epoch(self) -> None:
        self.recent_low, self.recent_high = LARGEST, NO_SAMPLE

    def word(self, sample: int) -> int:
        shift = self.shift
        if shift > 0:
            return saturate((sample >> shift) - (self.middle >> shift), 24)
        return saturate(sample - self.middle, 24 + shift) << -shift

    def moved(self, base: int, change: int) -> int:
        shift = self.shift
        moved = base + (change << shift if shift > 0 else change + (1 << -shift >> 1) >> -shift)
        if not self.low <= moved <= self.high:
            margin = max(self.high - self.low, 0) >> 1
            moved = within(moved, min(base, self.low - margin), max(base, self.high + margin))
        return within(moved, -LARGEST, LARGEST) if moved >> 30 not in (0, -1) else moved

    def cover(self, sample: int) -> None:
        if self.recent_low <= sample <= self.recent_high:
            return
        self.low, self.high = min(self.low, sample), max(self.high, sample)
        self.recent_low, self.recent_high = min(self.recent_low, sample), max(self.recent_high, sample)

    def fit(self) -> int:
        span, before = max(self.high - self.low, 0), self.shift
        self.middle = 0 if self.low > self.high else self.low + (span >> 1)
        self.shift = shift_for(span)
        self.begin_epoch()
        return self.shift - before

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


class Progress:
    OLD_FIELDS = ("seen", "age", "strays", "hold", "pending_outlier", "mode")  # those of version 1
    FIELDS = ("asleep", "countdown", "expects_glitch", "timeout") + OLD_FIELDS  # noqa: RUF005 (MicroPython)

    def __init__(self) -> None:
        self.asleep = self.countdown = self.expects_glitch = self.timeout = 0
        self.seen = self.age = self.strays = self.hold = self.pending_outlier = self.mode = 0

    def confine(self) -> None:
        for name in self.FIELDS:
            setattr(self, name, within(getattr(self, name), 0, 2 * EPOCH - 1))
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

    def advance(self, channels: "list[Channel]", largest: int) -> int:
        warming = self.age < WARMUP_SAMPLES
        if largest > (WARMUP_LIMIT if warming else STRAY_LIMIT):
            self.strays += STRAY_WEIGHT
            if warming or self.strays >= STRAYS * STRAY_WEIGHT:
                leapt = warming or largest >= CLIPPED
                if leapt and self.mode in (QUIET, SILENCE):
                    self._set_mode(BURST, TIMEOUT_EPOCHS)
                return RESTART if leapt else RESCALE
        elif self.strays:
            self.strays -= 1
        self.age += 1
        return RESCALE if self.age % EPOCH == 0 and self._end_epoch(channels) else KEEP_SCALE

    def silent(self, channels: "list[Channel]") -> bool:
        if self.mode != SILENCE:
            return False
        for channel in channels:  # noqa: SIM110 (a generator would allocate)
            if not channel.is_quiet():
                return False
        return True
