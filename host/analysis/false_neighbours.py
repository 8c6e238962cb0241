"""The embedding dimension, from false neighbours.

Kennel, Brown and Abarbanel, Phys. Rev. A 45, 3403, 1992.
"""

import numpy as np

from export.model import Floats
from host.analysis.embedding import TIE, Embedding
from host.analysis.estimate import Estimate

MOST_LAGS = 10
FEWEST_STATES = 50
STRETCH = 10  # a neighbour is false if one more lag moves it this many times its distance
APART = 2  # or leaves it this many standard deviations away
FEW = 0.01  # the share of false neighbours that counts as none
NOISY = 0.1  # the share of the variance that neighbours may fail to predict in a clean signal
PATIENCE = 2  # more lags that are tried after the best so far
NEARLY = 1.2  # fewer lags are preferred if they leave up to this many times the least share
REFERENCES = 1000  # states whose neighbours are tested: more steady the share, and take longer


def embedding_dimension(series: Floats, delay: int) -> Estimate[int]:
    """The fewest lags, of all channels, after which neighbouring states have neighbouring futures."""
    shares: list[float] = []
    for lags in range(1, MOST_LAGS + 1):
        embedding = Embedding(series, delay, lags, ahead=delay)
        if len(embedding.rows) < FEWEST_STATES:
            break
        share, unexplained = _false_share(embedding)
        if share <= FEW:
            predicted = max(1 - unexplained, 0)
            noisy = f"neighbours predict only {predicted:.0%} of what follows: the signal is noisy"
            return Estimate(lags, noisy if unexplained > NOISY else None)
        shares.append(share)
        if lags - np.argmin(shares) > PATIENCE:
            break
    if not shares:
        return Estimate(1, "the recording has too few rows without a gap")
    least = min(shares)
    lags = 1 + next(index for index, share in enumerate(shares) if share <= NEARLY * least + FEW)
    return Estimate(lags, f"{least:.0%} of neighbours stay false: the signal is noisy or has many dimensions")


def _false_share(embedding: Embedding) -> tuple[float, float]:
    """The share of false neighbours, and of the variance that the neighbours' futures fail to predict."""
    rows, nearest = embedding.neighbours(REFERENCES)
    others, channels = nearest[:, 0], embedding.series.shape[1]
    before = embedding.distance(rows, others)
    later = embedding.series[embedding.delay :]
    added = np.linalg.norm(later[rows] - later[others], axis=1)
    false = (added > STRETCH * np.maximum(before, TIE)) | (before**2 + added**2 > APART**2 * channels)
    return float(false.mean()), float(np.mean(added**2) / (2 * channels))
