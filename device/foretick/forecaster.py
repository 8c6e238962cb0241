"""A predictor, a learner, or a predictor that a learner corrects: `ftk_forecaster`, call for call."""

from . import ANOMALY, MISSING, SATURATED, WARMING
from .detector import ALARM_SCORE, Detector
from .fallback import Fallback
from .fixed import LARGEST, NO_SAMPLE
from .intervals import Intervals
from .learner_state import FROZEN, LEARN, TRACK, WAIT, LearnerState
from .trial import EVERY_STEP, LONGEST, Trial
from .trust import SMALL_GAIN, gain, idle, trusted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence
    from typing import Any

__all__ = ["ANOMALY", "MISSING", "NO_SAMPLE", "SATURATED", "USUAL_ERROR", "WARMING", "Forecaster"]

USUAL_ERROR = 16  # the unit of the anomaly score
DRIVEN_TOLERANCE = 4


class Output:
    """All that is kept for a channel that is forecast."""

    def __init__(self, predictor: "Any", channel: int, compact: bool) -> None:
        self.channel, self.fallback = channel, Fallback()
        self.detector = Detector(predictor.calibration if predictor else None, channel, compact)
        self.intervals = Intervals(predictor, channel, compact)
        self.normal = max(predictor.interval(1, channel), 0) if predictor else 0
        if predictor and predictor.inputs:
            self.normal = min(self.normal * DRIVEN_TOLERANCE, LARGEST)


class Forecaster:
    """Either `predictor` or `learner`, an `Rlms` or an `Adaptive`, may be None.

    `inputs` has a bit for each input channel, and a predictor has its own. An AVR's is `compact`: it has
    a smaller detector and intervals, and no trials.

    After a push, `anomaly` is the sample's score and `blame` its channel.
    """

    def __init__(self, predictor: "Any", learner: "Any", inputs: int = 0, compact: bool = False) -> None:
        self.predictor, self.learner = predictor, learner
        self.channels = channels = (predictor or learner).channels
        self.inputs = inputs = predictor.inputs if predictor else inputs
        self.outputs = [Output(predictor, c, compact) for c in range(channels) if not inputs >> c & 1]
        self.state: Any = learner and LearnerState(learner, inputs, predictor is not None)
        self.trial: Any = Trial(predictor, self.state, self.outputs) if predictor and not compact else None
        self._expected, self._forecast = [0] * channels, [0] * channels
        self._ahead = self.state.window[:] if learner else []
        self.reset()

    def reset(self) -> None:
        self.anomaly, self.blame, self.status, self.frozen = 0, 0, WARMING, False
        for output in self.outputs:
            output.fallback.reset()
            output.detector.reset()
            output.intervals.reset()
        if self.predictor:
            self.predictor.reset()
        if self.trial:
            self.trial.stop()
        if self.learner:
            self.state.reset()
        self.prepare()

    def freeze(self, frozen: bool = True) -> None:
        self.frozen = bool(frozen)

    def accept(self) -> None:
        for output in self.outputs:
            output.detector.accept()
        self.status &= ~ANOMALY
        self.anomaly = 0

    def interval(self, step: int, channel: int) -> int:
        for output in self.outputs:
            if output.channel == channel:
                return output.intervals.width(step)
        return NO_SAMPLE

    def prepare(self) -> None:
        """Decide from the evidence which steps are whose."""
        state, trial = self.state, self.trial
        self._step, self.correcting, self._gain = 0, False, SMALL_GAIN
        if not self.predictor:
            self._reach, self._plain, self._testing = EVERY_STEP, False, False
            return
        gap, falling_back = EVERY_STEP, False
        for output in self.outputs:
            falling_back |= output.fallback.held > 0 or output.fallback.failed > 0
            gap = min(gap, output.fallback.missing)
        for c in range(self.channels if state else 0):
            if trusted(state, c):
                self.correcting = True
                self._gain = max(self._gain, gain(state, c)) if trial else SMALL_GAIN
        self._testing = self._gain != SMALL_GAIN or falling_back
        self._plain = not self.correcting and not falling_back
        if trial and not self._testing and trial.bands:
            trial.step = 0
            if not state or state.progress.asleep:
                trial.stop()
        reach = trial.reach if self._gain != SMALL_GAIN and trial.reach else 1
        self._reach = max(reach - gap, 0) if self.correcting else 0

    def _fall_back(self, index: int, step: int, forecast: int) -> int:
        fallback = self.outputs[index].fallback
        if self._plain or fallback.last == NO_SAMPLE:
            return forecast
        since = step + fallback.missing
        falls_back = since <= fallback.held
        if self.trial and self._testing and since > 1:
            if not self.inputs or fallback.held:
                falls_back |= self.trial.holds(index, since)
            falls_back &= not self.trial.vetoes(index, since)
        return fallback.last if falls_back or fallback.rejects(since, forecast) else forecast

    def _place_inputs(
        self, values: "Sequence[int] | None", packed: bool, newest: "list[int]", row: "MutableSequence[int]"
    ) -> None:
        index = 0
        for c in range(self.channels):
            value = 0
            if self.inputs >> c & 1:
                value = NO_SAMPLE if values is None else values[index if packed else c]
                index += 1
            row[c] = newest[c] if value == NO_SAMPLE else value

    def _watch(self, sample: "Sequence[int]", forecast: "list[int]", warming: bool, status: int) -> int:
        context = self.predictor.context if self.predictor else self.state.depth
        excused = warming and not status & SATURATED
        for index in range(len(self.outputs)):
            output = self.outputs[index]
            c = output.channel
            given = self._fall_back(index, 1, forecast[c])
            judged = self._expected[c] if self.predictor else given
            if warming:
                given = judged = NO_SAMPLE
            score = output.detector.push(sample[c], judged, context)
            if not index or score > self.anomaly:
                self.anomaly, self.blame = score, c
            output.intervals.push(sample[c], given, context)
            corrected = NO_SAMPLE if excused else forecast[c]
            uncorrected = corrected if excused or not self.predictor else self._expected[c]
            output.fallback.push(sample[c], corrected, uncorrected, output.normal)
        return status | ANOMALY if self.anomaly >= ALARM_SCORE else status

    def push(self, sample: "Sequence[int]") -> int:
        predictor, state, expected = self.predictor, self.state, self._expected
        forecast, learning, status, warming = expected, LEARN, 0, self.status & WARMING > 0
        if predictor:
            predictor.expect(sample, expected)
        else:
            self._place_inputs(sample, False, state.window, expected)
        if state and not idle(state):
            state.first(expected)
        if predictor:
            if self.trial and self._testing and self.trial.advance(sample, self._gain):
                learning = TRACK
            if warming:
                learning = WAIT
            warming = predictor.seen < predictor.context
            status = predictor.push(sample)
        if state:
            if self._reach:
                forecast = self._forecast
                for c in range(self.channels):
                    forecast[c] = expected[c]
                state.use(state.forecast, forecast)
            status |= state.push(sample, expected, FROZEN if self.frozen else learning)
        self.status = self._watch(sample, forecast, warming, status)
        self.prepare()
        return self.status

    def rewind(self) -> None:
        if self.predictor:
            self.predictor.rewind()
        self._step = 0

    def _feed_back(self, row: "MutableSequence[int]") -> None:
        state, ahead = self.state, self._ahead
        if self._step == 1:
            for at in range(len(ahead)):
                ahead[at] = state.window[at]
            state.extend(ahead, row)
        else:
            state.correct(ahead, row)
        if self.predictor:
            self.predictor.amend(row)

    def _revise(self, row: "MutableSequence[int]", inputs: "Sequence[int] | None") -> None:
        state, step, reach = self.state, self._step, self._reach
        if not self.predictor:
            self._place_inputs(inputs, True, state.window if step == 1 else self._ahead, row)
        if step <= reach:
            if step == 1:
                state.first(row)
                state.use(state.forecast, row)
            if reach > 1:
                self._feed_back(row)
        elif step == reach + 1 and 1 < reach < LONGEST and not self.inputs:
            self.predictor.rewind()
            for _ in range(step):
                self.predictor.next(row)
        for index in range(len(self.outputs)):
            c = self.outputs[index].channel
            row[c] = self._fall_back(index, step, row[c])

    def next(self, row: "MutableSequence[int]", inputs: "Sequence[int] | None" = None) -> None:
        """Write the next step. `inputs` has one sample for each input channel; None holds the last."""
        self._step = step = min(self._step + 1, EVERY_STEP)
        if self.predictor:
            self.predictor.next(row, inputs)
        if not self._plain:
            self._revise(row, inputs)
        if step > 1 and not step & step - 1 and not self.inputs:
            for output in self.outputs:
                output.intervals.note(step, row[output.channel])
