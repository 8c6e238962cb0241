"""The trajectory that every method is scored on, and the score."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.horizons.published import PUBLISHED
from export.model import Floats, Ints, scoring
from host import metrics
from host.systems import SYSTEMS

SEED = 12345  # a start that no training uses
WARM_UP = 100  # rows before the first origin, for methods with a memory


@dataclass(frozen=True, eq=False)
class Trial:
    """Forecasts start from `series`, which may be noisy, and are compared with `clean`."""

    series: Floats
    clean: Floats
    every: int
    origins: Ints
    lyapunov_time: float

    def score(self, forecast: Callable[[int], Floats], enough: float = 13) -> dict[str, float]:
        """The horizons, in Lyapunov times, of a method that gives `(origins, steps, channels)` forecasts.

        It is asked for `enough` Lyapunov times, and for more only if it has not lost the signal by then.
        """
        for span in (enough, 22, 45):
            steps = math.ceil(span * self.lyapunov_time)
            forecasts, truth = forecast(steps), scoring.futures(self.clean, self.origins, steps)
            zero, good = (metrics.horizon(forecasts, truth, level) for level in (0.0, 0.9))
            if zero and good:
                return {"horizon": zero / self.lyapunov_time, "horizon at 0.9": good / self.lyapunov_time}
        raise RuntimeError(f"R² is still above 0 after {span} Lyapunov times")


@cache
def trial(name: str, noise: float) -> Trial:
    """Origins are two Lyapunov times apart, which makes their errors nearly independent."""
    lyapunov_time = PUBLISHED[name].lyapunov_time
    every, count = round(2 * lyapunov_time), 1000 if lyapunov_time > 5 else 4000
    origins = every * (math.ceil(WARM_UP / every) + np.arange(count))
    clean = trial(name, 0).clean if noise else SYSTEMS[name].trajectory(origins[-1] + 25 * every, SEED)
    series = clean + noise * clean.std(axis=0) * np.random.default_rng(SEED).normal(size=clean.shape)
    return Trial(series, clean, every, origins, lyapunov_time)
