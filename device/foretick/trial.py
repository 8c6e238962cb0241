"""The evidence on later steps: `ftk_trial`, which explains the rules and their constants."""

from . import squares
from .fixed import NO_SAMPLE, Record, confine, distance, fill_all, inlined, within, zeros
from .trust import LARGE_GAIN, OVERWHELMING_GAIN, trusted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .fixed import Words

BANDS = 5
LONGEST = 64
MOST_ROWS = 32
FORGETTING = 5
MOST_PAUSE_RATIO = 8
EVERY_STEP = 0x7FFF
MARGIN, PRIOR_MARGIN, FEW_TRIALS = 2, 32, 4
VOTED_STEPS, MOST_VOTES, VETO = 32, 7, -2

BY_MODEL, BY_LEARNER, BY_LAST_VALUE = range(3)
START, HELD, ERRORS = range(3)  # where the fields of `ftk_trial_score` lie
VOTES = ERRORS + BANDS * squares.WORDS
SCORE_WORDS = VOTES + VOTED_STEPS - 1


@inlined
def _band_of(step: int) -> int:
    band = 0
    while band < BANDS and step > 4 << band:
        band += 1
    return band


@inlined
def _sums(band: int) -> int:
    """Where they lie in a score."""
    return ERRORS + band * squares.WORDS


class Trial(Record):
    """`state` is the learner's, or None. `outputs` are the forecaster's."""

    FIELDS = ("bands", "step", "pause", "reach", "proven")  # and then `counts`

    def __init__(self, predictor: "Any", state: "Any", outputs: "Sequence[Any]") -> None:
        self._predictor, self._state, self._outputs = predictor, state, outputs
        self._stepwise = predictor.steps == 1
        self._kept = kept = min(predictor.depth if self._stepwise else predictor.steps, MOST_ROWS)
        self._longest = LONGEST if self._stepwise and predictor.depth == kept else kept
        self._inputs = [c for c in range(predictor.channels) if predictor.inputs >> c & 1]
        self._own, self._corrected = zeros(predictor.channels), zeros(predictor.channels)
        self._plan = zeros(len(self._inputs))
        self.counts = zeros(BANDS)
        self.scores = [zeros(SCORE_WORDS) for _ in outputs]
        self.window = zeros(len(state.window) if state else 0)
        self.rows = zeros(predictor.width * ((2 if state else 1) * (kept + 1) if self._stepwise else kept))
        super().__init__()

    def stop(self) -> None:
        self.clear()
        fill_all(self.counts, 0)
        for score in self.scores:
            fill_all(score, 0)
        fill_all(self.window, 0)
        fill_all(self.rows, 0)

    def confine(self) -> None:
        self.bands = within(self.bands, 0, BANDS)
        self.step = within(self.step, 0, self._length(self.bands) - 1 if self.bands else 0)
        self.proven = within(self.proven, 0, BANDS)
        self.pause, self.reach = within(self.pause, 0, EVERY_STEP), within(self.reach, 0, EVERY_STEP)
        confine(self.counts, 0, BANDS, 0, EVERY_STEP)
        for score in self.scores:
            score[HELD] &= (2 << BANDS) - 1
            for band in range(BANDS):
                squares.confine_sums(score, _sums(band))
            confine(score, VOTES, SCORE_WORDS, -MOST_VOTES, MOST_VOTES)
        if self._stepwise:
            self._predictor.confine(self.rows, 0, len(self.rows))

    @inlined
    def holds(self, index: int, step: int) -> bool:
        return self.scores[index][HELD] >> _band_of(step) & 1 > 0

    @inlined
    def vetoes(self, index: int, step: int) -> bool:
        return step <= VOTED_STEPS and self.scores[index][VOTES + step - 2] <= VETO

    def _length(self, bands: int) -> int:
        return min(2 << bands, self._longest)

    def _take_step(self, sample: "Words", corrects: bool) -> None:
        """The trial's next row: the model's own, or else one that the learner `corrects`."""
        row = self._corrected if corrects else self._own
        if self._stepwise:
            self._feed_back(sample, row, corrects)
        else:
            self._read_ahead(row, corrects)

    def _read_ahead(self, row: "Words", corrects: bool) -> None:
        """For a model that gives all of a trial's rows in one pass."""
        rows, width = self.rows, self._predictor.width
        if not self.step and not corrects:
            self._predictor.rewind()
            for step in range(self._kept):
                self._predictor.next(row)
                for c in range(width):
                    rows[step * width + c] = row[c]
        for c in range(width):
            row[c] = rows[self.step * width + c]
        if corrects:
            self._state.correct(self.window, row)

    def _feed_back(self, sample: "Words", row: "Words", corrects: bool) -> None:
        """For a model that gives a row at a time, and so runs on the trial's earlier rows."""
        predictor, rows, width = self._predictor, self.rows, self._predictor.width
        used = min(self.step, self._kept) * width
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

    def _score(self, sample: "Words", corrects: bool) -> None:
        step = self.step + 1
        at, vote_at = _sums(_band_of(step)), VOTES + step - 2
        for index in range(len(self.scores)):
            score, c = self.scores[index], self._outputs[index].channel
            if sample[c] == NO_SAMPLE or score[START] == NO_SAMPLE:
                continue
            own, last = distance(sample[c], self._own[c]), distance(sample[c], score[START])
            corrected = distance(sample[c], self._corrected[c]) if corrects else own
            squares.add(score, at, BY_MODEL, own)
            squares.add(score, at, BY_LEARNER, corrected)
            squares.add(score, at, BY_LAST_VALUE, last)
            if step <= VOTED_STEPS:
                by_learner = corrects and score[at + BY_LEARNER] < score[at + BY_LAST_VALUE]
                vote = 1 if (corrected if by_learner else last) <= own else -1
                score[vote_at] = within(score[vote_at] + vote, -MOST_VOTES, MOST_VOTES)

    def _lead(self, score: "Words", band: int, challenger: int, prior: int) -> int:
        at, count = _sums(band), self.counts[band]
        return score[at + BY_MODEL] // (MARGIN + prior // count) - score[at + challenger] if count else 0

    def _last_value_wins(self, score: "Words", band: int, peak: int) -> bool:
        size = min(peak >> score[_sums(band) + squares.SUMS], 0x7FFF)
        return self._lead(score, band, BY_LAST_VALUE, PRIOR_MARGIN) >> band + 3 > size * size

    def _correction_wins(self, band: int, prior: int) -> bool:
        at, won = _sums(band), False
        for score in self.scores:
            if score[at + BY_LEARNER] - (score[at + BY_LEARNER] >> 4) > score[at + BY_MODEL]:
                return False
            won |= self._lead(score, band, BY_LEARNER, prior) > 0
        return won

    def _before_veto(self, last: int) -> int:
        for step in range(2, last + 1):
            for index in range(len(self.scores)):
                if self.vetoes(index, step) and trusted(self._state, self._outputs[index].channel):
                    return step - 1
        return last

    def _decide(self, gain: int) -> None:
        bands, corrected, beaten, useless = self.bands, 0, 0, True
        at_limit = self._length(bands) == self._longest
        while corrected < bands and self._correction_wins(corrected, PRIOR_MARGIN):
            corrected += 1
        self.proven = corrected
        if gain == OVERWHELMING_GAIN and 0 < corrected < bands and self.counts[corrected] >= FEW_TRIALS:
            corrected += self._correction_wins(corrected, 0)
        for index in range(len(self.scores)):
            score, held, far_off = self.scores[index], 0, False
            fallback = self._outputs[index].fallback
            for band in range(bands):
                at = _sums(band)
                far_off = score[at + BY_LAST_VALUE] < score[at + BY_MODEL] >> 2
                last = score[at + BY_LAST_VALUE] // (MARGIN if far_off else 1)
                beats_learner = band >= corrected or last < score[at + BY_LEARNER]
                if beats_learner and self._last_value_wins(score, band, fallback.peak):
                    held |= 1 << band
            beaten |= held
            if fallback.held > 4:
                beaten |= 1 << _band_of(fallback.held) - 1
            if at_limit and far_off and held >> bands - 1:
                held |= (2 << BANDS) - (1 << bands)
            useless &= far_off
            score[HELD] = held
        self.reach = self._before_veto(self._length(corrected)) if corrected and self._state else 0
        if at_limit and useless and self.reach == self._length(bands):
            self.reach = EVERY_STEP
        bands = self.proven + 1
        while beaten >> bands - 1:
            bands += 1
        self.bands = min(bands, BANDS)

    def _begin(self) -> None:
        self.bands = self.bands or 1
        for band in range(self.bands):
            if self.counts[band] < 1 << FORGETTING:
                self.counts[band] += 1
            for index in range(len(self.scores)):
                self.scores[index][START] = self._outputs[index].fallback.last
                squares.fade(self.scores[index], _sums(band), FORGETTING)
        for at in range(len(self.window)):
            self.window[at] = self._state.window[at]

    def advance(self, sample: "Words", gain: int) -> bool:
        if self.pause:
            self.pause -= 1
            return False
        if not self.step:
            self._begin()
        tried = 4 << self.proven if gain >= LARGE_GAIN else 0
        corrects = self.step < tried
        self._take_step(sample, False)
        if corrects:
            self._take_step(sample, True)
        if self.step:
            self._score(sample, corrects)
        self.step += 1
        if self.step == self._length(self.bands):
            ratio = min((self.counts[self.bands - 1] + 1) // 2, MOST_PAUSE_RATIO)
            self.pause = 1 + ratio * min(tried, self.step)
            self.step = 0
            self._decide(gain)
        return corrects
