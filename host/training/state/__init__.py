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
from host.training.state.record import Scaling
from host.training.state.search import Search, refined
from host.training.state.task import Task

__all__ = ["Candidate", "Task", "search", "under_feedback"]

FEWEST_ROWS = 60


@dataclass(frozen=True, eq=False)
class Candidate:
    model: Model
    _network: Network
    _task: Task
    _scaling: Scaling

    @property
    def linear(self) -> bool:
        return len(self._network.layers) == 1

    @property
    def label(self) -> str:
        network = self._network
        label = f"{'integrating ' * network.integrating}state space of order {network.order}"
        if self.linear:
            return f"linear {label}"
        count, kind = units(network), network.sums[0].activation or "cubic"
        return f"{label}, {count} {kind} unit{'s' * (count > 1)}"

    def refit(self, pieces: Sequence[Floats]) -> Model:
        record = self._task.record(pieces, self._scaling)
        return to_model(refined(self._network, self._task, record, 15), self._task, record)


def search(task: Task, pieces: Sequence[Floats], progress: Progress = silent) -> list[Candidate]:
    """The best model for `pieces`, then ever smaller ones down to a linear one; none if the rows are too few.

    Each piece is `(rows, channels)` in its own units, and unbroken in time. NaN is a missing value.
    """
    record = task.record(pieces)
    if len(record) < FEWEST_ROWS or not task.inputs:
        return []
    networks = [entry.network for entry in Search(task, record).run(progress)]
    chosen = [refined(networks[0], task, record, 20)]
    linear = next(network for network in networks if len(network.layers) == 1)
    for network in networks:
        if network is linear or 2 * len(network.parameters) <= len(chosen[-1].parameters):
            chosen += [network] * (network is not networks[0])
    return [Candidate(to_model(each, task, record), each, task, record.scaling) for each in chosen]


def under_feedback(task: Task, pieces: Sequence[Floats]) -> bool:
    """Whether a controller seems to have set the inputs from the targets."""
    record = task.record(pieces)
    return len(record) >= FEWEST_ROWS and subspace.under_feedback(record.excerpt(8000, 1000))
