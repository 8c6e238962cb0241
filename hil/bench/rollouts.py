"""The later steps of a learner's forecasts, for many origins at once.

Forecasting changes nothing that was learned, so it can wait until many states have been copied. This gives
the same bits as `Forecaster.next`, ten times faster or more.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from device.foretick.centers import SUPPORT
from device.foretick.fixed import LARGEST
from export import reference, vectorised
from export.learner import Settings
from export.model import Ints, lagged
from export.program import Program

_HEIGHTS, _SLOPES = vectorised.HEIGHTS.astype(np.int32), vectorised.SLOPES.astype(np.int32)

Snapshot = Sequence[Ints]
_Predict = Callable[[Ints], Ints]  # from (origins, inputs) words to (origins, channels)


def snapshot(student: Any) -> Snapshot:
    """A copy of all that a `Student`'s forecasts depend on."""
    method = student.method
    frames = [
        (c.low, c.high, c.middle, c.shift, student.trusted(i, True)) for i, c in enumerate(student.channels)
    ]
    fits = (method.rls.weights, method.rls.leads) if method.incremental else (method.weights,)
    return [np.array(part) for part in (frames, student.window, method.positions, method.sharpness, *fits)]


def roll_out(
    learner: Settings,
    snapshots: Sequence[Snapshot],
    horizon: int,
    program: Program | None,
    windows: Ints | None,
) -> Ints:
    """The `(origins, horizon, channels)` rows that are fed back. A `program` comes with its `windows`."""
    frames, window, *state = map(np.array, zip(*snapshots, strict=True))
    channels, origins = _Channels(frames), len(frames)
    predict = (_rlms if learner.method == "rlms" else _adaptive)(learner, *state)
    model = _Model(program, windows, horizon) if program and windows is not None else None

    seen = window.reshape(origins, -1, learner.channels)[:, ::-1].swapaxes(0, 1)  # by row, oldest first
    rows = np.concatenate([seen, np.empty((horizon, origins, learner.channels), np.int64)])
    lags = learner.delay * np.arange(learner.lags - bool(model))
    for at in range(len(seen), len(rows)):
        inputs = rows[at - 1 - lags]
        if model:
            base = model.next()
            inputs = np.concatenate([inputs, base[None]])
        else:
            base = channels.middle if learner.method == "rlms" else rows[at - 1]
        change = predict(channels.words(inputs).swapaxes(0, 1).reshape(origins, -1))
        rows[at] = np.where(channels.trusted, channels.moved(base, change), base)
        if model:
            model.amend(rows[at])
    return rows[len(seen) :].swapaxes(0, 1)


class _Channels:
    """`Channel`, with fields of shape `(origins, channels)`."""

    def __init__(self, frames: Ints) -> None:
        low, high, self.middle, shift, self.trusted = frames.transpose(2, 0, 1)
        self._down, self._up = np.maximum(shift, 0), np.maximum(-shift, 0)
        margin = np.maximum(high - low, 0) >> 1
        self._least, self._most = low - margin, high + margin

    def words(self, samples: Ints) -> Ints:
        return _saturate((samples >> self._down) - (self.middle >> self._down), 24 - self._up) << self._up

    def moved(self, base: Ints, change: Ints) -> Ints:
        moved = base + ((change << self._down) + (1 << self._up >> 1) >> self._up)
        return moved.clip(np.minimum(base, self._least), np.maximum(base, self._most)).clip(-LARGEST, LARGEST)


class _Model:
    """`reference.Predictor`, with a row for each origin."""

    def __init__(self, program: Program, windows: Ints, horizon: int) -> None:
        self._program, self._at = program, program.depth
        self._words = np.pad(reference.to_words(program.scaling, windows), [(0, 0), (0, horizon), (0, 0)])

    def next(self) -> Ints:
        program = self._program
        step = (self._at - program.depth) % program.steps
        if step == 0:
            outputs = reference.evaluate(program, lagged(self._words[:, : self._at], program.lags))
            self._pass = outputs.reshape(len(outputs), program.steps, -1)
        return reference.to_samples(program, self._pass[:, step])

    def amend(self, rows: Ints) -> None:
        self._words[:, self._at] = reference.to_words(self._program.scaling, rows)
        self._at += 1


def _adaptive(learner: Settings, positions: Ints, sharpness: Ints, weights: Ints, leads: Ints) -> _Predict:
    bases = _bases(learner, positions, sharpness)
    full, linear = np.split(weights.reshape(*leads.shape, -1), [1 + learner.features], axis=2)
    leading = np.where(leads[..., None] > 0, full, np.pad(linear, [(0, 0), (0, 0), (0, learner.centers)]))
    bias = np.full((len(leads), 1), 1 << 22)

    def predict(inputs: Ints) -> Ints:
        features = np.hstack([bias, inputs, bases(inputs) << 7])
        return _saturate(np.einsum("ocf,of->oc", leading, features) >> 24, 25)

    return predict


def _rlms(learner: Settings, positions: Ints, sharpness: Ints, weights: Ints) -> _Predict:
    bases, weights = (
        _bases(learner, positions, sharpness),
        weights.reshape(len(weights), -1, learner.channels),
    )
    bias, coarse = weights[:, 0], weights[:, 1:] >> 8
    return lambda inputs: _saturate(bias + (coarse * bases(inputs)[..., None] >> 7).sum(axis=1), 23) * 4


def _bases(learner: Settings, positions: Ints, sharpness: Ints) -> _Predict:
    """The height of each centre's basis. The chip works in 32 bits here, and NumPy is faster in them too."""

    def by_axis(words: Ints) -> NDArray:
        return np.ascontiguousarray(words.reshape(len(words), learner.centers, -1).T, np.int32)

    centers, scales = by_axis(positions >> 8), by_axis(sharpness >> 10)

    def heights(inputs: Ints) -> Ints:
        coarse = (inputs.T[: len(centers), None] >> 10).astype(np.int32, order="C")
        knots = _saturate((coarse - centers) * scales >> 10, 13)
        radii2 = np.minimum((knots * knots).sum(axis=0), SUPPORT).T
        return _HEIGHTS[radii2 >> 19] - (_SLOPES[radii2 >> 19] * (radii2 & 0x7FFFF) >> 19)

    return heights


def _saturate(values: Ints, bits: Ints | int) -> Ints:
    return values.clip(-1 << bits, (1 << bits) - 1)
