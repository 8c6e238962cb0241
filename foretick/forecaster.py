"""The chip's forecaster, on this computer."""

from __future__ import annotations

from collections.abc import Sequence
from os import fspath
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from device.foretick.measured import Measured, units_for
from export.learner import Settings
from foretick.data import Folder

if TYPE_CHECKING:
    from export.program import Program


class Forecaster(Measured):
    """MicroPython's forecaster around the chip's C, which gives the chip's bits. It takes NumPy's types too.

    `Model.forecaster` and `foretick.learner` make one.
    """

    def __init__(self, program: Program | None, learner: Settings | None, limit: float | None = None) -> None:
        from export.learner import native
        from export.micropython.settings import measured_units

        if program:
            units, targets = measured_units(program.units), program.mask(program.targets)
        else:
            assert learner
            units, targets = units_for(limit, learner.channels), None
        super().__init__(native.Forecaster(program, learner), units, targets)
        self._channels = program.channels if program else ()

    def push(self, values: ArrayLike | None) -> int:
        """Add the newest sample, in which None or NaN is a missing value. Returns the status flags."""
        if values is not None and not isinstance(values, int | float):
            values = _plain(values, self._channels, 1, "a sample")
        return super().push(values)

    def forecast(self, steps: int = 1, inputs: ArrayLike | None = None) -> list[Any]:
        """The targets of the next `steps` samples, given a row of `inputs` for each. None holds the last."""
        if steps < 0:
            raise ValueError(f"steps must not be negative, and is {steps}")
        if inputs is not None:
            names = [self._channels[column] for column in self.inputs] if self._channels else []
            inputs = _plain(inputs, names, 2, "inputs")
        return super().forecast(steps, inputs)

    def checkpoints(self) -> Any:
        return type(self.core)

    def save(self, path: Folder = "learned") -> None:
        super().save(fspath(path))

    def restore(self, path: Folder = "learned") -> bool:
        return super().restore(fspath(path))


def _plain(values: Any, names: Sequence[str], dimensions: int, what: str) -> Any:
    """As Python's own numbers and lists. Values that bear all the `names` are taken by name."""
    if names and hasattr(values, "keys") and all(name in values for name in names):
        values = np.transpose([values[name] for name in names])
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be numbers: {error}") from None
    if array.ndim > dimensions:
        raise ValueError(f"{what} cannot have the shape {array.shape}: that is too many dimensions")
    return array.tolist()
