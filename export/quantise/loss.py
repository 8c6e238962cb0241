"""What quantisation cost, measured on the examples that a model carries."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from export import reference
from export.base import limits
from export.model import Floats, Model, scoring
from export.program import Program

FREE_RUN_STEPS = 2000  # over which rounding errors may add up, in a model that runs on its inputs alone
FEWEST_ORIGINS = 50


@dataclass(frozen=True)
class Loss:
    """Errors are RMS, in the targets' standard deviations. A horizon is the step where R² falls below 0.

    The examples are rows that the model was fitted on, so only the differences mean anything.
    """

    bits: int
    difference: float  # between the fixed-point and the float forecast of one step
    float_error: float  # against the truth, over steps 1 to the model's horizon
    fixed_error: float
    float_horizon: float | None  # None if beyond `steps`
    fixed_horizon: float | None
    steps: int
    lyapunov_time: float | None

    def __str__(self) -> str:
        moved = f"{self.bits}-bit words move a one-step forecast by {self.difference:.2g} of the signal's σ"
        if self.lyapunov_time and self.float_error and self.fixed_error:
            # Where R² crosses 0 is too noisy to show a small loss. An error e times larger costs one.
            lost = max(0.0, np.log(self.fixed_error / self.float_error))
            return f"{moved}, which costs about {lost:.2f} Lyapunov times"
        if self.float_error > self.difference:
            return f"{moved}, and the RMS error by {self.fixed_error / self.float_error - 1:+z.2%}"
        return moved


def measure(model: Model, program: Program) -> Loss:
    """Forecast far enough for a chaotic signal to be lost, in float and in fixed point."""
    far = round(25 * model.lyapunov_time) if model.lyapunov_time else 100
    steps = max(min(far, limits.HORIZON), _horizon(model))
    exact, fixed, truth = _forecasts(model, program, steps, 2e9)
    errors = [np.mean((forecasts - truth) ** 2, axis=(0, 2)) for forecasts in (exact, fixed)]
    float_error, fixed_error = (float(np.sqrt(error[: _horizon(model)].mean())) for error in errors)
    float_horizon, fixed_horizon = (scoring.crossing(1 - error) for error in errors)
    difference = float(np.sqrt(np.mean((fixed - exact)[:, 0] ** 2)))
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
    exact, fixed, truth = _forecasts(model, program, _horizon(model), 5e8)
    float_error, fixed_error = (
        np.mean((forecasts - truth) ** 2, axis=(1, 2)) for forecasts in (exact, fixed)
    )
    if model.lyapunov_time:  # an error that is e times larger reaches any bound one Lyapunov time sooner
        return bool(np.mean(np.log((fixed_error + 1e-30) / (float_error + 1e-30))) / 2 < 0.1)
    if model.inputs or model.states:  # errors last, so by luck rounding may cancel some of the model's
        fixed_error = np.maximum(fixed_error, float_error + np.mean((fixed - exact) ** 2, axis=(1, 2)))
    return bool(fixed_error.mean() <= 1.005 * float_error.mean())


def rounding(model: Model, program: Program) -> Floats:
    """By channel, the RMS difference between fixed-point and float forecasts of one step."""
    rows = scoring.origins(model.examples, model.context, 1, most=200)
    exact = scoring.forecasts(model.forecast, model, model.examples, rows, 1)
    fixed = scoring.forecasts(partial(reference.forecast_values, program), model, model.examples, rows, 1)
    return np.sqrt(np.mean((fixed - exact) ** 2, axis=(0, 1)))


def _horizon(model: Model) -> int:
    return max(model.horizon, FREE_RUN_STEPS) if model.free_run else model.horizon


def _forecasts(model: Model, program: Program, steps: int, effort: float) -> list[Floats]:
    """The targets' float forecasts, fixed-point forecasts and truth, over their standard deviations.

    They start from as many rows as take about `effort` multiply-adds; a high word takes as long as four. They
    have fewer steps if the examples are too short.
    """
    examples = model.examples
    while steps > 1 and len(scoring.origins(examples, model.context, steps)) < FEWEST_ORIGINS:
        steps = steps * 3 // 4
    passes = -(-steps // model.steps) + (model.context if model.states else 0)
    work = (model.weights * (4 if program.truncates else 1) + 50 * sum(model.widths)) * model.repeats * passes
    most = 8 if model.free_run else int(np.clip(effort // work, FEWEST_ORIGINS, 2000))
    rows = scoring.origins(examples, model.context, steps, most)
    exact = scoring.forecasts(model.forecast, model, examples, rows, steps)
    fixed = scoring.forecasts(partial(reference.forecast_values, program), model, examples, rows, steps)
    truth = scoring.futures(examples, rows, steps)
    return [(values / _spread(model))[:, :, model.target_columns] for values in (exact, fixed, truth)]


def _spread(model: Model) -> Floats:
    deviation = np.nanstd(model.examples, axis=0)
    return np.where(deviation > 1e-9 * model.scale, deviation, model.scale)
