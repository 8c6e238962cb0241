"""What training is asked for, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Integral

import numpy as np

from device import boards
from export.base import limits
from export.errors import UserError
from export.model import Floats, Model

FAMILIES = ("auto", "paper", "mlp", "poly", "linear")
BOARDS = (*boards.NAMES, "micropython")
DEFAULT_BOARD = "stm32f4"
MOST_CYCLES = 10**9
SAMPLES, SEEDS = range(1000, 100_001), range(2**32)

# Told what is going on, and the share of the whole job that is done.
Progress = Callable[[str, float], None]


def silent(doing: str, done: float) -> None:
    """The `Progress` that shows nothing."""


def within(progress: Progress, start: float, stop: float) -> Progress:
    """For a part of the job, which takes it from `start` to `stop`."""
    return lambda doing, done: progress(doing, start + done * (stop - start))


def _whole(name: str, value: object) -> int:
    """A Python int, which unlike NumPy's can be written as JSON."""
    if not isinstance(value, Integral):
        raise UserError(f"{name} takes whole numbers, not {value}.")
    return int(value)


@dataclass(frozen=True)
class Options:
    """The options of `python -m host.train`, under the same names."""

    model: str = "auto"
    hidden: tuple[int, ...] | None = None
    horizon: int | None = None
    board: str | None = None
    max_cycles: int | None = None
    bits: int | None = None
    seed: int = 0
    samples: int | None = None  # of a system, for training and validation together
    noise: float = 0.0  # added to a system's samples, as a share of each channel's standard deviation

    def __post_init__(self) -> None:
        if self.hidden is not None:
            object.__setattr__(
                self, "hidden", tuple(_whole("hidden", width) for width in np.ravel(self.hidden))
            )
        for name in ("horizon", "max_cycles", "bits", "seed", "samples"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, _whole(name, getattr(self, name)))
        if self.model not in FAMILIES:
            raise UserError(f"there is no model {self.model!r}. Choose from {', '.join(FAMILIES)}.")
        if self.hidden is not None:
            if self.model in ("poly", "linear"):
                raise UserError(f"a {self.model} model has no hidden layers. Use --model mlp with --hidden.")
            limits.require("the number of hidden layers", len(self.hidden), 16)
            for width in self.hidden:
                limits.require("a layer's width", width, limits.WIDTH)
            between = sum(a * b for a, b in pairwise((1, *self.hidden, 1)))
            limits.require("the number of weights", between, limits.WEIGHTS)
        if self.horizon is not None:
            limits.require("the horizon", self.horizon, limits.HORIZON)
        if self.bits not in (None, 16, 32):
            raise UserError(f"words have 16 or 32 bits, not {self.bits}.")
        if self.board not in (None, *BOARDS):
            raise UserError(f"there is no board {self.board!r}. Choose from {', '.join(BOARDS)}.")
        if self.max_cycles is not None:
            limits.require("the limit on cycles", self.max_cycles, MOST_CYCLES)
            if self.board == "micropython":
                raise UserError(
                    "MicroPython's cycles cannot be counted. For --max-cycles, name a board like yours."
                )
        if self.samples is not None and self.samples not in SAMPLES:
            raise UserError(f"samples must be from {SAMPLES[0]:,} to {SAMPLES[-1]:,}, not {self.samples:,}.")
        if not 0 <= self.noise <= 1:
            raise UserError(f"noise is a share of the signal, from 0 to 1, not {self.noise}.")
        if self.seed is None or self.seed not in SEEDS:
            raise UserError(f"the seed must be from 0 to {SEEDS[-1]:,}, not {self.seed}.")

    @property
    def family(self) -> str:
        """`model`, except that giving `hidden` asks for a network."""
        return "mlp" if self.model == "auto" and self.hidden else self.model


@dataclass(frozen=True, eq=False)
class Result:
    """A model and how it did. `model.notes` holds the same findings as JSON."""

    model: Model
    test: Floats  # (rows, channels) that neither training nor the choice of model saw, NaN at gaps
    steps: int  # how far ahead it was scored
    facts: dict[str, str]  # the summary, as labels and text
    baselines: dict[str, Model] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    scored: Model | None = None  # what the scores are of, if `model` was then fitted again on every row
