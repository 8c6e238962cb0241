"""Firmware that runs on its own: what it samples, how often, and what it sends."""

import math
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from device import boards
from device.cores import CORES
from device.foretick import records
from device.foretick.protocol import OVERHEAD, report_bytes
from export import c
from export.base import limits
from export.errors import UserError
from export.model import Floats, Ints, Model, scoring
from export.program import Program
from export.program.units import Units
from export.protocol.description import Description, labels
from hil.firmware import adc
from hil.link.ports import BAUD

MICROPYTHON_RATE = 50.0  # the default there; each core has its own
RATES = (0.001, 10_000)  # the timer spans half an hour, and counts microseconds
RATE_TOLERANCE = 0.01  # from the model's: it lets a rate be rounded, and skews a forecast's time as much
WHOLE_BITS = 7  # a learner alone takes whole readings up to ±2^24, and forecasts them to 1/128
# On a busy line, intervals go with only one record in so many. More saves little, and leaves them staler.
INTERVAL_SPACINGS = (1, 4, 16, 64)
DEMO_BYTES = 16_000  # of stored signal at most: more repeats less often, and takes flash
SLOWED_LOAD = 0.6  # of the line, at a default rate that had to be lowered: rounding it may add a half

_LINE = 0.95 * BAUD / 10  # bytes a second, with room for escapes


@dataclass(frozen=True, eq=False)
class Standalone:
    description: Description
    source: str | Ints  # the text of a file that samples, or `(rows, channels)` samples to play in a loop
    text: bool = False  # lines for a plotter, in place of frames
    spans: Floats | None = None  # of each channel's values, where known: text gives five digits of that
    interval_spacing: int = 1

    def __str__(self) -> str:
        description = self.description
        what = "your source" if isinstance(self.source, str) else "a stored signal"
        if description.counts:
            gain, offset = description.counts
            what = "the ADC in counts"
            if (gain, offset) != (1, 0):
                what = f"the ADC as count * {gain:g} + {offset:g}"
        steps = f"{description.horizon} step{'s' * (description.horizon > 1)}"
        return f"{what} at {description.rate:g} Hz (samples a second), with forecasts of {steps}"

    def sources(self) -> dict[str, str]:
        """The source comes last, since its `source_plan` takes the place of the default."""
        source = self.source if isinstance(self.source, str) else firmware_file("source_demo.c")
        names = ["standalone.c", "source.h", "keep.h", "keep.c", "text.h"]
        if self.text:
            names.append("text.c")
        units = c.units_sources("model", self.description.units)
        return {**units, **{name: firmware_file(name) for name in names}, "source.c": source}

    def config(self) -> dict[str, object]:
        description = self.description
        period, fraction = divmod(round(2**16 * 1e6 / description.rate), 2**16)
        samples, seconds = records.as_fraction(description.rate)
        config: dict[str, object] = {
            "HORIZON": description.horizon,
            "PERIOD": f"UINT32_C({period})",
            "PERIOD_FRACTION": f"{fraction}u",
            "SAMPLES": f"UINT32_C({samples})",
            "SECONDS": f"UINT32_C({seconds})",
            "INTERVAL_SPACING": self.interval_spacing,
            "DESCRIPTION": c.quoted("" if self.text else description.pack().decode()),
        }
        if description.counts:
            config |= adc.Scale(*description.counts).config(description.units)
        if not isinstance(self.source, str):
            config["DEMO"] = self.source.ravel().tolist()
        if self.text:
            config["COLUMNS"] = [self._column(channel) for channel in range(len(self._labels))]
        return config

    def line_load(self) -> float:
        """The share of the serial line that the output takes."""
        description, channels = self.description, len(self.description.channels)
        if self.text:
            values = [4 if channel in description.targets else 1 for channel in range(channels)]
            lengths = [len(label) + 14 for label in self._labels]  # with a suffix and a number
            size = 48 + float(np.dot(values, lengths))
        else:
            piece, spacing = records.pace(len(description.pack()), description.rate)
            forecast = 4 * channels * description.horizon
            record = OVERHEAD + 8 + report_bytes(channels) + description.reading_bytes + forecast
            size = record + forecast / self.interval_spacing + (OVERHEAD + 16 + piece) / spacing
        return size * description.rate / _LINE

    @property
    def _labels(self) -> list[str]:
        return labels(self.description.channels)

    def _column(self, channel: int) -> list[object]:
        """The fields of `column` in text.c."""
        units = self.description.units
        decimals = 2 if self.spans is None else 4 - math.floor(math.log10(self.spans[channel]))
        mantissa, exponent = math.frexp(math.ldexp(10.0**decimals, -int(units.fraction_bits[channel])))
        offset = f"{round(units.origin[channel] * 10.0**decimals)}LL"
        gain, shift = round(mantissa * 2**30), 30 - exponent
        target = int(channel in self.description.targets)
        return [f'"{self._labels[channel]}"', offset, gain, decimals, shift, target]


def plan(
    source: str,
    board: str,
    channels: int = 1,
    model: Model | None = None,
    program: Program | None = None,
    *,
    rate: float | None = None,
    horizon: int | None = None,
    text: bool = False,
    adc_scale: adc.Scale | None = None,
) -> Standalone:
    """`source` is "demo", "adc" or the path of a file. A `program` comes with its `model`."""
    horizon = horizon or (program.horizon if program else 1)
    limits.require("the horizon", horizon, limits.HORIZON)
    if adc_scale and source != "adc":
        raise UserError("--adc-scale and --adc-offset are for --source adc.")
    trained_rate = 1 / model.dt if model and model.dt and source != "demo" else None
    rate = _checked_rate(rate, trained_rate)
    usual = CORES[boards.load(board).core].rate if board in boards.NAMES else MICROPYTHON_RATE
    description = Description.of(program, channels, fraction_bits=WHOLE_BITS)
    description = replace(description, rate=rate or usual, horizon=horizon)

    signal = None  # values that span the source's range, where that is known
    if source == "demo":
        signal = _demo(board, channels, model)
    elif source == "adc":
        scale = adc.scale_for(board, channels, model, adc_scale)
        description = replace(description, counts=(scale.gain, scale.offset))
        if adc_scale:
            signal = np.array(scale.ends(board))[:, None]
    spans = 2 * model.scale if model else None
    if not program and signal is not None:
        spans = np.ptp(signal, axis=0)
        description = replace(description, units=Units.covering(signal.min(axis=0), signal.max(axis=0)))
    code = _code(source, board) if source != "demo" or signal is None else description.units.encode(signal)

    for spacing in INTERVAL_SPACINGS:
        alone = Standalone(description, code, text, spans, spacing)
        if (load := alone.line_load()) <= 1:
            return alone
    if rate:
        way_out = (
            "Lower --horizon, or train on slower samples." if trained_rate else "Lower --rate or --horizon."
        )
        raise UserError(
            f"{rate:g} samples a second, with their forecasts, need {load:.0%} of the line's {BAUD:,} baud. "
            + way_out
        )
    alone = replace(alone, interval_spacing=1)
    slower = float(f"{SLOWED_LOAD * usual / alone.line_load():.1g}")
    return replace(alone, description=replace(description, rate=slower))


def firmware_file(name: str) -> str:
    return (files("device") / "firmware" / name).read_text("utf-8")


def _checked_rate(given: float | None, trained: float | None) -> float | None:
    if given and trained and abs(given / trained - 1) > RATE_TOLERANCE:
        raise UserError(
            f"the model was trained at {trained:g} samples a second, and at --rate {given:g} its forecasts "
            "would be wrong. Leave out --rate, or train on a recording at that rate."
        )
    rate = trained if given is None else given
    if rate is not None and not RATES[0] <= rate <= RATES[1]:
        way_out = "Use the C library, with a timer of your own." if trained else "Give such a --rate."
        raise UserError(
            f"a board cannot take {rate:g} samples a second, only {RATES[0]} to {RATES[1]:,}. {way_out}"
        )
    return rate


def _code(source: str, board: str) -> str:
    if source == "adc":
        return firmware_file("source_adc.c")
    suffix = ".c" if board in boards.NAMES else ".py"
    if not source.endswith(suffix):
        raise UserError(f"--source is demo, adc or a {suffix} file, not {source!r}.")
    return Path(source).read_text("utf-8", "replace")


def _demo(board: str, channels: int, model: Model | None) -> Floats:
    """Some of the model's examples, or else of Mackey-Glass, cut where it best leads into its start."""
    room = min(boards.load(board).flash // 16, DEMO_BYTES) if board in boards.NAMES else DEMO_BYTES // 4
    rows = max(8, room // (4 * channels))
    if model:
        while not len(ends := scoring.origins(model.examples, rows, 0)):
            rows = rows * 3 // 4
        signal = model.examples[ends[0] + 1 - rows : ends[0] + 1]
    else:
        from host.systems import SYSTEMS

        signal = np.hstack([SYSTEMS["mackey-glass"].trajectory(rows, seed) for seed in range(channels)])
    if rows < 8:
        return signal
    scaled = signal / np.maximum(np.ptp(signal, axis=0), np.finfo(float).tiny)
    cuts = np.arange(rows // 2, rows - 3)
    misfit = ((scoring.windows(scaled, cuts + 3, 4) - scaled[:4]) ** 2).sum(axis=(1, 2))
    return signal[: cuts[misfit.argmin()]]
