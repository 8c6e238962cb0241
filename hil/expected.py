"""What a board should answer, by the integer reference, and where its answers first differ."""

from collections.abc import MutableSequence, Sequence

import numpy as np

from device.foretick.protocol import LARGEST_SCORE
from export import reference
from export.learner import Settings
from export.model import Ints, lagged
from export.program import Program
from export.units import NO_SAMPLE
from hil.device import Outputs

_BLOCK = 2**20  # values in one batch of windows


def outputs(
    samples: Ints, program: Program | None, learner: Settings | None, horizon: int, every: int
) -> Outputs:
    """From a reset, with a forecast after rows 0, `every` and so on."""
    status, scores = np.zeros((2, len(samples)), np.int64)
    forecasts = np.empty((len(samples[::every]), horizon, samples.shape[1]), np.int64)
    corrected = np.zeros(len(forecasts), bool)
    predictor = _Foreknowing(program, samples) if program else None
    forecaster = learner.reference(predictor) if learner else None
    row = [0] * samples.shape[1]
    for index, sample in enumerate(map(np.ndarray.tolist, samples)):
        if forecaster is None:
            assert predictor
            status[index] = predictor.push(sample)
            continue
        status[index], scores[index] = forecaster.push(sample), forecaster.anomaly
        if index % every == 0 and (forecaster.correcting or not predictor):
            corrected[index // every] = True
            for step in range(horizon):
                forecaster.next(row)
                forecasts[index // every, step] = row
    if predictor:
        plain = np.flatnonzero(~corrected)
        for start in range(0, len(plain), predictor.batch):
            some = plain[start : start + predictor.batch]
            forecasts[some] = reference.forecast(predictor.program, predictor.windows(some * every), horizon)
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
            sentence = (
                f"sample {sample}, {what}: the board gave {got[place]} and the reference {right[place]}"
            )
            firsts.append((sample, sentence))
    return count, min(firsts, key=lambda first: first[0])[1] if firsts else None


class _Foreknowing(reference.Predictor):
    """It knows the samples to come, so it makes the first pass after each in batches, which is much faster."""

    def __init__(self, program: Program, samples: Ints) -> None:
        super().__init__(program)
        self.batch = max(1, _BLOCK // (program.depth * self.channels + program.values))
        # A missing value repeats the last, and word 0 stands in until there is one.
        padded = np.concatenate([program.scaling.middle[None], samples])
        latest = np.maximum.accumulate(np.where(padded == NO_SAMPLE, 0, np.arange(len(padded))[:, None]))
        self._filled = np.take_along_axis(padded, latest[1:], axis=0)
        self._index, self._block, self._passes = -1, -1, samples[:0]

    def windows(self, rows: Ints) -> Ints:
        return self._filled[np.maximum(rows[:, None] + np.arange(1 - self.program.depth, 1), 0)]

    def push(self, sample: Sequence[int]) -> int:
        self._index += 1
        return super().push(sample)

    def next(self, row: MutableSequence[int]) -> None:
        if self._rows is self.history and self.seen:
            block, place = divmod(self._index, self.batch)
            if block != self._block:
                rows = np.arange(block * self.batch, min((block + 1) * self.batch, len(self._filled)))
                words = reference.to_words(self.program.scaling, self.windows(rows))
                self._block, self._passes = (
                    block,
                    reference.evaluate(self.program, lagged(words, self.program.lags)),
                )
            self._rows = np.concatenate(
                [self.history, self._passes[place].reshape(self.steps, self.channels)]
            )
            self._taken = 0
        super().next(row)
