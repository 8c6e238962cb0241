"""How well a network settles when its inputs are held."""

import numpy as np

from export.model import Floats, Monomials
from host.training.state.network import Network
from host.training.state.record import Record, Runs
from host.training.state.simulation import STATE_LIMIT, Simulation

HELD_ROWS = 1500  # after each step: more show slower oscillations, and take longer
QUANTILES = (0.1, 0.5, 0.9)  # of each input, to step between
RUNAWAY = 100.0  # the ringing that a network is charged with if it diverges
STRESS = 1.5  # times the record's inputs: a polynomial must survive them, and a harsher test fails good ones


def ringing(network: Network, record: Record) -> float:
    """How far the targets travel after a step of an input, over how far they get: 1 if they never turn back.

    A plant that integrates never settles, so there it is asked of the targets' change.
    """
    levels = np.quantile(record.inputs, QUANTILES, axis=0)
    held = [levels[1]]
    for column in range(levels.shape[1]):
        for level in (0, 1, 2, 1):
            held.append(levels[1].copy())
            held[-1][column] = levels[level, column]
    response = _response(network, record, np.repeat(held, HELD_ROWS, axis=0))
    if not (np.abs(response) < STATE_LIMIT).all() or _blows_up(network, record):
        return RUNAWAY
    steps = response[HELD_ROWS - 1 :].reshape(-1, HELD_ROWS, network.targets)
    travelled = np.abs(np.diff(steps, axis=1)).sum()
    reached = (np.abs(steps[:, -1] - steps[:, 0]).sum() + np.ptp(steps, axis=1).sum()) / 2
    return min((travelled + 1e-9) / (reached + 1e-9), RUNAWAY)


def _blows_up(network: Network, record: Record) -> bool:
    """A cube may overwhelm a state that goes a little further than it did in the record."""
    if not any(isinstance(layer, Monomials) for layer in network.layers):
        return False
    inputs = np.vstack([record.inputs[start : end + 1] for start, end in record.stretches])
    return not (np.abs(_response(network, record, STRESS * inputs)) < STATE_LIMIT).all()


def _response(network: Network, record: Record, inputs: Floats) -> Floats:
    """The targets, or an integrator's changes, from their mean and unclipped by the model's range."""
    last = len(inputs) - 1
    driven = Record(inputs, np.zeros((len(inputs), network.targets)), ((0, last),), record.scaling)
    simulation = Simulation(network, driven, Runs(np.array([[0, 1, 0, last]])))
    limit = np.inf if network.integrating else STATE_LIMIT
    simulation.bounds[:, : network.targets] = [[-limit], [limit]]
    targets = simulation.errors(network.parameters)
    return np.diff(targets, axis=0, prepend=0) if network.integrating else targets
