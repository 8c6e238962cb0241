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
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from export.base.atomic import write_file
from export.model import Floats
from host.report.run import Run

INK, BLUE, ORANGE, GREEN, GREY = "#22272e", "#0969da", "#d1570a", "#1a7f37", "#8c959f"
WIDE, HALF = 10.0, 4.9  # inches
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "foretick",
    "text.parse_math": False,  # a $ in a channel's name is a dollar sign
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREEN, GREY]})",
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
def forecast(run: Run, channels: int, picture: Path | None) -> Figure:
    """The first `channels` channels, with every forecast of `run`. `picture` gets a copy as a PNG."""
    figure, panels = _figure(WIDE, 0.9 + 1.55 * max(channels, 1.5), rows=channels)
    rows = np.arange(max(run.origins[0] - run.horizon // 2, 0), run.origins[-1] + run.horizon + 1)
    period = run.dt or 1
    joined = run.horizon == 1 and len(run.origins) > 1 and np.median(np.diff(run.origins)) == 1
    times = (run.origins[:, None] + np.arange(run.horizon + 2)) * period
    for channel, axes in enumerate(panels):
        start = run.series[run.origins, channel, None]
        # A forecast is drawn from the sample that it was made at, and a NaN parts it from the next.
        paths = np.hstack([start, run.forecasts[:, :, channel], start * np.nan])
        widths = np.full(paths.shape, np.nan)
        if run.interval is not None:
            known = run.interval[: run.horizon, channel]
            widths[:, : len(known) + 1] = [0, *known]
        x, y, width = (each[:, 1] if joined else each.ravel() for each in (times, paths, widths))
        axes.plot(rows * period, run.series[rows, channel], color=GREY, linewidth=2.6, label="truth")
        axes.plot(x, y, color=ORANGE, linewidth=1.1, label="forecast")
        if run.interval is not None:
            axes.fill_between(x, y - width, y + width, color=ORANGE, alpha=0.2, lw=0, label="90% interval")
        if not joined:
            axes.plot(times[:, 0], start, "o", color=ORANGE, markersize=3.5, label="last sample seen")
        axes.set_title(_short(run.channels[channel], 60))
        axes.margins(x=0.005)
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.tick_params(labelbottom=axes is panels[-1])
    panels[-1].set_xlabel("seconds" if run.dt else "sample")
    _legend(panels[0])
    if picture:
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=120)
        write_file(picture, png.getvalue())
    return figure


@svg
def curves(lines: Curves, x_label: str, y_label: str, level: float | None = None) -> Figure:
    """Errors on a logarithmic axis, against a count. `level` is marked by a dotted line."""
    figure, (axes,) = _figure(HALF, 3.2)
    for order, (label, (x, y)) in enumerate(lines.items()):
        marker = "o" if np.size(x) <= 30 else ""
        colour = GREY if label == "last value" else f"C{order}"
        dashes = "--" if order % 2 else "-"  # so that a line shows through another that it coincides with
        axes.plot(x, y, dashes + marker, markersize=3, color=colour, label=_short(label, 28))
    if level is not None:
        axes.axhline(level, color=INK, linestyle=":", linewidth=1)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    _logarithmic(axes, "y")
    _legend(axes)
    return figure


@svg
def attractor(truth: Floats, forecasts: Floats, labels: Sequence[str]) -> Figure:
    """Two clouds of `(points, 2)`."""
    figure, (axes,) = _figure(HALF, 3.2)
    for points, colour, size, label in (truth, GREY, 3.4, "truth"), (forecasts, ORANGE, 1.8, "forecast"):
        axes.plot(*points.T, "o", color=colour, markersize=size, markeredgewidth=0, label=label)
    axes.set(xlabel=_short(labels[0], 60), ylabel=_short(labels[1], 40))
    axes.locator_params(nbins=5)
    _legend(axes)
    return figure


@svg
def trade_off(cycles: Floats, errors: Floats, chosen: Sequence[bool], budget: int | None) -> Figure:
    """Each candidate, and the staircase of those that no cheaper one beats."""
    figure, (axes,) = _figure(HALF, 3.2)
    order = np.argsort(cycles)
    axes.step(cycles[order], np.minimum.accumulate(errors[order]), where="post", color=GREY, linewidth=1)
    axes.plot(cycles, errors, "o", color=BLUE, markersize=4, label="candidate")
    axes.plot(cycles[chosen], errors[chosen], "*", color=ORANGE, markersize=13, label="chosen")
    if budget:
        axes.axvline(budget, color=INK, linestyle=":", linewidth=1, label="budget")
    axes.set(xlabel="cycles a pass", ylabel="validation error")
    _logarithmic(axes, "x")
    _logarithmic(axes, "y")
    _legend(axes)
    return figure


def _figure(width: float, height: float, rows: int = 1) -> tuple[Figure, list[Axes]]:
    """Margins are fixed, because an automatic layout draws everything twice."""
    figure = Figure((width, height))
    margins = {
        "left": 0.8 / width,
        "right": 1 - 0.25 / width,
        "bottom": 0.5 / height,
        "top": 1 - 0.35 / height,
    }
    return figure, list(figure.subplots(rows, squeeze=False, gridspec_kw={**margins, "hspace": 0.3})[:, 0])


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0, columnspacing=1.2)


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


def _short(name: str, most: int) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"
