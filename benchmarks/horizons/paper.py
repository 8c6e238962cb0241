"""The paper's Table 1, and the data of its Figures 2 and 3, by its own recipe and in floating point."""

from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.horizons.published import PUBLISHED
from benchmarks.horizons.store import Store
from benchmarks.horizons.trial import SEED
from export.model import Model, scoring
from host import metrics
from host.systems import SYSTEMS, lyapunov
from host.systems.sampling import sampling_time
from host.training import recipe
from host.training.samples import joined

ORIGINS = 10_000
LYAPUNOV_TIMES = 15


def attractor(store: Store, name: str) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        system = SYSTEMS[name]
        exponents = lyapunov.spectrum(system, min(3, system.components), orbits=200, steps=1000)
        return {
            "sampling time": sampling_time(system),
            "exponents": exponents.tolist(),
            "dimension": lyapunov.kaplan_yorke(exponents),
        }

    return store.result(f"{name}_attractor", measure)


def reproduced(store: Store, name: str) -> dict[str, Any]:
    key = f"{name}_recipe"
    return store.result(key, lambda: _measure(store.model(key, lambda: _trained(name)), name))


def _trained(name: str) -> Model:
    outcome = recipe.follow(SYSTEMS[name])
    return replace(
        outcome.model, notes={key: value for key, value in vars(outcome).items() if key != "model"}
    )


def _measure(model: Model, name: str) -> dict[str, Any]:
    lyapunov_time = PUBLISHED[name].lyapunov_time
    steps = round(LYAPUNOV_TIMES * lyapunov_time)
    test = joined(SYSTEMS[name].stretches(200, steps + 200, SEED))
    origins = scoring.origins(test, 1, steps, ORIGINS)
    forecasts = model.forecast(scoring.windows(test, origins, 1), steps)
    truth = scoring.futures(test, origins, steps)
    return model.notes | {
        "widths": model.widths,
        "horizon": (metrics.horizon(forecasts, truth) or np.nan) / lyapunov_time,
        "r2 by step": metrics.r2(forecasts, truth).tolist(),
        "states": test[origins, :3].tolist(),
        "local horizons": (metrics.local_horizon(forecasts, truth) / lyapunov_time).tolist(),
    }
