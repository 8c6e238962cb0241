"""What an export was asked for. It is kept in the folder, for the next export and for the bench."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from export.base import limits
from export.errors import UserError
from export.learner import METHODS, Settings, choose
from export.model import roles
from export.program import Program

FILE = ".export-choices.json"


@dataclass(frozen=True)
class Choices:
    """The options of `python -m export`. None leaves one to its default."""

    name: str | None = None
    bits: int | None = None
    precision: str | None = None
    board: str | None = None
    learner: str | None = None
    centers: int | None = None
    learner_lags: int | None = None
    delay: int | None = None

    def over(self, earlier: "Choices") -> "Choices":
        """These choices, and the `earlier` ones that they neither repeat nor contradict."""
        if self.bits or self.precision:
            earlier = replace(earlier, bits=None, precision=None)
        if self.learner not in (None, earlier.learner or METHODS[0]):
            earlier = replace(earlier, centers=None, learner_lags=None, delay=None)
        return replace(earlier, **self.given())

    def given(self) -> dict[str, Any]:
        return {field: value for field, value in asdict(self).items() if value is not None}

    def correcting(self, program: Program) -> Settings:
        """The learner that they ask for, behind this model."""
        return self._settings(len(program.channels), program=program)

    def alone(self, channels: int, inputs: roles.Names = None) -> Settings:
        """The learner that they ask for, with no model. Its `inputs` go by number from 1."""
        limits.require("the number of channels", channels, limits.CHANNELS)
        names = [f"x{number + 1}" for number in range(channels)]
        return self._settings(channels, inputs=roles.input_mask(names, inputs))

    def _settings(self, channels: int, **signal: Any) -> Settings:
        method = self.learner or METHODS[0]
        return choose(
            method, channels, centers=self.centers, lags=self.learner_lags, delay=self.delay, **signal
        )

    def __str__(self) -> str:
        return " ".join(f"--{field.replace('_', '-')} {value}" for field, value in self.given().items())


def pack(choices: Choices) -> str:
    return json.dumps(choices.given(), indent=1)


def load(folder: Path) -> Choices:
    """Those of the last export into `folder`, if there was one."""
    path = folder / FILE
    try:
        return Choices(**json.loads(path.read_bytes())) if path.exists() else Choices()
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is damaged. Delete it, and export again.") from error
