"""A forecaster in the signal's own units."""

import math
from array import array

from . import settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LARGEST = 0x7FFFFFFF


class Measured:
    """A sample of one channel is a number, and of several a sequence. `core` is the integer forecaster."""

    def __init__(self, core: "Any", limit: "float | None") -> None:
        self.core = core
        self.units = settings.UNITS
        if self.units and limit is not None:
            raise ValueError("the model sets the range, so give no limit")
        if not self.units:
            if limit is None or not 0 < limit < float("inf"):
                raise ValueError("give the signal's largest magnitude, as in load(limit=1023)")
            self.units = ((0, 0, 30 - math.frexp(limit)[1]),) * core.channels
        self.sample = array("i", range(core.channels))  # the newest, as integers
        self.anomaly = 0.0

    def push(self, values: "Any") -> int:
        """Add the newest sample, in which None or NaN is a missing value. Returns the status flags."""
        if values is None or isinstance(values, (int, float)):
            values = (values,) * (len(self.units) if values is None else 1)
        if len(values) != len(self.units):
            raise ValueError("a sample has " + str(len(self.units)) + " values, not " + str(len(values)))
        status = 0
        for channel, (whole, fraction, bits) in enumerate(self.units):
            value = values[channel]
            if value is None or value != value:
                sample = -LARGEST - 1
            else:
                # The origin's whole part goes first, so that a large integer loses nothing to a short float.
                scaled = math.ldexp(value - whole - fraction, bits)
                sample = round(scaled) if abs(scaled) < 4e9 else LARGEST + 1
                if abs(sample) > LARGEST:
                    sample = LARGEST if scaled > 0 else -LARGEST
                    status = 1
            self.sample[channel] = sample
        status |= self.core.push(self.sample)
        self.anomaly = self.core.anomaly / 16
        return status

    def forecast(self, steps: int = 1) -> "list[Any]":
        """The next `steps` samples."""
        self.core.rewind()
        rows = []
        for _ in range(steps):
            self.core.next(self.core.row)
            rows.append(self.decode(self.core.row))
        return rows

    def interval(self, step: int = 1) -> "Any":
        """Half the width of the model's 90% interval for `step`, or None where it has none."""
        if not 1 <= step <= settings.INTERVALS:
            return None
        with open(settings.FOLDER + "interval.bin", "rb") as file:
            for _ in range(step):  # the micro:bit cannot seek
                row = file.read(4 * len(self.units))
        return self.decode(array("i", row), 0)

    def decode(self, row: "Any", origin: int = 1) -> "Any":
        """An integer sample as values, or with an `origin` of 0 a difference of samples."""
        values = [
            math.ldexp(row[channel], -bits) + fraction * origin + whole * origin
            for channel, (whole, fraction, bits) in enumerate(self.units)
        ]
        return values if len(values) > 1 else values[0]

    def freeze(self, frozen: bool = True) -> None:
        self.core.freeze(frozen)

    def reset(self) -> None:
        self.core.reset()

    def save(self, path: str = "learned") -> None:
        """Keep the state in the file `path`.0 or `path`.1. A power cut leaves the previous one whole."""
        from .store import save

        save(self.core, path)

    def restore(self, path: str = "learned") -> bool:
        """Continue from the last whole save. False if there is none."""
        from .store import restore

        return restore(self.core, path)
