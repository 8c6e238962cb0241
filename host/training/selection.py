"""Fitting designs, scoring them on the validation rows, and telling a real gain from luck."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar

from export.errors import UserError
from export.model import Floats, Model
from export.program import Program
from host.training import stability, state, timing
from host.training.budget import Budget, Compiled, rough_cycles, sample_instructions, widest
from host.training.design import Design, Layered, Window
from host.training.job import Options, Progress
from host.training.split import Split

CLEAN = 3e-4  # a one-step error, over the variance, below which the chip's rounding may matter
LOW_NOISE = 3e-3  # and one below which many terms, or second-order training, can pay
# Half the instructions are worth 7% of the squared error, and up to 30% where that may be luck.
WORTH, MOST_WORTH = 0.1, 0.4
RELATIVE_WORTH = 0.15  # the most error that is put down to luck, for a window that never saturates
LONGEST_DEAD_TIME = 256

Sized = TypeVar("Sized", bound=Layered)


@dataclass(eq=False)
class Candidate:
    """A fitted design. Its errors are those of the float model until it is `checked`."""

    design: Design
    model: Model
    compiled: Compiled | None  # under a budget
    cycles: int  # of one pass; without a budget, a rough estimate
    losses: Floats  # for each block of the validation forecasts
    error: float
    first_step: float  # the error of one step
    instructions: float  # roughly, of a push and a whole forecast
    penalty: float  # for those
    checked: bool = False
    fault: str | None = None  # why it must not be chosen

    @property
    def merit(self) -> float:
        """Less is better."""
        return math.inf if self.fault else self.error * self.penalty

    def varied(self, **changes: Any) -> Any:
        """Its design with other fields, or other fields of its window."""
        window = {field.name: changes.pop(field.name) for field in fields(Window) if field.name in changes}
        return replace(self.design, window=replace(self.design.window, **window), **changes)


def leading(*candidates: Candidate | None) -> Candidate | None:
    return min(filter(None, candidates), key=lambda candidate: candidate.merit, default=None)


class Selection:
    """Every design tried so far. A design is cut down until it fits the budget, and is never fitted twice."""

    def __init__(self, split: Split, options: Options, progress: Progress) -> None:
        self.split, self.options, self.progress = split, options, progress
        self.history, self.score = split.training, split.score
        self.budget = Budget(options, len(self.history.signal.channels))
        self.candidates: list[Candidate] = []
        self.refusals: list[UserError] = []
        self.remarks: list[str] = []
        # Until linear models show it to be worse. A driven plant's level says where its inputs will take it.
        self.relative = bool(self.history.wandering.any()) and not split.signal.inputs
        self.stage, self.done = "", 0.0  # for `progress`
        self._outcomes: dict[Design, Candidate | None] = {}

    @cached_property
    def task(self) -> state.Task:
        signal = self.split.signal
        roles = signal.channels, signal.inputs, signal.observed
        return state.Task(signal.name, *roles, signal.horizon, signal.free_run, self.options.seed)

    @cached_property
    def season(self) -> int | None:
        return None if self.split.attractor else timing.season(self.history, self.split.depths[-1])

    @cached_property
    def dead_times(self) -> tuple[int, ...]:
        """A controller sets a row's input from that row's target, and then that input must not be read."""
        if not self.split.signal.inputs:
            return ()
        least = int(state.under_feedback(self.task, self.history.pieces))
        return timing.dead_times(self.history, min(self.split.depths[-1] // 2, LONGEST_DEAD_TIME), least)

    @cached_property
    def embeddings(self) -> list[Window]:
        windows = (Window(lags, dead_times=self.dead_times) for lags in self.split.embeddings)
        return [window for window in windows if window.depth <= self.split.depths[-1]]

    def enter(self, design: Design | None) -> Candidate | None:
        """None if nothing of its kind fits, and then `refusals` says why."""
        if design is None:
            return None
        if design not in self._outcomes:
            try:
                self._outcomes[design] = self._fitted(design)
            except UserError as refusal:  # it is over the budget or a limit, or cannot be compiled
                self.refusals.append(refusal)
                self._outcomes[design] = self.enter(design.smaller())
        return self._outcomes[design]

    def best(self, designs: Iterable[Design | None]) -> Candidate | None:
        return leading(*map(self.enter, designs))

    def improve(self, leader: Candidate, designs: Iterable[Design | None]) -> Candidate:
        return leading(leader, self.best(designs)) or leader

    def challenge(self, leader: Candidate, designs: Iterable[Design | None]) -> Candidate:
        """Like `improve`, but luck is not enough to replace the leader."""
        winners = [each for each in map(self.enter, designs) if each and self.beats(each, leader)]
        return leading(*winners) or leader

    def margin(self, one: Candidate, other: Candidate) -> float:
        """The logarithm of a ratio of their errors that could be luck."""
        return max(self.score.selection_bias, self.score.standard_error(one.losses, other.losses))

    def beats(self, challenger: Candidate, leader: Candidate, margins: float = 1) -> bool:
        return challenger.merit * math.exp(margins * self.margin(challenger, leader)) < leader.merit

    def beats_throughout(self, challenger: Candidate, leader: Candidate) -> bool:
        """In all blocks but one. Gains that are huge in some blocks widen the `margin`, but are no luck."""
        wins = challenger.losses * challenger.penalty < leader.losses * leader.penalty
        is_better = challenger.merit * math.exp(self.score.selection_bias) < leader.merit
        return is_better and bool(wins.sum() >= self.score.blocks - 1)

    def economise(self, leader: Candidate, designs: Iterable[Design], leniency: float) -> Candidate:
        """Take ever cheaper designs, for as long as the saving is worth the loss against the most accurate.

        So many `margin`s of that loss are put down to luck. If negative, they are added to it.
        """
        best = leader
        for design in designs:
            cheaper = self.enter(design)
            if not cheaper or cheaper.instructions >= leader.instructions:
                continue
            saving = math.log(best.instructions / cheaper.instructions)
            allowed = min(WORTH * saving + leniency * self.margin(cheaper, best), MOST_WORTH * saving)
            if cheaper.error > best.error * math.exp(allowed):
                break
            leader = cheaper
            best = cheaper if cheaper.error < best.error else best
        return leader

    def settle_level(self, leader: Candidate) -> Candidate:
        """A window that is relative never saturates, so it stays unless that clearly costs accuracy."""
        if not leader.design.window.relative:
            return leader
        absolute = self.enter(leader.varied(relative=False))
        if not absolute or absolute.model.relative == leader.model.relative:
            return leader
        margin = min(self.margin(absolute, leader), RELATIVE_WORTH)
        return absolute if absolute.error * math.exp(margin) < leader.error else leader

    def is_exact(self, candidate: Candidate | None) -> bool:
        return candidate is not None and not candidate.fault and candidate.error < self.score.exact

    def confirmed(self, leader: Candidate | None, family: type[Design]) -> Candidate | None:
        """`leader` if it holds up on the chip and in a long run, or else the best of its family that does."""
        while leader and not leader.checked:
            before = leader.merit
            self._check(leader)
            if leader.merit > before * math.exp(self.score.selection_bias):
                leader = leading(*(each for each in self.candidates if isinstance(each.design, family)))
        return leader if leader and not leader.fault else None

    def filled(self, design: Sized, layers: int, width: int) -> Sized | None:
        """`design` with as many units as fit in so many layers of up to `width`."""
        hidden = widest(layers, width, lambda hidden: self.fits(replace(design, hidden=hidden)))
        return replace(design, hidden=hidden) if hidden else None

    def fits(self, design: Design) -> bool:
        """Whether its sketch is within the budget."""
        sketch = design.sketch(self.history) if self.budget.limited else None
        refusal = self.budget.refusal(sketch) if sketch else None
        if refusal:
            self.refusals.append(refusal)
        return not refusal

    def first_step(self, model: Model) -> float:
        """The one-step error of a model that is no candidate."""
        return self.score.error(self.score.losses(replace(self.split.validation, steps=1).errors(model)))

    def as_run(self, model: Model, first_step: float, compiled: Compiled | None) -> Model | Program:
        """What to forecast with: the float model or, where rounding could tell, the chip's program."""
        if compiled and (compiled.held or first_step < CLEAN):
            return compiled.program
        return self.budget.finest(model) if first_step < CLEAN else model

    def _fitted(self, design: Design) -> Candidate:
        if not self.fits(design):
            raise self.refusals.pop()
        self.progress(self.stage, self.done)
        model = design.fit(self.history)
        compiled = self.budget.compile(model) if self.budget.limited else None
        errors = self.split.validation.errors(model)
        first_step = self.score.error(self.score.losses(errors[:, :1]))
        # Short words change the ranking too much to be left to the final check.
        if compiled or (model.bits == 16 and first_step < CLEAN):
            run = self.as_run(model, first_step, compiled)
            errors = errors if run is model else self.split.validation.errors(run)
        losses = self.score.losses(errors)
        cycles = compiled.cost.cycles if compiled else rough_cycles(model, wide=first_step < CLEAN)
        instructions = sample_instructions(model)
        error, penalty = self.score.error(losses), instructions**self.score.cost_exponent
        candidate = Candidate(
            design, model, compiled, cycles, losses, error, first_step, instructions, penalty
        )
        self.candidates.append(candidate)
        return candidate

    def _check(self, candidate: Candidate) -> None:
        candidate.checked = True
        candidate.fault = stability.fault(candidate.model, self.split)
        if candidate.fault or candidate.compiled or candidate.first_step >= CLEAN:
            return
        try:
            program = self.budget.finest(candidate.model)
        except UserError as refusal:
            self.refusals.append(refusal)
            candidate.fault = "has no fixed-point form"
            return
        candidate.losses = self.score.losses(self.split.validation.errors(program))
        candidate.error = self.score.error(candidate.losses)
