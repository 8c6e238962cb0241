"""Self-contained HTML reports. matplotlib loads only when one is written."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from export import scoring
from export.errors import UserError
from export.model import Floats, Ints, Model
from export.program import Program
from export.quantise import quantise
from export.recording import Recording
from host.report import page
from host.report.page import Section
from host.report.run import Run, affordable, closing_stretch
from host.training.recorded.history import History
from host.training.recorded.linear import autoregression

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
    from host.report import sections

    baselines, horizon = baselines or {}, horizon or model.horizon
    depth = max(each.depth for each in (model, *baselines.values()))
    origins = scoring.origins(test, depth, horizon)
    parts: list[Section | None] = []
    if len(origins):
        spread = scoring.origins(test, depth, horizon, affordable(model, horizon))
        run = Run.of(model, test, spread, horizon)
        parts += [
            sections.forecast(
                Run.of(model, test, closing_stretch(test, origins, horizon), horizon), "the held-out part"
            ),
            sections.error_by_step(run, "model", baselines),
            sections.attractor(run),
        ]
    else:
        remarks = [*remarks, TOO_SHORT]
    try:
        program = program or quantise(model)
    except UserError as error:
        remarks = [*remarks, f"The model has no fixed-point form: {error}"]
    parts += _about(model, program, test, horizon, sections.candidates(model))
    page.write(path, f"Training: {model.name}", None, facts or {}, remarks, parts)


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
) -> None:
    """Show a device's `(origins, horizon, channels)` forecasts of the `series` that it was sent.

    `picture` gets the plot of forecast against truth as a PNG.
    """
    from host.report import sections

    if interval is None and model:
        interval = model.interval
    run = Run(tuple(channels), series, origins, forecasts, interval, dt)
    run = run.at(scoring.origins(series, 1, run.horizon))
    parts: list[Section | None] = []
    if len(run.origins):
        parts += [
            sections.forecast(
                run.at(closing_stretch(series, run.origins, run.horizon)), "the stream", picture
            ),
            sections.error_by_step(run, "device", _hindsight(run)),
            sections.attractor(run),
            sections.error_over_time(run),
        ]
    else:
        remarks = [*remarks, TOO_SHORT]
    if model:
        parts += _about(model, program, series, max(run.horizon, model.horizon))
    page.write(path, title, passed, facts or {}, remarks, parts)


def _hindsight(run: Run) -> dict[str, Model]:
    """A linear autoregression that is fitted to the very samples that it is scored on, which flatters it."""
    series = run.series[-HINDSIGHT_ROWS:]
    depth = max(4, HINDSIGHT_INPUTS // len(run.channels))
    if len(scoring.origins(series, depth, run.horizon)) < max(len(series) / 2, 10 * HINDSIGHT_INPUTS):
        return {}
    history = History(Recording(run.channels, series))
    return {"linear, in hindsight": autoregression(history, depth).fit(history)}


def _about(
    model: Model, program: Program | None, series: Floats, horizon: int, more: Section | None = None
) -> list[Section | None]:
    """The sections on the predictor itself, which both reports have."""
    from host.report import sections

    return [
        sections.fixed_point(model, program, series, horizon) if program else None,
        sections.learning_curve(model),
        more,
        sections.boards(program) if program else None,
    ]
