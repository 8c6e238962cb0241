"""A forecaster put together from the Python modules."""

from array import array

from . import settings
from .forecaster import Forecaster

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def assemble(learner: str, engine: str) -> "Any":
    if engine not in ("viper", "portable"):
        raise ValueError("engine: one of ('thumb', 'viper', 'portable')")
    forecaster: Any = Forecaster(_predictor(engine) if settings.HORIZON else None, _learner(learner, engine))
    forecaster.row = array("i", range(forecaster.channels))
    return forecaster


def _predictor(engine: str) -> "Any":
    from .predictor import Predictor

    if engine == "viper":
        from .viper import LOOPS
    else:
        from .portable import LOOPS  # type: ignore[assignment]
    with open(settings.FOLDER + "tables.bin", "rb") as file:
        plan_size, words_size = array("I", file.read(8))
        plan = array("i", file.read(plan_size))
        words = array("h" if plan[0] == 16 else "i", file.read(words_size))
    return Predictor(plan, words, LOOPS)


def _learner(learner: str, engine: str) -> "Any":
    if learner == "off":
        return None
    if learner == "rlms" and engine == "viper":
        from .viper_rlms import Rlms as Method
    elif learner == "rlms":
        from .rlms import Rlms as Method
    elif engine == "viper":
        from .viper_adaptive import Adaptive as Method
    else:
        from .adaptive import Adaptive as Method
    return Method(settings.CHANNELS, *settings.SIZES[learner])
