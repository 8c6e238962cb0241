"""What a stand-alone board says about its stream, a piece at a time, so that a listener can join anywhere."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from device.foretick.records import pace
from export.base import limits
from export.errors import UserError
from export.model import Floats
from export.program import Program
from export.units import Units

LARGEST = 30_000  # bytes: an AVR's longest array, less a margin


@dataclass(frozen=True, eq=False)
class Description:
    channels: tuple[str, ...]
    units: Units
    rate: float  # samples a second
    horizon: int
    interval: Floats | None = None  # (steps, channels) half-widths of the 90% interval, in own units

    @classmethod
    def of(cls, program: Program, rate: float, horizon: int) -> "Description":
        interval, units = program.interval, program.units
        widths = (
            None if interval is None else np.ldexp(interval[:horizon].astype(float), -units.fraction_bits)
        )
        return cls(program.channels, units, rate, horizon, widths)

    @cached_property
    def half_widths(self) -> Floats:
        """`(horizon, channels)`: the interval, with NaN for the steps that have none."""
        widths = np.full((self.horizon, len(self.channels)), np.nan)
        if self.interval is not None:
            widths[: len(self.interval)] = self.interval[: self.horizon]
        return widths

    def pack(self) -> bytes:
        interval = (
            None if self.interval is None else [[float(f"{x:.4g}") for x in row] for row in self.interval]
        )
        fields = {
            "channels": self.channels,
            "origin": self.units.origin.tolist(),
            "fraction_bits": self.units.fraction_bits.tolist(),
            "rate": self.rate,
            "horizon": self.horizon,
            "interval": interval,
        }
        packed = json.dumps(fields, separators=(",", ":")).encode()
        if len(packed) > LARGEST:
            raise UserError(f"the stream's names and intervals take over {LARGEST:,} bytes. Lower --horizon.")
        return packed

    @classmethod
    def unpack(cls, packed: bytes) -> "Description":
        """Raises ValueError if the bytes are not a description."""
        try:
            fields = json.loads(packed)
            channels = tuple(str(name) for name in fields["channels"])
            count, rate, horizon = len(channels), float(fields["rate"]), int(fields["horizon"])
            origin = np.array(fields["origin"], np.float64).reshape(count)
            units = Units(origin, np.array(fields["fraction_bits"], np.int16).astype(np.int64).reshape(count))
            interval = (
                np.array(fields["interval"], np.float64).reshape(-1, count) if fields["interval"] else None
            )
        except (TypeError, KeyError, OverflowError, RecursionError) as error:
            raise ValueError(error) from None
        if not (1 <= count <= limits.CHANNELS and 1 <= horizon <= limits.HORIZON and 0 < rate < math.inf):
            raise ValueError("out of range")
        if not (np.isfinite(origin).all() and (units.fraction_bits > -990).all()):
            raise ValueError("its values would not be finite")
        return cls(channels, units, rate, horizon, interval)

    def pace(self) -> tuple[int, int]:
        return pace(len(self.pack()), self.rate)


def labels(channels: Sequence[str]) -> list[str]:
    """Names for a plotter, which splits a line at spaces, commas and colons."""
    plain = [re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:16] for name in channels]
    distinct = len({*plain, "", "anomaly", "overruns"}) == len(plain) + 3
    return plain if distinct else [f"x{channel + 1}" for channel in range(len(plain))]
