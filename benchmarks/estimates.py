"""What the analysis finds in the first channel of each system, beside what the system's equations give."""

from collections.abc import Iterator

import numpy as np

from benchmarks.markdown import print_table
from host.analysis import geometry
from host.analysis.estimate import Estimate
from host.systems import SYSTEMS
from host.systems.lyapunov import attractor

SAMPLES, SEED = 10_000, 11
HEADINGS = ("System", "Noise", "Delay", "Embedding", "Dimension", "By equations", "Exponent", "By equations")


def shown(estimate: Estimate[float | None]) -> str:
    return "none" if estimate.value is None else f"{estimate.value:.3g}" + ("" if estimate.trusted else " ?")


def rows() -> Iterator[list[str]]:
    for name, system in SYSTEMS.items():
        if system.inputs:
            continue
        clean, exact = system.trajectory(SAMPLES, SEED)[:, :1], attractor(system)
        noise = clean.std() * np.random.default_rng(SEED).normal(size=clean.shape)
        for share in (0, 0.01, 0.05, 0.2) if name == "lorenz" else (0,):
            found = geometry(clean + share * noise)
            cells = [name, f"{share:.0%}", *map(shown, (found.delay, found.embedding, found.dimension))]
            cells += [f"{exact.dimension:.3g}", shown(found.lyapunov), f"{1 / exact.lyapunov_time:.3g}"]
            yield cells


if __name__ == "__main__":
    print_table(HEADINGS, rows())
