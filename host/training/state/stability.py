"""How well a network settles when its inputs are held."""

import numpy as np

from host.training.state.network import Network
from host.training.state.record import Record, Runs
from host.training.state.simulation import STATE_LIMIT, Simulation

HELD_ROWS = 1500  # after each step: more show slower oscillations, and take longer
QUANTILES = (0.1, 0.5, 0.9)  # of each input, to step between
RUNAWAY = 100.0  # the ringing that a run is charged with if it leaves the model's range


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
    inputs = np.repeat(held, HELD_ROWS, axis=0)
    scaling = record.scaling
    steps = Record(inputs, np.zeros((len(inputs), network.targets)), ((0, len(inputs) - 1),), scaling)
    simulation = Simulation(network, steps, Runs(np.array([[0, 1, 0, len(inputs) - 1]])))
    simulation.bounds[:, : network.targets] = (
        np.inf * np.array([[-1], [1]]) if network.integrating else [[-STATE_LIMIT], [STATE_LIMIT]]
    )
    targets = simulation.errors(network.parameters)
    if network.integrating:
        targets = np.diff(targets, axis=0, prepend=0)
    responses = targets[HELD_ROWS - 1 :].reshape(-1, HELD_ROWS, network.targets)
    travelled = np.abs(np.diff(responses, axis=1)).sum()
    reached = np.abs(responses[:, -1] - responses[:, 0]).sum() + np.ptp(responses, axis=1).sum()
    escaped = not (np.abs(targets) < STATE_LIMIT).all()
    return RUNAWAY if escaped else min((2 * travelled + 1e-9) / (reached + 1e-9), RUNAWAY)
