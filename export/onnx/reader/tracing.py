"""Following one window through an ONNX graph.

Between activations a network is affine, however its exporter spelled that. So each tensor is followed as an
affine function of the network's inputs, of its activations' outputs and of their products.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from export.base import limits
from export.errors import UserError
from export.onnx.reader import affine, convolution, pointwise, recurrent
from export.onnx.reader.affine import INPUT, Affine, Origin, Value
from export.onnx.reader.network import Builder, Network

Shape = tuple[int, ...]

_MOVES = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Expand", "Tile"}
_MOVES |= {"Gather", "ArrayFeatureExtractor", "Slice", "Split", "Concat", "Pad"}
_ON_CONSTANTS = {"Constant", "ConstantOfShape", "Shape", "CastLike", "Equal", "Mod", "Range"}
_ON_CONSTANTS |= {"ReduceL2", "ReduceProd"}
_MOST_BYTES = 256 << 20  # held while tracing
OPERATORS = {*_MOVES, *_ON_CONSTANTS, *affine.OPERATORS, *pointwise.FORMULAS}
OPERATORS |= {*convolution.OPERATORS, *recurrent.OPERATORS}


def trace(file: onnx.ModelProto, shapes: dict[str, Shape], batch: int) -> tuple[Network, list[Shape]]:
    """The network, in the file's own units, for inputs of these `shapes`; and the shapes of its outputs.

    `batch` is the size of batch that the file was made for. Shapes that do not fit raise a ValueError.
    """
    sizes = [math.prod(shape) for shape in shapes.values()]
    limits.require("the number of inputs", sum(sizes), limits.WIDTH)
    tracer, results = _Tracer(file, batch, Builder(sum(sizes))), [port.name for port in file.graph.output]
    values: dict[str, Value] = {t.name: numpy_helper.to_array(t) for t in file.graph.initializer}
    inputs = Affine.of(INPUT, (sum(sizes),))
    for (name, shape), size, end in zip(shapes.items(), sizes, np.cumsum(sizes), strict=True):
        values[name] = inputs[end - size : end].reshape(*shape)
    last_use = {name: number for number, node in enumerate(file.graph.node) for name in node.input}
    for number, node in enumerate(file.graph.node):
        try:
            outputs = tracer.apply(node, {name: values[name] for name in node.input if name})
        except UserError as error:
            raise UserError(f"its {node.op_type} node {node.name or node.output[0]!r} {error}.") from None
        values |= zip(node.output, outputs, strict=False)
        values = {name: v for name, v in values.items() if name in results or last_use.get(name, 0) > number}
        if sum(value.nbytes for value in values.values()) > _MOST_BYTES:
            raise UserError("it has too many wide branches.")
    if not isinstance(values[results[0]], Affine):
        raise UserError("its output does not depend on its input.")
    outputs = [affine.aligned([values[name]])[0] for name in results]
    return tracer.builder.network(outputs), [output.shape for output in outputs]


class _Tracer:
    def __init__(self, file: onnx.ModelProto, batch: int, builder: Builder) -> None:
        self.builder, self._batch = builder, batch
        self._opsets = {opset.domain: opset.version for opset in file.opset_import}

    def apply(self, node: onnx.NodeProto, named: dict[str, Value]) -> list[Any]:
        operator = node.op_type
        inputs: list[Any] = [named.get(name) for name in node.input]  # None where one is left out
        given = [value for value in inputs if value is not None]
        options = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        if operator == "Shape":
            return self._evaluate(node, {node.input[0]: np.zeros(inputs[0].shape, np.float32)})
        if operator == "CastLike" and isinstance(inputs[1], Affine):
            return inputs[:1]
        if not any(isinstance(value, Affine) for value in inputs):
            return self._evaluate(node, named)
        if operator in ("Identity", "CastLike"):
            return inputs[:1]
        if operator in _MOVES:
            return self._move(node, named, options)
        if operator in recurrent.OPERATORS:
            # A state of zeros is as wide as the file's batch.
            inputs[5:7] = [s[:, : inputs[0].shape[1]] if s is not None else s for s in inputs[5:7]]
            return recurrent.apply(operator, inputs, options, self.builder)
        if operator in convolution.OPERATORS:
            return [convolution.apply(operator, given, options, self.builder)]
        if operator in pointwise.FORMULAS:
            return [self._pointwise(operator, inputs, options) or self._elementwise(operator, given)]
        return [affine.apply(operator, given, options)]

    def _pointwise(self, operator: str, inputs: list[Any], options: dict[str, Any]) -> Affine | None:
        """The result, if it is a function of each element of one tensor, in however many operators."""
        tensors = [value for value in inputs if isinstance(value, Affine)]
        origins = [tensor.origin or Origin(tensor, "x", linear=True) for tensor in tensors]
        operands = [_operand(value) for value in inputs]
        shape = np.broadcast_shapes(*(value.shape for value in inputs if value is not None))
        if (
            any(origin.sums is not origins[0].sums for origin in origins)
            or operands.count(None) > sum(value is None for value in inputs)
            or shape != tensors[0].shape
            or (operator in ("Max", "Min") and len(inputs) != 2)
        ):
            return None
        sums, linear = origins[0].sums, all(origin.linear for origin in origins)
        formula = pointwise.formula(operator, operands, options)
        scales = len(tensors) == 1 and (operator == "Mul" or (operator == "Div" and inputs[0] is tensors[0]))
        if scales or (operator in ("Add", "Sub", "Neg") and (linear or len(tensors) == 1)):
            return replace(affine.apply(operator, inputs, options), origin=Origin(sums, formula, linear))
        if linear and len(tensors) == 1:  # the scaling stays in the weights, so a plain ReLU is still one
            own = ["x" if isinstance(v, Affine) else text for v, text in zip(inputs, operands, strict=True)]
            result = self.builder.activate(pointwise.formula(operator, own, options), tensors[0])
        else:
            result = self.builder.activate(formula, sums)
        return replace(result, origin=Origin(sums, formula, linear=False))

    def _elementwise(self, operator: str, inputs: list[Any]) -> Affine:
        """An operator on several tensors, or with constants that differ from one element to the next."""
        match operator, inputs:
            case "Mul", [Affine() as a, Affine() as b]:
                return self.builder.multiply(a, b)
            case "Max", [a, b]:
                return self.builder.maximum(a, b)
            case "Min", [a, b]:
                return self.builder.maximum(a * -1.0, b * -1.0) * -1.0
            case "PRelu", [a, slope]:
                positive = self.builder.activate("relu", a)
                negative = self.builder.activate("relu", a * -1.0)
                return positive + negative * -affine.constant(slope)
        return affine.apply(operator, inputs, {})

    def _move(self, node: onnx.NodeProto, named: dict[str, Value], options: dict[str, Any]) -> list[Affine]:
        """Run the operator on the elements' numbers, to see where each one goes. Padding is number 0."""
        moved = list(named) if node.op_type == "Concat" else [node.input[0]]
        affine.require_width(sum(math.prod(named[name].shape) for name in moved))
        feeds = {name: value for name, value in named.items() if not isinstance(value, Affine)}
        if node.op_type in ("Reshape", "Expand") and feeds[node.input[1]][:1].tolist() == [self._batch]:
            feeds[node.input[1]] = np.array([1, *feeds[node.input[1]][1:]])
        padding = np.zeros(1)
        if node.op_type == "Pad":
            padding += options.get("value", 0)
            for name in filter(None, node.input[2:3]):
                padding, feeds[name] = affine.constant(named[name]).ravel(), np.array(0.0)
        parts, count = affine.aligned([padding, *(named[name] for name in moved)]), 1
        for name, part in zip(moved, parts[1:], strict=True):
            feeds[name] = count + np.arange(math.prod(part.shape), dtype=float).reshape(part.shape)
            count += feeds[name].size
        rows = {
            source: np.concatenate([part.reshape(-1).terms[source] for part in parts])
            for source in parts[0].terms
        }
        results = self._evaluate(node, feeds)
        for places in results:
            affine.require_width(places.size)
        return [Affine(rows)[places.astype(int)] for places in results]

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


def _operand(value: Value | None) -> str | None:
    if isinstance(value, Affine):
        return value.origin.formula if value.origin else "x"
    return None if value is None else pointwise.number(value)
