"""Foretick for MicroPython. A chip imports this package as `foretick`, and the host as `device.foretick`.

    forecaster = foretick.load()
    forecaster.push(reading)
    print(forecaster.forecast(10))

A module is imported only when it is needed, since it takes heap.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SATURATED, WARMING, MISSING, ANOMALY = 1, 2, 4, 8


def load(learner: "str | None" = None, limit: "float | None" = None, engine: "str | None" = None) -> "Any":
    """A forecaster that takes and returns values in the signal's own units.

    Without a trained model, `limit` is the largest magnitude that the signal can reach.
    """
    from .measured import Measured

    return Measured(core(learner, engine), limit)


def core(learner: "str | None" = None, engine: "str | None" = None) -> "Any":
    """A forecaster of integers, with the calls of `ftk_forecaster`.

    `learner` is "adaptive", "rlms" or "off", and by default the one that was exported. `engine` is "thumb",
    "viper" or "portable", and by default the first of those that this port can run.
    """
    from .settings import ENGINE, LEARNERS

    learner, engine = learner or LEARNERS[0], engine or ENGINE
    if learner not in LEARNERS:
        raise ValueError("learner: one of " + str(LEARNERS))
    if engine == "thumb":
        from .thumb import Forecaster

        forecaster: Any = Forecaster(learner)
    else:
        from .interpreted import assemble

        forecaster = assemble(learner, engine)
    forecaster.method, forecaster.engine = learner, engine
    return forecaster


def serve(learner: "str | None" = None, engine: "str | None" = None, uart: "Any" = None) -> None:
    """Answer the bench, on the REPL's port or on `uart`, until asked for the REPL."""
    from .service import serve

    serve(core(learner, engine), uart)


def stream(
    forecaster: "Any",
    sensor: "Any",
    rate: float,
    horizon: int = 1,
    text: bool = False,
    checkpoint: "str | None" = None,
    seconds: float = 3600,
    uart: "Any" = None,
) -> None:
    """Push `sensor()` to a forecaster from `load`, `rate` times a second, and send each sample's forecast.

    The output is frames for the monitor, or `text` for a plotter. With the name of a `checkpoint`, it
    carries on from there, and saves every so many `seconds`.
    """
    from .sampling import Sampler

    Sampler(forecaster, rate, horizon, text).run(sensor, checkpoint, seconds, uart)
