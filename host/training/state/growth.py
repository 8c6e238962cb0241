"""Adding hidden units to a network: of many random ones, those that would lower its error most."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from export.model import Floats, Monomials
from host.training.state.fit import Objective
from host.training.state.network import Network, Sums
from host.training.state.record import Record, Runs
from host.training.state.simulation import Simulation

TRIED = 24  # random units to choose from: more find better ones, at the square of the cost
SLOPES = (0.4, 4.0)  # the range of a new unit's slope, per standard deviation of what it reads
SWITCHES, SWITCH_SLOPE = 4, 30.0  # so many of them are nearly the sign of one value
LEAST_DEVIATION = 0.05  # of what a new unit reads; it would be too steep along a value that hardly moves
INNER_SPREAD = 1.0  # the prior of a unit's own weights: larger allows sharper bends
OUTER_SPREAD = {"tanh": 0.5, "cubic": 0.1}  # that of its effect, as a share of a linear weight's


def units(network: Network) -> int:
    return len(network.sums[0].weight) if len(network.layers) > 1 else 0


def grown(
    network: Network,
    kind: str,
    count: int,
    record: Record,
    parts: Sequence[Runs],
    random: np.random.Generator,
) -> Network:
    """With `count` more units, which have no effect yet. A cubic one gives a sum's square and its cube."""
    read = Simulation(network, record, parts[0]).trace()[:, : 1 + network.reads]
    candidates = _random_units(network, kind, read, random)
    trial = _extended(network, kind, candidates, trainable=False)
    objective = Objective(trial, record, *parts)
    errors, jacobian, precision = objective.linearised(trial.parameters, objective(trial.parameters)[1])
    hessian = jacobian.T @ jacobian + np.diag(precision)
    hessian += np.diag(1e-9 * hessian.diagonal())
    gradient = errors.ravel() @ jacobian + precision * trial.parameters

    owner = np.full(
        trial.last.weight.shape, -1
    )  # the candidate that each weight of the last layer belongs to
    owner[:, 1 + trial.reads :] = np.resize(
        np.arange(units(trial)), trial.last.weight.shape[1] - 1 - trial.reads
    )
    owner = owner[trial.last.spread > 0] - units(network)
    owner = np.concatenate([np.full(len(gradient) - len(owner), -1), owner])

    chosen: list[int] = []
    for _ in range(count if np.isfinite(hessian).all() else 0):
        taken = (owner < 0) | np.isin(owner, chosen)
        explained = np.linalg.solve(hessian[np.ix_(taken, taken)], hessian[taken])
        left, slope = hessian - hessian[:, taken] @ explained, gradient - gradient[taken] @ explained
        gains = np.full(TRIED, -np.inf)
        for unit in set(range(TRIED)) - set(chosen):
            own = owner == unit
            gains[unit] = slope[own] @ np.linalg.solve(left[np.ix_(own, own)], slope[own])
        chosen.append(int(gains.argmax()))
    return _extended(network, kind, candidates[chosen or slice(count)], trainable=True)


def _random_units(network: Network, kind: str, read: Floats, random: np.random.Generator) -> Floats:
    """A third read one value, a third all, and a third what a unit that is already there reads."""
    usable = np.flatnonzero(network.last.spread[0, : network.error_columns.start])[1:]
    weight = np.zeros((TRIED, read.shape[1]))
    for unit, row in enumerate(weight):
        if unit % 3 == 0:
            row[usable[unit // 3 % len(usable)]] = 1
        elif unit % 3 == 1 and units(network):
            row[1:] = random.choice(network.sums[0].weight)[1:]
            row[usable] += 0.1 * np.abs(row).max() * random.normal(size=len(usable)) * (kind == "cubic")
        else:
            row[usable] = random.normal(size=len(usable))
    weight /= (read @ weight.T).std(axis=0).clip(min=LEAST_DEVIATION)[:, None]
    if kind == "tanh":
        weight *= np.exp(random.uniform(np.log(SLOPES[0]), np.log(SLOPES[1]), (TRIED, 1)))
        weight[:, 0] = -(weight * random.choice(read, TRIED)).sum(axis=1)
        # Dry friction and backlash switch sharply where one value changes sign.
        switches = random.permutation(usable)[:SWITCHES]
        weight[-len(switches) :] = SWITCH_SLOPE * np.eye(read.shape[1])[switches]
    else:
        weight[:, 0] = -weight @ read.mean(axis=0)
    return weight


def _extended(network: Network, kind: str, new: Floats, trainable: bool) -> Network:
    width, old = 1 + network.reads, units(network)
    spread = np.tile(INNER_SPREAD * (network.last.spread[0, :width] > 0) * trainable, (len(new), 1))
    spread[:, network.error_columns] = 0
    if old:
        new, spread = np.vstack([network.sums[0].weight, new]), np.vstack([network.sums[0].spread, spread])
    total, powers = len(new), 1 if kind == "tanh" else 3

    outer_weight, outer_spread = np.zeros((2, network.order, powers, total))
    outer_weight[:, :, :old] = network.last.weight[:, width:].reshape(network.order, powers, old)
    outer_spread[:] = OUTER_SPREAD[kind] * network.last.spread[:, :1, None]
    if kind == "cubic":
        outer_spread[:, 0] = 0  # the linear path has the first power already
    last = Sums(
        np.hstack([network.last.weight[:, :width], outer_weight.reshape(network.order, -1)]),
        np.hstack([network.last.spread[:, :width], outer_spread.reshape(network.order, -1)]),
    )
    if kind == "tanh":
        return replace(network, layers=(Sums(new, spread, "tanh"), last))
    each = np.arange(total)
    pairs = np.column_stack([np.arange(2 * total), np.tile(each, 2)])
    return replace(network, layers=(Sums(new, spread), Monomials(pairs), last))
