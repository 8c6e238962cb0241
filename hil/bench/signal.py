"""The signal that a bench streams, and whether it suits the model."""

from typing import Any

import numpy as np

from export.errors import UserError
from export.model import Floats, Model
from export.recording import Recording, gather
from hil.bench.plan import Plan

SYSTEM_SAMPLES = 10_000
MATCHING_ROWS = 16  # in each stretch that is looked for in both of two series


def recorded(data: Any, model: Model | None, **reading: Any) -> Recording:
    from export.model.matching import read_for  # loads pandas, which a system does without

    return read_for(model, data, **reading) if model else gather(data, **reading)


def simulated(name: str, model: Model | None, plan: Plan, seed: int) -> Recording:
    """A named system, from a start that training never uses. It can take minutes, so refusals come first."""
    from host.systems import SYSTEMS

    if (system := SYSTEMS.get(name)) is None:
        raise UserError(f"there is no system called {name!r}. Choose from {', '.join(SYSTEMS)}.")
    if model and len(model.channels) != len(system.channels):
        raise UserError(
            f"the model takes the channels {', '.join(model.channels)}, and {name} has "
            f"{', '.join(system.channels)}."
        )
    samples = plan.require(plan.samples or SYSTEM_SAMPLES, len(system.channels))
    return Recording(system.channels, system.trajectory(samples, seed))


def overlaps(series: Floats, other: Floats) -> bool:
    """Whether the two have more stretches in common than chance explains.

    A coarse signal repeats itself. Of the stretches that come just twice, chance puts at most half in both.
    """
    ours, theirs = _stretches(series), _stretches(other)
    stretches, counts = np.unique(np.concatenate([ours, theirs]), return_counts=True)
    twice = stretches[counts == 2]
    in_both = np.sum(np.isin(twice, ours) & np.isin(twice, theirs))
    in_one = len(twice) - in_both
    return bool(in_both > 3 * in_one + 2 * MATCHING_ROWS)  # chance matches come in runs


def _stretches(series: Floats) -> np.ndarray:
    """A hash of each run of `MATCHING_ROWS` rows."""
    count = max(len(series) - MATCHING_ROWS + 1, 0)
    bits, hashes = np.ascontiguousarray(series).view(np.uint64), np.zeros(count, np.uint64)
    for column in (bits ^ bits >> 32).T:  # a round number's low bits are all 0
        for row in range(MATCHING_ROWS):
            hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + column[row : row + count]
    return hashes
