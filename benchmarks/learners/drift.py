"""A trained Lorenz model, frozen and corrected: when ρ steps from 28 to 32, and when nothing changes."""

from pathlib import Path

import numpy as np

from benchmarks.learners import chip
from export.bundle import load_program
from export.learner import METHODS
from export.model import scoring
from host import metrics
from host.systems import SYSTEMS

BEFORE, AFTER, SEGMENT = 3000, 2000, 500
HORIZON, EVERY = 250, 20


def table(folder: Path) -> chip.Table:
    program, lorenz = load_program(folder), SYSTEMS["lorenz"]
    steady = lorenz.trajectory(2 * BEFORE, seed=1)
    drifted = lorenz.with_parameters(rho=32).trajectory(AFTER + 1, after=steady[BEFORE - 1])
    series, starts = np.concatenate([steady[:BEFORE], drifted]), range(0, AFTER, SEGMENT)
    yield [
        "Learner",
        *(f"RMS, {start:,}–{start + SEGMENT:,}" for start in starts),
        "Horizon without drift, steps",
    ]
    for learner in ("off", *METHODS):
        errors = chip.run(series, program, learner, horizon=1).forecasts[BEFORE:-1, 0] - series[BEFORE + 1 :]
        result = chip.run(steady, program, learner, horizon=HORIZON, every=EVERY)
        whole = result.origins + HORIZON < len(steady)
        horizon = metrics.horizon(
            result.forecasts[whole], scoring.futures(steady, result.origins[whole], HORIZON)
        )
        rms = (np.sqrt(np.mean(errors[start : start + SEGMENT] ** 2)) for start in starts)
        yield [f"`{learner}`", *(f"{value:.3f}" for value in rms), f"{horizon:.1f}"]
