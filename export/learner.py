"""A learner's settings: their defaults, their limits and the memory that they take."""

import math
from dataclasses import dataclass, replace
from typing import Any

from device.foretick.adaptive import MOST_AXES
from device.foretick.forecaster import Forecaster
from device.foretick.rlms import Rlms
from export import vectorised
from export.base import limits
from export.errors import UserError

METHODS = ("adaptive", "rlms")
FEATURES = 127  # FTK_MOST_FEATURES: channels * lags + centers
DELAY = 255
DEFAULT_BYTES = 8192
FORECASTER_BYTES = 24  # sizeof(ftk_forecaster) on a 32-bit core


@dataclass(frozen=True)
class Settings:
    """The fields of `ftk_learner`."""

    method: str
    channels: int
    lags: int
    delay: int
    centers: int

    @property
    def features(self) -> int:
        return self.channels * self.lags + self.centers

    @property
    def words(self) -> int:
        """The value of `c_memory`."""
        inputs = self.channels * self.lags
        window = 6 + self.channels * (15 + self.lags + 2 * (self.lags - 1) * self.delay)
        if self.method == "rlms":
            return window + 1 + self.channels + self.centers * (inputs + self.channels + 3)
        count = 1 + inputs + self.centers
        solver = 1 + count * (count + 7) // 2 + (count + inputs + 3) * self.channels
        return window + 1 + self.centers * (2 * min(inputs, MOST_AXES) + 3) + solver

    @property
    def state_bytes(self) -> int:
        """All the RAM that the learner keeps between calls."""
        return 4 * self.words + FORECASTER_BYTES

    @property
    def c_initializer(self) -> str:
        return f"{{&ftk_{self.method}, {self.channels}, {self.lags}, {self.delay}, {self.centers}}}"

    @property
    def c_memory(self) -> str:
        return f"FTK_{self.method.upper()}_MEMORY({self.channels}, {self.lags}, {self.delay}, {self.centers})"

    def reference(self, predictor: Any = None) -> Forecaster:
        """The twin of the chip's forecaster, around an `export.reference.Predictor` if there is a model."""
        method = Rlms if self.method == "rlms" else vectorised.Adaptive
        return Forecaster(predictor, method(self.channels, self.lags, self.delay, self.centers))


def choose(
    method: str,
    channels: int,
    *,
    ram: int | None = None,
    corrects: bool = False,
    centers: int | None = None,
    lags: int | None = None,
    delay: int | None = None,
) -> Settings:
    """Fill in what is not given with defaults that fit `ram` bytes. `corrects` says that there is a model."""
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
    usual_lags, usual_centers = _usual(method, channels, corrects)
    settings = Settings(method, channels, lags or usual_lags, delay or 1, centers or usual_centers)
    # Lags are worth more than all but a few centres. Sizes that the user gave may pass the default budget.
    room = math.inf if ram is None else ram
    budget = min(room, DEFAULT_BYTES)
    if not centers:
        settings = _shrunk(settings, "centers", 4, budget)
    if not lags:
        settings = _shrunk(settings, "lags", 1, room if centers else budget)
    if not centers:
        settings = _shrunk(settings, "centers", 1, room)
    _check(settings, ram)
    return settings


def _shrunk(settings: Settings, field: str, least: int, budget: float) -> Settings:
    while getattr(settings, field) > least and (
        settings.state_bytes > budget or settings.features > FEATURES
    ):
        settings = replace(settings, **{field: getattr(settings, field) - 1})
    return settings


def _usual(method: str, channels: int, corrects: bool) -> tuple[int, int]:
    """Lags and centres, where memory allows. A model has done most of the work, and leaves less to learn."""
    if method == "rlms":
        return max(4 // channels, 1 + corrects), 9
    if corrects:
        return max(8 // channels, 2), 16
    return 8 if channels == 1 else 6, 64


def _check(settings: Settings, ram: int | None) -> None:
    depth = 1 + (settings.lags - 1) * settings.delay
    if settings.features > FEATURES:
        raise UserError(
            f"channels × lags + centers is {settings.features}, and a learner takes at most {FEATURES}. "
            "Lower --lags or --centers."
        )
    if depth > limits.DEPTH:
        raise UserError(
            f"{settings.lags} lags, {settings.delay} apart, span {depth:,} samples, and the limit is "
            f"{limits.DEPTH:,}. Lower --lags or --delay."
        )
    if ram is not None and settings.state_bytes > ram:
        raise UserError(
            f"the {settings.method} learner needs {settings.state_bytes:,} bytes of RAM and the board has "
            f"{max(ram, 0):,} left. Lower --centers or --lags, or choose another --learner (rlms, off)."
        )
