"""What training is asked for, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from device import cores
from export.base import limits
from export.errors import UserError
from export.model import Floats, Ints, Model
from export.model.roles import Names

FAMILIES = ("auto", "paper", "mlp", "poly", "linear", "state")
BOARDS = (*cores.BUDGETS, "micropython")
DEFAULT_BOARD = "stm32f4"
MOST_CYCLES = 10**9
SAMPLES, SEEDS = range(1000, 100_001), range(2**32)
FALSE_ALARM_RATES = (1e-9, 0.1)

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
    inputs: Names = None  # channels that are known ahead, by name or by number from 1
    targets: Names = None  # channels to forecast; by default, all but the inputs
    free_run: bool = False  # train to run on the inputs alone, without end
    false_alarm_rate: float = 1e-4  # alarms a sample on a healthy signal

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
            if self.model in ("poly", "linear", "state"):
                raise UserError(
                    f"a {self.model} model has no hidden layers to set. Use --model mlp with --hidden."
                )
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
        least, most = FALSE_ALARM_RATES
        if not least <= self.false_alarm_rate <= most:
            raise UserError(
                f"the false alarm rate must be from {least:g} to {most:g}, not {self.false_alarm_rate}."
            )

    @property
    def family(self) -> str:
        """`model`, except that giving `hidden` asks for a network."""
        return "mlp" if self.model == "auto" and self.hidden else self.model


@dataclass(frozen=True, eq=False)
class Scores:
    """How the targets were forecast, on rows that neither fitting nor the choice of model saw.

    An error is a mean squared error over the variance: 0 is perfect, and 1 is what the mean scores.
    """

    error: float  # over the model's horizon, averaged over the targets
    error_by_step: Floats  # (steps, targets); for a system it runs on beyond the horizon
    rms: dict[str, float]  # by target and in its own units, over the model's horizon
    baselines: dict[str, float]  # the `error` of each simple forecaster
    coverage: float  # the share of true values inside the 90% interval
    horizon: float | None  # the step at which R² falls below 0; None if beyond `error_by_step`
    accurate_horizon: float | None  # the same for an R² of 0.9
    free_run_rms: dict[str, float] | None = None  # by target, running on the inputs alone

    @property
    def one_step(self) -> float:
        """The RMS error of the first step, in standard deviations."""
        return float(np.sqrt(self.error_by_step[0].mean()))

    def as_json(self, lyapunov_time: float | None) -> dict[str, Any]:
        in_lyapunov_times = self.horizon / lyapunov_time if self.horizon and lyapunov_time else None
        return {
            "error": {"model": self.error} | self.baselines,
            "error_by_step": self.error_by_step.mean(axis=1).tolist(),
            "error_by_target": self.error_by_step.T.tolist(),
            "one_step_error": self.one_step,
            "rms": self.rms,
            "free_run_rms": self.free_run_rms,
            "coverage": self.coverage,
            "horizon_steps": self.horizon,
            "horizon_steps_at_0.9": self.accurate_horizon,
            "horizon_lyapunov_times": in_lyapunov_times,
        }

    @classmethod
    def of(cls, model: Model) -> "Scores | None":
        """Those that training stored in the model. One that was imported, or trained by 0.2, has none."""
        test = model.notes.get("test", {})
        if "error_by_target" not in test:
            return None
        baselines = dict(test["error"])
        return cls(
            baselines.pop("model"),
            np.array(test["error_by_target"]).T,
            test["rms"],
            baselines,
            test["coverage"],
            test["horizon_steps"],
            test["horizon_steps_at_0.9"],
            test["free_run_rms"],
        )


@dataclass(frozen=True, eq=False)
class Result:
    """A model and how it did. `model.notes` holds the same findings as JSON."""

    model: Model
    scores: Scores
    test: Floats  # (rows, channels) that neither training nor the choice of model saw, NaN at gaps
    origins: Ints  # the rows of `test` that the scored forecasts start from
    forecasts: Floats  # (origins, steps, channels): those forecasts
    facts: dict[str, str]  # the summary, as labels and text
    baselines: dict[str, Model] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    scored: Model | None = None  # what the scores are of, if `model` was then fitted again on every row

    @property
    def steps(self) -> int:
        """How far ahead it was scored."""
        return int(self.forecasts.shape[1])
