"""The detector's score and alarms, over the signal."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from export.model import Floats
from host.report import figures
from host.report.figures import BLUE, GREY, INK, ORANGE, WIDE
from host.report.page import Section
from host.report.run import Signal

ALARM_SCORE = 8  # in the units of `.anomaly`
POINTS = 1000  # across the plot: more would not be seen, and would make the page heavy
CHANNELS = 8  # more would make the plot taller than a screen


def section(signal: Signal, scores: ArrayLike, alarms: ArrayLike, labels: ArrayLike | None) -> Section:
    caption = "The signal and the device's anomaly score. Where the alarm was raised, they are shaded."
    return Section("Alarms", caption, figures.svg(figure)(signal, scores, alarms, labels), wide=True)


def figure(signal: Signal, scores: ArrayLike, alarms: ArrayLike, labels: ArrayLike | None) -> Figure:
    """The last three have one entry for each row of the signal."""
    shown, rows = min(len(signal.channels), CHANNELS), len(signal.values)
    drawn, panels = figures.stacked(WIDE, 1.9 + 1.1 * shown, rows=shown + 1)
    starts = np.unique(np.linspace(0, rows, POINTS, endpoint=False).astype(int))
    times = signal.times(np.c_[starts, np.r_[starts[1:], rows]].ravel())

    def extremes(values: ArrayLike) -> Floats:
        """Each stretch's lowest and highest value, so that no spike is lost."""
        return np.c_[np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)].ravel()

    def is_on(flags: ArrayLike) -> np.ndarray:
        return np.logical_or.reduceat(np.nan_to_num(flags) != 0, starts).repeat(2)

    for column, axes in enumerate(panels):
        if column < shown:
            axes.plot(times, extremes(signal.values[:, column]), color=BLUE, linewidth=0.7)
            axes.set_title(figures.shortened(signal.label(column), 60))
        across = axes.get_xaxis_transform()  # heights are shares of the panel's
        axes.fill_between(
            times, 0, 1, is_on(alarms), color=ORANGE, alpha=0.25, label="alarm", transform=across
        )
        axes.set_xlim(*times[[0, -1]])
        axes.tick_params(labelbottom=column == shown)
    below = panels[-1]
    below.plot(times, extremes(np.asarray(scores, float)), color=INK, linewidth=0.7)
    below.axhline(ALARM_SCORE, color=ORANGE, linewidth=0.8)
    if labels is not None:
        below.fill_between(times, 0.9, 1, is_on(labels), color=GREY, label="labelled fault", transform=across)
    below.set_yscale("symlog", linthresh=ALARM_SCORE)
    below.set(title="Anomaly score", ylim=(0, 512))
    below.set_yticks([0, ALARM_SCORE, 64, 256], ["0", f"{ALARM_SCORE}", "64", "256"])
    figures.time_axis(below, signal.time_label)
    figures.legend(below)
    return drawn
