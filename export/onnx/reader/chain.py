"""How a network's branches become one chain of layers.

Branches lie side by side, and a value that a later layer needs is carried through those between. It passes
through a part of their activation that is straight: above 0 for ReLU, or else a part added above the sums.
"""

import re
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from export.base import limits
from export.model import Dense, Floats, Ints, Layer, Monomials, activations
from export.onnx.reader.affine import INPUT, ONE
from export.onnx.reader.network import Group, Network

MARGIN = 0.25  # of the range that a value was seen to take, added at each end. More costs precision.
SMALLEST_RANGE = 1 / 16  # of the layer's median range, for a value that hardly moved in the samples


@dataclass(frozen=True)
class Stage:
    """What a layer gives. Unit `units[i]` is `gain[i] * value[places[i]] + shift[i]`."""

    width: int
    units: Ints
    places: Ints
    gain: Floats
    shift: Floats

    def matrix(self, count: int) -> sparse.csr_array:
        """`(count, 1 + width)`: each of the network's units, from the constant 1 and the layer's values."""
        rows, columns = np.r_[ONE, self.units, self.units], np.r_[0, 0 * self.places, 1 + self.places]
        return sparse.csr_array((np.r_[1, self.shift, self.gain], (rows, columns)), (count, 1 + self.width))


def lower(network: Network, taps: Stage, samples: Floats) -> tuple[list[Layer], Floats]:
    """The layers, the last of which gives the network's outputs, and the linear path around them.

    `taps` says how the chain's inputs hold the network's. `samples` of those show each unit's range.
    """
    values = network.values(samples)
    levels, kinds = _schedule(network)
    output = network.output.toarray()
    inputs = slice(INPUT, INPUT + network.inputs)
    skip = output[:, inputs] @ taps.matrix(network.units)[inputs]
    output[:, inputs] = 0
    last_use = np.where(output.any(axis=0), len(kinds) - 1, -1)
    for group, level in zip(network.groups, levels, strict=True):
        last_use[group.reads] = np.maximum(last_use[group.reads], level - group.layers)

    layers: list[Layer] = []
    stage, held, matrix, weights = taps, taps.units, taps.matrix(network.units), 0
    for level, kind in enumerate(kinds):
        groups = [group for group, own in zip(network.groups, levels, strict=True) if own == level]
        if level:
            dense = [group for group in groups if group.sums is not None]
            layer, stage = _dense(dense, held[last_use[held] >= level], kind, matrix, values)
            layers.append(layer)
            held, matrix, weights = stage.units, stage.matrix(network.units), weights + layer.weight.size
            limits.require("the number of weights", weights, limits.WEIGHTS)
        if products := [group for group in groups if group.factors is not None]:
            monomials, matrix = _monomials(products, stage, network.units)
            layers.append(monomials)
            held = np.concatenate([held, *(group.units for group in products)])
    last = output @ matrix
    return [*layers, Dense(last[:, 1:], last[:, 0] + skip[:, 0])], skip[:, 1:]


def _schedule(network: Network) -> tuple[list[int], list[str | None]]:
    """Each group's level, and each level's one activation. The inputs are level 0."""
    of_unit, levels = np.zeros(network.units, int), []
    kinds: dict[int, str | None] = {0: None}
    for group in network.groups:
        level = int(of_unit[group.reads].max(initial=0)) + group.layers
        while group.activation and kinds.get(level) not in (None, group.activation):
            level += 1
        kinds[level] = group.activation or kinds.get(level)
        of_unit[group.units] = level
        levels.append(level)
    return levels, [kinds[level] for level in range(len(kinds))]


def _dense(
    groups: list[Group], carried: Ints, kind: str | None, matrix: sparse.csr_array, values: Floats
) -> tuple[Dense, Stage]:
    """The layer that makes `groups` and carries some units, from the layer before's `matrix`."""
    groups = sorted(groups, key=lambda group: group.activation is None)
    units = np.concatenate([*(group.units for group in groups), carried])
    limits.require("a layer's width", len(units), limits.WIDTH)
    sums = [group.sums for group in groups if group.sums is not None]
    rows = sparse.vstack([*(own @ matrix[: own.shape[1]] for own in sums), matrix[carried]]).toarray()
    gain, shift = np.ones(len(units)), np.zeros(len(units))
    active = sum(len(group.units) for group in groups if group.activation)
    if active < len(units):
        # The others are scaled into `start` to `start + width`, where the activation is straight.
        low, high = _bounds(values[units[active:]])
        start, width, base = -1.0, 2.0, -1.0
        if kind:
            seen = np.vstack([own @ values[: own.shape[1]] for own in sums])[:active]
            width = float(np.ptp(values[units[:active]])) or 1.0
            kind, start, base = _with_straight_part(kind, float(_bounds(seen)[1].max()))
        gain[active:] = (high - low) / width
        shift[active:] = low - base * gain[active:]
        rows[active:, 0] -= low - start * gain[active:]
        rows[active:] /= gain[active:, None]
    return Dense(rows[:, 1:], rows[:, 0], kind), Stage(len(units), units, np.arange(len(units)), gain, shift)


def _bounds(values: Floats) -> tuple[Floats, Floats]:
    """Of each row, with a margin."""
    low, high = values.min(axis=1), values.max(axis=1)
    slack = MARGIN * np.maximum(high - low, SMALLEST_RANGE * np.median(high - low) or 1)
    return low - slack, high + slack


def _with_straight_part(kind: str, highest: float) -> tuple[str, float, float]:
    """An activation that is `kind` up to `highest`, where its slope becomes 1, and its value there."""
    above = np.geomspace(1e-3, 1e9, 50)
    if np.array_equal(activations.apply(kind, above), above):
        return kind, 0.0, 0.0
    start = float(np.ceil(highest))
    capped = re.sub(r"\bx\b", f"min(x, {start})", f"{kind}(x)" if kind in activations.ACTIVATIONS else kind)
    return f"add({capped}, relu(sub(x, {start})))", start, float(activations.apply(kind, np.array(start)))


def _monomials(groups: list[Group], stage: Stage, count: int) -> tuple[Monomials, sparse.csr_array]:
    """The products of the stage's values that make `groups`, and the matrix with those values added."""
    units = np.concatenate([group.units for group in groups])
    index = np.zeros(count, int)
    index[stage.units] = np.arange(len(stage.units))
    a, b = index[np.concatenate([group.factors for group in groups if group.factors is not None])].T
    gain, shift, places, width = stage.gain, stage.shift, stage.places, stage.width + len(units)
    matrix = Stage(width, stage.units, places, gain, shift).matrix(count)
    for own in (
        Stage(width, units, np.arange(stage.width, width), gain[a] * gain[b], shift[a] * shift[b]),
        Stage(width, units, places[a], gain[a] * shift[b], 0 * gain[a]),
        Stage(width, units, places[b], gain[b] * shift[a], 0 * gain[a]),
    ):
        matrix += own.matrix(count)
    matrix[ONE, 0] = 1
    return Monomials(np.column_stack([places[a], places[b]])), matrix
