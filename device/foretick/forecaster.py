"""A predictor, a learner, or a predictor that a learner corrects: `ftk_forecaster`, call for call."""

from . import ANOMALY, MISSING, SATURATED, WARMING
from .detector import ALARM_SCORE, Detector
from .fallback import Fallback
from .fixed import LARGEST, NO_SAMPLE, Record, compiled, copy, inlined, zeros
from .intervals import Intervals
from .learner_state import FROZEN, LEARN, TRACK, WAIT
from .trial import EVERY_STEP, LONGEST
from .trust import LARGE_GAIN, NO_GAIN, SMALL_GAIN, gain, idle, trusted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence
    from typing import Any

    from .fixed import Words

__all__ = ["ANOMALY", "MISSING", "NO_SAMPLE", "SATURATED", "USUAL_ERROR", "WARMING", "Forecaster"]

USUAL_ERROR = 16  # the unit of the anomaly score
DRIVEN_TOLERANCE = 4
FURTHEST_TRIED = 255


class Output(Record):
    """All that is kept for a channel that is forecast. An error up to `normal` is no miss."""

    def __init__(self, predictor: "Any", channel: int, compact: bool) -> None:
        self.channel, self.fallback = channel, Fallback()
        self.detector = Detector(predictor.calibration if predictor else None, channel, compact)
        self.intervals = Intervals(predictor, channel, compact)
        self.normal = max(predictor.interval(1, channel), 0) if predictor else 0
        if predictor and predictor.inputs:
            self.normal = min(self.normal * DRIVEN_TOLERANCE, LARGEST)
        super().__init__()


class Forecaster(Record):
    """Either `predictor` or `learner`, an `Rlms` or an `Adaptive`, may be None.

    `inputs` has a bit for each input channel, and a predictor has its own. An AVR's is `compact`: it has
    a smaller detector and intervals, and no trials.

    After a push, `anomaly` is the sample's score and `blame` its channel.
    """

    FIELDS = ("furthest", "_step", "_reach", "_gain", "_plain", "_testing")  # as in `ftk_forecaster.h`

    def __init__(self, predictor: "Any", learner: "Any", inputs: int = 0, compact: bool = False) -> None:
        self.predictor, self.learner = predictor, learner
        self.channels = channels = (predictor or learner).channels
        self.inputs = inputs = predictor.inputs if predictor else inputs
        self.outputs = [Output(predictor, c, compact) for c in range(channels) if not inputs >> c & 1]
        self.state: Any = None
        self.trial: Any = None
        if learner:
            from .learner_state import LearnerState

            self.state = LearnerState(learner, inputs, predictor is not None)
            self._ahead = self.state.window[:]
        if predictor and not compact:
            from .trial import Trial

            self.trial = Trial(predictor, self.state, self.outputs)
        self._context = predictor.context if predictor else self.state.depth
        self._row, self._expected, self._forecast = zeros(channels), zeros(channels), zeros(channels)
        self._output_count, self._full = len(self.outputs), not compact
        super().__init__()
        self.reset()

    def reset(self) -> None:
        self.anomaly, self.blame, self.status, self.frozen = 0, 0, WARMING, False
        self.furthest = 0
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

    @property
    def correcting(self) -> bool:
        """Whether the learner improves on the model, in some channel."""
        return bool(self.predictor and self.state) and any(
            trusted(self.state, c) for c in range(self.channels)
        )

    @compiled
    def prepare(self) -> None:
        """Decide from the evidence which steps are whose."""
        state, trial = self.state, self.trial
        self._step, self._gain = 0, NO_GAIN
        if not self.predictor:
            self._reach, self._plain, self._testing = EVERY_STEP, False, False
            return
        gap, falling_back = EVERY_STEP, False
        for index in range(self._output_count):
            fallback = self.outputs[index].fallback
            falling_back |= fallback.held > 0 or fallback.failed > 0
            gap = min(gap, fallback.missing)
        if state and not state.progress.asleep:
            for c in range(state.count):
                if trusted(state, c):
                    self._gain = max(self._gain, gain(state, c)) if trial else SMALL_GAIN
        self._testing = self._gain >= LARGE_GAIN or falling_back
        self._plain = self._gain == NO_GAIN and not falling_back
        if trial and not self._testing and trial.bands:
            trial.step = 0
            if not state or state.progress.asleep:
                trial.stop()
        reach = trial.reach if self._gain >= LARGE_GAIN and trial.reach else 1
        self._reach = max(reach - gap, 0) if self._gain != NO_GAIN else 0

    @compiled
    def _fall_back(self, index: int, step: int, forecast: int) -> int:
        """An output's `forecast` for `step`, or its last value if that is the better."""
        fallback = self.outputs[index].fallback
        if fallback.last == NO_SAMPLE:
            return forecast
        since = step + fallback.missing
        falls_back = since <= fallback.held
        if self._testing and since > 1 and self.trial:
            if not self.inputs or fallback.held:
                falls_back |= self.trial.holds(index, since)
            falls_back &= not self.trial.vetoes(index, since)
        return fallback.last if falls_back or fallback.rejects(since, forecast) else forecast

    def _place_inputs(
        self, values: "Sequence[int] | None", packed: bool, newest: "Words", row: "Words"
    ) -> None:
        """With no model, all that is known of the next row is its inputs. Missing ones stay as in `newest`.

        `values` has one for each input if it is `packed`, and otherwise one for each channel.
        """
        index = 0
        for c in range(self.channels):
            if self.inputs >> c & 1:
                value = NO_SAMPLE if values is None else values[index if packed else c]
                row[c] = newest[c] if value == NO_SAMPLE else value
                index += 1

    @inlined
    def _score_steps(self) -> None:
        """Score the forecasts that the intervals kept for this sample. The first output counts for all."""
        k = 0
        while 1 << k < self.furthest:
            if self.outputs[0].intervals.due(k):
                for c in range(self._output_count):
                    self.outputs[c].intervals.score(k, min(2 << k, self.furthest), self._row[c])
            k += 1

    @compiled
    def _watch(self, forecast: "Words", warming: bool, status: int) -> int:
        """Score the sample against the model's own forecast, and against one that had the learner's help.

        `status` is that of the sample, and `warming` tells of the window that the forecasts came from.
        """
        sample, highest, blame = self._row, -1, 0
        excused = warming and not status & SATURATED  # no window mends a signal that is out of range
        if self._full:
            self._score_steps()
        for index in range(self._output_count):
            output = self.outputs[index]
            c = output.channel
            own = self._expected[c] if self.predictor else forecast[c]
            if warming:
                given = NO_SAMPLE
                score = output.detector.push(sample[c], NO_SAMPLE, self._context)
            else:
                given = forecast[c] if self._plain else self._fall_back(index, 1, forecast[c])
                score = output.detector.push(sample[c], own if self.predictor else given, self._context)
            if score > highest:
                highest, blame = score, c
            output.intervals.push(sample[c], given, self._context)
            corrected, uncorrected = NO_SAMPLE if excused else forecast[c], NO_SAMPLE if excused else own
            output.fallback.push(sample[c], corrected, uncorrected, output.normal)
        self.anomaly, self.blame = highest, blame
        return status | ANOMALY if highest >= ALARM_SCORE else status

    @compiled
    def push(self, values: "Sequence[int]") -> int:
        predictor, state, sample, expected = self.predictor, self.state, self._row, self._expected
        forecast, learning, status, warming = expected, LEARN, 0, self.status & WARMING > 0
        channels = self.channels
        for c in range(channels):
            sample[c] = values[c]
        if predictor:
            predictor.expect(sample, expected)
        elif self.inputs:
            self._place_inputs(sample, False, state.window, expected)
        if state and not idle(state):
            state.first(expected)
        if predictor:
            if self._testing and self.trial and self.trial.advance(sample, self._gain):
                learning = TRACK
            if warming:
                learning = WAIT
            warming = predictor.seen < self._context
            status = predictor.push(sample)
        if state:
            if self._reach:
                forecast = self._forecast
                copy(forecast, expected, channels)
                state.use(state.forecast, forecast)
            status |= state.push(sample, expected, FROZEN if self.frozen else learning)
        status = self._watch(forecast, warming, status)
        self.prepare()
        self.status = status
        return status

    def rewind(self) -> None:
        if self.predictor:
            self.predictor.rewind()
        self._step = 0

    @inlined
    def _feed_back(self, row: "Words") -> None:
        state = self.state
        if self._step == 1:
            copy(self._ahead, state.window, state.count * state.depth)
            state.extend(self._ahead, row)
        else:
            state.correct(self._ahead, row)
        if self.predictor:
            self.predictor.amend(row)

    def _replay(self, row: "Words") -> None:
        """Make the model's own forecast again, up to this step, with no correction fed back."""
        self.predictor.rewind()
        for _ in range(self._step):
            self.predictor.next(row)

    @compiled
    def _revised(self, result: "MutableSequence[int]", inputs: "Sequence[int] | None") -> None:
        """The next step, once the learner and then the last value have had their parts in it."""
        state, row, step, reach, channels = self.state, self._row, self._step, self._reach, self.channels
        if self.predictor:
            self.predictor.next(row, inputs)
        else:
            for c in range(channels):
                row[c] = 0
            if self.inputs:
                self._place_inputs(inputs, True, state.window if step == 1 else self._ahead, row)
        if step <= reach:
            if step == 1:
                state.first(row)
                state.use(state.forecast, row)
            if reach > 1:
                self._feed_back(row)
        elif step == reach + 1 and 1 < reach < LONGEST and not self.inputs:
            self._replay(row)
        for index in range(self._output_count):
            c = self.outputs[index].channel
            row[c] = self._fall_back(index, step, row[c])
        for c in range(channels):
            result[c] = row[c]

    @compiled
    def _offer(self, row: "Sequence[int]") -> None:
        """Let the intervals keep this step, which ends an octave or is the furthest so far."""
        step, k = self._step, 0
        if step > self.furthest:
            self.furthest = min(step, FURTHEST_TRIED)
        else:
            while step > 2 << k:
                k += 1
            if self.outputs[0].intervals.is_free(k):
                for c in range(self.channels):
                    self.outputs[c].intervals.keep(k, step, row[c])

    def next(self, row: "MutableSequence[int]", inputs: "Sequence[int] | None" = None) -> None:
        """Write the next step. `inputs` has one sample for each input channel; None holds the last."""
        step = self._step
        if step < EVERY_STEP:
            step = self._step = step + 1
        if self._plain:
            self.predictor.next(row, inputs)
        else:
            self._revised(row, inputs)
        if step > 1 and (not step & step - 1 or step >= self.furthest) and self._full and not self.inputs:
            self._offer(row)
