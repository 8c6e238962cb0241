"""What the reports say. A section is None when there is nothing to show in it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from device.cores import BUDGETS, CHIPS
from export import reference
from export.model import Floats, Model, scoring
from export.program import Program
from host.analysis.delay import embedding_delay
from host.report import alarms as alarm_plot
from host.report import figures
from host.report.page import Section
from host.report.run import PLOTTED_CHANNELS, WORK, Run, Signal, affordable, closing_stretch
from host.training.budget import Budget
from host.training.history import thinned
from host.training.job import DEFAULT_BOARD, Options, Scores

POINTS = 1200  # in each cloud of the attractor
LISTED = 5  # candidates, the nearest to the chosen one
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
    means = {label: scores.error} | scores.baselines if scores else {}
    caption = (
        f"Mean squared error of {_count(len(run.origins), 'forecast')}, over the signal's variance. "
        "At 1, a forecast is no better than the signal's mean."
    )
    return _by_step("Error by horizon", caption, errors, horizon, means, level=1)


def error_by_target(run: Run, horizon: int, scores: Scores | None = None) -> Section:
    squares = (run.forecasts - run.truth)[:, :horizon] ** 2
    last_value = ((run.last_value - run.truth)[:, :horizon] ** 2).mean(axis=(0, 1))
    free = scores.free_run_rms if scores else None
    steps = sorted({1, horizon})
    table = [["target", *(f"step {step}" for step in steps), _span(horizon), "last value", "free run"]]
    for column in run.signal.targets:
        means = [squares[:, step - 1, column].mean() for step in steps]
        errors = np.sqrt([*means, squares[:, :, column].mean(), last_value[column]]).tolist()
        errors.append(free[run.signal.channels[column]] if free else np.nan)
        table.append([run.signal.label(column), *(f"{error:.3g}" for error in errors)])
    for row in table:
        if not free:
            del row[-1]
        if horizon == 1:
            del row[2]
    caption = f"RMS error in each target's own units. The last value's is over {_span(horizon)}."
    return Section("Error by target", caption, table=table, wide=True)


def alarms(signal: Signal, scores: ArrayLike, raised: ArrayLike, labels: ArrayLike | None) -> Section:
    names = [signal.label(column) for column in range(len(signal.channels))]
    caption = "The signal and the device's anomaly score. Where the alarm was raised, they are shaded."
    plot = figures.svg(alarm_plot.figure)(signal.values, names, scores, raised, labels)
    return Section("Alarms", caption, plot, wide=True)


def error_over_time(run: Run) -> Section | None:
    blocks = min(len(run.origins) // 20, 60)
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
    lines = {name: (np.arange(1, horizon + 1), error) for name, error in errors.items()}
    ratio = errors[f"{program.bits}-bit"].mean() / max(errors["float"].mean(), np.finfo(float).tiny)
    table = [["", "squared error"], [f"{program.bits}-bit over float", f"{ratio:.4g} times"]]
    plot = figures.curves(lines, "steps ahead", ERROR) if horizon > 1 else ""
    return Section("Float against fixed point", caption, plot, table)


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
        name = tried[place]["name"] + " (chosen)" * chosen[place]
        table.append([name, f"{cycles[place]:,.0f}", f"{errors[place]:.3g}"])
    caption = f"The {len(tried)} models that were tried, with their estimated cycles on {board}."
    if errors[np.argmax(chosen)] > errors.min():
        caption += " A lower error is passed over if the gain is slight, or could be luck."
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


def _by_step(
    title: str,
    caption: str,
    errors: dict[str, Floats],
    horizon: int,
    means: Mapping[str, float],
    level: float,
) -> Section | None:
    """A table of errors up to `horizon` and, beyond one step, their plot. A constant signal has none."""
    first = next(iter(errors.values()))
    if np.isnan(first).all():
        return None
    listed = sorted({1, (horizon + 1) // 2, horizon}) if horizon > 1 else []
    table = [["", *(f"step {step}" for step in listed), _span(horizon)]]
    for name, error in errors.items():
        mean = means.get(name, error[:horizon].mean())
        table.append([name, *(f"{error[step - 1]:.3g}" for step in listed), f"{mean:.3g}"])
    lines = {name: (np.arange(1, len(error) + 1), error) for name, error in errors.items()}
    plot = figures.curves(lines, "steps ahead", ERROR, level) if len(first) > 1 else ""
    return Section(title, caption, plot, table)


def _span(horizon: int) -> str:
    return f"steps 1 to {horizon}" if horizon > 1 else "step 1"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
