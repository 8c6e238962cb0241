"""Foretick's horizons: those of the integer forecasts that come back from an emulated stm32f4."""

from typing import Any

import numpy as np

from benchmarks.horizons.store import Store
from benchmarks.horizons.trial import WARM_UP, trial
from export.model import Floats, Model, scoring
from export.quantise import quantise
from hil import bench
from host.systems import SYSTEMS
from host.training import Options, train
from host.training.budget import Budget


def key(name: str, options: Options) -> str:
    settings = [f"{field}-{value}" for field, value in vars(options).items() if value or field == "seed"]
    settings = [each for each in settings if not each.startswith("false_alarm_rate")]
    return "_".join([name, *settings])


def trained(store: Store, name: str, options: Options) -> Model:
    return store.model(key(name, options), lambda: train(SYSTEMS[name], options).model)


def measured(store: Store, name: str, options: Options) -> dict[str, Any]:
    return store.result(key(name, options), lambda: _measure(trained(store, name, options), name, options))


def _measure(model: Model, name: str, options: Options) -> dict[str, Any]:
    test, program = trial(name, options.noise), quantise(model)
    windows = scoring.windows(test.series, test.origins, min(model.context, WARM_UP))
    exact = test.score(lambda steps: model.forecast(windows, steps))["horizon"]
    series, costs = test.series[: test.origins[-1] + 1], []

    def on_the_chip(steps: int) -> Floats:
        result = bench.run(series, program, "off", horizon=steps, every=test.every, board="stm32f4")
        if result.mismatches:
            raise RuntimeError(result.first_mismatch)
        costs.append(result.cost)
        return result.forecasts[np.isin(result.origins, test.origins)]

    return test.score(on_the_chip, min(exact, 22) + 0.5) | {
        "float horizon": exact,
        "model": model.notes["chosen"],
        "instructions": costs[0].instructions_per_pass,
        "cycles": Budget(options).cost(program).cycles,
        "flash": costs[0].flash_bytes,
        "ram": costs[0].ram_bytes,
        "samples": model.notes["samples"],
        "seconds": model.notes["seconds"],
    }
