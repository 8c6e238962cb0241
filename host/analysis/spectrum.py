"""The power spectrum by Welch's method, and the sampling rate that it calls for."""

from dataclasses import dataclass

import numpy as np

from export import scoring
from export.model import Floats

MOST_SEGMENTS = 256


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

    def cutoff(self, decibels: float) -> float:
        """The highest frequency at which a channel is within `decibels` of its peak."""
        strong = self.power > self.power.max(axis=0) * 10 ** (-decibels / 10)
        return float(self.frequencies[strong.any(axis=1)].max(initial=0))


def welch(values: Floats, dt: float = 1.0, segment: int = 1024) -> Spectrum:
    """Average the periodograms of half-overlapping segments of `(rows, channels)` that span no gap.

    Segments are halved until about eight fit.
    """
    from scipy.signal import periodogram

    while segment > 8 and len(scoring.origins(values, segment, 0)) < 3 * segment:
        segment //= 2
    ends = scoring.origins(values, segment, 0)
    ends = ends[:: max(segment // 2, len(ends) // MOST_SEGMENTS)]
    # Removing each segment's own mean would hide drift that is slower than a segment.
    segments = scoring.windows(values, ends, segment) - np.nanmean(values, axis=0)
    frequencies, power = periodogram(segments, 1 / dt, window="hann", detrend=False, axis=1)
    return Spectrum(frequencies, power.mean(axis=0))
