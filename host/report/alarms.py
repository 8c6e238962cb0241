"""The detector's score and alarms, over the signal."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from export.model import Floats
from host.alarms import runs
from host.report.figures import BLUE, GREY, INK, ORANGE, WIDE

ALARM_SCORE = 8  # in the units of `.anomaly`
POINTS = 1000  # across the plot: more would not be seen, and would make the page heavy
CHANNELS = 8  # more would make the plot taller than a screen


def figure(
    values: Floats,
    channels: Sequence[str],
    scores: ArrayLike,
    alarms: ArrayLike,
    labels: ArrayLike | None = None,
) -> Figure:
    """`values` is `(rows, channels)`, and the rest have one entry a row."""
    shown = min(len(channels), CHANNELS)
    drawn = Figure((WIDE, 1.8 + 1.1 * shown), layout="constrained")
    *signals, below = drawn.subplots(shown + 1, sharex=True)
    edges = np.unique(np.linspace(0, len(values), POINTS, endpoint=False).astype(int))
    for axes, name, column in zip(signals, channels, values.T, strict=False):
        _envelope(axes, edges, column, BLUE)
        _shade(axes, edges, alarms, (0, 1), ORANGE, None)
        axes.set_title(name)
    _envelope(below, edges, np.asarray(scores, float), INK)
    below.axhline(ALARM_SCORE, color=ORANGE, linewidth=0.8)
    _shade(below, edges, alarms, (0, 1), ORANGE, "Alarm")
    if labels is not None:
        _shade(below, edges, np.nan_to_num(np.asarray(labels, float)), (0.9, 0.1), GREY, "Labelled fault")
    below.set_yscale("symlog", linthresh=ALARM_SCORE)
    below.set(title="Anomaly score", xlabel="Sample", xlim=(0, len(values)), ylim=(0, 512))
    below.set_yticks([0, ALARM_SCORE, 64, 256], ["0", f"{ALARM_SCORE}", "64", "256"])
    drawn.legend(loc="outside upper right", ncols=2)
    return drawn


def _envelope(axes: Axes, edges: np.ndarray, values: Floats, color: str) -> None:
    """Each stretch's lowest and highest value, so that no spike is lost."""
    extremes = np.c_[np.fmin.reduceat(values, edges), np.fmax.reduceat(values, edges)]
    axes.plot(edges.repeat(2), extremes.ravel(), color=color, linewidth=0.7)


def _shade(
    axes: Axes, edges: np.ndarray, flags: ArrayLike, band: tuple[float, float], color: str, label: str | None
) -> None:
    flagged = np.asarray(flags, bool)
    ends = np.r_[edges, len(flagged)]
    spans = [(ends[a], ends[b] - ends[a]) for a, b in runs(np.logical_or.reduceat(flagged, edges))]
    opacity = 0.25 if band == (0, 1) else 1
    axes.broken_barh(
        spans, band, transform=axes.get_xaxis_transform(), color=color, alpha=opacity, label=label
    )
