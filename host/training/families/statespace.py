"""The models of `host.training.state`, as candidates."""

from dataclasses import dataclass, field, replace

import numpy as np

from export.model import Model
from host.training import state
from host.training.design import Design, Window
from host.training.history import History
from host.training.job import within
from host.training.selection import Candidate, Selection, leading

# A model with state extrapolates best to commands that were not logged, which validation cannot show. Another
# has to get the squared error down to this share; on a few long runs, luck alone may halve it.
PREFERENCE, FREE_RUN_PREFERENCE = 0.5, 0.1
# A log of a few steps is validated on one or two responses, which a model with wrong gains may fit by luck.
FEWEST_CHANGES = 8  # of each input in the training rows, for validation to overrule the state search


@dataclass(frozen=True)
class StateSpace(Design):
    found: state.Candidate
    searched: History = field(compare=False)  # the rows that it was found on

    @property
    def kind(self) -> str:
        return self.found.label

    def fit(self, history: History) -> Model:
        model = self.found.model if history is self.searched else self.found.refit(history.pieces)
        fields = history.signal.fields()
        fields["bits"] = history.signal.bits or model.bits
        return replace(model, **fields)

    def __str__(self) -> str:
        return self.kind


def search(selection: Selection, linear: bool = False) -> Candidate | None:
    """Their own search has chosen on held-out runs, so its choice stands unless it is over the budget."""
    history = selection.history
    progress = within(selection.progress, selection.done, 0.7)
    task = replace(selection.task, max_weights=1) if linear else selection.task  # no room for any unit
    found = state.search(task, history.pieces, progress)
    selection.done = 0.7
    designs = [StateSpace(Window((0,)), each, history) for each in found if each.linear or not linear]
    first, *smaller = [selection.enter(design) for design in designs] or [None]
    other = leading(*smaller)
    if other and (not first or outdoes(selection, other, first)):
        first = other
    return selection.confirmed(first, StateSpace)


def outdoes(selection: Selection, other: Candidate, own: Candidate) -> bool:
    """Whether `other` is so much better on validation as to overrule the state search's `own` choice."""
    inputs = selection.history.rows[:, own.model.input_columns]
    if (np.abs(np.diff(inputs, axis=0)) > 0).sum(axis=0).min() < FEWEST_CHANGES:
        return False
    share = FREE_RUN_PREFERENCE if own.model.free_run else PREFERENCE
    return other.error < share * own.error and selection.beats(other, own)
