"""A predictor, a learner, or a predictor that a learner corrects: `ftk_forecaster`, call for call."""

from . import ANOMALY, MISSING, SATURATED, WARMING
from .detector import ALARM_SCORE, Detector
from .fallback import JUDGE_ALL, JUDGE_FAILURE, JUDGE_NOTHING, Fallback
from .fixed import LARGEST, NO_SAMPLE
from .intervals import Intervals
from .learner_state import FROZEN, LEARN, TRACK, WAIT, LearnerState
from .trial import EVERY_STEP, Trial
from .trust import idle, trusted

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

    `inputs` has a bit for each input channel, and a predictor has its own. The `compact` detector and
    intervals are those of an AVR. After a push, `anomaly` is the sample's score and `blame` its channel.
    """

    def __init__(self, predictor: "Any", learner: "Any", inputs: int = 0, compact: bool = False) -> None:
        self.predictor, self.learner = predictor, learner
        self.channels = channels = (predictor or learner).channels
        self.inputs = inputs = predictor.inputs if predictor else inputs
        self.outputs = [Output(predictor, c, compact) for c in range(channels) if not inputs >> c & 1]
        self.state: Any = learner and LearnerState(learner, inputs, predictor is not None)
        self.trial: Any = predictor and Trial(predictor, self.state, self.outputs)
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
        self._step, self.correcting = 0, False
        if not self.predictor:
            self._reach, self._plain = EVERY_STEP, False
            return
        gap, falling_back = EVERY_STEP, False
        for output in self.outputs:
            falling_back |= output.fallback.held > 0
            gap = min(gap, output.fallback.missing)
        if self.learner:
            for c in range(self.channels):
                self.correcting |= trusted(self.state, c)
        self._plain = not self.correcting and not falling_back
        if self._plain and self.trial.bands:
            self.trial.stop()
        self._reach = max((self.trial.reach or 1) - gap, 0) if self.correcting else 0

    def _falls_back(self, index: int, step: int) -> bool:
        fallback = self.outputs[index].fallback
        since = step + fallback.missing
        if self._plain or fallback.last == NO_SAMPLE:
            return False
        if since <= fallback.held:
            return True
        if since == 1 or not self.predictor or (self.inputs and not fallback.held):
            return False
        return self.trial.holds(index, since)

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
        judging = JUDGE_ALL
        if warming:
            judging = JUDGE_FAILURE if status & SATURATED else JUDGE_NOTHING
        for index in range(len(self.outputs)):
            output = self.outputs[index]
            c = output.channel
            given = output.fallback.last if self._falls_back(index, 1) else forecast[c]
            judged = self._expected[c] if self.predictor else given
            if warming:
                given = judged = NO_SAMPLE
            score = output.detector.push(sample[c], judged, context)
            if not index or score > self.anomaly:
                self.anomaly, self.blame = score, c
            output.intervals.push(sample[c], given, context)
            output.fallback.push(sample[c], forecast[c], output.normal, judging)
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
            if not self._plain and self.trial.advance(sample, self.correcting):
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

    def _revise(self, row: "MutableSequence[int]", inputs: "Sequence[int] | None") -> None:
        state, step, ahead = self.state, self._step, self._ahead
        if not self.predictor:
            self._place_inputs(inputs, True, state.window if step == 1 else ahead, row)
        if step <= self._reach:
            if step == 1:
                state.first(row)
                state.use(state.forecast, row)
                for at in range(len(ahead)):
                    ahead[at] = state.window[at]
                state.extend(ahead, row)
            else:
                state.correct(ahead, row)
            if self.predictor and self._reach > 1:
                self.predictor.amend(row)
        for index in range(len(self.outputs)):
            if self._falls_back(index, step):
                row[self.outputs[index].channel] = self.outputs[index].fallback.last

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
