"""One channel's fault detector: `ftk_detector`, which explains it and its constants."""

from . import novelty
from .fixed import LARGEST, NO_SAMPLE, Record, compiled, confine, difference, fill_all, inlined, within, zeros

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


class Detector(Record):
    """`calibration` is that of all channels, or None. `words` are those of the C structure."""

    def __init__(self, calibration: "Sequence[int] | None", channel: int, compact: bool = False) -> None:
        self._calibration, self._start, self._full = calibration, channel * CALIBRATION_WORDS, not compact
        self.words = zeros(COMPACT_WORDS if compact else WORDS)
        self._averages = range(ERROR_1, COMPACT_WORDS if compact else NOVELTY, 3)
        super().__init__()
        self.reset()

    def _restart(self, seeks_novelty: bool) -> None:
        words = self.words
        fill_all(words, 0)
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

    def confine(self) -> None:
        words = self.words
        confine(words, CLIP, SHIFT, 0, WORD_LIMIT)
        confine(words, SHIFT, GAP_SHIFT, FINEST_SHIFT, MOST_SHIFT)
        confine(words, GAP_SHIFT, LASTING, 0, MOST_SHIFT)
        confine(words, LASTING, ERROR_1, 0, 0x7FFF)
        for at in self._averages:
            confine(words, at, at + LIMIT, -WORD_LIMIT, WORD_LIMIT)
            confine(words, at + LIMIT, at + 3, 0, MOST_LIMIT)
        if self._full:
            novelty.confine_state(words, NOVELTY, WORD_LIMIT)
            confine(words, LEVEL_SHIFT, ORIGIN, FINEST_SHIFT, MOST_SHIFT)
            confine(words, ORIGIN, PREVIOUS, -LARGEST, LARGEST)

    def _coarsen(self, shift: int, first: int, end: int) -> None:
        for at in range(first, end):
            self.words[at] >>= 1
        self.words[shift] += 1

    @inlined
    def _to_word(self, value: int, shift: int, first: int, end: int) -> int:
        """`shift` is where the scale lies, which the words from `first` to `end` share."""
        words = self.words
        while True:
            bits = words[shift]
            finer = -bits if bits < 0 else 0
            word, most = value >> bits + finer, WORD_LIMIT >> finer
            if -most <= word <= most:
                break
            if words[EPOCHS] == TRAINED or (
                words[EPOCHS] == MATURE and words[first + LIMIT] < 4 * LEAST_LIMIT
            ):
                word = most if word > 0 else -most
                break
            self._coarsen(shift, first, end)
        return word << finer

    def _guarded(self, at: int) -> bool:
        return self.words[EPOCHS] == TRAINED or (self.words[EPOCHS] == MATURE and at < LEVEL_1)

    def _exceed(self, at: int) -> None:
        """The average has reached its limit."""
        words = self.words
        if self._guarded(at):
            most = words[at + LIMIT] + LEAST_LIMIT
            most += most >> 2
            words[at] = within(words[at], -most, most)
        else:
            words[at + PEAK] = max(words[at + PEAK], abs(words[at]))

    @inlined
    def _judge(self, at: int, scale: int, word: int, score: int) -> int:
        """Move an average that spans 2**scale samples. Returns its score, or `score` if that is higher."""
        words = self.words
        mean, epochs = words[at], words[EPOCHS]
        mean += word - mean >> (scale if scale < epochs else epochs)
        words[at] = mean
        size, limit = -mean if mean < 0 else mean, words[at + LIMIT] + LEAST_LIMIT
        if size >= limit:
            self._exceed(at)
        elif size > words[at + PEAK] and epochs != TRAINED:
            words[at + PEAK] = size
        size //= (limit >> 7) + 1
        return size if size > score else score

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

    @inlined
    def _judge_errors(self) -> int:
        """The highest score of the averages that follow ERROR_1."""
        words = self.words
        error = within(words[ERROR_1], -words[CLIP], words[CLIP])
        size = abs(error) - (words[USUAL] >> words[DAMPING])
        score = self._judge(SIZE_8, 3, size, 0)
        score = self._judge(ERROR_8, 3, error, score)
        score = self._judge(SIZE_64, 6, size, score)
        if self._full:
            score = self._judge(ERROR_64, 6, error, score)
            score = self._judge(SIZE_256, 8, size, score)
        return score

    @inlined
    def _judge_level(self, sample: int, score: int) -> int:
        words = self.words
        if not words[EPOCHS]:
            words[ORIGIN] = sample
        level = self._to_word(difference(sample, words[ORIGIN]), LEVEL_SHIFT, LEVEL_1, NOVELTY_AGE)
        return self._judge(LEVEL_1, 0, level, score)

    @inlined
    def _judge_signal(self, sample: int, score: int) -> int:
        """The averages that follow LEVEL_1, and the repeats."""
        words = self.words
        repeats = min(words[REPEATS] + REPEAT, WORD_LIMIT) if sample == words[PREVIOUS] else 0
        words[PREVIOUS] = sample
        score = self._judge(LEVEL_8, 3, words[LEVEL_1], score)
        score = self._judge(LEVEL_64, 6, words[LEVEL_1], score)
        return self._judge(REPEATS, 0, repeats, score)

    @compiled
    def push(self, sample: int, forecast: int, context: int) -> int:
        words, full = self.words, self._full
        if sample == NO_SAMPLE:
            self._note_gap(context)
        if sample == NO_SAMPLE or forecast == NO_SAMPLE:
            return words[LASTING]
        if words[SPOILED]:
            words[SPOILED] -= 1
        else:
            words[DAMPING] = 0

        # `score` is that of this one sample, and `lasting` that of the longer averages.
        error = self._to_word(
            difference(sample, forecast), SHIFT, ERROR_1, REPEATS if full else COMPACT_WORDS
        )
        score = self._judge(ERROR_1, 0, error >> words[DAMPING], 0)
        lasting = self._judge_errors()
        if full:
            score = self._judge_level(sample, score)
            lasting = self._judge_signal(sample, lasting)
        if words[EPOCHS] < WARMUP_EPOCHS:
            score = lasting = 0
        if RELEASE_SCORE <= lasting < ALARM_SCORE <= words[LASTING]:
            lasting = ALARM_SCORE
        lasting = words[LASTING] = lasting if lasting < MOST_SCORE else MOST_SCORE
        score = within(score, lasting, MOST_SCORE)
        if words[EPOCHS] == TRAINED:
            return score
        if full and words[NOVELTY_AGE] >= 0 and novelty.push(words, NOVELTY, LEVEL_1, score >= ALARM_SCORE):
            score = max(score, ALARM_SCORE)

        words[ELAPSED] += 1
        if words[ELAPSED] >> min(words[EPOCHS], LONGEST_EPOCH):
            self._end_epoch()
        return score
