"""The RBF network of Saranli and Baykal, with their relocating LMS and the three methods that they compare.

"Chaotic time-series prediction and the relocating-LMS (RLMS) algorithm for radial basis function networks."

>>> series = np.sin(np.arange(2000) / np.array([[2.0], [3.0]]))  # two runs at once
>>> learn(series, Options(method="rlms", centers=9)).forecasts.shape
(2, 2000)
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from export.base import limits
from export.errors import UserError
from export.model import Floats

METHODS = ("rlms", "lms", "k-means", "k-means-widths")
RECEPTIVE_FIELD = 1.5  # in widths


def b_spline(radius: Floats) -> tuple[Floats, Floats]:
    """The radial cubic B-spline, and minus its derivative over the radius. Its width is the knot length."""
    rest, inner = np.maximum(2 - radius, 0), radius < 1
    height = np.where(inner, 1 + radius * radius * (0.75 * radius - 1.5), rest * rest * rest / 4)
    return height, np.where(inner, 3 - 2.25 * radius, 0.75 * rest * rest / np.maximum(radius, 1))


def gaussian(radius: Floats) -> tuple[Floats, Floats]:
    """The same for the Gaussian that has the B-spline's curvature at the centre."""
    height = np.exp(-1.5 * radius * radius)
    return height, 3 * height


BASES: dict[str, Callable[[Floats], tuple[Floats, Floats]]] = {"b-spline": b_spline, "gaussian": gaussian}


@dataclass(frozen=True)
class Options:
    """The paper gives no values, so the defaults are the chip's. They suit a signal that spans ±1."""

    method: str = "rlms"
    basis: str = "b-spline"
    centers: int = 9
    lags: int = 4
    delay: int = 1
    weight_step: float = 1 / 4
    bias_step: float = 1 / 32
    center_step: float = 1 / 4  # for k-means, the share of the way that the nearest centre moves
    width_step: float = 1 / 8
    width: float = 1.0  # at the start; with nearest-neighbour widths, also the multiple of that distance
    mu: float = 1 / 512
    nu: float = 1 / 128

    def __post_init__(self) -> None:
        for kind, name, names in ("method", self.method, METHODS), ("basis", self.basis, BASES):
            if name not in names:
                raise UserError(f"there is no {kind} called {name!r}. Choose from {', '.join(names)}.")
        limits.require("the number of centers", self.centers, limits.WIDTH)
        limits.require("the number of lags", self.lags, limits.DEPTH)
        limits.require("the delay", self.delay, limits.DEPTH)


@dataclass(frozen=True, eq=False)
class Outcome:
    """In the signal's own units."""

    forecasts: Floats  # (runs, samples): of each sample from those before it; NaN until the window is full
    centers: Floats  # (runs, centers, lags) at the end, newest lag first
    widths: Floats  # (runs, centers)


def learn(series: Floats, options: Options | None = None, seed: int = 0) -> Outcome:
    """Forecast each row of `series`, `(runs, samples)`, one step ahead while learning it.

    Each row is scaled by its whole range. The rivals start with centres spread over that range, as in the
    paper, and RLMS starts blind.
    """
    options, series = options or Options(), np.atleast_2d(series)
    low, high = series.min(axis=1, keepdims=True), series.max(axis=1, keepdims=True)
    if not np.all(high - low > 0) or np.isinf(series).any():
        raise UserError("each series must be finite, with no gaps, and must vary.")
    middle, half = (high + low) / 2, (high - low) / 2
    scaled, forecasts = (series - middle) / half, np.full(series.shape, np.nan)
    network, ages = _Network(options, len(series), seed), 1 + options.delay * np.arange(options.lags)
    for t in range(ages[-1], series.shape[1]):
        forecasts[:, t] = network.step(scaled[:, t - ages], scaled[:, t])
    return Outcome(
        forecasts * half + middle, network.centers * half[:, None] + middle[:, None], network.widths * half
    )


class _Network:
    def __init__(self, options: Options, runs: int, seed: int) -> None:
        self.options, self.rng, self.runs = options, np.random.default_rng(seed), np.arange(runs)
        shape = runs, options.centers
        self.centers = self.rng.uniform(-1, 1, (*shape, options.lags))
        self.widths, self.weights, self.bias = np.full(shape, options.width), np.zeros(shape), np.zeros(runs)
        self.counters = np.full(shape, 0.5)
        if options.method == "rlms":
            self.centers -= 10

    def step(self, inputs: Floats, targets: Floats) -> Floats:
        """Forecast, and only then learn from the targets."""
        options, offsets = self.options, inputs[:, None] - self.centers
        distances = np.sqrt(np.einsum("rck,rck->rc", offsets, offsets))
        radii = distances / self.widths
        heights, slopes = BASES[options.basis](radii)
        forecasts = self.bias + np.einsum("rc,rc->r", self.weights, heights)
        errors = (targets - forecasts)[:, None]
        if options.method in ("rlms", "lms"):
            pulls = errors * self.weights * slopes / self.widths
            self.centers += options.center_step * (pulls / self.widths)[..., None] * offsets
            self.widths = np.clip(self.widths + options.width_step * pulls * radii * radii, 1 / 32, 16)
        else:
            self._cluster(offsets, distances.argmin(axis=1))
        self.weights += options.weight_step * errors * heights
        self.bias += options.bias_step * errors[:, 0]
        if options.method == "rlms":
            self._relocate(inputs, radii < RECEPTIVE_FIELD)
        return forecasts

    def _cluster(self, offsets: Floats, nearest: NDArray) -> None:
        options, winners = self.options, (self.runs, nearest)
        self.centers[winners] += options.center_step * offsets[winners]
        if options.method == "k-means-widths":
            wanted = np.minimum(options.width * self._neighbour_distance(*winners), 16)
            self.widths[winners] += options.center_step * (wanted - self.widths[winners])

    def _relocate(self, inputs: Floats, received: NDArray) -> None:
        self.counters = np.where(received, 0, np.minimum(self.counters + self.options.mu, 1))
        (runs,) = np.nonzero(self.counters.max(axis=1) > self.rng.uniform(0.5, 1, len(inputs)))
        if runs.size:
            chosen = runs, self.counters[runs].argmax(axis=1)
            self.counters[runs] = np.maximum(self.counters[runs] - self.options.nu, 0)
            self.centers[chosen], self.weights[chosen], self.counters[chosen] = inputs[runs], 0, 0
            self.widths[chosen] = np.clip(self.options.width * self._neighbour_distance(*chosen), 3 / 8, 1)

    def _neighbour_distance(self, runs: NDArray, chosen: NDArray) -> Floats:
        distances = np.linalg.norm(self.centers[runs] - self.centers[runs, chosen, None], axis=2)
        distances[np.arange(len(runs)), chosen] = np.inf
        return distances.min(axis=1)
