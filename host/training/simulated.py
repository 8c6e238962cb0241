"""A system's samples, split for training. The models see those alone, and never the equations."""

import math

import numpy as np

from export.base import limits
from export.model.scoring import origins
from host.systems import System, lyapunov
from host.training.history import History, Signal
from host.training.job import Options
from host.training.samples import TEST, Samples, joined, measured
from host.training.score import Score
from host.training.split import CHOOSING, DEPTHS, Part, Split

HORIZON = 10  # by default
NOISY_READS, NOISY_LAGS = 20, 3  # earlier samples average noise away, so a window grows by so many lags
NOISY_DEPTH = 24  # rows, for the families that choose their own window
COST_EXPONENT = 0.1  # twice the instructions have to buy 7% of the error, or 0.03 Lyapunov times
EXACT = (64 * 2.0**-32) ** 2  # what the rounding of samples to 32-bit words grows into by itself
CALIBRATING, TESTING = 50, 100  # trajectories from new starts
STRETCH_ORIGINS, FORECASTS = 100, 1000  # in each of those, and in all that are tested


def judged_steps(lyapunov_time: float | None) -> int:
    """How far ahead candidates are compared: enough for errors that do not grow to have died away."""
    return min(math.ceil(1.5 * lyapunov_time), 50) if lyapunov_time else 10


class SystemSplit(Split):
    """Training, validation, calibration and test each have trajectories from starts of their own."""

    def __init__(self, system: System, name: str, options: Options, observed: tuple[str, ...]) -> None:
        self._system, self._options = system, options
        self.count = options.samples or system.training_samples
        samples = Samples.draw(system, self.count, options.seed, options.noise)
        attractor = lyapunov.attractor(system)
        self.attractor = system.lags, attractor.dimension
        self.signal = Signal(
            system.channels,
            options.horizon or HORIZON,
            name,
            system.dt,
            options.bits,
            observed=observed,
            lyapunov_time=attractor.lyapunov_time,
            private=False,
        )
        starts = np.flatnonzero(np.isnan(samples.training[:, 0])) + 1
        self.training = History(self.signal, samples.training, tuple(starts.tolist()))
        self.training.assume_stationary()

        depth = max(system.lags) + 1
        self.embeddings = [system.lags]
        more = min(NOISY_LAGS, NOISY_READS // len(system.channels) - len(system.lags))
        if options.noise and more > 0:
            self.embeddings.append((*system.lags, *range(depth, depth + more)))
        deepest = max(depth + more, NOISY_DEPTH) if options.noise else depth
        self.depths = [each for each in DEPTHS if each < deepest] + [deepest]

        rows, steps = range(len(samples.validation)), judged_steps(attractor.lyapunov_time)
        self.validation = Part.of(samples.validation, rows, deepest, steps, CHOOSING)
        # Without noise errors grow exponentially, and their typical size says how far a forecast will hold.
        blocks = Score.blocks if options.noise else len(self.validation.origins)
        targets, deviation = self.signal.target_columns, self.training.deviation
        self.score = Score(self.validation, targets, deviation, blocks, COST_EXPONENT, EXACT)

    def held_out(self, depth: int, steps: int) -> Part:
        """After `test`, which draws the trajectories for both."""
        return Part.of(self._calibration, range(len(self._calibration)), depth, steps, 2 * FORECASTS)

    def test(self, depth: int, error: float) -> Part:
        """Far enough for the validation `error` to have grown to the size of the signal, and some way on."""
        lyapunov_time, far = self.signal.lyapunov_time, 100.0
        if lyapunov_time:
            far = self.validation.steps + lyapunov_time * (3 - math.log(error) / 2)
        steps = min(max(math.ceil(far), self.signal.horizon), limits.HORIZON)
        count, length = CALIBRATING + TESTING, depth + steps + STRETCH_ORIGINS
        fresh = measured(self._system, count, length, (self._options.seed, TEST), self._options.noise)
        self._calibration, values = joined(fresh[:CALIBRATING]), joined(fresh[CALIBRATING:])
        return Part(values, origins(values, depth, steps, FORECASTS), steps)

    def describe(self, test: Part) -> dict[str, str]:
        time = self.signal.lyapunov_time
        return {
            "Samples": f"{self.count:,}, of which 20% for validation",
            "Lyapunov time": f"{time:.3g} steps" if time else "none: the system is not chaotic",
            "Scored on": f"new starts, at steps 1 to {self.signal.horizon}",
        }
