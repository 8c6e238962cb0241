"""Rows to fit on, rows to choose by and rows to score on; and how a recording is divided into them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from export import reference
from export.base import limits
from export.errors import UserError
from export.model import Floats, Ints, Model, scoring
from export.model.scoring import origins
from export.program import Program
from host.training.history import History, Signal, thinned
from host.training.score import Score

TEST_SHARE = 0.15
# More validation rows make a surer choice, but of models that were fitted on fewer. For so many rows:
VALIDATION_SHARES = {3000: 0.3, 12_000: 0.25, limits.ROWS + 1: 0.15}
DRIVEN_SHARE = 0.15  # the search for a model with state holds out runs of its own
FEWEST = 40  # forecasts that a recording must allow
FEWEST_A_STEP = 8  # and no fewer than this for each step of the horizon
DEPTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, limits.DEPTH)
SHORT_WINDOW = 64  # rows; a model that reads no more can do with few examples
# Lags, and the rows between them. A noise-free flow that is sampled finely needs them apart.
EMBEDDINGS = ((1, 1), (2, 1), (3, 1), (4, 1), (6, 1), (8, 1), (12, 1), (4, 3), (7, 3), (6, 6))

# With inputs, a model that is right for a few steps can still be wrong about where a command leads.
DRIVEN_HORIZONS, FREE_RUN_STEPS = 4, 400  # how far ahead such models are compared
# Forecasts in a part. Those from neighbouring rows err alike, so more of them add little but time.
CHOOSING, SCORING, FEWEST_ORIGINS = 1500, 5000, 32
MOST_VALUES = 400_000  # in a part's forecasts
BATCH = 256  # windows that are cut at a time


@dataclass(frozen=True, eq=False)
class Part:
    """Forecasts of so many `steps` of `values`, from each of `origins`."""

    values: Floats
    origins: Ints
    steps: int

    @classmethod
    def of(cls, values: Floats, rows: range, depth: int, steps: int, most: int) -> "Part":
        """Up to `most` forecasts of `rows`, each with `depth` rows before it."""
        clear = origins(values[: rows.stop], depth, steps)
        most = int(np.clip(MOST_VALUES // (steps * values.shape[1]), min(FEWEST_ORIGINS, most), most))
        return cls(values, thinned(clear[clear + 1 >= rows.start], most), steps)

    @cached_property
    def truth(self) -> Floats:
        return scoring.futures(self.values, self.origins, self.steps)

    def forecasts(self, model: Model | Program) -> Floats:
        """`(origins, steps, channels)`. A program gives what the chip would."""
        forecast: Callable[[Floats, int, Floats], Floats]
        forecast = model.forecast if isinstance(model, Model) else partial(reference.forecast_values, model)
        # A state may need more rows to settle than the first origins have before them. Those are missing.
        missing = max(0, model.context - 1 - int(self.origins[0]))
        values = self.values
        if missing:
            values = np.pad(values, ((missing, 0), (0, 0)), constant_values=np.nan)
        size = max(BATCH, MOST_VALUES // (model.context * values.shape[1]))
        batches = np.array_split(self.origins + missing, 1 + len(self.origins) // size)
        with np.errstate(over="ignore", invalid="ignore"):  # a chain of polynomials can run away in floats
            found = [scoring.forecasts(forecast, model, values, batch, self.steps) for batch in batches]
        return np.concatenate(found)

    def errors(self, model: Model | Program) -> Floats:
        return self.forecasts(model) - self.truth


class Split(ABC):
    """Every candidate is fitted on `training`, and forecasts `validation` from the same origins."""

    signal: Signal
    training: History
    validation: Part
    score: Score
    depths: list[int]  # of the windows that those origins have room for
    embeddings: list[tuple[int, ...]]  # the lags to try on a signal with little noise
    attractor: tuple[tuple[int, ...], float] | None = None  # if known: the lags that span it, its dimension
    before_test: History | None = None  # the chosen design is fitted again on these rows, and then scored
    whole: History | None = None  # and on these, to be saved
    test_may_decide = False  # whether a model that clearly loses to a baseline on the test rows is replaced

    @abstractmethod
    def held_out(self, depth: int, steps: int) -> Part:
        """Forecasts of rows that neither `training` nor the test holds, which intervals are calibrated on."""

    @abstractmethod
    def test(self, depth: int, error: float) -> Part:
        """For models that need up to `depth` rows, of which the chosen one has that validation `error`."""

    @abstractmethod
    def describe(self, test: Part) -> dict[str, str]:
        """Lines for the summary, on what the model was fitted and scored on."""


class RecordingSplit(Split):
    """In time: training rows, then validation rows, then the test rows unless another recording has those."""

    def __init__(
        self, signal: Signal, values: Floats, starts: tuple[int, ...] = (0,), test: Floats | None = None
    ) -> None:
        self.signal, self._values, self._test = signal, values, test
        horizon = signal.horizon
        usable = origins(values, 1, horizon)
        if len(usable) < _fewest(horizon):
            raise _too_short(values, horizon)
        validation_share = next(share for rows, share in VALIDATION_SHARES.items() if len(usable) < rows)
        if signal.inputs:
            validation_share = min(validation_share, DRIVEN_SHARE)
        test_share = TEST_SHARE if test is None else 0
        start = int(usable[round(len(usable) * (1 - test_share - validation_share))]) + 1
        stop = int(usable[round(len(usable) * (1 - test_share))]) + 1 if test is None else len(values)
        self._validated = range(start, stop)
        if not (np.nanmax(values[:stop], axis=0) > np.nanmin(values[:stop], axis=0)).any():
            raise UserError(
                f"the signal is constant for its first {stop:,} rows, and the rest is kept to score on. "
                "Cut off the idle start, or record more."
            )

        self.training, self.whole = History(signal, values[:start], starts), History(signal, values, starts)
        self.before_test = History(signal, values[:stop], starts) if test is None else self.whole
        for history in (self.training, self.before_test, self.whole):  # every fit of a design must read alike
            history.trending, history.wandering = self.before_test.trending, self.before_test.wandering
            history.share = len(history.values) / len(values)
        self.test_may_decide = test is None
        self.whole.earlier, self.before_test.earlier = self.before_test, self.training

        self.depths = [depth for depth in DEPTHS if depth == 1 or self._has_room(usable, depth)]
        spaced = (tuple(range(0, count * delay, delay)) for count, delay in EMBEDDINGS)
        self.embeddings = [lags for lags in spaced if max(lags) < self.depths[-1]]
        self.validation = Part.of(values, self._validated, self.depths[-1], self._steps(), CHOOSING)
        if not len(self.validation.origins):
            raise _too_short(values, horizon)
        self.score = Score(self.validation, signal.target_columns, self.before_test.deviation)

    def held_out(self, depth: int, steps: int) -> Part:
        return Part.of(self._values, self._validated, min(depth, self.depths[-1]), steps, SCORING)

    def test(self, depth: int, error: float) -> Part:
        values, first = (self._values, self._validated.stop) if self._test is None else (self._test, 0)
        horizon, depth = self.signal.horizon, min(depth, self.depths[-1])
        part = Part.of(values, range(first, len(values)), depth, horizon, SCORING)
        if not len(part.origins):
            raise UserError(
                f"the test recording is too short: a forecast needs {depth + horizon:,} rows without a gap. "
                "Give a longer one, or leave out --test."
            )
        return part

    def describe(self, test: Part) -> dict[str, str]:
        rows = f"the last {len(self._values) - self._validated.stop:,} rows"
        if self._test is not None:
            rows = f"the test recording's {len(self._test):,} rows"
        return {"Scored on": f"{rows}, at steps 1 to {test.steps}"}

    def _steps(self) -> int:
        """How far ahead candidates are compared: as far as is wanted, while half of the origins have room."""
        horizon, depth = self.signal.horizon, self.depths[-1]

        def room(steps: int) -> int:
            return int(np.sum(origins(self._values[: self._validated.stop], depth, steps) >= first))

        steps, first = horizon, self._validated.start - 1
        if self.signal.inputs:
            steps = FREE_RUN_STEPS if self.signal.free_run else min(DRIVEN_HORIZONS * horizon, FREE_RUN_STEPS)
        while steps > horizon and 2 * room(steps) < room(horizon):
            steps = steps * 3 // 4
        return max(steps, horizon)

    def _has_room(self, usable: Ints, depth: int) -> bool:
        """Whether a window leaves half of each part usable, and enough examples to fit on."""
        horizon, validated = self.signal.horizon, self._validated
        kept = np.isin(usable, origins(self._values, depth, horizon))
        training = kept[usable + horizon < validated.start]
        validation = kept[(usable + 1 >= validated.start) & (usable + horizon < validated.stop)]
        parts = (training, validation, kept[usable + 1 >= validated.stop])
        enough = depth / 2 if depth <= SHORT_WINDOW else 2 * depth
        return training.sum() >= enough and all(2 * part.sum() >= len(part) for part in parts)


def default_horizon(values: Floats) -> int:
    """16 steps, or fewer if the recording is short or its gaps are close together."""
    rows = len(origins(values, 1, 0))
    return next((h for h in (16, 8, 4, 2) if len(origins(values, h, h)) >= max(30 * h, rows / 4)), 1)


def _fewest(horizon: int) -> int:
    return max(FEWEST, FEWEST_A_STEP * horizon)


def _too_short(values: Floats, horizon: int) -> UserError:
    longest = max((h for h in range(1, horizon) if len(origins(values, 1, h)) >= _fewest(h)), default=0)
    way_out = f"Record more, or use --horizon {longest}." if longest else "Record more."
    if np.isnan(values).any():
        found = f"{len(origins(values, 1, horizon)):,} stretches of {horizon + 1} rows without a gap"
        need = _fewest(horizon)
    else:
        found, need = f"{len(values):,} rows", _fewest(horizon) + horizon
    return UserError(
        f"the recording is too short for a horizon of {horizon}: it has {found} and needs {need:,}. {way_out}"
    )
