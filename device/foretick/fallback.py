"""One channel's fall-back to its last value: `ftk_fallback`, which explains the rules and their constants."""

from .fixed import LARGEST, NO_SAMPLE, within

LARGEST_ERROR = (1 << 22) - 1
MEAN_RATE = 7
PEAK_RATE = 10
LEAD_RATE = 4
LONGEST = 0xFFFF
COARSEST_SCALE = 20
LOW_MEAN, HIGH_MEAN = 1 << 19, 1 << 22

JUDGE_NOTHING, JUDGE_FAILURE, JUDGE_ALL = range(3)


def _distance(a: int, b: int) -> int:
    return min(abs(a - b), LARGEST)


class Fallback:
    FIELDS = ("last", "peak", "last_error", "error", "lead", "scale", "missing", "held")

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.last = NO_SAMPLE
        self.peak = self.last_error = self.error = self.lead = self.scale = self.missing = self.held = 0

    def confine(self) -> None:
        self.peak = max(self.peak, 0)
        self.last_error, self.error = within(self.last_error, 0, 1 << 29), within(self.error, 0, 1 << 29)
        self.lead = within(self.lead, -1 << 29, 1 << 29)
        self.scale = within(self.scale, 0, COARSEST_SCALE)
        self.missing, self.held = within(self.missing, 0, LONGEST), within(self.held, 0, LONGEST)

    def scaled_error(self, sample: int, forecast: int) -> int:
        return min(_distance(sample, forecast) >> self.scale, LARGEST_ERROR)

    def _follow(self, error: int, change: int) -> None:
        mean, last_mean, lead = self.error, self.last_error, self.lead
        most = min(max(mean, last_mean) >> MEAN_RATE - 4, LARGEST_ERROR) or LARGEST_ERROR
        error, change = min(error, most), min(change, most)
        mean += error + (-mean >> MEAN_RATE)
        last_mean += change + (-last_mean >> MEAN_RATE)
        lead += (change - error << MEAN_RATE) - lead >> LEAD_RATE
        if lead > 0:
            mean = min(mean, last_mean if 2 * lead > last_mean else 2 * last_mean)
        if last_mean >= HIGH_MEAN and self.scale < COARSEST_SCALE:
            self.scale += 1
            mean, last_mean, lead = mean >> 1, last_mean >> 1, lead >> 1
        elif last_mean < LOW_MEAN and self.scale and mean < 1 << 28:
            self.scale -= 1
            mean, last_mean, lead = 2 * mean, 2 * last_mean, 0
        self.error, self.last_error, self.lead = mean, last_mean, lead

    def push(self, sample: int, forecast: int, normal: int, judging: int) -> None:
        if sample == NO_SAMPLE:
            self.missing = min(self.missing + 1, LONGEST)
            return
        change = 0 if self.last == NO_SAMPLE else _distance(sample, self.last)
        error, excess = _distance(sample, forecast), 0
        self.peak = peak = max(self.peak - (self.peak >> PEAK_RATE), change)
        self.last, self.missing = sample, 0
        if judging == JUDGE_ALL:
            self._follow(error >> self.scale, change >> self.scale)

        mean, last_mean = self.error, self.last_error
        worse = mean - last_mean > (last_mean >> 4) + (1 << MEAN_RATE - 1)
        if error - peak > peak >> 1 and error >> 1 > normal and judging != JUDGE_NOTHING:
            excess = (self.scaled_error(sample, forecast) << MEAN_RATE) + 1
        elif worse and mean >> MEAN_RATE - 1 > normal >> self.scale:
            excess = mean
        self.held = within(excess // (last_mean + 1), 1, LONGEST) if excess else 0
