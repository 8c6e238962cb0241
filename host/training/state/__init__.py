"""Models with state: a learned filter where the targets are measured, and a simulation where they are not.

docs/design/state-models.md explains the form, the objective and the search.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from export.model import Floats, Model
from host.training.job import Progress, silent
from host.training.state import subspace
from host.training.state.conversion import to_model
from host.training.state.growth import units
from host.training.state.network import Network
from host.training.state.search import Outcome, best_outcome, refined
from host.training.state.task import Task

__all__ = ["Candidate", "Task", "search", "under_feedback"]

FEWEST_ROWS = 60
SHORT_RECORD = 5000  # rows; below this, more rows may change which model is best, and a search takes seconds


@dataclass(frozen=True, eq=False)
class Candidate:
    model: Model
    _network: Network
    _task: Task
    _outcome: Outcome

    @property
    def linear(self) -> bool:
        return len(self._network.layers) == 1

    @property
    def label(self) -> str:
        network = self._network
        label = f"{'integrating ' if network.integrating else ''}state space of order {network.order}"
        if self.linear:
            return f"linear {label}"
        count, kind = units(network), network.sums[0].activation or "cubic"
        return f"{label}, {count} {kind} unit{'s' if count > 1 else ''}"

    def refit(self, pieces: Sequence[Floats]) -> Model:
        """On more rows. On a short record, the search's own choice is made again."""
        task, outcome = self._task, self._outcome
        record = task.record(pieces, outcome.record.scaling)
        if self._network is outcome.networks[0] and len(outcome.record) < min(len(record), SHORT_RECORD):
            return search(task, pieces)[0].model
        return to_model(refined(self._network, record, outcome.steps, outcome.made), task, record)


def search(task: Task, pieces: Sequence[Floats], progress: Progress = silent) -> list[Candidate]:
    """The best model for `pieces`, then ever smaller ones down to a linear one; none if the rows are too few.

    Each piece is `(rows, channels)` in its own units, and unbroken in time. NaN is a missing value.
    """
    record = task.record(pieces)
    if len(record) < FEWEST_ROWS or not task.inputs:
        return []
    outcome = best_outcome(task, record, progress)
    return [Candidate(to_model(each, task, record), each, task, outcome) for each in outcome.networks]


def under_feedback(task: Task, pieces: Sequence[Floats]) -> bool:
    """Whether a controller seems to have set the inputs from the targets."""
    record = task.record(pieces)
    return len(record) >= FEWEST_ROWS and subspace.under_feedback(record)
