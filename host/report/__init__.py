"""Self-contained HTML reports. matplotlib loads only when one is written."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from export.errors import UserError
from export.model import Dense, Floats, Ints, Model, scoring
from export.program import Program
from export.quantise import quantise
from export.recording import Recording
from host.report.page import Page
from host.report.run import Run, Signal, affordable
from host.training.excitation import doubts
from host.training.job import Result, Scores

HINDSIGHT_ROWS, HINDSIGHT_INPUTS = 20_000, 32  # of the bench's autoregression. More cost time.
HINDSIGHT_RANGE = 100  # times the signal's, so that its forecasts are not clipped
TOO_SHORT = "No forecast is followed by enough samples to be compared with the truth."


def write_training_report(
    path: Path,
    model: Model,
    test: Floats,
    program: Program | None = None,
    baselines: Mapping[str, Model] | None = None,
    horizon: int | None = None,
    facts: Mapping[str, str] | None = None,
    remarks: Sequence[str] = (),
) -> None:
    """Show `model` forecasting `test`, a `(rows, channels)` series that it was not trained on."""
    horizon = horizon or model.horizon
    signal = Signal(model.channels, test, model.target_columns, model.dt)
    context = max(each.context for each in (model, *(baselines or {}).values()))
    origins = scoring.origins(test, context, horizon, affordable(model, horizon))
    run = Run.of(model, signal, origins, horizon)
    page = Page(f"Training: {model.name}", facts or {}, [*remarks])
    _add_training(page, model, program, run, horizon, baselines or {})
    page.write(path)


def write_result_report(
    path: Path, result: Result, program: Program | None = None, recording: Recording | None = None
) -> None:
    """Show the very forecasts and scores of a training run. `recording` is the one whose end was the test."""
    model = result.scored or result.model
    signal = Signal(model.channels, result.test, model.target_columns, model.dt)
    if recording:
        signal = replace(signal, units=recording.units)
        if recording.continuous and recording.start_time is not None and model.dt:
            earlier = len(recording.values) - len(result.test)
            signal = replace(signal, start_time=recording.start_time + earlier * model.dt)
    run = Run(signal, result.origins, result.forecasts, model.interval)
    program = None if result.scored else program
    page = Page(f"Training: {model.name}", result.facts, [*result.remarks])
    _add_training(page, model, program, run, model.horizon, result.baselines, result.scores)
    page.write(path)


def write_bench_report(
    path: Path,
    title: str,
    channels: Sequence[str],
    series: Floats,
    origins: Ints,
    forecasts: Floats,
    passed: bool = True,
    facts: Mapping[str, str] | None = None,
    model: Model | None = None,
    program: Program | None = None,
    interval: Floats | None = None,
    dt: float | None = None,
    remarks: Sequence[str] = (),
    picture: Path | None = None,
    targets: Sequence[str] | None = None,
    start_time: float | None = None,
    units: Sequence[str | None] | None = None,
    alarms: tuple[ArrayLike, ArrayLike, ArrayLike | None] | None = None,
    scored: Ints | None = None,
) -> None:
    """Show a device's `(origins, horizon, channels)` forecasts of the `series` that it was sent.

    `picture` gets the plot of the forecasts as a PNG. `alarms` has each row's score, alarm and label.
    The tables of errors are of the `scored` origins, and by default of all.
    """
    from host.report import sections
    from host.report.alarms import section as alarm_section

    if interval is None and model:
        interval = model.interval
    columns = [column for column, name in enumerate(channels) if targets is None or name in targets]
    signal = Signal(tuple(channels), series, columns, dt, units, start_time)
    run = Run(signal, origins, forecasts, interval)
    run = run.at(scoring.origins(series, 1, run.horizon))
    page = Page(title, facts or {}, [*remarks], passed)
    if alarms:
        page.add(alarm_section(signal, *alarms))
    if len(run.origins):
        page.add(sections.forecast(run, "the stream", picture))
    counted = (run if scored is None else run.at(scored)).thinned()
    if len(counted.origins):
        page.add(
            sections.error_by_target(counted, run.horizon),
            sections.error_by_step(counted, "device", _hindsight(run), run.horizon),
            None if model and model.inputs else sections.attractor(counted),
            sections.error_over_time(run.thinned()),
        )
    else:
        page.remarks.append(TOO_SHORT)
    if model:
        page.add(
            sections.fixed_point(model, program, signal, max(run.horizon, model.horizon))
            if program
            else None,
            sections.learning_curve(model),
            sections.boards(program) if program else None,
        )
    page.write(path)


def _add_training(
    page: Page,
    model: Model,
    program: Program | None,
    run: Run,
    horizon: int,
    baselines: Mapping[str, Model],
    scores: Scores | None = None,
) -> None:
    from host.report import plant, sections

    if model.inputs:
        page.add(plant.free_run(model, run.signal), plant.step_responses(model, run.signal))
        page.remarks += [remark for remark in doubts(model).values() if remark not in page.remarks]
    if len(run.origins):
        page.add(
            sections.forecast(run, "the held-out part", model=model),
            sections.error_by_target(run, horizon, scores),
            sections.error_by_step(run, "model", baselines, horizon, scores),
            None if model.inputs else sections.attractor(run),
        )
    else:
        page.remarks.append(TOO_SHORT)
    try:
        program = program or quantise(model)
    except UserError as error:
        page.remarks.append(f"The model has no fixed-point form: {error}")
    page.add(
        sections.fixed_point(model, program, run.signal, run.horizon) if program else None,
        sections.learning_curve(model),
        sections.candidates(model),
        sections.boards(program) if program else None,
    )


def _hindsight(run: Run) -> dict[str, Model]:
    """A linear autoregression that is fitted to the very samples that it is scored on, which flatters it."""
    series = run.series[-HINDSIGHT_ROWS:]
    depth = max(4, HINDSIGHT_INPUTS // len(run.signal.channels))
    if len(scoring.origins(series, depth, run.horizon)) < max(len(series) / 2, 10 * HINDSIGHT_INPUTS):
        return {}
    offset, spread = np.nanmean(series, axis=0), np.nanmax(series, axis=0) - np.nanmin(series, axis=0)
    scale = HINDSIGHT_RANGE * np.where(spread > 0, spread, 1)
    rows = scoring.windows((series - offset) / scale, scoring.origins(series, depth + 1, 0), depth + 1)
    past = np.c_[rows[:, -2::-1].reshape(len(rows), -1), np.ones(len(rows))]  # newest first, and a bias
    solution = np.linalg.lstsq(past, rows[:, -1], rcond=1e-9)[0]
    layer = Dense(solution[:-1].T, solution[-1])
    model = Model("hindsight", run.signal.channels, tuple(range(depth)), offset, scale, (layer,), series)
    return {"linear, in hindsight": model}
