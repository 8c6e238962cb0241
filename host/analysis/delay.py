"""The embedding delay, from mutual information (Fraser and Swinney, Phys. Rev. A 33, 1134, 1986)."""

import numpy as np

from export.model import Floats
from host.analysis.estimate import Estimate

MOST_ROWS = 20_000
MOST_DELAY = 300
RISE = 0.02  # nats that the information must regain for a dip to count as a minimum


def embedding_delay(values: Floats) -> Estimate[int]:
    """The first minimum of the information that `(rows, channels)` holds about its own later samples.

    A map's information only decays, and so does that of filtered noise. Then the delay is where the
    autocorrelation falls to 1/e.
    """
    values = values[-MOST_ROWS:]
    most = max(1, min(MOST_DELAY, len(values) // 5))
    faded = np.flatnonzero(autocorrelation(values)[1 : most + 1] < 1 / np.e) + 1
    if faded.size and faded[0] == 1:
        return Estimate(1)
    # A dip well after the correlation has gone belongs to some slower cycle.
    information = mutual_information(values, min(most, faded[0] * 3 // 2 + 1) if faded.size else most)
    regained = np.flatnonzero(information > np.minimum.accumulate(information) + RISE)
    if regained.size:
        return Estimate(int(information[: regained[0]].argmin()))
    if faded.size:
        return Estimate(int(faded[0]))
    return Estimate(
        most, f"samples {most} apart are still alike: the signal drifts, or is short or oversampled"
    )


def autocorrelation(values: Floats) -> Floats:
    """By delay from 0, averaged over the channels. A gap contributes nothing."""
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    sums = np.fft.irfft(np.abs(np.fft.rfft(centred, 2 * len(values), axis=0)) ** 2, axis=0)[: len(values)]
    return (sums / np.where(sums[0] > 0, sums[0], np.inf)).mean(axis=1)


def mutual_information(values: Floats, most: int) -> Floats:
    """In nats, for delays 0 to `most`, averaged over the channels. Bins hold equal numbers of samples."""
    bins = int(np.clip(np.sqrt(len(values) / 40), 3, 16))
    information = np.zeros(most + 1)
    for channel in values.T:
        edges = np.nanquantile(channel, np.arange(1, bins) / bins)
        symbols = np.where(np.isnan(channel), bins, np.searchsorted(edges, channel))
        for delay in range(most + 1):
            pairs = symbols[: len(symbols) - delay] * (bins + 1) + symbols[delay:]
            counts = np.bincount(pairs, minlength=(bins + 1) ** 2).reshape(bins + 1, -1)[:bins, :bins]
            joint = counts / max(counts.sum(), 1)
            independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
            seen = joint > 0
            information[delay] += joint[seen] @ np.log(joint[seen] / independent[seen])
    return information / values.shape[1]
