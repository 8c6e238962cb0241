"""Choosing a plant's model: linear starts of several orders grow hidden units, and the worse drop out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from host.training.job import Progress, within
from host.training.state import committee, subspace
from host.training.state.fit import held_out_error
from host.training.state.growth import grown, units
from host.training.state.network import Network
from host.training.state.record import Record
from host.training.state.task import Task
from host.training.state.trial import FINALIST_ERRORS, FREE_STEPS, SEARCH_ERRORS, Entry, Trial, refined

FIRST_STEPS = 30  # a start is first fitted to forecasts this short, whose error has fewer local minima
STATES = (1, 2, 3, 5, 7)  # tried beside the targets' own
ROUNDS = ((1, 14), (1, 9), (2, 6), (2, 4), (3, 3), (3, 2), (4, 1))  # the units added, and to how many models
HOPELESS = 20.0  # a model with this many times the best one's squared error stops growing
PROGRESS = 0.03  # the fall in its score without which a round counts as a setback; two end its growth
DELAY_MARGIN = 0.2  # in score; a wider one lets more doubtful dead times into the race
MOST_WEIGHTS = 220  # about 600 instructions a pass on a Cortex-M4; several targets get twice as many
FINALISTS = 9  # more make a steadier committee, and take longer
FINALIST_MARGIN = 0.15, 10.0  # a finalist's score is within a + b / sqrt(independent inputs) of the best
STUDENTS = 4  # finalists that try to learn the committee's average
FAIR_ERROR = 0.01  # under feedback, a one-step fit whose error is below this share of the variance is kept
MISFIT = 20.0  # and so is one within this factor of the other fit, which gained 11 times by bias in trials


@dataclass(frozen=True, eq=False)
class Outcome:
    networks: list[Network]  # the best, then ever smaller ones down to a linear one
    record: Record
    steps: int  # of the forecasts that they were fitted to
    made: Record | None  # the committee's simulation


class Search:
    def __init__(self, task: Task, record: Record, steps: int, direct: bool):
        self.task, self.steps, self.direct = task, steps, direct
        self.guessed_delays = subspace.dead_times(record.excerpt(SEARCH_ERRORS, FREE_STEPS), direct)
        self.record = record.after_dead_time(max(self.guessed_delays))
        self.trial = Trial(self.record, self.steps, SEARCH_ERRORS)
        self.random = np.random.default_rng(task.seed)

    def run(self, progress: Progress) -> Outcome:
        tried = self._race(progress)
        best, made = self._final(tried)
        best = refined(best, self.record, self.steps, made)
        linear = next(entry.network for entry in tried if not units(entry.network))
        chosen = [best]
        for network in (entry.network for entry in tried):
            smaller = 2 * len(network.parameters) <= len(chosen[-1].parameters)
            if units(chosen[-1]) and (network is linear or (smaller and units(network))):
                chosen.append(network)
        return Outcome(chosen, self.record, self.steps, made)

    def _race(self, progress: Progress) -> list[Entry]:
        """Every model that was tried, the best first."""
        progress("linear state space", 0)
        tried = _ranked(self._linear())
        starts = [(entry, kind) for entry in tried for kind in ("tanh", "cubic")]
        alive = [replace(entry, kind=kind, line=line) for line, (entry, kind) in enumerate(starts)]
        for number, (added, kept) in enumerate(ROUNDS):
            progress("nonlinear state space", (1 + number) / (1 + len(ROUNDS)))
            alive = [entry for entry in alive if entry.setbacks < 2 and self._room(entry) > 0]
            alive = _ranked(self._grown(entry, added) for entry in alive[:kept])
            tried = _ranked([*tried, *alive])
            if number:
                alive = [entry for entry in alive if entry.score < tried[0].score + np.log(HOPELESS)]
        return tried

    def _final(self, tried: list[Entry]) -> tuple[Network, Record | None]:
        """The winner, and the committee's simulation that it has learned from, if there was a committee."""
        margin = FINALIST_MARGIN[0] + FINALIST_MARGIN[1] / np.sqrt(self.trial.moves)
        lines = [entry.line for entry in tried]  # a line's models share their luck, so only its best counts
        firsts = [entry for place, entry in enumerate(tried) if lines.index(entry.line) == place]
        finalists = [entry for entry in firsts[:FINALISTS] if entry.score <= tried[0].score + margin]
        long = len(self.record) > len(self.trial.record)
        if long:
            trial = Trial(self.record, self.steps, FINALIST_ERRORS)
            finalists = _ranked(trial.entry(trial.fit(entry.network, 8)) for entry in finalists)
            finalists = [entry for entry in finalists if entry.score <= finalists[0].score + margin]
        best = finalists[0].network
        members = [entry.network for entry in finalists if entry.network.integrating == best.integrating]
        if len(members) < 3 or best.integrating or not units(best):
            return best, None
        made = committee.simulated(members, self.trial.record)
        trial = Trial(self.record, self.steps, FINALIST_ERRORS if long else SEARCH_ERRORS, made)
        students = [trial.fit(network, 12) for network in members[:STUDENTS]]
        return _ranked(trial.entry(each, held_out=False) for each in students)[0].network, made

    def _linear(self) -> list[Entry]:
        """Plain and integrating starts; with dead time too, if that helps."""
        undelayed = (0,) * len(self.task.inputs)
        plain = self._starts(undelayed, False, STATES)
        integrating_starts = self._starts(undelayed, True, STATES[:2])
        entries = plain + integrating_starts
        integrating = _ranked(entries)[0].network.integrating
        delays, score = self._dead_times(integrating)
        # A linear model's error may hide what a long dead time gains, so that need only not lose.
        margin = DELAY_MARGIN if max(delays) > STATES[-1] else -PROGRESS
        alike = (integrating_starts if integrating else plain)[1]
        if any(delays) and score < alike.score + margin:
            entries += self._starts(delays, integrating, STATES[: 2 if integrating else 4])
        return entries

    def _starts(self, delays: tuple[int, ...], integrating: bool, states: Iterable[int]) -> list[Entry]:
        start = subspace.Subspace(self.trial.record, delays, self.direct, integrating)
        first = Trial(self.trial.record, min(self.steps, FIRST_STEPS), SEARCH_ERRORS // 2)
        networks = [start.network(each + integrating * (start.targets - 1)) for each in states]
        return [self.trial.entry(self.trial.fit(first.fit(network, 4), 10)) for network in networks]

    def _dead_times(self, integrating: bool) -> tuple[tuple[int, ...], float]:
        """A regression's guess, which runs late, is shifted in ever smaller moves while that helps."""
        delays = list(self.guessed_delays)
        (best,) = self._starts(tuple(delays), integrating, STATES[1:2])
        for column in range(len(delays)):
            move = -max(delays[column] // 8, 1)
            while move and delays[column] + move > 0:
                taps = tuple((lag + move * (each == column), each) for lag, each in best.network.taps)
                moved = self.trial.entry(self.trial.fit(replace(best.network, taps=taps), 5))
                if moved.score < best.score:
                    best, delays[column] = moved, delays[column] + move
                else:
                    move = int(move / 2)
        return tuple(delays), best.score

    def _grown(self, entry: Entry, added: int) -> Entry:
        trial = self.trial
        added = min(added, self._room(entry))
        network = grown(entry.network, entry.kind, added, trial.record, trial.parts, self.random)
        new = trial.entry(trial.fit(network, 12 + 3 * units(network)))
        setbacks = entry.setbacks + (new.score > entry.score - PROGRESS)
        return replace(entry, network=new.network, score=new.score, setbacks=setbacks)

    def _room(self, entry: Entry) -> int:
        """How many more units it may have."""
        network = entry.network
        each = network.reads + network.order * (1 if entry.kind == "tanh" else 3)
        most = self.task.max_weights or MOST_WEIGHTS * min(network.targets, 2)
        return (most - network.reads * network.order) // each - units(network)


def best_outcome(task: Task, record: Record, progress: Progress) -> Outcome:
    """Under feedback, later inputs betray later disturbances, and a fit to several steps learns that.

    A fit to one step does not, so it is preferred there, unless it is far worse at what was asked for.
    """
    steps = FREE_STEPS if task.free_run else task.horizon
    if not subspace.under_feedback(record):
        return Search(task, record, steps, direct=True).run(progress)
    unbiased = Search(task, record, 1, direct=False).run(within(progress, 0, 0.5))
    trial = Trial(record, steps, SEARCH_ERRORS)
    error = held_out_error(unbiased.networks[0], trial.record, *trial.parts)
    if steps == 1 or error < FAIR_ERROR:
        return unbiased
    asked = Search(task, record, steps, direct=False).run(within(progress, 0.5, 1))
    asked_error = held_out_error(asked.networks[0], trial.record, *trial.parts)
    return asked if MISFIT * asked_error < error else unbiased


def _ranked(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.score)
