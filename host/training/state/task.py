"""What a state model is trained for."""

from collections.abc import Sequence
from dataclasses import dataclass

from export.model import Floats
from host.training.state.record import Record, Scaling


@dataclass(frozen=True)
class Task:
    name: str
    channels: tuple[str, ...]
    inputs: tuple[str, ...] = ()  # with none, the model is a filter for a noisy signal
    observed: tuple[str, ...] = ()
    horizon: int = 1
    free_run: bool = False
    seed: int = 0
    max_weights: int | None = None  # by default, `search.MOST_WEIGHTS`

    @property
    def columns(self) -> list[int]:
        """The channels in a record's order: the inputs, then those that are forecast."""
        return sorted(range(len(self.channels)), key=lambda column: self.channels[column] not in self.inputs)

    def record(self, pieces: Sequence[Floats], scaling: Scaling | None = None) -> Record:
        return Record.of([piece[:, self.columns] for piece in pieces], len(self.inputs), scaling)
