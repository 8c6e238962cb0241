"""Models with state: a learned filter where the targets are measured, and a simulation where they are not.

docs/design/state-models.md explains the form, the objective and the search.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from export.model import Floats, Model
from host.training.job import Progress, silent
from host.training.state import subspace
from host.training.state.conversion import to_model
from host.training.state.dynamics import filter_for
from host.training.state.network import Network
from host.training.state.search import Outcome, best_outcome
from host.training.state.task import Task
from host.training.state.trial import refined

__all__ = ["Candidate", "Task", "search", "under_feedback"]

FEWEST_ROWS = 60
MOST_LINEAR_WEIGHTS = 300  # of the smallest model; a search's time grows as the cube of that
SHORT_RECORD = 5000  # rows; below this, more rows may change which model is best, and a search takes seconds


@dataclass(frozen=True, eq=False)
class Candidate:
    model: Model
    refit: Callable[[Sequence[Floats]], Model]  # on more rows

    @property
    def label(self) -> str:
        return str(self.model.notes["kind"])

    @property
    def linear(self) -> bool:
        return len(self.model.layers) == 1


def search(task: Task, pieces: Sequence[Floats], progress: Progress = silent) -> list[Candidate]:
    """The best model for `pieces`, then ever smaller ones down to a linear one.

    Each piece is `(rows, channels)` in its own units, and unbroken in time. NaN is a missing value.
    There are none for too few rows or too many channels, or for a signal with no input that is linear.
    """
    record = task.record(pieces)
    if len(record) < FEWEST_ROWS:
        return []
    if not task.inputs:
        network = filter_for(record, progress)
        if network is None:
            return []
        model = to_model(network, task, record)
        return [Candidate(model, partial(_searched_again, task, model))]

    count = record.targets.shape[1]
    if 2 * count * len(task.channels) > MOST_LINEAR_WEIGHTS:
        return []
    outcome = best_outcome(task, record, progress)
    candidates = []
    for network in outcome.networks:
        model = to_model(network, task, record)
        if network is outcome.networks[0] and len(record) < SHORT_RECORD:
            refit = partial(_searched_again, task, model)
        else:
            refit = partial(_refitted, task, network, outcome)
        candidates.append(Candidate(model, refit))
    return candidates


def under_feedback(task: Task, pieces: Sequence[Floats]) -> bool:
    """Whether a controller seems to have set the inputs from the targets."""
    record = task.record(pieces)
    return len(record) >= FEWEST_ROWS and subspace.under_feedback(record)


def _searched_again(task: Task, model: Model, pieces: Sequence[Floats]) -> Model:
    found = search(task, pieces)
    return found[0].model if found else model


def _refitted(task: Task, network: Network, outcome: Outcome, pieces: Sequence[Floats]) -> Model:
    dead_time = max(lag for lag, _ in network.taps)
    record = task.record(pieces, outcome.record.scaling).after_dead_time(dead_time)
    return to_model(refined(network, record, outcome.steps, outcome.made), task, record)
