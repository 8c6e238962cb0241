"""A forecaster put together from the Python modules."""

import gc
import os
import sys
from array import array

from . import settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TABLES = settings.FOLDER + "tables.bin"
PACKAGE = __name__[: __name__.rfind(".")]
TRANSLATION = PACKAGE + (".viper64" if sys.maxsize >> 32 else ".viper32")  # export writes these folders
# The free heap that the translation asks for, in bytes, with a learner and without. Less would leave
# the user too little, and more would turn away boards that could run it.
HEAP, HEAP_WITH_LEARNER = 110_000, 140_000

_loads: "bool | None" = None


def assemble(learner: str, engine: str) -> "Any":
    if engine not in ("viper", "portable"):
        raise ValueError("engine: one of ('thumb', 'viper', 'portable')")
    package = TRANSLATION if engine == "viper" and _translation_loads(learner) else PACKAGE
    kind = _forecaster(package, learner)
    method = None if learner == "off" else _method(package, learner, engine)
    predictor = None
    if settings.HORIZON:
        stages = _module(PACKAGE, engine).STAGES
        predictor = _module(package, "predictor").load(TABLES, stages)
    forecaster = kind(predictor, method, settings.INPUTS)
    forecaster.row = array("i", range(forecaster.channels))
    return forecaster


def _translation_loads(learner: str) -> bool:
    """The first answer stands, since what has been loaded takes no more heap."""
    global _loads
    if _loads is None:
        try:
            _module(TRANSLATION, "fixed")
            _loads = _has_room(learner) and bool(_forecaster(TRANSLATION, learner))
        except (ImportError, NotImplementedError):  # no such folder, or too long a jump for an M0 up to 1.25
            _loads = False
    return _loads


def _has_room(learner: str) -> bool:
    gc.collect()
    tables = os.stat(TABLES)[6] if settings.HORIZON else 0
    if gc.mem_free() - tables >= (HEAP if learner == "off" else HEAP_WITH_LEARNER):
        return True
    print("foretick: the heap is short, so only the inner loops run as viper")
    return False


def _forecaster(package: str, learner: str) -> "Any":
    """Its class. Compiling a module takes several times the heap that it keeps, so the largest come first."""
    if learner != "off":
        _module(package, "learner_state")
    return _module(package, "forecaster").Forecaster


def _method(package: str, learner: str, engine: str) -> "Any":
    kind = getattr(_module(package, learner), learner[0].upper() + learner[1:])
    vectors = _module(PACKAGE, "viper_vectors" if engine == "viper" else "vectors")
    lags, delay, centers = settings.SIZES[learner]
    return kind(settings.CHANNELS, lags, delay, centers, vectors)


def _module(package: str, name: str) -> "Any":
    __import__(package + "." + name)
    return sys.modules[package + "." + name]
