"""The evidence on later steps: `ftk_trial`, which explains the rules and their constants."""

from .fallback import MEAN_RATE
from .fixed import NO_SAMPLE, fill, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

BANDS = 5
LONGEST = 64
MOST_ROWS = 32
FORGETTING = 3
PAUSE_RATIO = 3
EVERY_STEP = 0xFFFF
LARGEST_SUM = 1 << 30

BY_MODEL, BY_LEARNER, BY_LAST_VALUE, CONTENDERS = range(4)
START, HELD, ERRORS = range(3)  # where the fields of `ftk_trial_score` lie
SCORE_WORDS = ERRORS + BANDS * CONTENDERS


def _band_of(step: int) -> int:
    band = 0
    while band < BANDS and step > 4 << band:
        band += 1
    return band


class Trial:
    """`state` is the learner's, or None. `outputs` are the forecaster's."""

    FIELDS = ("bands", "step", "pause", "reach")

    def __init__(self, predictor: "Any", state: "Any", outputs: "Sequence[Any]") -> None:
        self._predictor, self._state, self._outputs = predictor, state, outputs
        self._stepwise = predictor.steps == 1
        self._kept = kept = min(predictor.depth if self._stepwise else predictor.steps, MOST_ROWS)
        self._longest = LONGEST if self._stepwise and predictor.depth == kept else kept
        self._inputs = [c for c in range(predictor.channels) if predictor.inputs >> c & 1]
        self._row, self._plan = [0] * predictor.channels, [0] * len(self._inputs)
        self.scores = [[0] * SCORE_WORDS for _ in outputs]
        self.window = [0] * (len(state.window) if state else 0)
        self.rows = [0] * (predictor.width * ((2 if state else 1) * (kept + 1) if self._stepwise else kept))
        self.stop()

    def stop(self) -> None:
        self.bands = self.step = self.pause = self.reach = 0
        for score in self.scores:
            fill(score, 0)
        fill(self.window, 0)
        fill(self.rows, 0)

    def confine(self) -> None:
        self.bands = within(self.bands, 0, BANDS)
        self.step = within(self.step, 0, self._length(self.bands) - 1)
        self.pause, self.reach = within(self.pause, 0, EVERY_STEP), within(self.reach, 0, EVERY_STEP)
        for score in self.scores:
            for at in range(HELD, len(score)):
                score[at] = within(score[at], 0, LARGEST_SUM)
        if self._stepwise:
            self._predictor.confine(self.rows, 0, len(self.rows))

    def holds(self, index: int, step: int) -> bool:
        return self.scores[index][HELD] >> _band_of(step) & 1 > 0

    def _length(self, bands: int) -> int:
        return min(2 << bands, self._longest)

    def _take_step(self, sample: "Sequence[int]", corrects: bool) -> None:
        predictor, rows, row, width = self._predictor, self.rows, self._row, self._predictor.width
        used = min(self.step, self._kept) * width
        if not self._stepwise:
            if not self.step:
                predictor.rewind()
                for at in range(0, len(rows), width):
                    predictor.next(row)
                    for c in range(width):
                        rows[at + c] = row[c]
            for c in range(width):
                row[c] = rows[used + c]
            if corrects:
                self._state.correct(self.window, row)
            return
        start = len(rows) // 2 if corrects else 0
        for index in range(len(self._inputs)):
            self._plan[index] = sample[self._inputs[index]]
        predictor.exchange(rows, start, used)
        predictor.next(row, self._plan)
        if corrects:
            self._state.correct(self.window, row)
            predictor.amend(row)
        predictor.given(rows, start + used)
        predictor.exchange(rows, start, used)
        if self.step >= self._kept:
            for at in range(start, start + used):
                rows[at] = rows[at + width]

    def _score(self, sample: "Sequence[int]", contender: int) -> None:
        at = ERRORS + _band_of(self.step + 1) * CONTENDERS + contender
        for index in range(len(self.scores)):
            score, output = self.scores[index], self._outputs[index]
            reading = sample[output.channel]
            if reading != NO_SAMPLE and score[START] != NO_SAMPLE:
                forecast = score[START] if contender == BY_LAST_VALUE else self._row[output.channel]
                score[at] = min(score[at] + output.fallback.scaled_error(reading, forecast), LARGEST_SUM)

    def _correction_wins(self, band: int) -> bool:
        at, wins = ERRORS + band * CONTENDERS, False
        for score in self.scores:
            model = score[at + BY_MODEL]
            gain = model - score[at + BY_LEARNER]
            if -gain > model >> 4:
                return False
            wins |= gain > model >> 2
        return wins

    def _decide(self) -> None:
        bands, corrected, beaten, useless = self.bands, 0, 0, True
        at_limit = self._length(bands) == self._longest
        while corrected < bands and self._correction_wins(corrected):
            corrected += 1
        for score in self.scores:
            held, far_off = 0, False
            for band in range(bands):
                at = ERRORS + band * CONTENDERS
                best = score[at + (BY_LEARNER if band < corrected else BY_MODEL)]
                if score[at + BY_LAST_VALUE] < best - (best >> 3):
                    held |= 1 << band
                far_off = score[at + BY_LAST_VALUE] < score[at + BY_MODEL] >> 1
            beaten |= held
            if at_limit and far_off and held >> bands - 1:
                held |= (2 << BANDS) - (1 << bands)
            useless &= far_off
            score[HELD] = held
        self.reach = self._length(corrected) if corrected else 0
        if corrected == bands and at_limit and useless:
            self.reach = EVERY_STEP
        bands = corrected + 1
        while beaten >> bands - 1:
            bands += 1
        self.bands = min(bands, BANDS)

    def _begin(self) -> None:
        for index in range(len(self.scores)):
            score, fallback = self.scores[index], self._outputs[index].fallback
            score[START], before = fallback.last, fallback.error >> MEAN_RATE - 4
            for band in range(BANDS):
                first = ERRORS + band * CONTENDERS
                for at in range(first, first + CONTENDERS):
                    score[at] = score[at] - (score[at] >> FORGETTING) if band < self.bands else before
                before = score[first + BY_MODEL]
        self.bands = self.bands or 1
        for at in range(len(self.window)):
            self.window[at] = self._state.window[at]

    def advance(self, sample: "Sequence[int]", correcting: bool) -> bool:
        if self.pause:
            self.pause -= 1
            return False
        if not self.step:
            self._begin()
        tried = (min(2 * self.reach, LONGEST) or 4) if correcting else 0
        corrects = self.step < tried
        self._take_step(sample, False)
        if self.step:
            self._score(sample, BY_MODEL)
            self._score(sample, BY_LAST_VALUE)
        if corrects:
            self._take_step(sample, True)
        if self.step:
            self._score(sample, BY_LEARNER)
        self.step += 1
        if self.step == self._length(self.bands):
            self.pause = 1 + PAUSE_RATIO * min(tried, self.step)
            self.step = 0
            self._decide()
        return corrects
