"""Models that fit a record equally well still differ on other inputs, and their average is better than most.

A chip has room for one. So they simulate inputs that the record lacks, and one learns their average too.
"""

from collections.abc import Sequence

import numpy as np

from host.training.state.network import Network
from host.training.state.record import Record, Runs
from host.training.state.simulation import Simulation

AMPLITUDES = (
    1.0,
    1.7,
)  # of the made-up inputs: larger reach further beyond the record, and take more weights


def simulated(members: Sequence[Network], record: Record) -> Record:
    """The record's inputs, backwards and at each amplitude, with the members' average response."""
    inputs, targets = [], []
    stretches: list[tuple[int, int]] = []
    for amplitude in AMPLITUDES:
        for start, end in record.stretches:
            first = stretches[-1][1] + 1 if stretches else 0
            stretches.append((first, first + end - start))
            inputs.append(amplitude * record.inputs[start : end + 1][::-1])
            targets.append(np.zeros((end + 1 - start, record.targets.shape[1])))
    made = Record(
        np.vstack(inputs),
        np.vstack(targets),
        tuple(stretches),
        record.scaling,
        tuple(start for start, _ in stretches),
    )
    runs = Runs(np.array([(start, start + 1, start, end) for start, end in stretches]))
    responses = np.sort([Simulation(each, made, runs).errors(each.parameters) for each in members], axis=0)
    trimmed = len(members) // 4
    made.targets[runs.rows] = responses[trimmed : len(members) - trimmed].mean(axis=0)
    return made
