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
    from .measured import Measured, units_for
    from .settings import CHANNELS, TARGETS, UNITS

    if UNITS and limit is not None:
        raise ValueError("the model sets the range, so give no limit")
    return Measured(core(learner, engine), UNITS or units_for(limit, CHANNELS), TARGETS)


def core(learner: "str | None" = None, engine: "str | None" = None) -> "Any":
    """A forecaster of integers, with the calls of `ftk_forecaster`.

    `learner` is "adaptive", "rlms" or "off", and by default the one that was exported. `engine` is "thumb",
    "viper" or "portable", and by default the first of those that this port can run. Machine code is checked
    against the host's results as it loads, since some releases of MicroPython have miscompiled viper.
    """
    from .settings import CHECKSUMS, ENGINE

    if not CHECKSUMS or (engine or ENGINE) == "portable":  # a micro:bit has no room for the check
        return _assemble(learner, engine or ENGINE)
    return _checked(learner, engine)


def self_test(learner: "str | None" = None, engine: "str | None" = None) -> int:
    """Replay a synthetic signal through model, learner and detector: 0 if this port gives the host's bits."""
    from .selftest import differs

    return int(differs(core(learner, engine), True))


def _checked(learner: "str | None", engine: "str | None") -> "Any":
    from .selftest import differs
    from .settings import ENGINE

    chosen = engine or ENGINE
    try:
        forecaster = _assemble(learner, chosen)
        if differs(forecaster, False):
            raise RuntimeError("the " + chosen + " engine gives wrong results on this MicroPython")
        return forecaster
    except (RuntimeError, MemoryError) as error:
        forecaster, failure = None, error
    if chosen == "viper" and isinstance(failure, MemoryError):
        from .interpreted import SHORT_HEAP, drop_translation

        if drop_translation():
            print(SHORT_HEAP)
            return _checked(learner, engine)
    if engine:
        raise failure
    print("foretick: using the portable engine, after", repr(failure))
    return _assemble(learner, "portable")


def _assemble(learner: "str | None", engine: str) -> "Any":
    from .settings import LEARNERS

    learner = learner or LEARNERS[0]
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
    plan: "Any" = None,
) -> None:
    """Push `sensor()` to a forecaster from `load`, `rate` times a second, and send each sample's forecast.

    The output is frames for the monitor, or `text` for a plotter. With the name of a `checkpoint`, it
    carries on from there, and saves every so many `seconds`. `plan()` gives the inputs for the steps ahead.
    """
    from .sampling import Sampler

    Sampler(forecaster, rate, horizon, text).run(sensor, plan, checkpoint, seconds, uart)
