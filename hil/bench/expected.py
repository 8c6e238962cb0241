"""What a board should answer, by the integer reference, and where its answers first differ."""

from collections.abc import MutableSequence, Sequence

import numpy as np

from device.foretick.protocol import LARGEST_SCORE
from export import reference
from export.learner import Settings
from export.model import Ints
from export.program import Program
from export.units import NO_SAMPLE
from hil.bench import rollouts
from hil.device import Outputs

_BATCH = 256  # states of the learner that are rolled out together


def outputs(
    samples: Ints, program: Program | None, learner: Settings | None, horizon: int, every: int
) -> Outputs:
    """From a reset, with a forecast after rows 0, `every` and so on."""
    status, scores = np.zeros((2, len(samples)), np.int64)
    if program:
        predictor = _Batched(program, samples, horizon, every)
        status, forecasts = predictor.status.copy(), predictor.forecasts.copy()
    else:
        predictor, forecasts = None, np.empty((len(samples[::every]), horizon, samples.shape[1]), np.int64)
    if learner:
        forecaster, row = learner.reference(predictor), [0] * learner.channels
        waiting: dict[int, rollouts.Snapshot] = {}  # by origin
        for index, sample in enumerate(map(np.ndarray.tolist, samples)):
            status[index], scores[index] = forecaster.push(sample), forecaster.anomaly
            if index % every == 0:
                forecaster.next(row)
                forecasts[index // every, 0] = row
                if horizon > 1 and any(forecaster.student.trusted(c, True) for c in range(learner.channels)):
                    waiting[index] = rollouts.snapshot(forecaster.student)
            if waiting and (len(waiting) == _BATCH or index == len(samples) - 1):
                origins = np.array(list(waiting))
                windows = predictor.windows(origins) if predictor else None
                rows = rollouts.roll_out(learner, list(waiting.values()), horizon, program, windows)
                forecasts[origins // every, 1:] = rows[:, 1:]
                waiting.clear()
    return Outputs(status, np.minimum(scores, LARGEST_SCORE), forecasts)


def compare(
    device: Outputs, expected: Outputs, every: int, channels: Sequence[str]
) -> tuple[int, str | None]:
    """The number of values that differ, and a sentence about the first."""
    count, firsts = 0, []
    for field in ("forecasts", "status", "scores"):
        got, right = getattr(device, field), getattr(expected, field)
        wrong = got != right
        if wrong.any():
            count += int(wrong.sum())
            place = np.unravel_index(wrong.argmax(), wrong.shape)
            if field == "forecasts":
                sample, what = place[0] * every, f"step {place[1] + 1}, channel {channels[place[2]]}"
            else:
                sample, what = place[0], "status" if field == "status" else "anomaly score"
            values = f"the board gave {got[place]} and the reference {right[place]}"
            firsts.append((sample, f"sample {sample}, {what}: {values}"))
    return count, min(firsts, key=lambda first: first[0])[1] if firsts else None


class _Batched:
    """A `reference.Predictor` for a run that is known in advance, which it works out in batches.

    To a learner it gives only the first step of each forecast.
    """

    def __init__(self, program: Program, samples: Ints, horizon: int, every: int) -> None:
        self._program, self.channels, scaling = program, len(program.channels), program.scaling
        rows, missing = np.arange(len(samples)), samples == NO_SAMPLE
        outside = ((samples < scaling.low) | (samples > scaling.high)) & ~missing
        self.status = reference.SATURATED * outside.any(axis=1) | reference.MISSING * missing.any(axis=1)
        self.status[: program.depth - 1] |= reference.WARMING

        # A missing value repeats the last one, and the middle of the range stands in until there is one.
        latest = np.maximum.accumulate(np.where(missing, 0, rows[:, None] + 1))
        self._filled = np.take_along_axis(np.concatenate([scaling.middle[None], samples]), latest, axis=0)
        self.forecasts = self._forecast(rows[::every], horizon)
        self._firsts = (self.forecasts if every == 1 else self._forecast(rows, 1))[:, 0]
        self.reset()

    def reset(self) -> None:
        self._index = -1

    def push(self, sample: Sequence[int]) -> int:
        self._index += 1
        return int(self.status[self._index])

    def rewind(self) -> None:
        pass

    def next(self, row: MutableSequence[int]) -> None:
        if self._index < 0:
            reference.Predictor(self._program).next(row)
        else:
            row[:] = self._firsts[self._index].tolist()

    def windows(self, rows: Ints) -> Ints:
        return self._filled[np.maximum(rows[:, None] + np.arange(1 - self._program.depth, 1), 0)]

    def _forecast(self, rows: Ints, horizon: int) -> Ints:
        batches = np.array_split(rows, 1 + len(rows) * self._program.depth * self.channels // 2**20)
        return np.concatenate([reference.forecast(self._program, self.windows(b), horizon) for b in batches])
