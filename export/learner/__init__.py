"""The table of learners, their settings and defaults, and the memory that a forecaster takes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from device import cores
from device.foretick import detector, intervals, trial, vectors
from device.foretick.adaptive import MOST_AXES, Adaptive
from device.foretick.fallback import Fallback
from device.foretick.forecaster import Forecaster
from device.foretick.rlms import Rlms
from export.base import limits
from export.errors import UserError
from export.program import Program
from export.reference import Predictor

FEATURES = 127  # FTK_MOST_FEATURES: channels * lags + centers
DELAY = 255
DEFAULT_BYTES = 8192  # of `Settings.learned_bytes`. More buys little accuracy, and time grows with it
FORECASTER_BYTES = 120  # sizeof(ftk_forecaster) on a 32-bit core
COMPACT_FORECASTER_BYTES = 72  # and on an AVR


@dataclass(frozen=True)
class Method:
    """A learning method called NAME is `ftk_NAME` in C, where its memory is `FTK_NAME_WORDS`."""

    python: type[Adaptive | Rlms]  # in MicroPython. Its `code` names it in checkpoints and handshakes
    words: Callable[[int, int, int], int]  # of its own state, from the channels, lags and centres
    # Lags and centres, from the channels and whether it corrects.
    usual: Callable[[int, bool], tuple[int, int]]


def _adaptive_words(channels: int, lags: int, centers: int) -> int:
    linear = 1 + channels * lags
    count = linear + centers
    solver = 1 + count * (count + 7) // 2 + (count + linear + 2) * channels
    return 1 + centers * (2 * min(channels * lags, MOST_AXES) + 3) + solver


def _adaptive_usual(channels: int, corrects: bool) -> tuple[int, int]:
    if corrects:  # the model has done most of the work
        return max(8 // channels, 2), 16
    return 8 if channels == 1 else 6, 64


def _rlms_words(channels: int, lags: int, centers: int) -> int:
    return 1 + channels + centers * (channels * (lags + 1) + 3)


def _rlms_usual(channels: int, corrects: bool) -> tuple[int, int]:
    return max(4 // channels, 2 if corrects else 1), 9


TABLE = {
    "adaptive": Method(Adaptive, _adaptive_words, _adaptive_usual),
    "rlms": Method(Rlms, _rlms_words, _rlms_usual),
}
METHODS = tuple(TABLE)  # the default first


@dataclass(frozen=True)
class Settings:
    """The fields of `ftk_learner`. `words`, `state_bytes` and `c_memory` are those of the learner alone."""

    method: str
    channels: int
    lags: int
    delay: int
    centers: int
    inputs: int = 0  # a bit for each input channel

    @property
    def features(self) -> int:
        return self.channels * self.lags + self.centers

    @property
    def depth(self) -> int:
        """Rows in its window."""
        return 1 + (self.lags - 1) * self.delay

    @property
    def own_words(self) -> int:
        """`FTK_NAME_WORDS`: the learner's part of a forecaster's memory."""
        window = 10 + self.channels * (15 + self.lags + 2 * self.depth)
        return window + TABLE[self.method].words(self.channels, self.lags, self.centers)

    @property
    def learned_bytes(self) -> int:
        """What the default sizes are fitted to. Saved checkpoints need those to stay as they are."""
        return 4 * (self.own_words + 2 - 2 * self.channels)

    @property
    def words(self) -> int:
        return memory_words(None, self)

    @property
    def state_bytes(self) -> int:
        return state_bytes(None, self)

    @property
    def c_memory(self) -> str:
        return c_memory(None, self)

    @property
    def c_initializer(self) -> str:
        sizes = f"{self.channels}, {self.lags}, {self.delay}, {self.centers}"
        return f"{{&ftk_{self.method}, {sizes}, {self.inputs:#x}}}"

    def reference(self, predictor: Any = None, compact: bool = False) -> Forecaster:
        """The chip's forecaster in Python, around an `export.reference.Predictor` if there is a model."""
        method = TABLE[self.method].python(self.channels, self.lags, self.delay, self.centers, vectors)
        return Forecaster(predictor, method, self.inputs, compact)


def reference(program: Program | None, settings: Settings | None, compact: bool = False) -> Forecaster:
    """The chip's forecaster in Python: the oracle for the C. An AVR's is `compact`."""
    predictor = Predictor(program) if program else None
    return settings.reference(predictor, compact) if settings else Forecaster(predictor, None, 0, compact)


def is_compact(board: str | None) -> bool:
    """Whether the board of that name has the smaller detector and intervals, as every AVR does."""
    return board in cores.BUDGETS and cores.budget(board).core == "avr"


def roles(program: Program | None, settings: Settings | None) -> tuple[int, int]:
    """A forecaster's number of channels, and its mask of inputs."""
    if program and settings and settings.channels != len(program.channels):
        raise UserError(
            f"the model has {len(program.channels)} channels, and the learner {settings.channels}."
        )
    if program:
        return len(program.channels), program.mask(program.inputs)
    if not settings:
        raise UserError("with no model and the learner off, nothing forecasts. Give a model's folder.")
    return settings.channels, settings.inputs


def switches(program: Program | None, settings: Settings | None) -> dict[str, int]:
    """The values of the macros FTK_WITH_*, which leave out the code that this forecaster does not use."""
    return {
        "MODEL": int(program is not None),
        "LEARNER": int(settings is not None),
        "LEARNER_ALONE": int(program is None),
        "INPUTS": int(roles(program, settings)[1] != 0),
    }


def memory_words(program: Program | None, settings: Settings | None, compact: bool = False) -> int:
    """The value of `c_memory`. It is `compact` on an AVR."""
    channels, inputs = roles(program, settings)
    outputs = channels - inputs.bit_count()
    alarms = detector.COMPACT_WORDS + intervals.COMPACT_WORDS if compact else detector.WORDS + intervals.WORDS
    words = (2 if compact else 4) * channels + outputs * (Fallback.WORDS + alarms)
    if program and not compact:
        rows = min(program.steps if program.steps > 1 else program.depth, trial.MOST_ROWS)
        if program.steps == 1:
            rows = (rows + 1) * (2 if settings else 1)
        words += len(trial.Trial.FIELDS) + trial.BANDS + outputs * trial.SCORE_WORDS + rows * program.width
        words += channels * settings.depth if settings else 0
    return words + (settings.own_words if settings else 0)


def state_bytes(program: Program | None, settings: Settings | None, compact: bool = False) -> int:
    """All the RAM that a forecaster keeps between calls, apart from its predictor's."""
    own = COMPACT_FORECASTER_BYTES if compact else FORECASTER_BYTES
    return own + 4 * memory_words(program, settings, compact)


def c_memory(program: Program | None, settings: Settings | None) -> str:
    """The number of int32_t that `ftk_forecaster_init` needs, as a C expression."""
    channels, inputs = roles(program, settings)
    outputs = channels - inputs.bit_count()
    parts = [f"FTK_CHANNELS_MEMORY({channels}, {outputs})"]
    if program:
        window = channels * settings.depth if settings else 0
        parts.append(
            f"FTK_TRIAL_MEMORY({outputs}, {program.width}, {program.depth}, {program.steps}, {window})"
        )
    if settings:
        sizes = f"{channels}, {settings.lags}, {settings.delay}, {settings.centers}"
        parts.append(f"FTK_{settings.method.upper()}_WORDS({sizes})")
    return f"({' + '.join(parts)})"


def choose(
    method: str,
    channels: int,
    *,
    ram: int | None = None,
    program: Program | None = None,
    corrects: bool = False,
    inputs: int = 0,
    compact: bool = False,
    centers: int | None = None,
    lags: int | None = None,
    delay: int | None = None,
) -> Settings:
    """Fill in what is not given with defaults, so that `state_bytes` is at most `ram`.

    `corrects` says that there is a model, and so does its `program`, which also gives the `inputs`.
    """
    if method not in METHODS:
        raise UserError(f"there is no learner called {method!r}. Choose from {', '.join(METHODS)}.")
    limits.require("the number of channels", channels, limits.CHANNELS)
    for name, value, most in (
        ("centers", centers, FEATURES - 1),
        ("lags", lags, FEATURES - 1),
        ("delay", delay, DELAY),
    ):
        if value is not None:
            limits.require(f"--{name}", value, most)
    inputs = program.mask(program.inputs) if program else inputs
    if not 0 <= inputs < 2**channels - 1:
        raise UserError(f"the inputs must be among the {channels} channels, and leave one to forecast.")
    usual_lags, usual_centers = TABLE[method].usual(channels, corrects or program is not None)
    settings = Settings(method, channels, lags or usual_lags, delay or 1, centers or usual_centers, inputs)

    def shrunk(settings: Settings, field: str, least: int, budget: float) -> Settings:
        while getattr(settings, field) > least:
            too_large = settings.learned_bytes > budget or settings.features > FEATURES
            if not too_large and (ram is None or state_bytes(program, settings, compact) <= ram):
                break
            settings = replace(settings, **{field: getattr(settings, field) - 1})
        return settings

    # Lags are worth more than all but a few centres. Sizes that the user gave may pass the default budget.
    if not centers:
        settings = shrunk(settings, "centers", 4, DEFAULT_BYTES)
    if not lags:
        settings = shrunk(settings, "lags", 1, math.inf if centers else DEFAULT_BYTES)
    if not centers:
        settings = shrunk(settings, "centers", 1, math.inf)
    _check(settings, state_bytes(program, settings, compact), ram)
    return settings


def _check(settings: Settings, needed: int, ram: int | None) -> None:
    if settings.features > FEATURES:
        raise UserError(
            f"channels × lags + centers is {settings.features}, and a learner takes at most {FEATURES}. "
            "Lower --lags or --centers."
        )
    if settings.depth > limits.DEPTH:
        raise UserError(
            f"{settings.lags} lags, {settings.delay} apart, span {settings.depth:,} samples, and the limit "
            f"is {limits.DEPTH:,}. Lower --lags or --delay."
        )
    if ram is not None and needed > ram:
        raise UserError(
            f"the {settings.method} learner needs {needed:,} bytes of RAM and the board has "
            f"{max(ram, 0):,} left. Lower --centers or --lags, or choose another --learner (rlms, off)."
        )
