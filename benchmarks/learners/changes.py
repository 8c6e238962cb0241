"""What the default learner gains when a recording changes after a calm stretch. It runs the host's build."""

from pathlib import Path

import numpy as np

from benchmarks.learners import chip
from export.bundle import load_program
from export.recording import read
from tests.device.drifts import CHANGES, rms, step_errors

ROWS = 6000  # the last of each recording. The change comes after a third of them


def table(data: Path, models: Path) -> chip.Table:
    """The first step's RMS error over the model's own, as a geometric mean over the channels."""
    yield ["Series", *(name.capitalize() for name in CHANGES)]
    for path in sorted(data.glob("*.csv")):
        if not (models / path.stem).is_dir():
            continue
        program, values = load_program(models / path.stem), read(path).values[-ROWS:]
        calm, ratios = len(values) // 3, []
        for change in CHANGES.values():
            series = np.concatenate([values[:calm], change(values)[calm:]])
            errors, alone, _ = step_errors(program, "adaptive", series, 1, skip=calm)
            ratios.append(np.exp(np.log(rms(errors) / rms(alone)).mean()))
        yield [path.stem, *(f"{ratio:.2f}" for ratio in ratios)]
