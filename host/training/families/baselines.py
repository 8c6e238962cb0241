"""The simple forecasters that every model has to beat."""

from dataclasses import dataclass, replace

import numpy as np

from export.model import Dense, Model
from host.training.design import Design, Window
from host.training.families.linear import autoregression
from host.training.history import History
from host.training.selection import Candidate, Selection

AUTOREGRESSION, LAST_VALUE, LAST_SEASON = "linear autoregression", "last value", "last season"


@dataclass(frozen=True)
class Repetition(Design):
    """Each channel repeats its value at the window's oldest lag."""

    @property
    def kind(self) -> str:
        return LAST_SEASON if max(self.window.lags) else LAST_VALUE

    def fit(self, history: History) -> Model:
        signal, channels = history.signal, len(history.signal.channels)
        weight = np.eye(channels)[signal.forecast_columns]
        return history.rescaled(self.window, (Dense(weight, np.zeros(len(weight))),))

    def __str__(self) -> str:
        period = max(self.window.lags) + 1
        return f"{LAST_SEASON} of {period:,} rows" if period > 1 else LAST_VALUE


def designs(selection: Selection, history: History) -> dict[str, Design]:
    last_value = Window((0,), relative=True)
    found: dict[str, Design] = {
        AUTOREGRESSION: autoregression(history, selection.split.depths[-1], selection.dead_times),
        LAST_VALUE: Repetition(last_value),
    }
    if selection.season:
        found[LAST_SEASON] = Repetition(replace(last_value, lags=(selection.season - 1,)))
    return found


def search(selection: Selection) -> Candidate | None:
    """The better of the last value and the last season."""
    simple = designs(selection, selection.history).values()
    return selection.best(design for design in simple if isinstance(design, Repetition))
