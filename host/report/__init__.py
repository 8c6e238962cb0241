"""Self-contained HTML reports. matplotlib loads only when one is written."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from export.errors import UserError
from export.model import Floats, Ints, Model, scoring
from export.program import Program
from export.quantise import quantise
from export.recording import Recording
from host.report import page
from host.report.page import Section
from host.report.run import MOST_VALUES, Run, Signal, affordable, is_dated
from host.training import history as fitting
from host.training.excitation import doubts
from host.training.job import Result, Scores

HINDSIGHT_ROWS, HINDSIGHT_INPUTS = 20_000, 32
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
    _training(path, model, program, run, horizon, baselines or {}, None, facts or {}, remarks)


def write_result_report(
    path: Path, result: Result, program: Program | None = None, recording: Recording | None = None
) -> None:
    """Show the very forecasts and scores of a training run. `recording` is the one whose end was the test."""
    model = result.scored or result.model
    signal = Signal(model.channels, result.test, model.target_columns, model.dt)
    if recording:
        signal = replace(signal, units=recording.units)
        if (
            recording.start_time is not None
            and model.dt
            and len(recording.starts) == 1
            and is_dated(recording.values)
        ):
            earlier = len(recording.values) - len(result.test)
            signal = replace(signal, start_time=recording.start_time + earlier * model.dt)
    run = Run(signal, result.origins, result.forecasts, model.interval)
    program = None if result.scored else program
    _training(
        path,
        model,
        program,
        run,
        model.horizon,
        result.baselines,
        result.scores,
        result.facts,
        result.remarks,
    )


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
) -> None:
    """Show a device's `(origins, horizon, channels)` forecasts of the `series` that it was sent.

    `picture` gets the plot of the forecasts as a PNG. `alarms` has each row's score, alarm and label.
    """
    from host.report import sections

    if interval is None and model:
        interval = model.interval
    columns = [column for column, name in enumerate(channels) if targets is None or name in targets]
    signal = Signal(tuple(channels), series, columns, dt, units, start_time if is_dated(series) else None)
    run = Run(signal, origins, forecasts, interval)
    run = run.at(scoring.origins(series, 1, run.horizon))
    parts: list[Section | None] = []
    if len(run.origins):
        parts.append(sections.forecast(run, "the stream", picture))
        run = run.at(fitting.thinned(run.origins, MOST_VALUES // run.forecasts[0].size))
        parts += [
            sections.error_by_target(run, run.horizon),
            sections.error_by_step(run, "device", _hindsight(run), run.horizon),
            None if model and model.inputs else sections.attractor(run),
            sections.error_over_time(run),
        ]
    else:
        remarks = [*remarks, TOO_SHORT]
    if alarms:
        parts.append(sections.alarms(signal, *alarms))
    if model:
        parts += _about(model, program, signal, max(run.horizon, model.horizon))
    page.write(path, title, passed, facts or {}, remarks, parts)


def _training(
    path: Path,
    model: Model,
    program: Program | None,
    run: Run,
    horizon: int,
    baselines: Mapping[str, Model],
    scores: Scores | None,
    facts: Mapping[str, str],
    remarks: Sequence[str],
) -> None:
    from host.report import plant, sections

    parts: list[Section | None] = []
    if model.inputs:
        parts += [plant.free_run(model, run.signal), plant.step_responses(model, run.signal)]
        remarks = list(dict.fromkeys([*remarks, *doubts(model).values()]))
    if len(run.origins):
        parts += [
            sections.forecast(run, "the held-out part", model=model),
            sections.error_by_target(run, horizon, scores),
            sections.error_by_step(run, "model", baselines, horizon, scores),
            None if model.inputs else sections.attractor(run),
        ]
    else:
        remarks = [*remarks, TOO_SHORT]
    try:
        program = program or quantise(model)
    except UserError as error:
        remarks = [*remarks, f"The model has no fixed-point form: {error}"]
    parts += _about(model, program, run.signal, run.horizon, sections.candidates(model))
    page.write(path, f"Training: {model.name}", None, facts, remarks, parts)


def _hindsight(run: Run) -> dict[str, Model]:
    """A linear autoregression that is fitted to the very samples that it is scored on, which flatters it."""
    series = run.series[-HINDSIGHT_ROWS:]
    depth = max(4, HINDSIGHT_INPUTS // len(run.signal.channels))
    if len(scoring.origins(series, depth, run.horizon)) < max(len(series) / 2, 10 * HINDSIGHT_INPUTS):
        return {}
    from host.training.families.linear import autoregression

    history = fitting.History(fitting.Signal(run.signal.channels), series)
    return {"linear, in hindsight": autoregression(history, depth).fit(history)}


def _about(
    model: Model, program: Program | None, signal: Signal, horizon: int, more: Section | None = None
) -> list[Section | None]:
    """The sections on the predictor itself, which both reports have."""
    from host.report import sections

    return [
        sections.fixed_point(model, program, signal, horizon) if program else None,
        sections.learning_curve(model),
        more,
        sections.boards(program) if program else None,
    ]
