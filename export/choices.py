"""What an export was asked for. It is kept in the folder, for the next export and for the bench."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from export import learner
from export.errors import UserError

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
        if self.learner not in (None, earlier.learner or learner.METHODS[0]):
            earlier = replace(earlier, centers=None, learner_lags=None, delay=None)
        return replace(earlier, **self.given())

    def given(self) -> dict:
        return {field: value for field, value in asdict(self).items() if value is not None}

    def settings(self, channels: int, corrects: bool) -> "learner.Settings":
        """The learner that they ask for. `corrects` says that there is a model."""
        sizes = {"centers": self.centers, "lags": self.learner_lags, "delay": self.delay}
        return learner.choose(self.learner or learner.METHODS[0], channels, corrects=corrects, **sizes)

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
