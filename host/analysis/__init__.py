"""What a series is like: its spectrum and the geometry of its attractor."""

from dataclasses import dataclass, replace

import numpy as np

from export.model import Floats
from host.analysis.delay import embedding_delay
from host.analysis.dimension import attractor_dimension
from host.analysis.divergence import largest_exponent
from host.analysis.embedding import standardised
from host.analysis.estimate import Estimate
from host.analysis.false_neighbours import embedding_dimension
from host.series import checked

MOST_ROWS = 20_000  # the newest, after thinning: more resolve finer scales, and take longer
ROWS_A_DELAY = 4  # that a smooth signal is thinned to, so that those rows cover more of the attractor
FEWEST_ROWS = 2000  # that thinning leaves


@dataclass(frozen=True)
class Geometry:
    """A state is `embedding` samples of every channel, `delay` apart."""

    delay: Estimate[int]  # in samples
    embedding: Estimate[int]
    dimension: Estimate[float | None]
    lyapunov: Estimate[float | None]  # the largest exponent, per sample


def geometry(values: Floats) -> Geometry:
    """Reconstruct the attractor of `(rows, channels)`. No state spans a row of NaN."""
    values = checked(values)
    delay = embedding_delay(values)
    stride = int(np.clip(delay.value // ROWS_A_DELAY, 1, max(len(values) // FEWEST_ROWS, 1)))
    series, spacing = standardised(values[::stride][-MOST_ROWS:]), round(delay.value / stride)
    if not series.size:
        still = "the end of the recording is constant"
        return Geometry(delay, Estimate(1, still), Estimate(None, still), Estimate(None, still))
    embedding = embedding_dimension(series, spacing)
    dimension = attractor_dimension(series, spacing, embedding.value)
    lyapunov = largest_exponent(series, spacing, embedding.value)
    if lyapunov.value:
        lyapunov = replace(lyapunov, value=lyapunov.value / stride)
        if lyapunov.trusted and not dimension.trusted:
            lyapunov = replace(lyapunov, doubt="noise parts neighbours too, and no attractor was found")
    return Geometry(delay, embedding, dimension, lyapunov)
