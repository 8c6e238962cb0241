"""A state model as it is trained: in standardised units, with a prior for each weight."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from export.model import Floats, Monomials


@dataclass(frozen=True, eq=False)
class Sums:
    """Weighted sums of the constant 1 and the layer's inputs."""

    weight: Floats  # (outputs, 1 + inputs)
    spread: Floats  # of each weight's prior; a weight with none is fixed
    activation: str | None = None


@dataclass(frozen=True, eq=False)
class Network:
    """`state' = state + layers(inputs, state, errors)`, where the state begins with the targets' forecasts.

    The first layer reads those values, and each later one the layer before. The last reads both, in that
    order. Since it gives the change of the state, its prior says that a plant changes slowly.
    """

    taps: tuple[tuple[int, int], ...]  # the (lag, input) that it reads
    targets: int
    layers: tuple[Sums | Monomials, ...]
    integrating: bool = False  # nothing depends on the targets' level

    @property
    def last(self) -> Sums:
        assert isinstance(self.layers[-1], Sums)
        return self.layers[-1]

    @property
    def order(self) -> int:
        return len(self.last.weight)

    @property
    def reads(self) -> int:
        """The number of inputs, states and errors."""
        return len(self.taps) + self.order + self.targets

    @property
    def state_columns(self) -> slice:
        """Where the state is, among the constant and what the network reads."""
        return slice(1 + len(self.taps), 1 + len(self.taps) + self.order)

    @property
    def error_columns(self) -> slice:
        return slice(self.state_columns.stop, 1 + self.reads)

    @property
    def sums(self) -> list[Sums]:
        return [layer for layer in self.layers if isinstance(layer, Sums)]

    @cached_property
    def parameters(self) -> Floats:
        """The weights that are not fixed."""
        return np.concatenate([layer.weight[layer.spread > 0] for layer in self.sums])

    @cached_property
    def spreads(self) -> Floats:
        return np.concatenate([layer.spread[layer.spread > 0] for layer in self.sums])

    def with_parameters(self, parameters: Floats) -> "Network":
        layers, used = [], 0
        for layer in self.layers:
            if isinstance(layer, Sums):
                weight, free = layer.weight.copy(), layer.spread > 0
                weight[free] = parameters[used : used + free.sum()]
                used += free.sum()
                layer = replace(layer, weight=weight)
            layers.append(layer)
        return replace(self, layers=tuple(layers))
