"""Following one window through an ONNX graph.

Between activations a perceptron is affine, however its exporter spelled that. So each tensor is followed as
an affine function of the network's inputs and of the activations' outputs.
"""

import math
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from export.base import limits
from export.errors import UserError
from export.onnx.reader import affine
from export.onnx.reader.affine import INPUT, Affine, Value
from export.onnx.reader.network import Hidden, Network

_ACTIVATIONS = {"Elu", "Relu", "Tanh", "Sigmoid"}
_MOVES = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Expand", "Tile"}
_MOVES |= {"Gather", "ArrayFeatureExtractor", "Slice", "Split", "Concat"}
_ON_CONSTANTS = {"Constant", "ConstantOfShape", "Shape", "CastLike", "Equal", "Where", "Mod"}
_ON_CONSTANTS |= {"Sqrt", "Reciprocal", "Exp", "Pow", "Clip", "Max", "Min", "ReduceL2"}
_MOST_BYTES = 256 << 20  # held while tracing
OPERATORS = _ACTIVATIONS | _MOVES | affine.OPERATORS | _ON_CONSTANTS


def trace(
    file: onnx.ModelProto, source: str, shape: tuple[int, ...], batch: int
) -> tuple[Network, tuple[int, ...]]:
    """The network, in the file's own units, for an input of `shape`; and the shape of its output.

    `batch` is the size of batch that the file was made for. Shapes that do not fit raise a ValueError.
    """
    limits.require("the number of inputs", math.prod(shape), limits.WIDTH)
    tracer, result = _Tracer(file, batch), file.graph.output[0].name
    values: dict[str, Value] = {t.name: numpy_helper.to_array(t) for t in file.graph.initializer}
    values[source] = Affine.of(INPUT, shape)
    last_use = {name: number for number, node in enumerate(file.graph.node) for name in node.input}
    for number, node in enumerate(file.graph.node):
        try:
            outputs = tracer.apply(node, {name: values[name] for name in node.input if name})
        except UserError as error:
            raise UserError(f"its {_label(node)} {error}.") from None
        values |= zip(node.output, outputs, strict=False)
        values = {name: v for name, v in values.items() if name == result or last_use.get(name, 0) > number}
        if sum(value.nbytes for value in values.values()) > _MOST_BYTES:
            raise UserError("it has too many wide branches to be a multilayer perceptron.")

    output = values[result]
    if not isinstance(output, Affine):
        raise UserError("its output does not depend on its input.")
    used = set(output.flat().terms)
    for number, hidden in reversed(tracer.hidden.items()):
        used |= set(hidden.sums.terms if number in used else ())
    needed = {number: hidden for number, hidden in tracer.hidden.items() if number in used}
    return Network(math.prod(shape), needed, output.flat()), output.shape


def _label(node: onnx.NodeProto) -> str:
    return f"{node.op_type} node {node.name or node.output[0]!r}"


class _Tracer:
    def __init__(self, file: onnx.ModelProto, batch: int) -> None:
        self.hidden: dict[int, Hidden] = {}
        self._batch = batch
        self._opsets = {opset.domain: opset.version for opset in file.opset_import}

    def apply(self, node: onnx.NodeProto, named: dict[str, Value]) -> list[Any]:
        operator = node.op_type
        inputs: list[Any] = [named[name] for name in node.input if name]
        options = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        if operator == "Shape":
            return self._evaluate(node, {node.input[0]: np.zeros(inputs[0].shape, np.float32)})
        if operator == "CastLike" and isinstance(inputs[1], Affine):
            return inputs[:1]
        if not any(isinstance(value, Affine) for value in inputs):
            return self._evaluate(node, named)
        if operator in _MOVES:
            return self._move(node, named)
        if operator in _ACTIVATIONS:
            return [self._activate(node, inputs[0], options.get("alpha", 1.0))]
        return [affine.apply(operator, inputs, options)]

    def _activate(self, node: onnx.NodeProto, sums: Affine, alpha: float) -> Affine:
        if alpha != 1:
            raise UserError(f"has alpha = {alpha:g}, and Foretick's Elu has alpha = 1")
        source = INPUT + 1 + len(self.hidden)
        self.hidden[source] = Hidden(_label(node), node.op_type.lower(), sums.flat())
        held = (
            terms for own in self.hidden.values() for key, terms in own.sums.terms.items() if key >= INPUT
        )
        if sum(terms.size for terms in held) > limits.WEIGHTS:
            raise UserError(f"takes the network past the limit of {limits.WEIGHTS:,} weights")
        return Affine.of(source, sums.shape)

    def _move(self, node: onnx.NodeProto, named: dict[str, Value]) -> list[Affine]:
        """Run the operator on the elements' numbers, to see where each one goes."""
        moved = list(named) if node.op_type == "Concat" else [node.input[0]]
        affine.require_width(sum(math.prod(named[name].shape) for name in moved))
        feeds = {name: value for name, value in named.items() if not isinstance(value, Affine)}
        if node.op_type in ("Reshape", "Expand") and feeds[node.input[1]][:1].tolist() == [self._batch]:
            feeds[node.input[1]] = np.array([1, *feeds[node.input[1]][1:]])
        parts, count = affine.aligned([named[name] for name in moved]), 0
        for name, part in zip(moved, parts, strict=True):
            feeds[name] = count + np.arange(math.prod(part.shape)).reshape(part.shape)
            count += feeds[name].size
        rows = {
            source: np.concatenate([part.terms[source].reshape(-1, terms.shape[-1]) for part in parts])
            for source, terms in parts[0].terms.items()
        }
        results = self._evaluate(node, feeds)
        for places in results:
            affine.require_width(places.size)
        return [Affine({source: terms[places] for source, terms in rows.items()}) for places in results]

    def _evaluate(self, node: onnx.NodeProto, feeds: dict[str, Any]) -> list[NDArray]:
        """Run one node on constants, once it is known that the result is small enough."""
        if node.op_type != "Constant":  # whose size the file bounds
            tensors = {name: numpy_helper.from_array(array) for name, array in feeds.items()}
            types = {name: helper.make_tensor_type_proto(t.data_type, t.dims) for name, t in tensors.items()}
            schema = onnx.defs.get_schema(node.op_type, self._opsets[node.domain], node.domain)
            try:
                inferred = onnx.shape_inference.infer_node_outputs(schema, node, types, tensors).values()
            except onnx.shape_inference.InferenceError as error:
                raise ValueError(error) from None
            sizes = (math.prod(dim.dim_value for dim in each.tensor_type.shape.dim) for each in inferred)
            if sum(sizes) > limits.WEIGHTS:
                raise UserError(f"makes more than the limit of {limits.WEIGHTS:,} weights")
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
        evaluator = ReferenceEvaluator(helper.make_graph([node], "node", [], outputs), opsets=self._opsets)
        return [np.asarray(output) for output in evaluator.run(None, feeds)]
