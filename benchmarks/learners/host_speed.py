"""The host's forecaster against release 0.2.0's: processor time for a push and a one-step forecast.

That release runs this file too, as a script, so its imports are of names that both have.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from export import reference
from export.bundle import load_program
from export.learner import Settings, choose
from export.model import Ints
from export.program import Program
from host.systems import SYSTEMS

SAMPLES = 2000


def _cases(model: Path) -> Iterator[tuple[str, Program | None, Settings, Ints]]:
    """On Lorenz with another ρ than the model's, so that a learner that corrects it is awake."""
    program = load_program(model)
    samples = program.units.encode(SYSTEMS["lorenz"].with_parameters(rho=32).trajectory(SAMPLES, seed=1))
    yield "`adaptive` alone", None, choose("adaptive", 1), samples[:, :1]
    yield "`rlms` alone", None, choose("rlms", 1), samples[:, :1]
    yield "`adaptive` correcting a model", program, choose("adaptive", 3, corrects=True), samples


def _call_by_call(forecaster: Any, samples: Ints) -> float:
    """Microseconds a sample."""
    rows, row = samples.tolist(), [0] * samples.shape[1]
    began = time.process_time()
    for sample in rows:
        forecaster.push(sample)
        forecaster.next(row)
    return (time.process_time() - began) / len(rows) * 1e6


def table(model: Path, release: Path) -> Iterator[list[str]]:
    from export.learner import native

    earlier = subprocess.check_output(
        [sys.executable, "-P", __file__, model.resolve()],
        env=os.environ | {"PYTHONPATH": str(release.resolve())},
    )
    yield ["Forecaster", "Release 0.2.0", "Call by call", "Faster by", "A whole run", "Faster by"]
    for (name, program, settings, samples), before in zip(_cases(model), json.loads(earlier), strict=True):
        forecaster = native.Forecaster(program, settings)
        calls = _call_by_call(forecaster, samples)
        forecaster.reset()
        began = time.process_time()
        forecaster.run(samples)
        whole = (time.process_time() - began) / len(samples) * 1e6
        now = [text for each in (calls, whole) for text in (f"{each:.1f}", f"{before / each:.0f}×")]
        yield [name, f"{before:.0f}", *now]


if __name__ == "__main__":
    times = [
        _call_by_call(settings.reference(program and reference.Predictor(program)), samples)
        for _, program, settings, samples in _cases(Path(sys.argv[1]))
    ]
    print(json.dumps(times))
