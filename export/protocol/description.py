"""What a stand-alone board says about its stream, a piece at a time, so that a listener can join anywhere."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from export.base import limits
from export.errors import UserError
from export.model import Floats
from export.program import Program
from export.program.units import LARGEST, Units

LARGEST_BYTES = 30_000  # an AVR's longest array, less a margin

_FIELDS = ("anomaly", "overruns", "saturated", "score", "blame")  # that end a line of text


@dataclass(frozen=True, eq=False)
class Description:
    """A record's readings are samples, unless they are `counts` or `doubles`."""

    channels: tuple[str, ...]
    units: Units
    rate: float  # samples a second
    horizon: int
    targets: tuple[int, ...]  # the channels whose forecasts are wanted
    counts: tuple[float, float] | None = None  # an ADC's: value = count * counts[0] + counts[1]
    doubles: bool = False  # the values themselves

    @classmethod
    def of(
        cls, program: Program | None, channels: int, inputs: int = 0, fraction_bits: int = 0
    ) -> "Description":
        """At one sample a second and one step. The other arguments describe a learner alone."""
        if program:
            return cls(program.channels, program.units, 1, 1, tuple(map(int, program.target_columns)))
        units = Units(np.zeros(channels), np.full(channels, fraction_bits))
        targets = tuple(channel for channel in range(channels) if not inputs >> channel & 1)
        return cls(tuple(f"x{channel + 1}" for channel in range(channels)), units, 1, 1, targets)

    def fields(self) -> dict[str, Any]:
        """Those of the JSON. The rate and the horizon travel beside it."""
        fields: dict[str, Any] = {
            "channels": self.channels,
            "origin": self.units.origin.tolist(),
            "fraction_bits": self.units.fraction_bits.tolist(),
            "targets": self.targets,
        }
        if self.counts:
            fields["counts"] = self.counts
        if self.doubles:
            fields["doubles"] = True
        return fields

    def pack(self) -> bytes:
        packed = json.dumps(self.fields(), separators=(",", ":")).encode()
        if len(packed) > LARGEST_BYTES:
            raise UserError(f"the channels' names take over {LARGEST_BYTES:,} bytes. Shorten them.")
        return packed

    @classmethod
    def unpack(cls, packed: bytes, rate: float, horizon: int) -> "Description":
        """Raises ValueError if the bytes are not a description."""
        try:
            fields = json.loads(packed)
            channels = tuple(str(name) for name in fields["channels"])
            count = len(channels)
            origin = np.array(fields["origin"], np.float64).reshape(count)
            units = Units(origin, np.array(fields["fraction_bits"], np.int16).astype(np.int64).reshape(count))
            targets = tuple(channel for channel in range(count) if channel in fields["targets"])
            gain, offset = map(float, fields.get("counts", (1, 0)))
        except (TypeError, KeyError, OverflowError, RecursionError) as error:
            raise ValueError(error) from None
        if not (targets and count <= limits.CHANNELS and 1 <= horizon <= limits.HORIZON and rate > 0):
            raise ValueError("out of range")
        if not (np.isfinite([*origin, gain * LARGEST, offset]).all() and (units.fraction_bits > -990).all()):
            raise ValueError("its values would not be finite")
        counts = (gain, offset) if "counts" in fields else None
        return cls(channels, units, rate, horizon, targets, counts, bool(fields.get("doubles")))

    @property
    def reading_bytes(self) -> int:
        return len(self.channels) * (8 if self.doubles else 4)

    def readings(self, packed: bytes) -> Floats:
        """In the signal's own units. NaN where one is missing, or was too large for a sample to hold."""
        if self.doubles:
            values = np.frombuffer(packed, "<f8")
            return np.where(np.isfinite(values), values, np.nan)
        numbers = np.frombuffer(packed, "<i4").astype(np.int64)
        if self.counts:
            return numbers * self.counts[0] + self.counts[1]
        return np.where(np.abs(numbers) == LARGEST, np.nan, self.units.decode(numbers))


def labels(channels: Sequence[str]) -> list[str]:
    """Names for a plotter, which splits a line at spaces, commas and colons."""
    plain = [re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:16] for name in channels]
    distinct = len(set(plain)) == len(plain) and not set(plain) & {"", *_FIELDS}
    return plain if distinct else [f"x{channel + 1}" for channel in range(len(plain))]
