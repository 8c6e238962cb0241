"""How the chosen model did on the test rows: as scores, as the summary's lines, and in plain words."""

from itertools import compress
from typing import Any

import numpy as np

from export.model import Floats, Model
from export.model.scoring import crossing
from export.program import Program
from host.training.design import counted
from host.training.families.baselines import AUTOREGRESSION, LAST_VALUE
from host.training.history import History
from host.training.intervals import coverage
from host.training.job import DEFAULT_BOARD, Scores
from host.training.selection import Candidate, Selection
from host.training.split import Part

USEFUL = 0.95  # a forecast has to remove 5% of the error of a trivial one
EXACT = 1e-11  # of the variance: a smaller difference between two errors is rounding
FREE_RUN_ROWS = 20_000  # of the test rows, that a free run is scored on


def scores(
    model: Model,
    run: Model | Program,
    test: Part,
    forecasts: Floats,
    others: dict[str, Floats],
    interval: Floats,
    seen: History,
) -> Scores:
    """`forecasts` are the model's and `others` the baselines'. All were fitted on the rows `seen`."""
    horizon, targets = model.horizon, model.target_columns
    by_step = _by_step(forecasts, test, seen)
    errors = (forecasts - test.truth)[:, :horizon, targets]
    r2 = 1 - by_step.mean(axis=1)
    return Scores(
        error=float(by_step[:horizon].mean()),
        error_by_step=by_step,
        rms=_rms(model, errors),
        baselines={name: float(_by_step(each, test, seen)[:horizon].mean()) for name, each in others.items()},
        coverage=coverage(errors, interval[:, targets]),
        horizon=crossing(r2),
        accurate_horizon=crossing(r2, 0.9),
        free_run_rms=_rms(model, _free_run_errors(run, test)) if model.free_run else None,
    )


def facts(
    selection: Selection, chosen: Candidate, model: Model, scores: Scores, test: Part
) -> dict[str, str]:
    def span(reached: float | None) -> str:
        if reached is None:
            return f"over {counted(test.steps, 'step')}"
        if model.lyapunov_time:
            return f"{reached:.1f} steps, {reached / model.lyapunov_time:.1f} Lyapunov times"
        return f"{reached:.1f} steps"

    def by_target(errors: dict[str, float]) -> str:
        return ", ".join(f"{name} {error:.3g}" for name, error in errors.items())

    lines = {"Model": f"{_label(chosen, model)}: {counted(model.weights, 'weight')}"}
    lines |= selection.split.describe(test)
    lines["Error / variance"] = f"{scores.error:.3g}"
    lines |= {name.capitalize(): f"{error:.3g}" for name, error in scores.baselines.items()}
    lines["RMS error"] = by_target(scores.rms)
    if scores.free_run_rms:
        lines["Free-run RMS error"] = by_target(scores.free_run_rms)
    return lines | {
        "One-step error": f"{scores.one_step:.2g} standard deviations",
        "R² above 0.9 for": span(scores.accurate_horizon),
        "R² above 0 for": span(scores.horizon),
        "90% interval holds": f"{scores.coverage:.1%} of steps 1 to {model.horizon}",
    }


def notes(selection: Selection, chosen: Candidate, model: Model, scores: Scores) -> dict[str, Any]:
    options = selection.options
    return {
        "chosen": _label(chosen, model),
        "seed": options.seed,
        "board": options.board or (DEFAULT_BOARD if options.max_cycles else None),
        "max_cycles": options.max_cycles,
        "false_alarm_rate": options.false_alarm_rate,
        "test": scores.as_json(chosen.model.lyapunov_time),
        "candidates": [
            {"name": str(each.design), "cycles": each.cycles, "error": each.error, "chosen": each is chosen}
            | ({"fault": each.fault} if each.fault else {})
            for each in selection.candidates
        ],
    }


def remarks(model: Model, scores: Scores, others: dict[str, Floats], test: Part, seen: History) -> list[str]:
    """What a user would be misled by not knowing."""
    error = scores.error_by_step[: model.horizon]
    trivial = np.minimum(_by_step(others[LAST_VALUE], test, seen)[: model.horizon], 1)
    # The first step can be forecast even where the mean over a long horizon shows no gain.
    hopeless = (error[0] >= USEFUL * trivial[0]) & (error.mean(axis=0) >= USEFUL * trivial.mean(axis=0))
    names = [f"Channel {name!r}" for name in compress(model.targets, hopeless)]
    found = [
        f"{name} cannot be forecast from its past: the model is no better than its last value or mean."
        for name in (["The signal"] if hopeless.all() else names)
    ]
    better = [name for name, error in scores.baselines.items() if error + EXACT < USEFUL * scores.error]
    if model.free_run or (model.inputs and AUTOREGRESSION in better):
        return found  # it was chosen for longer runs than those that were scored
    return found + [f"On the test rows, the {name} did better than this model." for name in better]


def _label(chosen: Candidate, model: Model) -> str:
    """A state model's shape can change when it is fitted again, so it carries its own."""
    return str(model.notes.get("kind", chosen.design))


def _by_step(forecasts: Floats, test: Part, seen: History) -> Floats:
    """`(steps, targets)`. A channel that stands still in the test is judged against its earlier variance."""
    truth = (test.truth - seen.mean) / seen.deviation
    variance = np.where(np.ptp(truth, axis=(0, 1)) > 0, truth.var(axis=(0, 1)), 1)
    squares = np.mean(((forecasts - test.truth) / seen.deviation) ** 2, axis=0)
    return (squares / variance)[:, seen.signal.target_columns]


def _rms(model: Model, errors: Floats) -> dict[str, float]:
    rms = np.sqrt(np.nanmean(errors**2, axis=(0, 1)))
    return dict(zip(model.targets, rms.tolist(), strict=True))


def _free_run_errors(run: Model | Program, test: Part) -> Floats:
    """One run from the first origin, to the next gap or the end."""
    first = test.origins[:1]
    later = test.values[first[0] + 1 :][:FREE_RUN_ROWS]
    gaps = np.flatnonzero(np.isnan(later).any(axis=1))
    part = Part(test.values, first, int(gaps[0]) if len(gaps) else len(later))
    return part.errors(run)[:, :, run.target_columns]
