"""One channel's fault detector: `ftk_detector`, which explains it and its constants."""

from . import novelty
from .fixed import LARGEST, NO_SAMPLE, fill, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

ALARM_SCORE = 128
CALIBRATION_WORDS = 16

# Where the C structure's fields lie in `words`. An average is its mean, its limit and its peak.
CLIP, USUAL, SHIFT, GAP_SHIFT, EPOCHS, DAMPING, LASTING, ELAPSED, SPOILED = range(9)
ERROR_1, SIZE_8, ERROR_8, SIZE_64, ERROR_64, SIZE_256 = range(9, 27, 3)
REPEATS, LEVEL_1, LEVEL_8, LEVEL_64, NOVELTY = range(27, 40, 3)
LEVEL_SHIFT, ORIGIN, PREVIOUS, WORDS = range(NOVELTY + novelty.WORDS, NOVELTY + novelty.WORDS + 4)
NOVELTY_AGE = NOVELTY + novelty.AGE
LIMIT, PEAK = 1, 2
COMPACT_WORDS = ERROR_64

WORD_LIMIT = 1 << 25
MOST_LIMIT = 1 << 27
FINEST_SHIFT = -12
MOST_SHIFT = 24
LEAST_LIMIT = 1 << 12
REPEAT = 512
MOST_SCORE = 4095
RELEASE_SCORE = 112
LONG_GAP_SHIFT = 6
LONGEST_EPOCH, WARMUP_EPOCHS, MATURE, TRAINED = 9, 7, 10, 11
MARGIN, NOISE_MARGIN, LEVEL_MARGIN = 3, 2, 4
FORGETTING = 3


class Detector:
    """`calibration` is that of all channels, or None. `words` are those of the C structure."""

    def __init__(self, calibration: "Sequence[int] | None", channel: int, compact: bool = False) -> None:
        self._calibration, self._start, self._full = calibration, channel * CALIBRATION_WORDS, not compact
        self.words = [0] * (COMPACT_WORDS if compact else WORDS)
        self._averages = range(ERROR_1, COMPACT_WORDS if compact else NOVELTY, 3)
        self._novelty = novelty.Novelty(self.words, NOVELTY)
        self.reset()

    def _restart(self, seeks_novelty: bool) -> None:
        words = self.words
        fill(words, 0)
        words[SHIFT], words[GAP_SHIFT], words[CLIP] = FINEST_SHIFT, 1, WORD_LIMIT
        if self._full:
            words[LEVEL_SHIFT], words[NOVELTY_AGE] = FINEST_SHIFT, 0 if seeks_novelty else -1

    def reset(self) -> None:
        self._restart(self._calibration is None)
        if self._calibration is not None:
            places = list(range(EPOCHS)) + [at + LIMIT for at in self._averages]
            for index, at in enumerate(places + ([LEVEL_SHIFT, ORIGIN] if self._full else [])):
                self.words[at] = int(self._calibration[self._start + index])
            self.words[EPOCHS] = TRAINED

    def accept(self) -> None:
        self._restart(self._full and self.words[NOVELTY_AGE] >= 0)

    def _confine(self, start: int, stop: int, low: int, high: int) -> None:
        for at in range(start, stop):
            self.words[at] = within(self.words[at], low, high)

    def confine(self) -> None:
        self._confine(CLIP, SHIFT, 0, WORD_LIMIT)
        self._confine(SHIFT, GAP_SHIFT, FINEST_SHIFT, MOST_SHIFT)
        self._confine(GAP_SHIFT, LASTING, 0, MOST_SHIFT)
        self._confine(LASTING, ERROR_1, 0, 0x7FFF)
        for at in self._averages:
            self._confine(at, at + LIMIT, -WORD_LIMIT, WORD_LIMIT)
            self._confine(at + LIMIT, at + 3, 0, MOST_LIMIT)
        if self._full:
            self._novelty.confine(WORD_LIMIT)
            self._confine(LEVEL_SHIFT, ORIGIN, FINEST_SHIFT, MOST_SHIFT)
            self._confine(ORIGIN, PREVIOUS, -LARGEST, LARGEST)

    def _to_word(self, difference: int, shift: int, first: int, end: int) -> int:
        words, epochs = self.words, self.words[EPOCHS]
        difference = within(difference, NO_SAMPLE, LARGEST)
        while True:
            finer = -words[shift] if words[shift] < 0 else 0
            word, most = difference >> words[shift] + finer, WORD_LIMIT >> finer
            if -most <= word <= most:
                return word << finer
            if epochs == TRAINED or (epochs == MATURE and words[first + LIMIT] < 4 * LEAST_LIMIT):
                return within(word, -most, most) << finer
            for at in range(first, end):
                words[at] >>= 1
            words[shift] += 1

    def _guarded(self, at: int) -> bool:
        return self.words[EPOCHS] == TRAINED or (self.words[EPOCHS] == MATURE and at < LEVEL_1)

    def _judge(self, at: int, scale: int, word: int, score: int) -> int:
        words = self.words
        mean = words[at] + (word - words[at] >> (scale if scale < words[EPOCHS] else words[EPOCHS]))
        size, limit = -mean if mean < 0 else mean, words[at + LIMIT] + LEAST_LIMIT
        if size >= limit and self._guarded(at):
            most = limit + (limit >> 2)
            mean = within(mean, -most, most)
        elif size > words[at + PEAK]:
            words[at + PEAK] = size
        words[at] = mean
        size //= (limit >> 7) + 1
        return score if size <= score else min(size, MOST_SCORE)

    def _end_epoch(self) -> None:
        words = self.words
        epochs, fault = words[EPOCHS], words[LASTING] >= ALARM_SCORE
        for at in self._averages:
            forget = 0 if epochs < WARMUP_EPOCHS and at < REPEATS else FORGETTING
            wanted = words[at + PEAK] * (
                NOISE_MARGIN if at == SIZE_64 else MARGIN if at < LEVEL_1 else LEVEL_MARGIN
            )
            if not (fault and self._guarded(at)):
                limit = words[at + LIMIT]
                words[at + LIMIT] = within(wanted, limit - (limit >> forget), MOST_LIMIT)
            words[at + PEAK] = 0
        words[ELAPSED] = 0
        if epochs < WARMUP_EPOCHS or (epochs < MATURE and words[ERROR_1 + LIMIT]):
            words[EPOCHS] += 1

    def _note_gap(self, context: int) -> None:
        words = self.words
        if words[SPOILED] != context:
            words[DAMPING] -= 1
        elif words[DAMPING] < words[GAP_SHIFT] + LONG_GAP_SHIFT:
            words[DAMPING] += 1
        words[DAMPING] = max(words[DAMPING], words[GAP_SHIFT])
        words[SPOILED] = context

    def _judge_error(self, difference: int) -> int:
        """This and the next return the single sample's score, and put the others' in `_lasting`."""
        words = self.words
        error = self._to_word(difference, SHIFT, ERROR_1, REPEATS if self._full else COMPACT_WORDS)
        score = self._judge(ERROR_1, 0, error >> words[DAMPING], 0)
        error = within(words[ERROR_1], -words[CLIP], words[CLIP])
        size = abs(error) - (words[USUAL] >> words[DAMPING])
        lasting = self._judge(SIZE_8, 3, size, 0)
        lasting = self._judge(ERROR_8, 3, error, lasting)
        lasting = self._judge(SIZE_64, 6, size, lasting)
        if self._full:
            lasting = self._judge(ERROR_64, 6, error, lasting)
            lasting = self._judge(SIZE_256, 8, size, lasting)
        self._lasting = lasting
        return score

    def _judge_signal(self, sample: int, score: int) -> int:
        words = self.words
        repeats = min(words[REPEATS] + REPEAT, WORD_LIMIT) if sample == words[PREVIOUS] else 0
        words[PREVIOUS] = sample
        if not words[EPOCHS]:
            words[ORIGIN] = sample
        level = self._to_word(sample - words[ORIGIN], LEVEL_SHIFT, LEVEL_1, NOVELTY_AGE)
        score = self._judge(LEVEL_1, 0, level, score)
        lasting = self._judge(LEVEL_8, 3, words[LEVEL_1], self._lasting)
        lasting = self._judge(LEVEL_64, 6, words[LEVEL_1], lasting)
        self._lasting = self._judge(REPEATS, 0, repeats, lasting)
        return score

    def push(self, sample: int, forecast: int, context: int) -> int:
        words, epochs = self.words, self.words[EPOCHS]
        if sample == NO_SAMPLE:
            self._note_gap(context)
            return words[LASTING]
        if forecast == NO_SAMPLE:
            return words[LASTING]
        if words[SPOILED]:
            words[SPOILED] -= 1
        else:
            words[DAMPING] = 0

        score = self._judge_error(sample - forecast)
        if self._full:
            score = self._judge_signal(sample, score)
        lasting = self._lasting
        if epochs < WARMUP_EPOCHS:
            score = lasting = 0
        if RELEASE_SCORE <= lasting < ALARM_SCORE <= words[LASTING]:
            lasting = ALARM_SCORE
        words[LASTING] = lasting
        score = max(score, lasting)
        if self._full and words[NOVELTY_AGE] >= 0 and self._novelty.push(LEVEL_1, score >= ALARM_SCORE):
            score = max(score, ALARM_SCORE)

        words[ELAPSED] += epochs != TRAINED
        if words[ELAPSED] >> min(epochs, LONGEST_EPOCH):
            self._end_epoch()
        return score
