"""A trained model."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from export import model as graph
from export.choices import Choices
from export.errors import UserError
from export.model import Floats, scoring
from foretick import data
from foretick.data import Folder, Source
from foretick.forecaster import Forecaster

if TYPE_CHECKING:
    from export.bundle import Bundle, Exported
    from host.training import Scores

    Writer = Callable[[Path, bool, Choices], Exported | None]

SETTLING = 8  # contexts of history that a state is filtered over: more take longer, and change little


class Model:
    """What `train` and `load` return. `graph` has its layers and weights."""

    def __init__(
        self, graph: graph.Model, remarks: tuple[str, ...] = (), write: Writer | None = None
    ) -> None:
        self.graph, self.remarks = graph, remarks
        self._writer = write  # training's, which adds its report
        self.name: str = graph.name
        self.channels: tuple[str, ...] = graph.channels
        self.inputs: tuple[str, ...] = tuple(graph.channels[column] for column in graph.input_columns)
        self.targets: tuple[str, ...] = graph.targets
        self.horizon: int = graph.horizon  # the steps that it was trained to forecast
        self.context: int = graph.context  # the rows of history that a forecast reads
        self.dt: float | None = graph.dt  # seconds between samples

    def __repr__(self) -> str:
        inputs = f" from {', '.join(self.inputs)}" if self.inputs else ""
        size = f"horizon {self.horizon}, {self.graph.weights:,} weights"
        return f"<foretick.Model {self.name!r} of {', '.join(self.targets)}{inputs}: {size}>"

    @property
    def scores(self) -> Scores | None:
        """How it did in training, on rows that it did not learn from. None for an imported network."""
        from host.training import Scores

        return Scores.of(self.graph)

    @cached_property
    def compiled(self) -> Bundle:
        """Its integer program: the one last exported or loaded, or else the default one."""
        from export import bundle

        return bundle.Bundle(self.graph, bundle.compiled(self.graph), Choices())

    def forecast(self, history: Source, steps: int | None = None, inputs: Source | None = None) -> Floats:
        """`(steps, targets)`: what follows `history`, in floating point and in the signal's units.

        `history` has every channel, oldest row first. `inputs` has a row for each step; without it the last
        ones are held. `steps` is by default the length of `inputs`, or else the model's horizon.
        """
        graph, past = self.graph, data.history(history, self.graph)
        if len(past) < graph.depth:
            raise UserError(f"the model reads {graph.depth:,} rows of history, and was given {len(past):,}.")
        if np.isnan(past).all():
            raise UserError("every value of the history is missing.")
        steps, ahead = data.ahead(self.horizon, steps, inputs, self.inputs)
        forecast = graph.forecast(
            past[None, self._start(past) :], steps, None if ahead is None else ahead[None]
        )
        return forecast[0][:, graph.target_columns]

    def _start(self, past: Floats) -> int:
        """The last row from which a whole context was measured. A forecast needs nothing before it."""
        context = self.context * (SETTLING if self.graph.states else 1)
        if not np.isnan(past[-context:]).any():
            return max(len(past) - context, 0)
        whole = scoring.origins(past, context, 0)
        return int(whole[-1]) + 1 - context if len(whole) else 0

    def forecaster(
        self,
        learner: str | None = None,
        *,
        centers: int | None = None,
        lags: int | None = None,
        delay: int | None = None,
    ) -> Forecaster:
        """The chip's forecaster, bit for bit. `learner` is "adaptive", "rlms", "off" or as exported."""
        if learner == "off" and (centers or lags or delay):
            raise UserError("centers, lags and delay set up a learner, and the learner is off.")
        compiled = self.compiled
        chosen = Choices(learner=learner, centers=centers, learner_lags=lags, delay=delay).over(
            compiled.choices
        )
        return Forecaster(compiled.program, None if learner == "off" else chosen.correcting(compiled.program))

    def save(self, folder: Folder) -> None:
        """Write the model, with its report if it has just been trained. An export there is renewed."""
        self._write(Path(folder), False, Choices())

    def export(
        self,
        folder: Folder,
        *,
        name: str | None = None,
        bits: int | None = None,
        precision: str | None = None,
        board: str | None = None,
        learner: str | None = None,
        centers: int | None = None,
        lags: int | None = None,
        delay: int | None = None,
    ) -> Exported:
        """`save`, and write ONNX, C and MicroPython. What is not given stays as last exported there."""
        exported = self._write(
            Path(folder), True, Choices(name, bits, precision, board, learner, centers, lags, delay)
        )
        assert exported
        return exported

    def _write(self, folder: Path, export: bool, asked: Choices) -> Exported | None:
        from export import bundle

        exported = (self._writer or partial(bundle.save, self.graph))(folder, export, asked)
        if exported:
            self.compiled = bundle.Bundle(self.graph, exported.program, exported.choices)
        return exported
