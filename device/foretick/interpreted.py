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
# The free heap that the translation asks for, in bytes: for itself, and then for a model and for a learner.
# Less would leave the user too little, and more would turn away boards that could run it.
HEAP, MODEL_HEAP, LEARNER_HEAP = 90_000, 15_000, 40_000
SHORT_HEAP = "foretick: the heap is short, so only the inner loops run as viper"

_translated: "bool | None" = None  # the first answer stands, since what has been loaded takes no more heap


def assemble(learner: str, engine: str) -> "Any":
    """Compiling a module takes several times the heap that it keeps, so the largest come first."""
    if engine not in ("viper", "portable"):
        raise ValueError("engine: one of ('thumb', 'viper', 'portable')")
    package = TRANSLATION if engine == "viper" and _translation_loads(learner) else PACKAGE
    kind, predictor = _forecaster(package, learner), None
    if settings.HORIZON:
        predictor = _module(package, "predictor").load(TABLES, _module(PACKAGE, engine).STAGES)
    method = None if learner == "off" else _method(package, learner, engine)
    forecaster = kind(predictor, method, settings.INPUTS)
    forecaster.row = array("i", range(forecaster.channels))
    return forecaster


def drop_translation() -> bool:
    """Give its heap back, and do without it from now on. Returns whether it was in use."""
    global _translated
    if _translated is False:
        return False
    _translated = False
    for name in [name for name in sys.modules if name.startswith(TRANSLATION)]:
        del sys.modules[name]
    setattr(sys.modules[PACKAGE], TRANSLATION[len(PACKAGE) + 1 :], None)
    return True


def _translation_loads(learner: str) -> bool:
    global _translated
    if _translated is None:
        try:
            _module(TRANSLATION, "fixed")
            if _has_room(learner):
                _translated = bool(_forecaster(TRANSLATION, learner))
            else:
                drop_translation()
                print(SHORT_HEAP)
        except (ImportError, NotImplementedError):  # no such folder, or too long a jump for an M0 up to 1.25
            _translated = False
    return bool(_translated)


def _has_room(learner: str) -> bool:
    model = MODEL_HEAP + os.stat(TABLES)[6] if settings.HORIZON else 0
    gc.collect()
    return gc.mem_free() >= HEAP + model + (0 if learner == "off" else LEARNER_HEAP)


def _forecaster(package: str, learner: str) -> "Any":
    """Its class."""
    if learner != "off":
        _module(package, "learner_state")
    return _module(package, "forecaster").Forecaster


def _method(package: str, learner: str, engine: str) -> "Any":
    kind = getattr(_module(package, learner), learner[0].upper() + learner[1:])
    vectors = _module(PACKAGE, "viper_vectors" if engine == "viper" else "vectors")
    lags, delay, centers = settings.SIZES[learner]
    return kind(settings.CHANNELS, lags, delay, centers, vectors)


def _module(package: str, name: str) -> "Any":
    gc.collect()  # so that what it keeps lies together
    __import__(package + "." + name)
    return sys.modules[package + "." + name]
