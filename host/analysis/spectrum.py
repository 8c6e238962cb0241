"""The power spectrum by Welch's method, and the sampling rate that it calls for."""

from dataclasses import dataclass

import numpy as np

from export.errors import UserError
from export.model import Floats, scoring
from host.series import checked

MOST_SEGMENTS = 256  # more steady the estimate, and take longer
SHORTEST_SEGMENT = 4
FLOOR_BANDS = 8  # the quietest of this many gives the noise floor: a narrower one is quiet by chance
CLEAR = 3  # times the floor, above which power is the signal's


@dataclass(frozen=True, eq=False)
class Spectrum:
    """One-sided power density. Frequencies are in cycles per unit of the `dt` that `welch` was given."""

    frequencies: Floats
    power: Floats  # (frequencies, channels)

    @property
    def peaks(self) -> Floats:
        """Each channel's strongest frequency above zero."""
        return self.frequencies[1 + self.power[1:].argmax(axis=0)]

    def bandwidth(self, share: float) -> float:
        """The frequency below which every channel has `share` of its power."""
        below = np.cumsum(self.power, axis=0)
        return float(self.frequencies[(below >= share * below[-1]).argmax(axis=0).max()])

    @property
    def oversampling(self) -> float:
        """How many times faster the signal is sampled than 99% of its power above the noise calls for."""
        clear = self.above_noise()
        if not clear.power.any():
            return 1.0
        return float(self.frequencies[-1] / max(clear.bandwidth(0.99), self.frequencies[1]))

    def above_noise(self) -> "Spectrum":
        """What stands clear of each channel's white floor, which its quietest band gives."""
        bands = np.array_split(self.power, min(FLOOR_BANDS, len(self.power)))
        floor = np.min([np.median(band, axis=0) for band in bands], axis=0)
        return Spectrum(self.frequencies, np.where(self.power > CLEAR * floor, self.power - floor, 0))

    def octaves(self, most: int) -> tuple[Floats, Floats]:
        """The edges of up to `most` bands, from zero to the Nyquist frequency, and their shares of the power.

        Each band but the lowest is an octave. Channels count equally.
        """
        halvings = np.arange(min(most, (len(self.power) - 1).bit_length()))[::-1]
        edges = np.r_[0, self.frequencies[-1] / 2.0**halvings]
        shares = (self.power / np.maximum(self.power.sum(axis=0), np.finfo(float).tiny)).mean(axis=1)
        return edges, np.histogram(self.frequencies, edges, weights=shares)[0]


def welch(values: Floats, dt: float = 1.0, segment: int = 1024) -> Spectrum:
    """Average the periodograms of half-overlapping segments of `(rows, channels)` that span no gap.

    Segments are halved until about eight fit.
    """
    values = checked(values)
    if not 0 < dt < np.inf:
        raise UserError(f"the time between samples must be positive, not {dt}.")
    while segment > SHORTEST_SEGMENT and len(scoring.origins(values, segment, 0)) < 3 * segment:
        segment //= 2
    ends = scoring.origins(values, segment, 0)
    if not len(ends):
        raise UserError(f"a spectrum needs {SHORTEST_SEGMENT} rows without a gap.")
    segments = scoring.windows(values, ends[:: max(segment // 2, len(ends) // MOST_SEGMENTS)], segment)
    hann = np.hanning(segment + 1)[:-1, None]
    # Removing each segment's own mean would hide drift that is slower than a segment.
    transforms = np.fft.rfft((segments - segments.mean(axis=(0, 1))) * hann, axis=1)
    power = np.mean(np.abs(transforms) ** 2, axis=0) * dt / np.sum(hann**2)
    power[1:-1] *= 2  # for the negative frequencies
    return Spectrum(np.arange(len(power)) / (segment * dt), power)
