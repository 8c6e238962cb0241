"""A traced network as numbered units: the constant 1, the inputs, and then activations and products."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from export.base import limits
from export.errors import UserError
from export.model import Floats, Ints, activations
from export.onnx.reader.affine import INPUT, ONE, Affine, Value, aligned, require_width, stacked

MOST_UNITS = 50_000
MOST_TERMS = 8 * limits.WEIGHTS  # before the units that no output needs are dropped


@dataclass(frozen=True)
class Group:
    """Units that are made together: activations of `sums` of earlier units, or products of `factors`."""

    units: Ints
    activation: str | None = None
    sums: sparse.csr_array | None = None  # (units, earlier units)
    factors: Ints | None = None  # (units, 2)

    @cached_property
    def weights(self) -> Floats:
        """`(units, reads)`. Dense products are many times faster."""
        assert self.sums is not None
        return self.sums[:, self.reads].toarray()

    @cached_property
    def reads(self) -> Ints:
        return np.unique(self.factors if self.sums is None else self.sums.indices)  # type: ignore[arg-type]

    @property
    def layers(self) -> int:
        """How many dense layers it adds. Products join the layer that gives their factors."""
        return 0 if self.sums is None else 1

    def only(self, kept: np.ndarray) -> "Group":
        if self.factors is not None:
            return replace(self, units=self.units[kept], factors=self.factors[kept])
        assert self.sums is not None
        return replace(self, units=self.units[kept], sums=self.sums[np.flatnonzero(kept)])


@dataclass(frozen=True)
class Network:
    """A function of a vector of `inputs` values. `groups` are in the order of evaluation."""

    inputs: int
    groups: list[Group]
    output: sparse.csr_array  # (outputs, units)

    @property
    def units(self) -> int:
        return self.output.shape[1]

    def __call__(self, inputs: Floats) -> Floats:
        return (self.output @ self.values(inputs)).T

    def values(self, inputs: Floats) -> Floats:
        """`(units, batch)`."""
        values = np.zeros((self.units, len(inputs)))
        values[ONE], values[INPUT : INPUT + self.inputs] = 1, inputs.T
        for group in self.groups:
            if group.sums is None:
                values[group.units] = values[group.factors].prod(axis=1)
            else:
                sums = group.weights @ values[group.reads]
                values[group.units] = activations.apply(group.activation, sums)
        return values

    def giving(self, outputs: Ints) -> "Network":
        """With only those outputs, and the units that they need."""
        output, groups = self.output[outputs], []
        needed = np.isin(np.arange(self.units), output.indices)
        for group in reversed(self.groups):
            if needed[group.units].any():
                groups.append(group.only(needed[group.units]))
                needed[groups[-1].reads] = True
        return Network(self.inputs, groups[::-1], output)


class Builder:
    """Collects the units of a network while its operators are followed."""

    def __init__(self, inputs: int) -> None:
        self._inputs, self._units, self._terms = inputs, INPUT + inputs, 0
        self._groups: list[Group] = []
        self._products: list[int] = []

    def network(self, outputs: list[Affine]) -> Network:
        rows = sparse.vstack([self._rows(output) for output in outputs], format="csr")
        return Network(self._inputs, self._groups, rows).giving(np.arange(rows.shape[0]))

    def activate(self, formula: str | None, sums: Affine) -> Affine:
        if not activations.is_valid(formula):
            raise UserError("is part of an activation with too many steps")
        named = {f"{name}(x)": name for name in activations.ACTIVATIONS}
        rows = self._rows(sums)
        self._terms += rows.nnz
        return self._add(sums.shape, activation=named.get(formula or "", formula), sums=rows)

    def as_units(self, value: Affine) -> Affine:
        """The same value, with each element one unit, scaled and shifted. That unit is not a product."""
        terms = self._rows(value)[:, INPUT:]
        simple = np.diff(terms.indptr).max() <= 1 and not np.isin(terms.indices + INPUT, self._products).any()
        return value if simple else self.activate(None, value)

    def multiply(self, a: Affine, b: Affine) -> Affine:
        """(p + q·u)(r + s·v) is affine in the units u and v and their product."""
        shape = np.broadcast_shapes(a.shape, b.shape)
        require_width(int(np.prod(shape)))
        a, b = (self.as_units(value) + np.zeros(shape) for value in (a, b))
        p, r = (value.terms[ONE][..., 0] for value in (a, b))
        rows = [self._rows(a + -p), self._rows(b + -r)]
        q, s = (own.sum(axis=1).reshape(shape) for own in rows)
        products = self._add(shape, factors=np.column_stack([abs(own).argmax(axis=1) for own in rows]))
        self._products += self._groups[-1].units.tolist()
        return (products * (q * s) + a * r + b * p + -p * r).pruned()

    def maximum(self, a: Value, b: Value) -> Affine:
        a, b = aligned([a, b])
        return b + self.activate("relu", a + b * -1.0)

    def largest(self, values: list[Affine]) -> Affine:
        """In pairs, so that the layers grow with the logarithm of their number."""
        while len(values) > 1:
            half = len(values) // 2
            larger = self.maximum(stacked(values[:half]), stacked(values[half : 2 * half]))
            values = [larger[place] for place in range(half)] + values[2 * half :]
        return values[0]

    def _add(self, shape: tuple[int, ...], **fields: object) -> Affine:
        first, self._units = self._units, self._units + int(np.prod(shape))
        if self._units > MOST_UNITS or self._terms > MOST_TERMS:
            raise UserError(f"takes the network past the limit of {limits.WEIGHTS:,} weights")
        self._groups.append(Group(np.arange(first, self._units), **fields))  # type: ignore[arg-type]
        return Affine.of(first, shape)

    def _rows(self, value: Affine) -> sparse.csr_array:
        """`(elements, units so far)`."""
        terms = value.reshape(-1).terms
        found = sparse.coo_array(np.hstack(list(terms.values())))
        units = np.concatenate([source + np.arange(own.shape[1]) for source, own in terms.items()])
        return sparse.csr_array((found.data, (found.row, units[found.col])), (found.shape[0], self._units))
