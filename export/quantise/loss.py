"""What quantisation cost, measured on the examples that a model carries."""

from dataclasses import dataclass

import numpy as np

from export import reference, scoring
from export.base import limits
from export.model import Floats, Model
from export.program import Program


@dataclass(frozen=True)
class Loss:
    """Errors are RMS, in the signal's standard deviations. A horizon is the step where R² falls below 0."""

    bits: int
    difference: float  # between the fixed-point and the float forecast of one step
    float_error: float  # against the truth, over steps 1 to the model's horizon
    fixed_error: float
    float_horizon: float | None  # None if beyond `steps`
    fixed_horizon: float | None
    steps: int
    lyapunov_time: float | None

    def __str__(self) -> str:
        before, after = self._span(self.float_horizon), self._span(self.fixed_horizon)
        return (
            f"{self.bits}-bit words move a one-step forecast by {self.difference:.2g} of the signal's σ\n"
            f"  RMS error   float {self.float_error:.4g}, fixed point {self.fixed_error:.4g}\n"
            f"  R² > 0 for  float {before}, fixed point {after}"
        )

    def _span(self, horizon: float | None) -> str:
        if horizon is None:
            return f"over {self.steps} steps"
        in_lyapunov_times = (
            f" ({horizon / self.lyapunov_time:.2f} Lyapunov times)" if self.lyapunov_time else ""
        )
        return f"{horizon:.1f} steps{in_lyapunov_times}"


def measure(model: Model, program: Program) -> Loss:
    """Forecast far enough for a chaotic signal to be lost, in float and in fixed point."""
    far = round(25 * model.lyapunov_time) if model.lyapunov_time else 100
    exact, fixed, truth = _forecasts(model, program, min(max(far, model.horizon), limits.HORIZON), 2e9)
    errors = [_mean_square(forecasts - truth, model) for forecasts in (exact, fixed)]
    float_error, fixed_error = (float(np.sqrt(error[: model.horizon].mean())) for error in errors)
    float_horizon, fixed_horizon = (scoring.crossing(1 - error) for error in errors)
    difference = float(np.sqrt(_mean_square(fixed - exact, model)[0]))
    return Loss(
        program.bits,
        difference,
        float_error,
        fixed_error,
        float_horizon,
        fixed_horizon,
        truth.shape[1],
        model.lyapunov_time,
    )


def negligible(model: Model, program: Program) -> bool:
    """Whether fixed point costs under 0.1 Lyapunov times or, without those, 0.5% in squared error."""
    exact, fixed, truth = _forecasts(model, program, model.horizon, 5e8)
    float_error, fixed_error = (
        np.mean(((f - truth) / _spread(model)) ** 2, axis=(1, 2)) for f in (exact, fixed)
    )
    if model.lyapunov_time:  # an error that is e times larger reaches any bound one Lyapunov time sooner
        return bool(np.mean(np.log((fixed_error + 1e-30) / (float_error + 1e-30))) / 2 < 0.1)
    return bool(fixed_error.mean() <= 1.005 * float_error.mean())


def _forecasts(model: Model, program: Program, steps: int, effort: float) -> tuple[Floats, Floats, Floats]:
    """Float forecasts, fixed-point forecasts and the truth; for fewer steps if the examples are too short.

    They start from as many rows as take about `effort` multiply-adds. A high word takes as long as four.
    """
    while steps > 1 and len(scoring.origins(model.examples, model.depth, steps)) < 50:
        steps = steps * 3 // 4
    work = (model.weights * (4 if program.truncates else 1) + 50 * sum(model.widths)) * -(
        -steps // model.steps
    )
    rows = scoring.origins(model.examples, model.depth, steps, most=int(np.clip(effort // work, 50, 2000)))
    windows = scoring.windows(model.examples, rows, model.depth)
    fixed = reference.forecast_values(program, windows, steps)
    return model.forecast(windows, steps), fixed, scoring.futures(model.examples, rows, steps)


def _spread(model: Model) -> Floats:
    deviation = np.nanstd(model.examples, axis=0)
    return np.where(deviation > 1e-9 * model.scale, deviation, model.scale)


def _mean_square(errors: Floats, model: Model) -> Floats:
    return np.mean((errors / _spread(model)) ** 2, axis=(0, 2))
