"""A traced network, and how its branches become one chain of dense layers."""

from dataclasses import dataclass, replace

import numpy as np

from export.base import limits
from export.errors import UserError
from export.model import ACTIVATIONS, Dense, Floats, Ints
from export.onnx.reader.affine import INPUT, ONE, Affine


@dataclass(frozen=True)
class Hidden:
    """The values out of one activation. `node` names it in errors."""

    node: str
    activation: str
    sums: Affine


@dataclass(frozen=True)
class Network:
    """A function of a vector of `inputs` values. `hidden` is by source, in the order of evaluation."""

    inputs: int
    hidden: dict[int, Hidden]
    output: Affine

    @property
    def values(self) -> int:
        """All that one pass computes."""
        return sum(map(self._width, [INPUT, *self.hidden])) + self.output.shape[0]

    def __call__(self, inputs: Floats) -> Floats:
        values = {ONE: np.ones((len(inputs), 1)), INPUT: inputs}

        def evaluate(sums: Affine) -> Floats:
            return np.sum([values[source] @ terms.T for source, terms in sums.terms.items()], axis=0)

        for source, hidden in self.hidden.items():
            values[source] = ACTIVATIONS[hidden.activation](evaluate(hidden.sums))
        return evaluate(self.output)

    def scaled(self, taken: Ints, given: Ints, offset: Floats, scale: Floats) -> "Network":
        """With its inputs and outputs in these orders, and each as `(x - offset) / scale` of its channel."""

        def substituted(sums: Affine) -> Affine:
            if INPUT not in sums.terms:
                return sums
            weight = sums.terms[INPUT][:, taken]
            shifted = sums + weight @ np.resize(offset, len(taken))
            return Affine(shifted.terms | {INPUT: weight * np.resize(scale, len(taken))})

        hidden = {source: replace(own, sums=substituted(own.sums)) for source, own in self.hidden.items()}
        output = substituted(self.output).map(lambda terms: terms[given]) + -np.resize(offset, len(given))
        return Network(self.inputs, hidden, output * (1 / np.resize(scale, len(given))))

    def chain(self) -> tuple[tuple[Dense, ...], Floats | None]:
        """The layers, and the linear path around them, for inputs within ±1.

        Branches lie side by side. A value that a later layer needs is carried through those between, raised
        to 0 or above, where Relu and Elu change nothing.
        """
        output = Affine({source: terms for source, terms in self.output.terms.items() if source != INPUT})
        if not self.hidden:
            return (self._dense([self.output], {INPUT: 0}),), None
        depths = {ONE: 0, INPUT: 0}
        for source, hidden in self.hidden.items():
            depths[source] = 1 + max(depths[earlier] for earlier in hidden.sums.terms)

        layers: list[Dense] = []
        sums, activation = [output], None
        for depth in range(max(depths.values()), 0, -1):
            needed = sorted({source for each in sums for source in each.terms} - {ONE})
            lifts = {source: self._lift(source) if depths[source] < depth else 0 for source in needed}
            layers.insert(0, self._dense(sums, lifts, activation))
            made = [self.hidden[source] for source in needed if depths[source] == depth]
            activation = _activation(made, carries=len(made) < len(needed))
            sums = [
                self.hidden[source].sums
                if depths[source] == depth
                else Affine.of(source, (self._width(source),)) + np.array(lifts[source])
                for source in needed
            ]
            limits.require(
                "the number of weights", sum(layer.weight.size for layer in layers), limits.WEIGHTS
            )
        return (self._dense(sums, {INPUT: 0}, activation), *layers), self.output.terms.get(INPUT)

    def _width(self, source: int) -> int:
        return self.inputs if source == INPUT else self.hidden[source].sums.shape[0]

    def _lift(self, source: int) -> int:
        return int(source == INPUT or self.hidden[source].activation in ("elu", "tanh"))

    def _dense(self, sums: list[Affine], lifts: dict[int, int], activation: str | None = None) -> Dense:
        """A layer that gives `sums`, from the sources in `lifts`, which arrive raised by so much."""
        widths = {source: self._width(source) for source in lifts}
        limits.require("a layer's width", sum(widths.values()), limits.WIDTH)
        weight = np.block(
            [
                [each.terms.get(s, np.zeros((*each.shape, width))) for s, width in widths.items()]
                for each in sums
            ]
        )
        bias = np.concatenate([each.terms[ONE][:, 0] for each in sums])
        return Dense(
            weight, bias - weight @ np.repeat(list(lifts.values()), list(widths.values())), activation
        )


def _activation(made: list[Hidden], carries: bool) -> str:
    first = made[0]
    for other in made:
        if other.activation != first.activation:
            raise UserError(f"its {first.node} lies beside its {other.node}, and a layer has one activation.")
    if carries and first.activation not in ("relu", "elu"):
        raise UserError(
            f"a path goes around its {first.node}. Only one from the input to the output can, unless the "
            "activation is Relu or Elu."
        )
    return first.activation
