"""How the chosen model did on the untouched last part, in numbers and in plain words."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from export.model import Floats, Model
from host.training.recorded.split import Part

MODEL, AUTOREGRESSION, LAST_VALUE = "model", "linear autoregression", "last value"
USEFUL = 0.95  # a forecast has to remove 5% of the error of a trivial one


@dataclass(frozen=True, eq=False)
class Verdict:
    channels: tuple[str, ...]
    errors: dict[str, Floats]  # by forecaster, (horizon, channels): mean squared error over the variance

    @classmethod
    def on(cls, part: Part, model_errors: Floats, autoregression: Model) -> "Verdict":
        errors = {
            MODEL: model_errors,
            AUTOREGRESSION: part.forecasts(autoregression) - part.truth,
            LAST_VALUE: part.values[part.origins, None] - part.truth,
        }
        history = part.history
        variance = ((part.truth - history.mean) / history.deviation).var(axis=(0, 1))
        # A channel that stands still here is judged against its variance in the rows before.
        unit = history.deviation * np.where(np.ptp(part.truth, axis=(0, 1)) > 0, np.sqrt(variance), 1)
        return cls(history.channels, {name: np.mean((e / unit) ** 2, axis=0) for name, e in errors.items()})

    @property
    def scores(self) -> dict[str, float]:
        return {name: float(error.mean()) for name, error in self.errors.items()}

    def remarks(self) -> list[str]:
        """What a user would be misled by not knowing."""
        error, trivial = self.errors[MODEL], np.minimum(self.errors[LAST_VALUE], 1)
        useful = error < USEFUL * trivial
        # The first steps can be forecast even where the mean over a long horizon shows no gain.
        hopeless = ~useful[0] & (error.mean(axis=0) >= USEFUL * trivial.mean(axis=0))
        names = [f"Channel {name!r}" for name in compress(self.channels, hopeless)]
        remarks = [
            f"{name} cannot be forecast from its past: the model is no better than its last value or mean."
            for name in (["The signal"] if hopeless.all() else names)
        ]
        telling = np.flatnonzero((error[:, ~hopeless] < USEFUL).any(axis=1))
        if telling.size and telling[-1] + 1 < len(error):
            remarks.append(f"Beyond step {telling[-1] + 1} the forecast says no more than the signal's mean.")
        if USEFUL * self.scores[MODEL] > self.scores[AUTOREGRESSION]:
            remarks.append(
                "On the last part of the recording the linear autoregression did better than this model."
            )
        return remarks
