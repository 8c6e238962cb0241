"""What every candidate has before it is fitted: the values that it reads and writes, and a way of fitting."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from export.model import Model

if TYPE_CHECKING:
    from host.training.history import History


@dataclass(frozen=True)
class Window:
    """What one pass reads and writes."""

    lags: tuple[int, ...]
    steps: int = 1  # rows out of one pass
    relative: bool = False  # wandering channels are taken from their newest sample, as trends always are
    shared: bool = False  # every channel is forecast from its own past, by the same weights
    dead_times: tuple[int, ...] = ()  # for each input: the rows by which its lags lie further back

    @classmethod
    def dense(cls, depth: int) -> Window:
        return cls(tuple(range(depth)))

    @property
    def depth(self) -> int:
        """An input with no dead time is read one row later than the other channels."""
        return max(self.lags) + max((1, *self.dead_times))

    def __str__(self) -> str:
        parts = [counted(len(self.lags), "relative lag" if self.relative else "lag")]
        if max(self.lags) >= len(self.lags):
            parts[0] += f" over {max(self.lags) + 1} rows"
        if any(self.dead_times):
            parts.append(f"dead time {','.join(map(str, self.dead_times))}")
        if self.shared:
            parts.append("shared by the channels")
        return ", ".join([*parts, f"{counted(self.steps, 'step')} a pass"])


@dataclass(frozen=True)
class Design(ABC):
    """It is fitted on early rows and validated on later ones. If it is chosen, it is fitted again on more."""

    window: Window

    @property
    @abstractmethod
    def kind(self) -> str:
        """The family and its size, in words."""

    @abstractmethod
    def fit(self, history: History) -> Model: ...

    def sketch(self, history: History) -> Model | None:
        """Where fitting is slow: a model of this shape with random weights, to tell what it would cost."""
        return None

    def smaller(self) -> Design | None:
        """The next design to try, if this one is over the budget."""
        return None

    def __str__(self) -> str:
        return f"{self.kind}, {self.window}"


@dataclass(frozen=True)
class Layered(Design):
    """A network."""

    hidden: tuple[int, ...]
    seed: int
    resizable: bool = field(default=True, kw_only=True)  # whether `hidden` may be changed
    linear_path: bool = field(default=True, kw_only=True)  # from the window straight to the outputs

    @property
    def kind(self) -> str:
        name = f"network {','.join(map(str, self.hidden))}"
        return f"{name} + linear" if self.linear_path else name


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def spread_lags(depth: int, count: int) -> tuple[int, ...]:
    """Up to `count` lags across `depth` rows: every recent row, then older ones ever further apart."""
    count = min(count, depth)
    place = np.linspace(0, 1, count)
    return tuple((np.arange(count) + np.rint((depth - count) * place**3).astype(int)).tolist())
