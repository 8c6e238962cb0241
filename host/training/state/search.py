"""Choosing a plant's model: linear starts of several orders grow hidden units, and the worse ones drop out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from host.training.job import Progress
from host.training.state import subspace
from host.training.state.fit import fit, held_out_error
from host.training.state.growth import grown, units
from host.training.state.network import Network
from host.training.state.record import Record, Runs
from host.training.state.stability import ringing
from host.training.state.task import Task

SEARCH_ERRORS = 8000  # that each step of the search takes in: more choose more surely, and take longer
FINAL_ERRORS = 80_000  # the same for the last fit
FREE_STEPS = 1000  # stand for a run without end: more weigh slow drift, and leave fewer runs to learn from
STATES = (1, 2, 3, 4, 5, 7)  # tried beside the targets' own
ROUNDS = ((1, 16), (1, 10), (2, 6), (2, 4), (2, 3), (3, 2), (3, 2), (4, 1))  # units added, and to how many
MOST_WEIGHTS = 220
SIZE_PENALTY = 0.1  # a model twice as large must have 2^-0.1 of the squared error
RINGING_PENALTY = 0.5  # likewise one that rings twice as much
DEBUG = False


@dataclass(frozen=True, eq=False)
class Entry:
    network: Network
    score: float  # the logarithm of its held-out error, with its penalties
    kind: str = "tanh"  # of the units that it grows
    setbacks: int = 0  # rounds in a row that did not improve it


class Search:
    def __init__(self, task: Task, record: Record):
        self.task, self.whole = task, record
        self.steps = FREE_STEPS if task.free_run else task.horizon
        self.record = record.excerpt(SEARCH_ERRORS, max(FREE_STEPS, 2 * self.steps))
        self.parts = runs_for(self.record, self.steps, SEARCH_ERRORS)
        self.random = np.random.default_rng(task.seed)

    def run(self, progress: Progress) -> list[Entry]:
        """Every model that was tried, the best first."""
        progress("linear state space", 0)
        tried = sorted(self._linear(), key=lambda entry: entry.score)
        alive = [replace(entry, kind=kind) for entry in tried for kind in ("tanh", "cubic")]
        for number, (added, kept) in enumerate(ROUNDS):
            progress("nonlinear state space", (1 + number) / (1 + len(ROUNDS)))
            alive = [self._grown(entry, added) for entry in alive[:kept]]
            tried += alive
            alive = [entry for entry in alive if entry.setbacks < 2 and self._room(entry) > 0]
            alive.sort(key=lambda entry: entry.score)
        return sorted(tried, key=lambda entry: entry.score)

    def entry(self, network: Network) -> Entry:
        error = held_out_error(network, self.record, *self.parts)
        rings = ringing(network, self.record)
        penalty = SIZE_PENALTY * np.log(len(network.parameters)) + RINGING_PENALTY * np.log(rings)
        if DEBUG:
            DEBUG(network, error, rings, np.log(error) + penalty)
        return Entry(network, float(np.nan_to_num(np.log(error) + penalty, nan=np.inf)))

    def _linear(self) -> Iterator[Entry]:
        undelayed = (0,) * len(self.task.inputs)
        for delays in dict.fromkeys([undelayed, subspace.dead_times(self.record)]):
            for integrating in False, True:
                start = subspace.Subspace(self.record, delays, True, integrating)
                for states in STATES[:2] if integrating or any(delays) else STATES:
                    network = start.network(states + integrating * (start.targets - 1))
                    network = fit(network, self.record, *runs_for(self.record, 30, 4000), iterations=4)
                    yield self.entry(fit(network, self.record, *self.parts, iterations=12))

    def _grown(self, entry: Entry, added: int) -> Entry:
        added = max(min(added, self._room(entry)), 1)
        network = grown(entry.network, entry.kind, added, self.record, self.parts[0], self.random)
        new = self.entry(fit(network, self.record, *self.parts, iterations=12 + 3 * units(network)))
        return replace(new, kind=entry.kind, setbacks=0 if new.score < entry.score else entry.setbacks + 1)

    def _room(self, entry: Entry) -> int:
        """How many more units it may have."""
        network = entry.network
        each = network.reads + network.order * (1 if entry.kind == "tanh" else 3)
        return ((self.task.max_weights or MOST_WEIGHTS) - network.reads * network.order) // each - units(
            network
        )


def runs_for(record: Record, steps: int, errors: int) -> tuple[Runs, Runs]:
    """The forecasts that are asked for, and short ones from a filter that has only just started."""
    return record.forecasts(steps, errors), record.cold_starts(20, 15, errors // 200)


def refined(network: Network, task: Task, record: Record, iterations: int) -> Network:
    """Fitted to as much of the record as is worth the time."""
    steps = 4 * FREE_STEPS if task.free_run else task.horizon
    record = record.excerpt(FINAL_ERRORS // network.targets, max(4 * FREE_STEPS, 2 * steps))
    errors = max(len(record), SEARCH_ERRORS)
    return fit(network, record, *runs_for(record, steps, errors), iterations=iterations)
