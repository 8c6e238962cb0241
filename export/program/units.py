"""How a signal's own units become the 32-bit samples that a chip takes and returns."""

from dataclasses import dataclass

import numpy as np

from device.foretick.fixed import LARGEST, NO_SAMPLE
from export.model import Floats, Ints


@dataclass(frozen=True, eq=False)
class Units:
    """Per channel, `sample = round((value - origin) * 2**fraction_bits)`."""

    origin: Floats
    fraction_bits: Ints

    @classmethod
    def covering(cls, low: Floats, high: Floats, room: Floats | float = 0.0) -> "Units":
        """The finest units that keep `low…high` inside ±2^30, which leaves as much room again beyond it.

        `room` widens it at both ends. The origin is 0 unless the signal rides on an offset that would take
        over 8 of those bits.
        """
        middle = low / 2 + high / 2
        middle = np.where(high - low >= 1, np.rint(middle), middle)
        origin = np.where((np.abs(middle) > 128 * (high - low)) & (high > low), middle, 0.0)
        largest = np.maximum(np.abs(low - origin), np.abs(high - origin)) + room
        _, exponent = np.frexp(largest * (1 + 2**-20))
        return cls(origin, 30 - exponent.astype(np.int64))

    def encode(self, values: Floats) -> Ints:
        """Values beyond 32 bits saturate, and NaN becomes `NO_SAMPLE`."""
        with np.errstate(over="ignore"):
            samples = np.clip(np.rint(np.ldexp(values - self.origin, self.fraction_bits)), -LARGEST, LARGEST)
        return np.where(np.isnan(samples), NO_SAMPLE, samples).astype(np.int64)

    def decode(self, samples: Ints) -> Floats:
        values = np.ldexp(np.asarray(samples, np.float64), -self.fraction_bits) + self.origin
        return np.where(np.asarray(samples) == NO_SAMPLE, np.nan, values)
