"""Time-series forecasters for microcontrollers.

    model = foretick.train("pump.csv", horizon=12)
    model.forecast(history)
    model.export("out/pump")
    assert foretick.bench("out/pump", "pump.csv", horizon=12).passed

Each call loads what it needs: importing this loads neither torch nor pandas.
"""

import _foretick_imports

_foretick_imports.require(__name__)

from device.foretick import ANOMALY, MISSING, SATURATED, WARMING  # noqa: E402
from export.errors import UserError  # noqa: E402
from export.recording import Recording  # noqa: E402
from foretick.calls import bench, learner, load, read, train  # noqa: E402
from foretick.forecaster import Forecaster  # noqa: E402
from foretick.model import Model  # noqa: E402

__all__ = [
    "ANOMALY",
    "MISSING",
    "SATURATED",
    "WARMING",
    "Forecaster",
    "Model",
    "Recording",
    "UserError",
    "bench",
    "learner",
    "load",
    "read",
    "train",
]
