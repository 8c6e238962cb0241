"""A trained Lorenz model, frozen and corrected, when ρ steps from 28 to 32. It runs the host's build."""

from pathlib import Path

import numpy as np

from benchmarks.learners import chip
from export.bundle import load_program
from export.learner import METHODS, choose, native
from export.model import Floats
from host.systems import SYSTEMS

BEFORE, AFTER, SEGMENT = 3000, 3000, 500
STEPS = 1, 10
SEEDS = range(1, 9)


def _series(seed: int) -> Floats:
    lorenz = SYSTEMS["lorenz"]
    steady = lorenz.trajectory(BEFORE, seed=seed)
    drifted = lorenz.with_parameters(rho=32).trajectory(AFTER + max(STEPS), after=steady[-1])
    return np.concatenate([steady, drifted])


def table(folder: Path) -> chip.Table:
    """The RMS error by samples since the step, as a mean over the seeds."""
    program, series = load_program(folder), np.array([_series(seed) for seed in SEEDS])
    yield ["Learner", "Step", *(f"{start:,}–{start + SEGMENT:,}" for start in range(0, AFTER, SEGMENT))]
    for method in ("off", *METHODS):
        settings = None if method == "off" else choose(method, 3, program=program)
        runs = [
            native.Forecaster(program, settings).run(program.units.encode(each), max(STEPS))
            for each in series
        ]
        forecasts = program.units.decode(np.array([run.forecasts[BEFORE:][:AFTER] for run in runs]))
        for step in STEPS:
            errors = forecasts[:, :, step - 1] - series[:, BEFORE + step :][:, :AFTER]
            rms = np.sqrt(np.mean(errors.reshape(len(SEEDS), AFTER // SEGMENT, -1) ** 2, axis=2))
            yield [f"`{method}`", str(step), *(f"{value:#.3g}" for value in rms.mean(axis=0))]
