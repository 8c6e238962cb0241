"""Kernel adaptive filters with a Gaussian kernel, and a dictionary of at most `size` inputs.

Each takes `inputs`, `(samples, features)`, and `targets`, `(samples, outputs)`. It returns the forecast of
each target, made before that target was learned.
"""

import numpy as np

from export.model import Floats


def qklms(
    inputs: Floats, targets: Floats, size: int, width: float, radius: float, step: float = 0.5
) -> Floats:
    """Quantised kernel LMS: an input within `radius` of an entry updates that entry, and adds none."""
    entries, weights = np.zeros((size, inputs.shape[1])), np.zeros((size, targets.shape[1]))
    forecasts, used = np.zeros(targets.shape), 1
    entries[0] = inputs[0]
    for t, x in enumerate(inputs):
        squares = _squared_distances(entries[:used], x)
        forecasts[t] = np.exp(squares * (-0.5 / width**2)) @ weights[:used]
        entry = int(squares.argmin())
        if squares[entry] > radius**2 and used < size:
            entry, used = used, used + 1
            entries[entry] = x
        weights[entry] += step * (targets[t] - forecasts[t])
    return forecasts


def krls(inputs: Floats, targets: Floats, size: int, width: float, threshold: float) -> Floats:
    """Kernel RLS: an input joins if it lies over `threshold` from the entries' span in feature space."""
    entries, weights = inputs[:1], targets[:1].astype(float)
    inverse, covariance, forecasts = np.eye(1), np.eye(1), np.zeros(targets.shape)
    for t in range(1, len(inputs)):
        kernel = np.exp(_squared_distances(entries, inputs[t]) * (-0.5 / width**2))
        forecasts[t] = kernel @ weights
        error, mix = targets[t] - forecasts[t], inverse @ kernel
        miss = 1 - kernel @ mix
        if miss > threshold and len(entries) < size:
            entries, border = np.vstack([entries, inputs[t]]), np.append(-mix, 1)
            inverse = np.pad(inverse, (0, 1)) + np.outer(border, border) / miss
            covariance = np.pad(covariance, (0, 1))
            covariance[-1, -1] = 1
            weights = np.pad(weights, ((0, 1), (0, 0))) + np.outer(border, error) / miss
        else:
            spread = covariance @ mix
            gain = spread / (1 + mix @ spread)
            covariance -= gain[:, None] * spread
            weights += (inverse @ gain)[:, None] * error
    return forecasts


def _squared_distances(entries: Floats, x: Floats) -> Floats:
    offsets = entries - x
    return np.einsum("ek,ek->e", offsets, offsets)
