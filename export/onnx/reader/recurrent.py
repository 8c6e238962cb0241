"""LSTM, GRU and plain RNN layers, unrolled over their sequence into activations and products."""

from collections.abc import Callable
from typing import Any

import numpy as np

from export.errors import UserError
from export.model import Floats
from export.onnx.reader import pointwise
from export.onnx.reader.affine import Affine, aligned, constant, stacked
from export.onnx.reader.network import Builder

# The activations that each has unless its attributes name others, and its number of gates.
OPERATORS = {"RNN": (["Tanh"], 1), "GRU": (["Sigmoid", "Tanh"], 3), "LSTM": (["Sigmoid", "Tanh", "Tanh"], 4)}
_UNSUPPORTED = {"clip", "input_forget", "layout", "activation_alpha", "activation_beta"}


def apply(operator: str, inputs: list[Any], options: dict[str, Any], builder: Builder) -> list[Affine]:
    """The operator's outputs: every step's hidden values, the last step's, and an LSTM's last cell."""
    x, weights, recurrences = inputs[:3]
    optional = inputs[3:] + [None] * (8 - len(inputs))
    biases, lengths, *starts, peepholes = optional
    odd = [name for name in _UNSUPPORTED if options.get(name)]
    odd += ["sequence_lens"] if lengths is not None and np.any(constant(lengths) != x.shape[0]) else []
    odd += ["peepholes"] if peepholes is not None and constant(peepholes).any() else []
    if odd:
        raise UserError(f"uses {odd[0]}, which Foretick cannot compile")
    weights, recurrences = constant(weights), constant(recurrences)
    usual, gates = OPERATORS[operator]
    named = [name.decode() for name in options.get("activations", [])] or usual * len(weights)
    size, sequences, ends = recurrences.shape[-1], [], []
    for way in range(len(weights)):
        bias = np.zeros((2, gates * size)) if biases is None else constant(biases)[way].reshape(2, -1)
        functions = [_function(name, builder) for name in named[way * len(usual) :][: len(usual)]]
        state = aligned([np.zeros((x.shape[1], size)) if s is None else s[way] for s in starts])
        backwards = way == 1 or options.get("direction") == b"reverse"
        hidden = {}
        for step in reversed(range(x.shape[0])) if backwards else range(x.shape[0]):
            fed = _gates(x[step] @ weights[way].T + bias[0], gates)
            kept = _gates(state[0] @ recurrences[way].T + bias[1], gates)
            if operator == "LSTM":
                state = _lstm([a + b for a, b in zip(fed, kept, strict=True)], state[1], functions, builder)
            elif operator == "GRU":
                reset_first = not options.get("linear_before_reset")
                last = (recurrences[way, -size:], bias[1, -size:]) if reset_first else None
                state = [_gru(fed, kept, state[0], last, functions, builder)]
            else:
                state = [functions[0](fed[0] + kept[0])]
            hidden[step] = state[0]
        sequences.append(stacked([hidden[step] for step in sorted(hidden)]))
        ends.append(state)
    return [stacked(sequences).T, *(stacked(list(both)) for both in zip(*ends, strict=True))]


Function = Callable[[Affine], Affine]


def _function(name: str, builder: Builder) -> Function:
    if name == "Sigmoid":  # as a tanh, so that all gates share a layer
        return lambda sums: builder.activate("tanh", sums * 0.5) * 0.5 + 0.5
    if name not in ("Tanh", "Relu", "HardSigmoid", "Softsign"):
        raise UserError(f"uses the activation {name!r}, which Foretick cannot compile there")
    return lambda sums: builder.activate(pointwise.formula(name, ["x"], {}), sums)


def _gates(sums: Affine, count: int) -> list[Affine]:
    size = sums.shape[1] // count
    return [sums[:, gate * size : (gate + 1) * size] for gate in range(count)]


def _lstm(sums: list[Affine], cell: Affine, functions: list[Function], builder: Builder) -> list[Affine]:
    gate, squash_input, squash_cell = functions
    input_gate, output_gate, forget_gate = map(gate, sums[:3])
    cell = builder.multiply(forget_gate, cell) + builder.multiply(input_gate, squash_input(sums[3]))
    return [builder.multiply(output_gate, squash_cell(cell)), cell]


def _gru(
    fed: list[Affine],
    kept: list[Affine],
    hidden: Affine,
    last: tuple[Floats, Floats] | None,
    functions: list[Function],
    builder: Builder,
) -> Affine:
    """`last` is the last gate's weights and bias, if the reset comes before them."""
    gate, squash = functions
    update, reset = gate(fed[0] + kept[0]), gate(fed[1] + kept[1])
    hidden = builder.as_units(hidden)
    if last:
        recurrent = builder.multiply(reset, hidden) @ last[0].T + last[1]
    else:
        recurrent = builder.multiply(reset, kept[2])
    candidate = squash(fed[2] + recurrent)
    return builder.multiply(update, hidden) + builder.multiply(update * -1.0 + 1.0, candidate)
