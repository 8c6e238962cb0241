"""The largest Lyapunov exponent, from how neighbours part.

Rosenstein, Collins and De Luca, Physica D 65, 117, 1993.
"""

import numpy as np

from export.model import Floats
from host.analysis.embedding import Embedding
from host.analysis.estimate import Estimate

DELAYS = 50  # for which a pair is followed
MARGIN = 1.3  # nats below the attractor's size, where distances stop growing freely
PAIRS = 2000  # of neighbours: more smooth the curve, and take longer
FEWEST_STATES = 100
FEWEST_POINTS = 4  # of the curve, to fit its slope and compare its halves
FLAT = 0.1  # nats: a curve that rises less shows no chaos
LEAST_RISE = 1  # nats that it must rise for its slope to be trusted
BEND = 0.4  # how far the slopes of its halves may differ, as a share of the whole's


def largest_exponent(series: Floats, delay: int, lags: int) -> Estimate[float | None]:
    """Per sample: the slope of the mean logarithm of the distance between states that began as neighbours."""
    ahead = DELAYS * delay
    embedding = Embedding(series, delay, lags + 1, ahead)
    while ahead > FEWEST_POINTS * delay and len(embedding.rows) < len(series) / 2:
        ahead = ahead * 3 // 4
        embedding = Embedding(series, delay, lags + 1, ahead)
    if len(embedding.rows) < FEWEST_STATES:
        return Estimate(None, "the recording has too few rows without a gap")
    rows, nearest = embedding.neighbours(PAIRS)
    steps = np.arange(0, ahead + 1, delay)
    size = np.log(embedding.distance(rows[1:], rows[:-1])).mean()
    distances = [embedding.distance(rows + step, nearest[:, 0] + step) for step in steps]
    curve = np.log(distances).mean(axis=1) - size

    # Until the samples by which they were chosen have left the state, pairs part for other reasons too.
    free = np.cumsum(curve > -MARGIN) == 0
    free[: lags + 1] = False
    if free.sum() < FEWEST_POINTS:
        first = slice(max(2, int(np.argmax(curve > -MARGIN / 2))))
        doubt = "neighbours part almost at once: the signal is noisy, or too short to have close ones"
        return Estimate(_slope(steps[first], curve[first]), doubt)
    steps, curve = steps[free], curve[free]
    exponent, half = _slope(steps, curve), len(steps) // 2
    rise = exponent * (steps[-1] - steps[0])
    if abs(rise) < FLAT and len(steps) > DELAYS / 2:
        return Estimate(0.0)
    if rise < LEAST_RISE:
        doubt = f"distances grow only {np.exp(rise):.1f}-fold over the range that can be fitted"
        return Estimate(exponent, doubt)
    early, late = _slope(steps[: half + 1], curve[: half + 1]), _slope(steps[half - 1 :], curve[half - 1 :])
    if abs(early - late) > BEND * exponent:
        return Estimate(exponent, "distances do not grow at a steady exponential rate")
    return Estimate(exponent)


def _slope(steps: np.ndarray, curve: Floats) -> float:
    return float(np.polyfit(steps, curve, 1)[0])
