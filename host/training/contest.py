"""Scoring candidate models as the chip would run them, and keeping the best."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from export.cost import Cost
from export.errors import UserError
from export.model import Layer, Model
from export.program import Program
from export.quantise import quantise
from host import metrics
from host.training.budget import Budget, over_budget
from host.training.job import Options
from host.training.samples import Samples

TIE = math.exp(2 * 0.1)  # the ratio of squared errors that is worth 0.1 Lyapunov times


def judged_steps(lyapunov_time: float | None) -> int:
    """How far ahead candidates are compared: enough for errors that do not grow to have died away."""
    return min(math.ceil(1.5 * lyapunov_time), 50) if lyapunov_time else 10


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    model: Model
    program: Program
    cost: Cost
    error: float


class Contest:
    """A candidate's error is the typical one of its integer forecasts of the validation samples."""

    def __init__(self, samples: Samples, lyapunov_time: float | None, options: Options) -> None:
        self.samples, self.budget = samples, Budget(options)
        self.steps = judged_steps(lyapunov_time)
        self.candidates: list[Candidate] = []
        self.refusals: list[UserError] = []
        self._fields: dict[str, Any] = {"lyapunov_time": lyapunov_time, "horizon": options.horizon or 10}

    def model(self, layers: tuple[Layer, ...], lags: tuple[int, ...], bits: int | None) -> Model:
        """With an interval that is yet to be calibrated, since it takes flash too."""
        interval = np.zeros((self._fields["horizon"], len(self.samples.system.channels)))
        return replace(self.samples.model(layers, lags), bits=bits, interval=interval, **self._fields)

    def admits(self, model: Model) -> tuple[Program, Cost] | None:
        """The compiled model and its cost, unless it does not compile or is over the budget."""
        try:
            program = quantise(model)
        except UserError as refusal:
            self.refusals.append(refusal)
            return None
        cost = self.budget.cost(program)
        if excess := self.budget.excess(cost):
            self.refusals.append(over_budget(excess))
            return None
        return program, cost

    def enter(self, name: str, model: Model) -> Candidate | None:
        if not (admitted := self.admits(model)):
            return None
        program, cost = admitted
        forecasts, truth = metrics.fixed_point_forecasts(program, self.samples.validation, self.steps, 1000)
        error = metrics.typical_error(forecasts, truth)
        if len(model.lags) > len(self.samples.system.lags):
            name += f", {len(model.lags)} lags"
        self.candidates.append(Candidate(f"{name}, {program.bits}-bit", model, program, cost, error))
        return self.candidates[-1]

    @property
    def least_error(self) -> float:
        return min((candidate.error for candidate in self.candidates), default=math.inf)

    def winner(self) -> Candidate:
        """The cheapest of those that tie for the least error."""
        if not self.candidates:
            raise self.refusals[-1]
        tied = [candidate for candidate in self.candidates if candidate.error <= TIE * self.least_error]
        return min(tied, key=lambda candidate: candidate.cost.cycles)
