"""Self-contained HTML reports. matplotlib loads only when one is written."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from export import scoring
from export.model import Floats, Ints, Model
from export.program import Program
from host.report.run import Run, affordable, closing_stretch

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
    from host.report import page, sections

    baselines, horizon = baselines or {}, horizon or model.horizon
    depth = max(each.depth for each in (model, *baselines.values()))
    origins = scoring.origins(test, depth, horizon)
    parts: list[page.Section | None] = []
    if len(origins):
        spread = scoring.origins(test, depth, horizon, affordable(model, horizon))
        run = Run.of(model, test, spread, horizon)
        rivals = {label: Run.of(rival, test, spread, horizon).forecasts for label, rival in baselines.items()}
        parts += [
            sections.forecast(Run.of(model, test, closing_stretch(test, origins, horizon), horizon)),
            sections.error_by_step(run, "model", rivals),
            sections.attractor(run),
        ]
    else:
        remarks = [*remarks, TOO_SHORT]
    if program:
        parts.append(sections.fixed_point(model, program, test, horizon))
    parts += [sections.learning_curve(model), sections.candidates(model)]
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
) -> None:
    """Show a device's `(origins, horizon, channels)` forecasts of the `series` that it was sent."""
    from host.report import page, sections

    if interval is None and model:
        interval = model.interval
    run = Run(tuple(channels), series, origins, forecasts, interval, dt)
    run = run.at(scoring.origins(series, 1, run.horizon))
    parts: list[page.Section | None] = []
    if len(run.origins):
        parts += [
            sections.forecast(run.at(closing_stretch(series, run.origins, run.horizon))),
            sections.error_by_step(run, "device", {}),
            sections.attractor(run),
            sections.error_over_time(run),
        ]
    else:
        remarks = [*remarks, TOO_SHORT]
    if model and program:
        parts += [sections.fixed_point(model, program, series, run.horizon), sections.learning_curve(model)]
    page.write(path, title, passed, facts or {}, remarks, parts)
