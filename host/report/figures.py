"""The reports' plots, each as SVG text."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import ParamSpec

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from export.atomic import write_file
from export.model import Floats
from host.report.run import Run

INK, BLUE, ORANGE, GREEN, GREY = "#22272e", "#0969da", "#d1570a", "#1a7f37", "#8c959f"
LEAD_IN = 100  # rows, at most, that are shown before the first forecast
WIDE, HALF = 10.0, 4.9  # inches
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "foretick",
    "text.parse_math": False,  # a $ in a channel's name is a dollar sign
    "path.simplify": False,  # which would drop the attractor's dots
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "grid.color": "#eaeef2",
    "lines.linewidth": 1.4,
    "legend.frameon": False,
}

P = ParamSpec("P")
Curves = Mapping[str, tuple[ArrayLike, ArrayLike]]


def svg(draw: Callable[P, Figure]) -> Callable[P, str]:
    """Draw in the reports' style, whatever the user's own matplotlib settings are."""

    @wraps(draw)
    def render(*args: P.args, **kwargs: P.kwargs) -> str:
        text = io.StringIO()
        with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
            metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            draw(*args, **kwargs).savefig(text, format="svg", metadata=metadata)
        return text.getvalue()[text.getvalue().index("<svg") :]

    return render


@svg
def forecast(run: Run, columns: Sequence[int], picture: Path | None = None) -> Figure:
    """Those channels, and every forecast of the targets among them. `picture` gets a copy as a PNG."""
    signal = run.signal
    figure, panels = stacked(WIDE, 0.9 + 1.55 * max(len(columns), 1.5), rows=len(columns))
    before = min(run.horizon // 2, LEAD_IN)
    rows = np.arange(max(run.origins[0] - before, 0), run.origins[-1] + run.horizon + 1)
    joined = run.horizon == 1 and len(run.origins) > 1 and np.median(np.diff(run.origins)) == 1
    times = signal.times(run.origins[:, None] + np.arange(run.horizon + 2))
    for channel, axes in zip(columns, panels, strict=True):
        axes.set_title(shortened(signal.label(channel), 60))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.tick_params(labelbottom=axes is panels[-1])
        axes.set_xlim(*signal.times(rows[[0, -1]]))
        if channel not in signal.targets:
            axes.step(signal.times(rows), run.series[rows, channel], where="post", color=BLUE, linewidth=1)
            continue
        start = run.series[run.origins, channel, None]
        # A forecast is drawn from the sample that it was made at, and a NaN parts it from the next.
        paths = np.hstack([start, run.forecasts[:, :, channel], start * np.nan])
        widths = np.full(paths.shape, np.nan)
        if run.interval is not None:
            known = run.interval[: run.horizon, channel]
            widths[:, : len(known) + 1] = [0, *known]
        x, y, width = (each[:, 1] if joined else each.ravel() for each in (times, paths, widths))
        axes.plot(signal.times(rows), run.series[rows, channel], color=GREY, linewidth=2.6, label="truth")
        axes.plot(x, y, color=ORANGE, linewidth=1.1, label="forecast")
        if run.interval is not None:
            axes.fill_between(x, y - width, y + width, color=ORANGE, alpha=0.2, lw=0, label="90% interval")
        if not joined:
            axes.plot(times[:, 0], start, "o", color=ORANGE, markersize=3.5, label="last sample seen")
    time_axis(panels[-1], signal.time_label)
    legend(panels[0])
    if picture:
        png = io.BytesIO()  # with the tag by which a bench knows its own picture
        figure.savefig(png, format="png", dpi=120, metadata={"Software": "Foretick"})
        write_file(picture, png.getvalue())
    return figure


@svg
def curves(lines: Curves, x_label: str, y_label: str, level: float | None = None) -> Figure:
    """Errors on a logarithmic axis, against a count or, with no `x_label`, dates. `level` is dotted."""
    figure, (axes,) = stacked(HALF, 3.2)
    colours = iter([BLUE, ORANGE, GREEN, *[INK] * len(lines)])
    for order, (label, (x, y)) in enumerate(lines.items()):
        marker = "o" if np.size(x) <= 30 else ""
        colour = GREY if label == "last value" else next(colours)
        dashes = "--" if order % 2 else "-"  # so that a line shows through another that it coincides with
        axes.plot(x, y, dashes + marker, markersize=3, color=colour, label=shortened(label, 28))
    if level is not None:
        axes.axhline(level, color=INK, linestyle=":", linewidth=1)
    axes.set_ylabel(y_label)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    time_axis(axes, x_label)
    _logarithmic(axes, "y")
    legend(axes, columns=3 if len(lines) < 4 else 2)
    return figure


@svg
def responses(steps: Mapping[str, Floats], targets: Sequence[str], dt: float | None) -> Figure:
    """A row for each target and a column for each input's `(steps, targets)`."""
    figure = Figure((WIDE, 0.7 + 1.7 * len(targets)), layout="constrained")
    grid = figure.subplots(len(targets), len(steps), squeeze=False, sharex=True, sharey="row")
    for panels, (title, response) in zip(grid.T, steps.items(), strict=True):
        panels[0].set_title(shortened(title, 40))
        panels[-1].set_xlabel("seconds" if dt else "steps")
        for axes, change in zip(panels, response.T, strict=True):
            axes.axhline(0, color=GREY, linewidth=0.8)
            axes.plot(np.arange(len(change)) * (dt or 1), change, color=ORANGE)
    for axes, target in zip(grid[:, 0], targets, strict=True):
        axes.set_ylabel(shortened(target, 24))
    return figure


@svg
def attractor(truth: Floats, forecasts: Floats, labels: Sequence[str]) -> Figure:
    """Two clouds of `(points, 2)`."""
    figure, (axes,) = stacked(HALF, 3.2)
    for points, colour, size, label in (truth, GREY, 3.4, "truth"), (forecasts, ORANGE, 1.8, "forecast"):
        # Lines of no length with round ends are one path, which is far quicker to draw than markers.
        dots = np.stack([points, points, points * np.nan], axis=1).reshape(-1, 2)
        axes.plot(*dots.T, color=colour, linewidth=size, solid_capstyle="round", label=label)
    axes.set(xlabel=shortened(labels[0], 60), ylabel=shortened(labels[1], 40))
    axes.locator_params(nbins=5)
    legend(axes)
    return figure


@svg
def trade_off(cycles: Floats, errors: Floats, chosen: Sequence[bool], budget: int | None) -> Figure:
    """Each candidate, and the staircase of those that no cheaper one beats."""
    figure, (axes,) = stacked(HALF, 3.2)
    order = np.argsort(cycles)
    axes.step(cycles[order], np.minimum.accumulate(errors[order]), where="post", color=GREY, linewidth=1)
    axes.plot(cycles, errors, "o", color=BLUE, markersize=4, label="candidate")
    axes.plot(cycles[chosen], errors[chosen], "*", color=ORANGE, markersize=13, label="chosen")
    if budget:
        axes.axvline(budget, color=INK, linestyle=":", linewidth=1, label="budget")
    axes.set(xlabel="cycles a pass", ylabel="validation error")
    _logarithmic(axes, "x")
    _logarithmic(axes, "y")
    legend(axes)
    return figure


def stacked(width: float, height: float, rows: int = 1) -> tuple[Figure, list[Axes]]:
    """Margins are fixed, because an automatic layout draws everything twice."""
    figure = Figure((width, height))
    margins = {
        "left": 0.8 / width,
        "right": 1 - 0.25 / width,
        "bottom": 0.5 / height,
        "top": 1 - 0.45 / height,
    }
    return figure, list(figure.subplots(rows, squeeze=False, gridspec_kw={**margins, "hspace": 0.3})[:, 0])


def time_axis(axes: Axes, label: str) -> None:
    """With no label, it shows dates."""
    axes.set_xlabel(label)
    if not label:
        locator = AutoDateLocator(minticks=3, maxticks=8)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))


def legend(axes: Axes, columns: int = 4) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderaxespad=0, columnspacing=1.2)


def _logarithmic(axes: Axes, which: str) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    if axis.get_data_interval()[1] <= 0:
        return
    axes.set(**{f"{which}scale": "log"})
    low, high = axis.get_view_interval()
    if high < 4 * low:
        axis.set_major_locator(MaxNLocator(5))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,), numticks=7))
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_locator(NullLocator())


def shortened(name: str, most: int) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"
