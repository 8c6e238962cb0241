"""Sampling a sensor at a fixed rate with no host in charge: the twin of `device/firmware/standalone.c`."""

import time

from . import settings
from .console import Console
from .records import Stream, pace
from .service import server_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .measured import Measured

TICKS = 256  # in a microsecond. Time is kept in integers, since a short float would drift.


class Sampler:
    """`foretick.stream` explains the arguments."""

    def __init__(self, forecaster: "Measured", rate: float, horizon: int, text: bool) -> None:
        if not 0 < rate <= 10000 or not 1 <= horizon <= 1000:
            raise ValueError("rate must be above 0 and up to 10000, and horizon from 1 to 1000")
        self.forecaster, self.horizon, self.period = forecaster, horizon, round(TICKS * 1e6 / rate)
        self.index = self.overruns = 0
        self.widths = forecaster.interval(horizon)
        self.stream = None
        if not text:
            description = self._description(rate)
            if len(description) > 0xFFFF:
                raise ValueError("the intervals are too long to send: lower the horizon")
            self.stream = Stream(description, *pace(len(description), rate))

    def run(self, sensor: "Callable[[], Any]", checkpoint: "str | None", seconds: float, uart: "Any") -> None:
        forecaster = self.forecaster
        if checkpoint and forecaster.restore(checkpoint):
            forecaster.push(None)
        with Console(uart) as console:
            server = server_for(forecaster.core, console, True)
            late, then, saved = 0, time.ticks_us(), 0  # `late` is the time since a sample fell due
            while console.open:
                server.feed(console.read(min(max(-late // (1000 * TICKS), 0), 100)))
                now = time.ticks_us()
                late, then = late + TICKS * time.ticks_diff(now, then), now
                if late < 0:
                    continue
                missed = late // self.period
                late -= (missed + 1) * self.period
                self.index += missed
                self.overruns += missed
                values = sensor()
                if missed:
                    forecaster.push(None)
                status = forecaster.push(values)
                console.write(self._frames(status) if self.stream else self._line(status))
                self.index += 1
                if checkpoint and (self.index - saved) * self.period >= seconds * 1e6 * TICKS:
                    forecaster.save(checkpoint)
                    saved = self.index

    def _frames(self, status: int) -> bytes:
        core, values = self.forecaster.core, list(self.forecaster.sample)
        for _ in range(self.horizon):
            core.next(core.row)
            values.extend(core.row)
        assert self.stream
        return self.stream.frames(self.index, self.overruns, status, core.anomaly, values)

    def _line(self, status: int) -> bytes:
        """Pairs of label:value, as the Arduino Serial Plotter reads."""
        forecaster, line = self.forecaster, ""
        now, ahead = _row(forecaster.decode(forecaster.sample)), _row(forecaster.forecast(self.horizon)[-1])
        for at, label in enumerate(settings.LABELS):
            pairs = [("", now[at])] if forecaster.sample[at] > -0x80000000 else []
            pairs.append(("_ahead", ahead[at]))
            if self.widths is not None:
                width = _row(self.widths)[at]
                pairs += [("_low", ahead[at] - width), ("_high", ahead[at] + width)]
            for suffix, value in pairs:
                line += label + suffix + ":" + str(value) + ","
        return bytes(
            line + "anomaly:" + str(status >> 3) + ",overruns:" + str(self.overruns) + "\r\n", "utf8"
        )

    def _description(self, rate: float) -> bytes:
        """The JSON of `export.protocol.description`. Lists of numbers are the same in Python."""
        steps = range(1, min(self.horizon, settings.INTERVALS) + 1)
        text = settings.DESCRIPTION + ',"fraction_bits":' + str([unit[2] for unit in self.forecaster.units])
        text += ',"rate":' + str(rate) + ',"horizon":' + str(self.horizon)
        text += ',"interval":' + str([_row(self.forecaster.interval(step)) for step in steps])
        return bytes("{" + text + "}", "utf8")


def _row(values: "Any") -> "list[float]":
    return values if isinstance(values, list) else [values]
