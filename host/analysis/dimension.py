"""The attractor's information dimension, by fixed mass (Badii and Politi, J. Stat. Phys. 40, 725, 1985).

On an attractor of dimension D, the distance to the kth nearest neighbour grows as k^(1/D). The Kaplan-Yorke
formula estimates the same D from a system's equations.
"""

import numpy as np

from export.model import Floats
from host.analysis.embedding import TIE, Embedding
from host.analysis.estimate import Estimate

OCTAVES = 3  # of k, over which the slope must hold
STEADY = 0.15  # how far slopes may spread, as a share of their mean
REFERENCES = 400  # states whose neighbours are ranked: more smooth the slopes, and take longer
LOCAL_SHARE = 10  # one state in this many may count as a neighbour; beyond that, the attractor's edges show
PERIODS = 100  # delays of signal that one dimension needs. Each two more need ten times as many.


def attractor_dimension(series: Floats, delay: int, lags: int) -> Estimate[float | None]:
    """The slope where it changes least, both with scale and with two more lags. Noise fills any space."""
    embeddings = [Embedding(series, delay, lags + more) for more in (0, 2)]
    most = len(embeddings[1].rows) // LOCAL_SHARE
    ranks = 2 ** np.arange(1, most.bit_length())
    if len(ranks) <= OCTAVES:
        return Estimate(None, "the recording has too few rows without a gap")
    radii = np.array([_log_radii(embedding, int(ranks[-1]))[ranks - 1] for embedding in embeddings])
    if radii[0, 0] < np.log(TIE) and radii[0, 1] - radii[0, 0] < 0.5:
        return Estimate(0.0, "the signal repeats exactly, so its samples are a few points on a cycle")
    # The mean logarithm of the mass within the kth neighbour is digamma(k), a harmonic sum.
    masses = np.cumsum(1 / np.arange(1, ranks[-1]))[ranks - 2]
    slopes = np.diff(masses) / np.diff(radii)
    runs = [slopes[:, start : start + OCTAVES] for start in range(slopes.shape[1] - OCTAVES + 1)]
    best = min(runs, key=lambda run: np.ptp(run) / run.mean())
    dimension = float(best.mean())
    if best[1].mean() > (1 + STEADY) * best[0].mean():
        return Estimate(dimension, "it grows with the number of lags, as that of noise does")
    if np.ptp(best) > STEADY * dimension:
        return Estimate(dimension, f"it changes with the scale, from {best.min():.1f} to {best.max():.1f}")
    if LOCAL_SHARE * most < PERIODS * delay * 10 ** (dimension / 2 - 0.5):
        return Estimate(dimension, "the recording is too short to fill that many dimensions")
    return Estimate(dimension)


def _log_radii(embedding: Embedding, count: int) -> Floats:
    """The mean logarithm of the distance to the first, second and so on of `count` neighbours."""
    rows, nearest = embedding.neighbours(REFERENCES, count)
    distances = [embedding.distance(row[None], others) for row, others in zip(rows, nearest, strict=True)]
    return np.log(np.sort(distances, axis=1)).mean(axis=0)
