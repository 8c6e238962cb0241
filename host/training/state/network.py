"""A state model as it is trained: in standardised units, with a prior for each weight."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from export.model import Dense, Floats, Monomials


@dataclass(frozen=True, eq=False)
class Sums:
    """Weighted sums of the constant 1 and the layer's inputs."""

    weight: Floats  # (outputs, 1 + inputs)
    spread: Floats  # of each weight's prior; a weight with none is fixed
    activation: str | None = None

    @classmethod
    def fixed(cls, weight: Floats, activation: str | None = None) -> "Sums":
        return cls(weight, np.zeros_like(weight), activation)

    def __call__(self, x: Floats) -> Floats:
        return Dense(self.weight[:, 1:], self.weight[:, 0], self.activation)(x)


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
        """Each once: a layer that appears several times shares its weights."""
        return list(dict.fromkeys(layer for layer in self.layers if isinstance(layer, Sums)))

    @cached_property
    def parameters(self) -> Floats:
        """The weights that are not fixed."""
        return np.concatenate([layer.weight[layer.spread > 0] for layer in self.sums])

    @cached_property
    def spreads(self) -> Floats:
        return np.concatenate([layer.spread[layer.spread > 0] for layer in self.sums])

    @property
    def gains(self) -> np.ndarray:
        """Which parameters weigh an error on the linear path."""
        gain = np.zeros(self.last.weight.shape, bool)
        gain[:, self.error_columns] = True
        own = gain[self.last.spread > 0]
        return np.concatenate([np.zeros(len(self.parameters) - len(own), bool), own])

    def with_parameters(self, parameters: Floats) -> "Network":
        changed: dict[Sums | Monomials, Sums] = {}
        for layer, own in self.owned(parameters).items():
            weight = layer.weight.copy()
            weight[layer.spread > 0] = own
            changed[layer] = replace(layer, weight=weight)
        return replace(self, layers=tuple(changed.get(layer, layer) for layer in self.layers))

    def owned(self, values: np.ndarray) -> dict[Sums, np.ndarray]:
        """A value for each parameter, split among the layers."""
        ends = np.cumsum([np.count_nonzero(layer.spread) for layer in self.sums])
        return dict(zip(self.sums, np.split(values, ends[:-1]), strict=True))
