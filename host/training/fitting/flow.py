"""A sparse polynomial vector field whose flow takes each state to the next.

Sampling turns a field of a few terms into a map of very many. The field needs far fewer rows to pin it down,
and holds beyond the range that they cover.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from export.model import Floats, Monomials

ROUNDS = 12  # of Gauss-Newton, at most
SETTLED = 0.9  # they end when one leaves this share of the squared error
WORTHWHILE = 0.5  # more terms have to leave no more than this share of it
NODES = 8  # along a row's path, at which the derivatives are taken: rough ones only slow the convergence
# Steps of Runge-Kutta in a row, if the state moves by its whole spread. It should err by less than 2^-32.
SUBSTEPS = 160
SIGNIFICANT = 6.0  # standard errors; a weight that is smaller is dropped. Neighbouring rows err alike.
NUDGE = 1e-6  # for finite differences
BOUND = 4.0  # states are within ±1, and one that runs away is held here


@dataclass(frozen=True, eq=False)
class Field:
    """The derivative in time, with a row as the unit of time."""

    monomials: Monomials
    weight: Floats  # (1 + terms, channels), the constant first
    substeps: int
    error: float = math.inf  # the mean square, of a row

    def terms(self, states: Floats) -> Floats:
        return np.column_stack([np.ones(len(states)), self.monomials(states)])

    def __call__(self, states: Floats) -> Floats:
        return self.monomials(np.clip(states, -BOUND, BOUND)) @ self.weight[1:] + self.weight[0]

    def advance(self, states: Floats, time: float = 1.0) -> Floats:
        count = math.ceil(self.substeps * time)
        step = time / count
        for _ in range(count):
            first = self(states)
            second = self(states + step / 2 * first)
            third = self(states + step / 2 * second)
            fourth = self(states + step * third)
            states = states + step / 6 * (first + 2 * (second + third) + fourth)
        return np.clip(states, -BOUND, BOUND)


def fit(states: Floats, following: Floats, degree: int) -> Field:
    """Of up to that degree. The trapezoidal rule starts a quadratic field, and that the next."""
    movement = np.sqrt(np.mean((following - states) ** 2) / states.var(axis=0).mean())
    substeps = NODES * math.ceil(SUBSTEPS * min(movement, 1) / NODES + 1e-9)
    field = Field(Monomials.up_to(2, states.shape[1]), np.empty(0), substeps)
    midway = (field.terms(states) + field.terms(following)) / 2
    field = replace(field, weight=np.linalg.lstsq(midway, following - states)[0].astype(np.float64))
    field = _descended(field, states, following, np.full(field.weight.size, True))
    for higher in range(3, degree + 1):
        monomials = Monomials.up_to(higher, states.shape[1])
        weight = np.pad(field.weight, ((0, len(monomials.pairs) - len(field.monomials.pairs)), (0, 0)))
        richer = _descended(Field(monomials, weight, substeps), states, following, np.full(weight.size, True))
        if richer.error > WORTHWHILE * field.error:
            break
        field = richer

    jacobian, _ = _linearised(field, states, following)
    kept, weight = _significant(jacobian, field)
    sparse = _descended(replace(field, weight=weight), states, following, kept)
    return sparse if WORTHWHILE * sparse.error < field.error else field


def _descended(field: Field, states: Floats, following: Floats, free: NDArray[np.bool_]) -> Field:
    best = replace(field, error=math.inf)
    for _ in range(ROUNDS):
        jacobian, misses = _linearised(field, states, following)
        field = replace(field, error=float(np.mean(misses**2)))
        settled = not field.error < SETTLED * best.error
        best = field if field.error < best.error else best
        if settled:
            break
        weight = field.weight.flatten()
        weight[free] += np.linalg.lstsq(jacobian[:, free], misses)[0]
        field = replace(field, weight=weight.reshape(field.weight.shape))
    return best


def _linearised(field: Field, states: Floats, following: Floats) -> tuple[Floats, Floats]:
    """The derivatives of each value of the next state by each weight, and that value's miss."""
    count, channels = states.shape
    path = [states]
    for _ in range(NODES):
        path.append(field.advance(path[-1], 1 / NODES))
    effect = np.tile(np.eye(channels), (count, 1, 1))  # of a change at a node, on the end of the path
    effects, terms = [], []
    for node in reversed(range(NODES)):
        middle = (path[node] + path[node + 1]) / 2
        slopes = np.stack([field(middle + NUDGE * unit) for unit in np.eye(channels)], axis=2)
        half = (slopes - field(middle)[:, :, None]) / (NUDGE * 2 * NODES)
        half_step = np.eye(channels) + half + half @ half / 2
        effects.append(effect @ half_step)
        terms.append(field.terms(middle))
        effect = effects[-1] @ half_step
    jacobian = np.einsum("nrij,nrt->ritj", effects, terms, optimize=True) / NODES
    return jacobian.reshape(count * channels, -1), (following - path[-1]).ravel()


def _significant(jacobian: Floats, field: Field) -> tuple[NDArray[np.bool_], Floats]:
    """Which weights stay, and their values. The least significant goes first, and others make up for it."""
    _, singular, axes = np.linalg.svd(jacobian, full_matrices=False)
    factor = axes.T / np.maximum(singular, 1e-14 * singular[0])  # times its transpose, the covariance
    weight, kept = field.weight.flatten(), np.full(field.weight.size, True)
    while kept.sum() > 1:
        candidates = np.flatnonzero(kept)
        ratios = np.abs(weight[kept]) / np.linalg.norm(factor[kept], axis=1)
        if ratios.min() > SIGNIFICANT * math.sqrt(field.error):
            break
        dropped = candidates[ratios.argmin()]
        along = factor[dropped] / (factor[dropped] @ factor[dropped])
        shares = factor @ along
        weight -= shares * weight[dropped]
        factor -= np.outer(shares, factor[dropped])
        kept[dropped] = False
    return kept, (weight * kept).reshape(field.weight.shape)
