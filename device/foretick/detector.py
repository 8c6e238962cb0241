"""One channel's fault detector: `ftk_detector`, which explains it and its constants."""

from .fixed import LARGEST, NO_SAMPLE, fill, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

ALARM_SCORE = 128
TIME_SCALES = (0, 3, 6, 0, 3, 6, 3, 6, 8)
CALIBRATION_WORDS = 5 + 2 * len(TIME_SCALES)

# Where the C structure's fields lie in `words`.
ORIGIN, SHIFTS, CLIP, GAP_SHIFT = 0, 1, 3, 4
MODE, AGE, MISSING, SPOILED, DAMPING, LASTING, MUTED, OCTAVE, AVERAGES = range(5, 14)
LOW, HIGH, RECENT_LOW, RECENT_HIGH = range(1, 5)  # from an average's mean
LEVEL, ERROR, SIZE, CELLS = range(AVERAGES, AVERAGES + 46, 15)
WORDS = CELLS + 22

SELF_CALIBRATED, ACCEPTED, TRAINED = range(3)
WORD_LIMIT = 1 << 25
FINEST_SHIFT = -12
LEAST_RANGE = 1 << 13
LEAST_MARGIN = 1 << 12
MOST_SCORE = 4095
RELEASE_SCORE = 96
MOST_DAMPING = 24
FIRST_OCTAVE, WARMUP_OCTAVE, MATURE_OCTAVE, LAST_OCTAVE = 2, 7, 11, 13
EPOCH = 512
FORGETTING = 4
MUTED_SAMPLES = 64


class Detector:
    """`calibration` is that of all channels, or None. `words` are those of the C structure."""

    def __init__(self, calibration: "Sequence[int] | None", channel: int) -> None:
        self._calibration, self._start = calibration, channel * CALIBRATION_WORDS
        self.words = [0] * WORDS
        self._lows, self._highs, self._cell = [0] * 3, [0] * 3, [0] * 3
        self.reset()

    def _restart(self, mode: int) -> None:
        words = self.words
        fill(words, 0)
        words[SHIFTS] = words[SHIFTS + 1] = FINEST_SHIFT
        words[CLIP], words[GAP_SHIFT], words[MODE] = WORD_LIMIT, 1, mode

    def reset(self) -> None:
        words, calibration = self.words, self._calibration
        self._restart(SELF_CALIBRATED if calibration is None else TRAINED)
        if calibration is None:
            return
        for at in range(MODE):
            words[at] = int(calibration[self._start + at])
        for index in range(len(TIME_SCALES)):
            at, source = AVERAGES + 5 * index, self._start + MODE + 2 * index
            words[at + LOW], words[at + HIGH] = int(calibration[source]), int(calibration[source + 1])
            words[at] = words[at + LOW] + words[at + HIGH] >> 1
        words[OCTAVE] = LAST_OCTAVE

    def accept(self) -> None:
        self._restart(SELF_CALIBRATED if self.words[MODE] == SELF_CALIBRATED else ACCEPTED)

    def confine(self) -> None:
        for start, stop, low, high in (
            (ORIGIN, SHIFTS, -LARGEST, LARGEST),
            (SHIFTS, CLIP, FINEST_SHIFT, MOST_DAMPING),
            (CLIP, CELLS, -2 * WORD_LIMIT, 2 * WORD_LIMIT),
            (CLIP, AVERAGES, 0, WORD_LIMIT),
            (OCTAVE, AVERAGES, 0, LAST_OCTAVE),
            (DAMPING, LASTING, 0, MOST_DAMPING),
            (LASTING, MUTED, 0, MOST_SCORE),
        ):
            for at in range(start, stop):
                self.words[at] = within(self.words[at], low, high)

    def _to_word(self, first: int, difference: int) -> int:
        words, shift = self.words, SHIFTS + (first != LEVEL)
        difference = within(difference, NO_SAMPLE, LARGEST)
        while True:
            finer = max(-words[shift], 0)
            word, limit = difference >> words[shift] + finer, WORD_LIMIT >> finer
            clipped, span = within(word, -limit, limit), words[first + HIGH] - words[first + LOW]
            too_coarse = span and span < LEAST_RANGE and words[OCTAVE] >= MATURE_OCTAVE
            if clipped == word or words[MODE] == TRAINED or too_coarse:
                return clipped << finer
            for at in range(first, ERROR if first == LEVEL else CELLS):
                words[at] >>= 1
            words[shift] += 1

    def _judge(self, at: int, word: int) -> int:
        words = self.words
        octave, scale, trained = words[OCTAVE], TIME_SCALES[(at - AVERAGES) // 5], words[MODE] == TRAINED
        rate = min(scale, octave)
        mean = words[at] = words[at] + (word - words[at] + (1 << rate >> 1) >> rate)
        low, high, score = words[at + LOW], words[at + HIGH], 0
        if octave < FIRST_OCTAVE:
            fill(words, mean, at, at + 5)
        guarded = trained or (octave >= MATURE_OCTAVE and at >= ERROR)
        if octave >= WARMUP_OCTAVE and octave > scale:
            if not trained:
                margin = high - low if at < SIZE else max(high - low, high >> 1)
                margin += (margin >> octave - WARMUP_OCTAVE) + LEAST_MARGIN
                high += margin
                low = low - margin if at < SIZE else max((low >> 3) - LEAST_MARGIN, 0)
            center = low + high >> 1
            if at >= SIZE:
                center = min(center, 2 * low)
            reach = max(center - low if mean < center else high - center, 0)
            score = abs(mean - center) // ((reach >> 7) + 1)
            reach += reach >> 1
            if guarded:
                words[at] = within(mean, center - reach, center + reach)
        if not guarded or (not trained and score < ALARM_SCORE):
            words[at + RECENT_LOW] = min(words[at + RECENT_LOW], mean)
            words[at + RECENT_HIGH] = max(words[at + RECENT_HIGH], mean)
        return score

    def _seen(self, row: int, columns: int) -> int:
        return self.words[CELLS + row // 3] >> 8 * (row % 3) & columns & 255

    def _novel(self) -> bool:
        words, cell, record, near = self.words, self._cell, False, 0
        for i in range(3):
            mean, low, high = words[LEVEL + 5 * i], self._lows[i], self._highs[i]
            span = max(high - low, 0)
            margin = (span >> 7) + (span >> max(words[OCTAVE] - 4, 0))
            record = record or mean < low - margin or mean > high + margin
            cell[i] = within((mean - low) // ((span >> 3) + 1), 0, 7)
        row = 8 * cell[0] + cell[1]
        if self._seen(row, 1 << cell[2]):
            return record
        for a in range(max(cell[0] - 1, 0), min(cell[0] + 2, 8)):
            for b in range(max(cell[1] - 1, 0), min(cell[1] + 2, 8)):
                near |= self._seen(8 * a + b, 7 << cell[2] >> 1)
        words[CELLS + row // 3] |= 1 << 8 * (row % 3) + cell[2]
        return record or not near

    def _end_epoch(self) -> None:
        words = self.words
        fault = words[LASTING] >= ALARM_SCORE and words[OCTAVE] >= MATURE_OCTAVE
        for at in range(AVERAGES, CELLS, 5):
            above, below = (
                words[at + RECENT_HIGH] - words[at + HIGH],
                words[at + LOW] - words[at + RECENT_LOW],
            )
            if at < ERROR or not fault:
                words[at + HIGH] += above if above > 0 else above >> FORGETTING
                words[at + LOW] -= below if below > 0 else below >> FORGETTING
            words[at + RECENT_LOW] = within(words[at], words[at + LOW], words[at + HIGH])
            words[at + RECENT_HIGH] = words[at + RECENT_LOW]

    def _grow_older(self) -> None:
        words = self.words
        words[AGE] += 1
        doubled = words[AGE] >> words[OCTAVE] > 1
        if doubled or words[AGE] % EPOCH == 0:
            self._end_epoch()
        flat = words[OCTAVE] >= WARMUP_OCTAVE and words[LEVEL + LOW] == words[LEVEL + HIGH]
        if doubled and (flat or words[OCTAVE] == LAST_OCTAVE):
            words[AGE] >>= 1
        else:
            words[OCTAVE] += doubled

    def push(self, sample: int, forecast: int, context: int) -> int:
        words = self.words
        if forecast == NO_SAMPLE:
            return words[LASTING]
        if sample == NO_SAMPLE:
            words[MISSING] += words[MISSING] < EPOCH
            damping, rest = words[GAP_SHIFT], words[MISSING] >> 1
            while rest:
                damping, rest = damping + 1, rest >> 1
            words[DAMPING] = within(damping, words[DAMPING], MOST_DAMPING)
            words[SPOILED] = context
            return words[LASTING]
        words[MISSING] = 0
        if words[SPOILED]:
            words[SPOILED] -= 1
        else:
            words[DAMPING] = 0
        if not words[AGE] | words[OCTAVE]:
            words[ORIGIN] = sample
        damping = 0 if words[OCTAVE] < WARMUP_OCTAVE else words[DAMPING]
        level, error = self._to_word(LEVEL, sample - words[ORIGIN]), self._to_word(ERROR, sample - forecast)
        for i in range(3):
            at = LEVEL + 5 * i
            self._lows[i] = min(words[at + LOW], words[at + RECENT_LOW])
            self._highs[i] = max(words[at + HIGH], words[at + RECENT_HIGH])
        score = max(self._judge(LEVEL, level), self._judge(ERROR, error >> damping))
        clipped = within(words[ERROR], -words[CLIP], words[CLIP])
        usual = words[CELLS - 5 + LOW] + words[CELLS - 5 + HIGH] >> 1
        size, lasting = abs(clipped) + usual - (usual >> damping), 0
        for at in range(LEVEL + 5, CELLS, 5):
            if at != ERROR:
                word = words[LEVEL] if at < ERROR else clipped if at < SIZE else size
                lasting = max(lasting, self._judge(at, word))
        if words[LASTING] >= ALARM_SCORE and lasting >= RELEASE_SCORE:
            lasting = max(lasting, ALARM_SCORE)
        words[LASTING] = min(lasting, MOST_SCORE)
        score = within(score, words[LASTING], MOST_SCORE)
        if words[MODE] == SELF_CALIBRATED:
            strange = self._novel() and words[OCTAVE] >= WARMUP_OCTAVE
            if strange and not words[MUTED]:
                score = max(score, ALARM_SCORE)
            words[MUTED] = MUTED_SAMPLES if strange or score >= ALARM_SCORE else max(words[MUTED] - 1, 0)
        if words[MODE] != TRAINED:
            self._grow_older()
        return score
