"""Training with default settings, and a run on an emulated board or on the host's build of its C."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import foretick
from device.foretick import ANOMALY
from export.choices import Choices
from export.learner import native
from export.model import Floats
from export.program.units import Units

Table = Iterator[list[Any]]  # the headings come first


class Run(NamedTuple):
    alarms: NDArray[np.bool_]  # (rows,)
    forecasts: Floats  # (origins, horizon, channels), one from each row that has a horizon after it
    half_widths: Floats | None  # likewise


@dataclass(frozen=True)
class Chip:
    board: str
    learner: str | None
    models: Path | None

    def train(self, name: str, values: Floats, **options: Any) -> foretick.Model:
        folder = self.models / name if self.models else None
        if folder and folder.exists():
            return foretick.load(folder)
        return foretick.train(values, out=folder, **options)

    def run(self, model: foretick.Model | None, values: Floats, horizon: int = 0) -> Run:
        """With a `horizon`, it asks for every forecast and interval."""
        steps, every = (horizon, 1) if horizon else (1, 100)
        if self.board == "host":
            return self._on_host(model, values, steps, every)
        plan: dict[str, Any] = {"horizon": steps, "every": every, "intervals": bool(horizon)}
        result = foretick.bench(model, values, board=self.board, learner=self.learner, **plan)
        if result.mismatches:
            raise RuntimeError(result.first_mismatch)
        return Run(result.alarms, result.forecasts, result.half_widths)

    def _on_host(self, model: foretick.Model | None, values: Floats, horizon: int, every: int) -> Run:
        choices = Choices(learner=self.learner)
        if model:
            program = model.compiled.program
            settings = None if self.learner == "off" else choices.correcting(model.graph)
            forecaster, units = native.Forecaster(program, settings), program.units
        else:
            forecaster = native.Forecaster(None, choices.alone(values.shape[1], ()))
            units = Units.covering(np.nanmin(values, axis=0), np.nanmax(values, axis=0))
        run = forecaster.run(units.encode(values), horizon, every, intervals=True)
        assert run.widths is not None
        return Run(
            run.status & ANOMALY != 0, units.decode(run.forecasts), units.decode(run.widths) - units.origin
        )
