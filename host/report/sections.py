"""What the reports say. A section is None when there is nothing to show in it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from device.cores import BUDGETS, CHIPS
from export import reference
from export.model import Floats, Model, scoring
from export.program import Program
from host.analysis.delay import embedding_delay
from host.report import figures
from host.report.page import Section
from host.report.run import PLOTTED_CHANNELS, WORK, Run, Signal, affordable, closing_stretch
from host.training.budget import Budget
from host.training.history import thinned
from host.training.job import DEFAULT_BOARD, Options, Scores

POINTS = 1200  # in each cloud of the attractor
LISTED = 5  # candidates, the nearest to the chosen one
FEWEST_IN_BLOCK, MOST_BLOCKS = 20, 60  # forecasts in a point of the error over time, and such points
ERROR = "error / variance"


def forecast(run: Run, what: str, picture: Path | None = None, model: Model | None = None) -> Section:
    """The last of the run's forecasts. A run that is too sparse for a plot is forecast again by `model`."""
    signal, horizon = run.signal, model.horizon if model else run.horizon
    shown = signal.targets[:PLOTTED_CHANNELS]
    origins = scoring.origins(run.series, model.context, horizon) if model else run.origins
    origins = closing_stretch(run.series[:, shown], origins if len(origins) else run.origins, horizon)
    run = Run.of(model, signal, origins, horizon) if model else run.at(origins)
    caption = f"The end of {what}. Each forecast looks {_count(horizon, 'step')} ahead."
    if len(shown) < len(signal.targets):
        caption += f" These are the first {len(shown)} of {len(signal.targets)} targets."
    return Section("Forecast against truth", caption, figures.forecast(run, shown, picture), wide=True)


def error_by_step(
    run: Run, label: str, baselines: Mapping[str, Model], horizon: int, scores: Scores | None = None
) -> Section | None:
    """All are scored on the same forecasts. Where training has given `scores`, those are what is shown."""
    if not scores:
        for model in baselines.values():
            origins = np.intersect1d(run.origins, scoring.origins(run.series, model.context, run.horizon))
            run = run.at(thinned(origins, affordable(model, run.horizon)))
    if not len(run.origins):
        return None
    errors = {label: scores.error_by_step.mean(axis=1) if scores else run.error(run.forecasts)}
    for name, model in baselines.items():
        errors[name] = run.error(Run.of(model, run.signal, run.origins, run.horizon).forecasts)
    errors.setdefault("last value", run.error(run.last_value))
    if np.isnan(errors[label]).all():  # a constant signal
        return None
    means = {name: error[:horizon].mean() for name, error in errors.items()}
    if scores:
        means |= {label: scores.error} | scores.baselines
    listed = sorted({1, (horizon + 1) // 2, horizon}) if horizon > 1 else []
    table = [["", *(f"step {step}" for step in listed), _span(horizon)]]
    for name, error in errors.items():
        table.append([name, *(f"{error[step - 1]:.3g}" for step in listed), f"{means[name]:.3g}"])
    caption = (
        f"Mean squared error of {_count(len(run.origins), 'forecast')}, over the signal's variance. "
        "At 1, a forecast is no better than the signal's mean."
    )
    return Section("Error by horizon", caption, _plot_by_step(errors, level=1), table)


def error_by_target(run: Run, horizon: int, scores: Scores | None = None) -> Section:
    def rms(forecasts: Floats, steps: slice) -> Floats:
        return np.sqrt(np.mean((forecasts - run.truth)[:, steps] ** 2, axis=(0, 1)))

    errors = {f"step {step}": rms(run.forecasts, slice(step - 1, step)) for step in (1, horizon)}
    errors[_span(horizon)] = rms(run.forecasts, slice(horizon))
    errors["last value"] = rms(run.last_value, slice(horizon))
    if scores and scores.free_run_rms:
        errors["free run"] = np.array([scores.free_run_rms.get(name, 0) for name in run.signal.channels])
    table = [["target", *errors]]
    for column in run.signal.targets:
        table.append([run.signal.label(column), *(f"{error[column]:.3g}" for error in errors.values())])
    caption = f"RMS error in each target's own units. The last value's is over {_span(horizon)}."
    return Section("Error by target", caption, table=table, wide=True)


def error_over_time(run: Run) -> Section | None:
    blocks = min(len(run.origins) // FEWEST_IN_BLOCK, MOST_BLOCKS)
    variance = run.truth.var(axis=(0, 1))
    variance[np.setdiff1d(np.arange(len(variance)), run.signal.targets)] = 0
    if blocks < 3 or not variance.any():
        return None
    edges = np.linspace(0, len(run.origins), blocks + 1).astype(int)
    lines = {}
    for name, forecasts in ("device", run.forecasts), ("last value", run.last_value):
        squares = (forecasts - run.truth)[:, :, variance > 0] ** 2 / variance[variance > 0]
        means = np.add.reduceat(squares.mean(axis=(1, 2)), edges[:-1]) / np.diff(edges)
        lines[name] = run.signal.times(run.origins[edges[1:] - 1]), means
    caption = "The error over all steps as the samples arrive. It falls while a learner on the chip adapts."
    return Section("Error over time", caption, figures.curves(lines, run.signal.time_label, ERROR))


def fixed_point(model: Model, program: Program, signal: Signal, horizon: int) -> Section | None:
    origins = scoring.origins(signal.values, model.context, horizon, affordable(model, horizon, WORK // 8))
    if not len(origins):
        return None
    run = Run.of(model, signal, origins, horizon)
    integer = scoring.forecasts(
        partial(reference.forecast_values, program), program, run.series, origins, horizon
    )
    errors = {
        f"{program.bits}-bit": run.error(integer),
        "float": run.error(run.forecasts),
        "difference": run.error(run.truth + (integer - run.forecasts)),
    }
    caption = (
        f"The predictor alone, on a sample of {_count(len(origins), 'forecast')}. Rounding costs nothing "
        "while the difference between the two lies well below their errors."
    )
    if np.isnan(errors["float"]).all():
        return None
    ratio = errors[f"{program.bits}-bit"].mean() / max(errors["float"].mean(), np.finfo(float).tiny)
    table = [["", "squared error"], [f"{program.bits}-bit over float", f"{ratio:.4g} times"]]
    return Section("Float against fixed point", caption, _plot_by_step(errors), table)


def attractor(run: Run) -> Section:
    picked = np.random.default_rng(0).permutation(len(run.origins))[: max(POINTS // run.horizon, 8)]
    first, last = run.signal.targets[0], run.signal.targets[-1]
    if first != last:
        labels = run.signal.label(first), run.signal.label(last)
        clouds = [rows[picked][:, :, [first, last]] for rows in (run.truth, run.forecasts)]
    else:
        series = run.series[:, [first]]
        delay = embedding_delay(series).value
        labels = f"{_count(delay, 'sample')} earlier", run.signal.label(first)
        picked = picked[run.origins[picked] >= delay - 1]
        past = scoring.windows(series, run.origins[picked], delay)
        paths = [np.hstack([past, rows[picked][:, :, [first]]]) for rows in (run.truth, run.forecasts)]
        clouds = [np.dstack([path[:, :-delay], path[:, delay:]]) for path in paths]
    caption = "The states that the signal and the forecasts visit. A faithful model gives the same shape."
    return Section(
        "Attractor", caption, figures.attractor(clouds[0].reshape(-1, 2), clouds[1].reshape(-1, 2), labels)
    )


def learning_curve(model: Model) -> Section | None:
    curves = model.notes.get("learning_curve", {})
    lines = {label: tuple(np.array(points, float).T) for label, points in curves.items() if points}
    if not lines:
        return None
    caption = "The predictor's loss while it was trained."
    return Section("Learning curve", caption, figures.curves(lines, "iteration", "mean squared error"))


def candidates(model: Model) -> Section | None:
    tried = [each for each in model.notes.get("candidates", []) if each.get("cycles")]
    if len(tried) < 2:
        return None
    tried.sort(key=lambda each: each["cycles"])
    cycles, errors = np.array([(each["cycles"], each["error"]) for each in tried], float).T
    chosen = [bool(each.get("chosen")) for each in tried]
    board = model.notes["board"] if model.notes.get("board") in BUDGETS else DEFAULT_BOARD
    best = np.flatnonzero(np.array(chosen) | (errors == np.minimum.accumulate(errors)))
    table = [["best for their cost", "cycles", "error"]]
    ranks_away = np.abs(np.arange(len(best)) - np.searchsorted(best, np.argmax(chosen)))
    for place in np.sort(best[np.argsort(ranks_away, kind="stable")[:LISTED]]):
        name = tried[place]["name"] + (" (chosen)" if chosen[place] else "")
        table.append([name, f"{cycles[place]:,.0f}", f"{errors[place]:.3g}"])
    caption = f"The {len(tried)} models that were tried, with their estimated cycles on {board}."
    if errors[np.argmax(chosen)] > errors.min():
        caption += " A lower error is passed over if the gain is slight, or within sampling error."
    return Section(
        "Accuracy against cycles",
        caption,
        figures.trade_off(cycles, errors, chosen, model.notes.get("max_cycles")),
        table,
    )


def boards(program: Program) -> Section:
    table = [["board", "core", "flash", "RAM", "instructions", "cycles", "time", "fits"]]
    for name in BUDGETS:
        budget = Budget(Options(board=name))
        board, cost = budget.board, budget.cost(program)
        table.append(
            [
                f"{name} *" if name in CHIPS else name,
                board.core,
                f"{cost.flash / 1024:,.1f} of {board.flash / 1024:,.4g} KiB",
                f"{cost.ram / 1024:,.2f} of {board.ram / 1024:,.4g} KiB",
                f"{cost.instructions:,}",
                f"{cost.cycles:,}",
                f"{cost.cycles / board.clock_hz * 1e6:,.1f} µs at {board.clock_hz / 1e6:g} MHz",
                "no" if budget.excess(cost) else "yes",
            ]
        )
    caption = (
        f"Estimates for the {program.bits}-bit predictor alone, and for one pass, which gives "
        f"{_count(program.steps, 'step')}. It fits where it leaves room for the rest of the firmware. "
        "* Not flashed from here: its memory is an estimate too, and an Xtensa's work an upper estimate."
    )
    return Section("Cost on each board", caption, table=table, wide=True)


def _plot_by_step(errors: Mapping[str, Floats], level: float | None = None) -> str:
    """A single step gets no plot."""
    lines = {name: (np.arange(1, len(error) + 1), error) for name, error in errors.items() if len(error) > 1}
    return figures.curves(lines, "steps ahead", ERROR, level) if lines else ""


def _span(horizon: int) -> str:
    return f"steps 1 to {horizon}" if horizon > 1 else "step 1"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
