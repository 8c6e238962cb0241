"""The signal that a bench streams, and whether it suits the model."""

from typing import Any

import numpy as np

from export.errors import UserError
from export.model import Floats, Model
from export.recording import Recording, gather
from hil.bench.plan import Plan

SYSTEM_SAMPLES = 10_000
MATCHING_ROWS = 16  # in a row, and equal bit for bit, show that two series are one


def recorded(data: Any, model: Model | None, **reading: Any) -> Recording:
    """The `data`, as the model's channels. A period or unit that is known to differ from its is refused."""
    # These load pandas, which a system does without.
    from export.recording.measures import unit_of
    from export.recording.reading import PERIOD_TOLERANCE

    recording = gather(data, expected=model.channels if model else None, **reading)
    if model is None:
        return recording
    if model.dt and recording.dt and abs(np.log(recording.dt / model.dt)) > np.log1p(PERIOD_TOLERANCE):
        raise UserError(
            f"the model takes a sample every {model.dt:g} s ({1 / model.dt:g} Hz), and the recording has one "
            f"every {recording.dt:g} s ({1 / recording.dt:g} Hz). Give a recording at the model's rate, or "
            f"train on this one. If its times are wrong, give --time none --period {model.dt:g}."
        )
    units = model.notes.get("units") or [unit_of(channel, "") for channel in model.channels]
    for channel, trained, found in zip(model.channels, units, recording.units or (), strict=False):
        if trained and found and trained != found:
            raise UserError(
                f"the model takes {channel!r} in {trained}, and the recording gives it in {found}. "
                f"Convert it to {trained}, or train on this recording."
            )
    return recording


def simulated(name: str, model: Model | None, plan: Plan, seed: int) -> Recording:
    """A named system, from a start that training never uses. It can take minutes, so refusals come first."""
    from host.systems import SYSTEMS

    if (system := SYSTEMS.get(name)) is None:
        raise UserError(f"there is no system called {name!r}. Choose from {', '.join(SYSTEMS)}.")
    if model and len(model.channels) != len(system.channels):
        takes = f"{len(model.channels)} channel{'s' * (len(model.channels) > 1)}"
        raise UserError(f"the model takes {takes}, and the signal has {len(system.channels)}.")
    samples = plan.require(plan.samples or SYSTEM_SAMPLES, len(system.channels))
    return Recording(system.channels, system.trajectory(samples, seed))


def overlaps(series: Floats, other: Floats) -> bool:
    """Whether the two have a stretch of varying rows in common."""
    return bool(np.isin(_stretches(other), _stretches(series)).any())


def _stretches(series: Floats) -> np.ndarray:
    """A hash of each run of `MATCHING_ROWS` rows, in most of which the signal moves."""
    count = max(len(series) - MATCHING_ROWS + 1, 0)
    moves = np.cumsum(np.abs(np.diff(series, axis=0, prepend=series[:1])).sum(axis=1) > 0)
    lively = moves[MATCHING_ROWS - 1 :] - moves[:count] > MATCHING_ROWS // 2
    bits, hashes = np.ascontiguousarray(series).view(np.uint64), np.zeros(count, np.uint64)
    for column in (bits ^ bits >> 32).T:  # a round number's low bits are all 0
        for row in range(MATCHING_ROWS):
            hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + column[row : row + count]
    return hashes[lively]
