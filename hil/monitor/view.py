"""What the monitor shows: the newest values, the running error and a plot."""

from collections import deque

import numpy as np
import plotille
from rich.console import Group
from rich.table import Table
from rich.text import Text

from device.foretick.forecaster import ANOMALY, MISSING, SATURATED, WARMING
from export.model import Floats, scoring
from hil.monitor.listener import Listener, Record

MEMORY = 500  # forecasts in the running error
LOWEST_PLOT, HIGHEST_PLOT = 6, 20  # lines of the terminal
TEXT_LINES = 5  # of the table's heading and the status, which may wrap

_FLAGS = {SATURATED: "saturated", MISSING: "missing", WARMING: "warming up"}


class View:
    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.count = self.anomalies = self.saturated = 0
        self._recent: deque[Record] = deque()

    def add(self, record: Record) -> None:
        if not self._recent or self._recent[-1].description is not record.description:
            self._recent = deque(maxlen=MEMORY + record.description.horizon)
        self._recent.append(record)
        self.count += 1
        self.anomalies += bool(record.status & ANOMALY)
        self.saturated += bool(record.status & SATURATED)

    def totals(self) -> str:
        overruns = self._recent[-1].overruns if self._recent else 0
        return (
            f"samples {self.count:,}, anomalies {self.anomalies:,}, overruns {overruns:,}, "
            f"lost on the line {self.listener.lost:,}, restarts {self.listener.restarts:,}, "
            f"saturated {self.saturated:,}"
        )

    def line(self) -> str:
        """For output that is not a terminal."""
        newest, (rms, _) = self._recent[-1], self.error(1)
        values = [f"{name} {now:.6g}" for name, now in zip(self._names, newest.sample, strict=True)]
        for channel in newest.description.targets:
            values[channel] += f" next {newest.forecast[0, channel]:.6g} error {rms[channel]:.3g}"
        return "; ".join([*values, *self._flags(), self.totals()])

    def _flags(self) -> list[str]:
        """Those of the newest sample, in words."""
        newest = self._recent[-1]
        alarm = [f"ANOMALY in {self._names[newest.blame]}"] if newest.status & ANOMALY else []
        return alarm + [words for flag, words in _FLAGS.items() if newest.status & flag]

    def screen(self, note: str | None, width: int, height: int) -> Group:
        """`note` says what is wrong with the connection, if anything is."""
        if not self._recent:
            return Group(Text(note or "Listening"))
        newest = self._recent[-1]
        status = Text(f"{newest.description.rate:g} Hz, {self.totals()}\nscore {newest.score:.1f} ")
        status.append(note or ", ".join(self._flags()), "bold red")
        table = self._table()
        free = height - table.row_count - TEXT_LINES
        shown = range(min(len(self._names), free // LOWEST_PLOT))
        plots = [self._plot(channel, width, min(free // len(shown), HIGHEST_PLOT)) for channel in shown]
        return Group(*plots, table, status)

    def error(self, step: int) -> tuple[Floats, Floats]:
        """RMS error and R² by channel, of the recent forecasts for `step` whose truth has arrived."""
        made = {record.number + step: record for record in self._recent if not record.status & WARMING}
        met = [record for record in self._recent if record.number in made]
        met = [record for record in met if not np.isnan(record.sample).any()]
        if not met:
            return (np.full(len(self._names), np.nan),) * 2
        forecasts = np.array([made[record.number].forecast[step - 1 : step] for record in met])
        truth = np.array([record.sample[None] for record in met])
        rms = np.sqrt(np.mean((forecasts - truth) ** 2, axis=(0, 1)))
        return rms, 1 - scoring.relative_error(forecasts, truth)[0]

    @property
    def _names(self) -> list[str]:
        """Without the control characters that would drive the terminal."""
        names = self._recent[-1].description.channels
        return ["".join(letter if letter.isprintable() else "?" for letter in name) for name in names]

    def _table(self) -> Table:
        """For the first step and the last."""
        newest = self._recent[-1]
        table = Table("channel", "now", "step", "forecast", "±", "RMS error", "R²", box=None, expand=True)
        for column in table.columns:
            column.ratio, column.no_wrap = 1, True
        for step in sorted({1, newest.description.horizon}):
            ahead = (newest.forecast[step - 1], newest.half_widths[step - 1], *self.error(step))
            for channel, name in enumerate(self._names):
                now = _cell(newest.sample[channel])
                if channel in newest.description.targets:
                    table.add_row(Text(name), now, str(step), *(_cell(column[channel]) for column in ahead))
                elif step == 1:
                    table.add_row(Text(name), now)
        return table

    def _plot(self, channel: int, width: int, height: int) -> Text:
        """The signal, then in cyan the newest forecast. Anomalies are red."""
        newest, columns = self._recent[-1], max(10, width - 12)
        ahead = [newest.sample[channel], *newest.forecast[:columns, channel]]
        start = newest.number - columns
        past = [record for record in self._recent if record.number >= start]
        values = np.array([*(record.sample[channel] for record in past), *ahead])
        low, high = np.nanmin(values), np.nanmax(values)
        # The canvas spans 0 to 1, which leaves a constant signal in its middle.
        levels = (0.5 + 0.98 * (values - (low / 2 + high / 2)) / (high - low or 1)).tolist()
        places = [*(record.number - start for record in past), *range(columns, columns + len(ahead))]
        canvas = plotille.Canvas(columns, height - 1, 0, 0, places[-1] + 1, 1)
        colours = ["red" if record.status & ANOMALY else None for record in past] + ["cyan"] * len(ahead)
        for at in range(1, len(places)):
            if places[at] - places[at - 1] == 1 and not np.isnan(levels[at - 1] + levels[at]):
                canvas.line(places[at - 1], levels[at - 1], places[at], levels[at], color=colours[at])
        labels = [f"{high:.4g}", *[""] * (height - 3), f"{low:.4g}"]
        rows = [
            f"{label:>10} {row}" for label, row in zip(labels, canvas.plot("\n").split("\n"), strict=True)
        ]
        return Text.from_ansi("\n".join([self._names[channel], *rows]), no_wrap=True)


def _cell(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.4g}"
