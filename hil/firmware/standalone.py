"""Firmware that runs on its own: what it samples, how often, and what it sends."""

import dataclasses
import math
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from device import boards
from device.foretick.protocol import OVERHEAD
from export import c, scoring
from export.base import limits
from export.errors import UserError
from export.model import Floats, Ints, Model
from export.program import Program
from export.protocol.description import Description, labels
from export.units import LARGEST, Units
from hil.link.ports import BAUD

RATE = 50.0
SLOW_RATES = {"cortex-m0": 20.0, "avr": 5.0}  # defaults that these cores keep up with
RATES = (0.001, 10_000)  # the timer spans half an hour, and counts microseconds
WHOLE_BITS = 7  # a learner alone takes whole readings up to ±2^24, and forecasts them to 1/128

_LINE = 0.95 * BAUD / 10  # bytes a second, with room for escapes


@dataclass(frozen=True, eq=False)
class Standalone:
    description: Description
    source: str | Ints  # the text of a file that samples, or `(rows, channels)` samples to play in a loop
    text: bool = False  # lines for a plotter, in place of frames
    spans: Floats | None = None  # of each channel's values, where known: text gives five digits of that

    def sources(self) -> dict[str, str]:
        source = self.source if isinstance(self.source, str) else firmware_file("source_demo.c")
        names = [
            "standalone.c",
            "source.h",
            "output.h",
            "keep.h",
            "keep.c",
            "text.c" if self.text else "stream.c",
        ]
        units = c.units_sources("model", self.description.units)
        return {"source.c": source, **units, **{name: firmware_file(name) for name in names}}

    def config(self) -> dict[str, object]:
        period, fraction = divmod(round(2**16 * 1e6 / self.description.rate), 2**16)
        config: dict[str, object] = {
            "HORIZON": self.description.horizon,
            "PERIOD": f"UINT32_C({period})",
            "PERIOD_FRACTION": f"{fraction}u",
        }
        if not isinstance(self.source, str):
            config["DEMO"] = self.source.ravel().tolist()
        if self.text:
            return config | {"COLUMNS": [self._column(channel) for channel in range(len(self._labels))]}
        packed, (piece, spacing) = self.description.pack(), self.description.pace()
        pairs = np.frombuffer(packed + bytes(len(packed) % 2), "<i2").tolist()
        return config | {
            "DESCRIPTION": pairs,
            "DESCRIPTION_BYTES": len(packed),
            "PIECE": piece,
            "SPACING": spacing,
        }

    def line_load(self) -> float:
        """The share of the serial line that the output takes."""
        description = self.description
        if self.text:
            values = 2 if description.interval is None else 4
            size = 24 + sum(values * (len(label) + 14) for label in self._labels)
        else:
            piece, spacing = description.pace()
            record = OVERHEAD + 10 + 4 * len(description.channels) * (1 + description.horizon)
            size = record + math.ceil((OVERHEAD + 4 + piece) / spacing)
        return size * description.rate / _LINE

    @property
    def _labels(self) -> list[str]:
        return labels(self.description.channels)

    def _column(self, channel: int) -> list[object]:
        """The fields of `column` in text.c."""
        description, units = self.description, self.description.units
        bits = int(units.fraction_bits[channel])
        decimals = 2 if self.spans is None else 4 - math.floor(math.log10(self.spans[channel]))
        mantissa, exponent = math.frexp(math.ldexp(10.0**decimals, -bits))
        width = min(math.ldexp(np.nan_to_num(description.half_widths[-1, channel]), bits), LARGEST)
        offset = f"{round(units.origin[channel] * 10.0**decimals)}LL"
        return [
            f'"{self._labels[channel]}"',
            offset,
            round(mantissa * 2**30),
            round(width),
            decimals,
            30 - exponent,
        ]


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
) -> Standalone:
    """`source` is "demo", "adc" or the path of a file. A `program` comes with its `model`."""
    horizon = horizon or (program.horizon if program else 1)
    limits.require("the horizon", horizon, limits.HORIZON)
    if rate is None and source != "demo" and model and model.dt:
        rate = 1 / model.dt
    if rate is not None and not RATES[0] <= rate <= RATES[1]:
        raise UserError(
            f"a board cannot take {rate:g} samples a second. Give a --rate from {RATES[0]} to {RATES[1]:,}."
        )
    usual = SLOW_RATES.get(boards.load(board).core, RATE) if board in boards.NAMES else RATE
    signal = _demo(board, channels, model) if source == "demo" else None
    if program:
        description = Description.of(program, rate or usual, horizon)
        spans = np.ldexp(
            (program.scaling.high - program.scaling.low).astype(float), -program.units.fraction_bits
        )
    else:
        units, spans = Units(np.zeros(channels), np.full(channels, WHOLE_BITS)), None
        if signal is not None:
            units, spans = Units.covering(signal.min(axis=0), signal.max(axis=0)), np.ptp(signal, axis=0)
        description = Description(tuple(f"x{c + 1}" for c in range(channels)), units, rate or usual, horizon)
    code = _code(source, board, channels) if signal is None else description.units.encode(signal)
    alone = Standalone(description, code, text, spans)
    if (load := alone.line_load()) <= 1:
        return alone
    if rate:
        raise UserError(
            f"{rate:g} samples a second, with their forecasts, need {load:.0%} of the line's {BAUD:,} baud. "
            "Lower --rate or --horizon."
        )
    slower = dataclasses.replace(description, rate=float(f"{0.6 * usual / load:.1g}"))
    return dataclasses.replace(alone, description=slower)


def firmware_file(name: str) -> str:
    return (files("device") / "firmware" / name).read_text("utf-8")


def _code(source: str, board: str, channels: int) -> str:
    if source == "adc":
        if board not in boards.NAMES or not boards.load(board).adc_bits:
            raise UserError(f"Foretick has no ADC driver for the {board}. Give --source a file of your own.")
        if channels != 1:
            raise UserError(
                f"--source adc reads one channel, not {channels}. Give --source a file of your own."
            )
        return firmware_file("source_adc.c")
    suffix = ".c" if board in boards.NAMES else ".py"
    if not source.endswith(suffix):
        raise UserError(f"--source is demo, adc or a {suffix} file, not {source!r}.")
    return Path(source).read_text("utf-8", "replace")


def _demo(board: str, channels: int, model: Model | None) -> Floats:
    """Some of the model's own signal, or else of Mackey-Glass, cut where it best leads into its start."""
    room = min(boards.load(board).flash // 16, 16_000) if board in boards.NAMES else 4000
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
