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
    predictor = _predictor(engine) if settings.HORIZON else None
    forecaster: Any = Forecaster(predictor, _learner(learner, engine), settings.INPUTS)
    forecaster.row = array("i", range(forecaster.channels))
    return forecaster


def _predictor(engine: str) -> "Any":
    from .predictor import load

    if engine == "viper":
        from .viper import LOOPS
    else:
        from .portable import LOOPS  # type: ignore[assignment]
    return load(settings.FOLDER + "tables.bin", LOOPS)


def _learner(learner: str, engine: str) -> "Any":
    if learner == "off":
        return None
    if engine == "viper":
        from . import viper_vectors as vectors
    else:
        from . import vectors  # type: ignore[no-redef]
    if learner == "rlms":
        from .rlms import Rlms as Method
    else:
        from .adaptive import Adaptive as Method  # type: ignore[assignment]
    lags, delay, centers = settings.SIZES[learner]
    return Method(settings.CHANNELS, lags, delay, centers, vectors)
