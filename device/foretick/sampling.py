"""Sampling a sensor at a fixed rate with no host in charge: as `device/firmware/standalone.c` does."""

import struct
import time

from . import settings
from .console import Console
from .measured import NO_SAMPLE, SATURATED, as_row
from .protocol import pack_step, report
from .records import Stream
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
        self.stream = None
        if not text:
            bits = str([unit[2] for unit in forecaster.units])  # a list of numbers is the same in JSON
            description = "{" + settings.DESCRIPTION + ',"fraction_bits":' + bits + ',"doubles":true}'
            self.stream = Stream(bytes(description, "utf8"), rate, horizon)

    def run(
        self, sensor: "Callable[[], Any]", plan: "Any", checkpoint: "str | None", seconds: float, uart: "Any"
    ) -> None:
        forecaster, output = self.forecaster, self._frames if self.stream else self._line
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
                console.write(output(values, status, plan() if plan else None))
                self.index += 1
                if checkpoint and (self.index - saved) * self.period >= seconds * 1e6 * TICKS:
                    forecaster.save(checkpoint)
                    saved = self.index

    def _frames(self, values: "Any", status: int, inputs: "Any") -> bytes:
        """The readings go as they are, so that a log has them even where they saturate."""
        core, plan = self.forecaster.core, self.forecaster.encode_plan(self.horizon, inputs)
        body = report(status, core)
        for value in as_row(values, core.channels, "a sample"):
            body += struct.pack("<d", float("nan") if value is None else value)
        for step in range(self.horizon):
            body += pack_step(core, step + 1, plan[step] if plan else None, core.row, True)
        assert self.stream
        return self.stream.frames(self.index, self.overruns, body)

    def _line(self, values: "Any", status: int, inputs: "Any") -> bytes:
        """Pairs of label:value, as the Arduino Serial Plotter reads."""
        forecaster, targets = self.forecaster, self.forecaster.targets
        ahead = as_row(forecaster.forecast(self.horizon, inputs)[-1], len(targets), "")
        widths = as_row(forecaster.interval(self.horizon), len(targets), "")
        pairs: list[tuple[str, Any]] = []
        for channel, value in enumerate(as_row(values, len(settings.LABELS), "a sample")):
            label = settings.LABELS[channel]
            if forecaster.sample[channel] != NO_SAMPLE:
                pairs.append((label, float(value)))
            if channel in targets:
                middle, width = ahead[targets.index(channel)], widths[targets.index(channel)]
                pairs.append((label + "_ahead", middle))
                if width is not None:
                    pairs += [(label + "_low", middle - width), (label + "_high", middle + width)]
        pairs += [("anomaly", int(forecaster.alarm)), ("overruns", self.overruns)]
        pairs += [("saturated", status & SATURATED), ("score", forecaster.anomaly)]
        if len(settings.LABELS) > 1:
            pairs.append(("blame", forecaster.blame))
        return bytes(",".join([label + ":" + str(value) for label, value in pairs]) + "\r\n", "utf8")
