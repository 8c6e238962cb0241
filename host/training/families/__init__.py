"""The families of models, and the order in which they are tried on any signal."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from export.errors import UserError
from host.training.budget import mildest
from host.training.families import (
    baselines,
    converged,
    flow,
    linear,
    paper,
    polynomial,
    regularised,
    statespace,
)
from host.training.selection import LOW_NOISE, Candidate, Selection, leading

NOISY = 3e-5  # a one-step error above which a polynomial's inputs may be worth filtering
ACCURATE = 3e-3  # an error over the horizon that a network with weight decay does not reach
FAMILY_MARGIN = 0.4  # of the usual margin, for a family against the linear one: each has one try at luck
LATE = 0.1  # after a network with weight decay, a converged one has to promise this share of the error


@dataclass(frozen=True)
class Family:
    name: str
    search: Callable[[Selection, Candidate | None], Candidate | None]  # given the leader so far
    options: tuple[str, ...]  # the values of `--model` under which it takes part
    done: float  # of the whole job once it has been searched, for the progress display


def _error(leader: Candidate | None) -> float:
    return leader.error if leader else math.inf


def _baselines(selection: Selection, leader: Candidate | None) -> Candidate | None:
    return baselines.search(selection)


def _linear(selection: Selection, leader: Candidate | None) -> Candidate | None:
    return linear.search(selection)


def _polynomials(selection: Selection, leader: Candidate | None) -> Candidate | None:
    if selection.options.free_run and selection.options.family == "auto":
        return None  # one may win over the few hundred steps of validation, and yet drift without end
    return polynomial.search(selection)


def _flow(selection: Selection, leader: Candidate | None) -> Candidate | None:
    return flow.search(selection)


def _state(selection: Selection, leader: Candidate | None) -> Candidate | None:
    family = selection.options.family
    is_polynomial = leader and isinstance(leader.design, polynomial.Polynomial)
    needs_filter = leader and is_polynomial and leader.first_step > NOISY
    if not (selection.history.signal.inputs or needs_filter or family == "state"):
        return None
    return statespace.search(selection, linear=family == "linear")


def _networks(selection: Selection, leader: Candidate | None) -> Candidate | None:
    """Converged ones where there is little noise, and regularised ones unless those are accurate already."""
    if leader and isinstance(leader.design, statespace.StateSpace) and leader.model.inputs:
        return None  # it has beaten a polynomial of the same window

    def low_noise() -> bool:
        return min((each.first_step for each in selection.candidates), default=0) < LOW_NOISE

    early = low_noise() or selection.split.attractor is not None
    best = converged.search(selection, _error(leader)) if early else None
    nonlinear = leading(best, leader if leader and not isinstance(leader.design, linear.Linear) else None)
    if _error(nonlinear) > ACCURATE:
        best = leading(best, regularised.search(selection, min(_error(best), _error(leader))))
    if not early and low_noise():
        best = leading(best, converged.search(selection, LATE * min(_error(best), _error(leader))))
    return best


def _paper(selection: Selection, leader: Candidate | None) -> Candidate | None:
    return paper.search(selection)


# From the least likely to surprise on new rows, to the most. A later one has to win clearly.
FAMILIES = (
    Family("linear models", _linear, ("auto", "linear"), 0.1),
    Family("baselines", _baselines, ("auto", "linear"), 0.1),
    Family("polynomials", _polynomials, ("auto", "poly"), 0.2),
    Family("vector fields", _flow, ("auto", "poly"), 0.25),
    Family("models with state", _state, ("auto", "linear", "state"), 0.3),
    Family("networks", _networks, ("auto", "mlp"), 0.8),
    Family("the paper's network", _paper, ("paper",), 0.8),
)


def choose(selection: Selection) -> Candidate:
    """The best model among the families that the options ask for."""
    leader = None
    for family in FAMILIES:
        if selection.options.family in family.options and not selection.is_exact(leader):
            selection.stage = family.name
            found = family.search(selection, leader)
            if found and (not leader or _replaces(selection, found, leader)):
                leader = found
        selection.done = max(selection.done, family.done)
    if not leader:
        raise _nothing_found(selection)
    return leader


def _replaces(selection: Selection, challenger: Candidate, leader: Candidate) -> bool:
    driven = bool(leader.model.inputs)
    if driven and isinstance(challenger.design, statespace.StateSpace):
        return not statespace.outdoes(selection, leader, challenger)
    if isinstance(leader.design, linear.Linear) and not isinstance(challenger.design, baselines.Repetition):
        by_a_margin = selection.beats(challenger, leader, FAMILY_MARGIN)
        return by_a_margin or selection.beats_throughout(challenger, leader)
    if isinstance(challenger.design, baselines.Repetition):  # which is no model to lose to, even by luck
        return challenger.error < leader.error
    return challenger.merit < leader.merit


def _nothing_found(selection: Selection) -> UserError:
    if faults := {each.fault for each in selection.candidates if each.fault}:
        return UserError(f"every model of this kind {' or '.join(sorted(faults))}. Use --model auto.")
    if selection.refusals:
        return mildest(selection.refusals)
    return UserError(
        "no model of this kind suits the signal, which may have too many channels, or too few rows. "
        "Use --model auto."
    )
