"""The network of Dercole, Sangiorgio and Schmirander: ELU layers, sized from the attractor, fed back."""

import math
from dataclasses import replace

from host import analysis
from host.training.design import Window
from host.training.families.converged import ConvergedNetwork
from host.training.families.regularised import STRONG, WEAK, Network
from host.training.selection import CLEAN, Candidate, Selection

RESOLUTION = 10  # the paper's r
EFFORT = 0.5  # for a recording; a system gets twice that


def paper_hidden(inputs: int, dimension: float) -> tuple[int, ...]:
    """The paper's rule: n·r neurons a layer, and a layer for each dimension of the attractor, rounded up."""
    return (inputs * RESOLUTION,) * max(1, math.ceil(dimension))


def search(selection: Selection) -> Candidate | None:
    signal, options = selection.history.signal, selection.options
    known = selection.split.attractor
    lags, dimension = known or _measured(selection)
    reads = len(lags) * len(signal.channels)
    hidden = options.hidden or paper_hidden(reads, min(dimension, reads))
    window = Window(lags, dead_times=selection.dead_times)
    fixed = {"resizable": False, "linear_path": False}
    converged = ConvergedNetwork(window, hidden, options.seed, "elu", EFFORT * (2 if known else 1), **fixed)
    if known:
        return selection.enter(replace(converged, jittered=False))
    leader = selection.enter(Network(window, hidden, options.seed, **fixed))
    if not leader or leader.design.window != window:
        return None
    leader = selection.improve(leader, [leader.varied(regime=regime) for regime in (STRONG, WEAK)])
    return selection.improve(leader, [converged]) if leader.first_step < CLEAN else leader


def _measured(selection: Selection) -> tuple[tuple[int, ...], float]:
    """The lags of a recording's delay embedding, and its attractor's dimension."""
    split = selection.split
    found = analysis.geometry((split.before_test or split.training).values)
    estimates = {
        "delay": found.delay,
        "embedding dimension": found.embedding,
        "attractor's dimension": found.dimension,
    }
    for what, estimate in estimates.items():
        if estimate.doubt:
            selection.remarks.append(
                f"The {what}, which sizes the paper's network, is in doubt: {estimate.doubt}."
            )
    delay, count = found.delay.value, found.embedding.value
    room = max(split.depths[-1] + 1 - max((1, *selection.dead_times)), 1)
    return tuple(range(0, min(delay * count, room), delay)), found.dimension.value or 1
