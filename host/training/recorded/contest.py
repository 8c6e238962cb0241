"""Trying designs on the validation parts, and telling a real gain from luck."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from export.errors import UserError
from export.model import Floats, Model
from host.training.budget import Budget
from host.training.intervals import standard_error
from host.training.job import Progress
from host.training.recorded.design import Design
from host.training.recorded.split import Part, Split

THRIFT = 0.005  # ten times the arithmetic has to buy 1.2% of the error
LUCK = 3.0  # over n independent forecasts, a search finds gains of about LUCK / n that are not there
CLEAN = 3e-4  # a one-step error, over the variance, below which the chip's rounding may matter
RESOLUTION = 1e-12  # and one below which nothing else does


@dataclass(frozen=True, eq=False)
class Trial:
    design: Design
    model: Model  # as fitted for the last validation part
    errors: Floats  # (origins, horizon, channels), in the signal's own units
    losses: Floats  # (origins, horizon): mean squared error over the signal's variance
    cycles: int  # of one pass

    @property
    def error(self) -> float:
        return float(self.losses.mean())

    @property
    def clean(self) -> bool:
        return bool(self.losses[:, 0].mean() < CLEAN)

    @property
    def merit(self) -> float:
        """The error, raised a little for the weights stored and the multiplications made. Less is better."""
        passes = -(-self.model.horizon // self.model.steps)
        return (self.error + RESOLUTION) * float(self.model.weights * (passes + 1)) ** THRIFT

    def varied(self, **changes: Any) -> Design:
        return replace(self.design, **changes)


class Contest:
    """Every design tried so far. A design is cut down until it fits the budget, and is never fitted twice."""

    def __init__(self, split: Split, budget: Budget, progress: Progress) -> None:
        self.split, self.budget, self.progress = split, budget, progress
        self.trials: list[Trial] = []
        self.refusal: UserError | None = None  # why the last design to be turned away was
        self.remarks: list[str] = []
        self.done = 0.0
        self._outcomes: dict[Design, Trial | None] = {}

    def best(self, designs: Iterable[Design]) -> Trial | None:
        """None if nothing fits, and then `refusal` says why."""
        return min(filter(None, map(self._enter, designs)), key=lambda trial: trial.merit, default=None)

    def beats(self, rival: Trial, leader: Trial) -> bool:
        """Whether `rival` wins by over a standard error, and by more than the best of many would by luck."""
        gains = (leader.losses - rival.losses).mean(axis=1)
        luck = np.exp(LUCK / self.split.independent)
        return rival.merit * luck < leader.merit and gains.mean() > standard_error(gains)

    def improve(self, leader: Trial, designs: Iterable[Design]) -> Trial:
        rival = self.best(designs)
        return rival if rival and rival.merit < leader.merit else leader

    def challenge(self, leader: Trial, designs: Iterable[Design]) -> Trial:
        """Like `improve`, but luck is not enough to unseat the leader."""
        rivals = [trial for trial in map(self._enter, designs) if trial and self.beats(trial, leader)]
        return min(rivals, key=lambda trial: trial.merit, default=leader)

    def climb(
        self, start: Trial, field: str, ladder: Sequence[Any], size: Callable[[Any], int] = int
    ) -> Trial:
        """Move a field of the design up its ladder, or else down, for as long as each rung is better.

        A rung that takes more weights has to be clearly better.
        """
        leader, now = start, size(getattr(start.design, field))
        for rungs in ([v for v in ladder if size(v) > now], [v for v in ladder[::-1] if size(v) < now]):
            for value in rungs:
                rival = self.improve(leader, [start.varied(**{field: value})])
                larger = rival.model.weights > leader.model.weights
                if rival is leader or (larger and not self.beats(rival, leader)):
                    break
                leader = rival
            if leader is not start:
                break
        return leader

    def errors(self, model: Model, part: Part) -> Floats:
        """Those of the float model or, where rounding could tell, those that the chip would make."""
        if not self.budget.fits(model):
            raise self.budget.refusal(model)
        errors = part.forecasts(model) - part.truth
        if self.split.losses(errors)[:, 0].mean() < CLEAN:
            return part.chip_forecasts(self.budget.settle(model)) - part.truth
        return errors

    def _enter(self, design: Design) -> Trial | None:
        if design not in self._outcomes:
            try:
                self._outcomes[design] = self._trial(design)
            except UserError as refusal:  # it is over the budget or a limit, or cannot be compiled
                self.refusal, smaller = refusal, design.smaller()
                self._outcomes[design] = self._enter(smaller) if smaller else None
        return self._outcomes[design]

    def _trial(self, design: Design) -> Trial:
        parts = self.split.validation
        sketch = design.sketch(parts[-1].history)
        if not self.budget.fits(sketch):
            raise self.budget.refusal(sketch)
        self.progress(str(design), self.done)
        models = [design.fit(part.history) for part in parts]
        errors = np.concatenate([self.errors(model, part) for model, part in zip(models, parts, strict=True)])
        cycles = self.budget.cycles(models[-1])
        self.trials.append(Trial(design, models[-1], errors, self.split.losses(errors), cycles))
        return self.trials[-1]
