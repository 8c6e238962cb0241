"""Turning an ONNX graph into a chain of dense layers.

Between two activations a perceptron is affine, however its exporter spelled that. So each tensor is followed
as an affine function of the network's inputs and of the last activation's outputs.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from export import limits
from export.errors import UserError
from export.model import Dense, Floats

_ACTIVATIONS = {"Elu", "Relu", "Tanh", "Sigmoid"}
_MOVES = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Gather", "Slice", "Concat"}
_AFFINE = {"Add", "Sub", "Neg", "Mul", "Div", "MatMul", "Gemm", "Cast"}
_AFFINE |= {"BatchNormalization", "Scaler", "LinearRegressor"}
_ON_CONSTANTS = {"Constant", "Shape", "Sqrt", "Reciprocal"}
_MOST_BYTES = 256 << 20  # held while tracing
OPERATORS = _ACTIVATIONS | _MOVES | _AFFINE | _ON_CONSTANTS


@dataclass(frozen=True)
class Affine:
    """A tensor. The extra, last axis of `terms` holds each element's constant, its coefficients on the
    inputs, and then those on the outputs of hidden layer number `layer`, if that is not 0."""

    terms: Floats
    layer: int

    __array_ufunc__ = None  # so that NumPy leaves `array + affine` to this class

    @property
    def shape(self) -> tuple[int, ...]:
        return self.terms.shape[:-1]

    @property
    def rows(self) -> Floats:
        return self.terms.reshape(-1, self.terms.shape[-1])

    @property
    def T(self) -> "Affine":
        return Affine(self.terms.swapaxes(0, 1), self.layer)

    def __add__(self, other: "Value") -> "Affine":
        _require_width(math.prod(np.broadcast_shapes(self.shape, np.shape(other))))
        a, b = _aligned([self, other])
        return Affine(a.terms + b.terms, a.layer)

    def __mul__(self, other: Any) -> "Affine":
        factor = _constant(other)
        _require_width(math.prod(np.broadcast_shapes(self.shape, factor.shape)))
        return Affine(self.terms * factor[..., None], self.layer)

    def __matmul__(self, other: "Value") -> "Affine":
        matrix = self._factor(other, inner=self.shape[-1])
        return Affine(np.moveaxis(np.moveaxis(self.terms, -1, 0) @ matrix, 0, -1), self.layer)

    def __rmatmul__(self, other: NDArray) -> "Affine":
        matrix = self._factor(other, inner=other.shape[-1])
        if len(self.shape) == 1:
            return Affine(matrix @ self.terms, self.layer)
        return Affine(np.moveaxis(matrix @ np.moveaxis(self.terms, -1, 0), 0, -1), self.layer)

    __radd__, __rmul__ = __add__, __mul__

    def _factor(self, other: "Value", inner: int) -> Floats:
        matrix = _constant(other)
        if matrix.ndim > 2:
            raise UserError("multiplies by a stack of matrices")
        _require_width(len(self.rows) * matrix.size // inner**2)
        return matrix


Value = Affine | NDArray


def _constant(value: Value) -> Floats:
    if isinstance(value, Affine):
        raise UserError("multiplies or divides by a value that depends on the input")
    return np.asarray(value, np.float64)


def _aligned(values: list[Value]) -> list[Affine]:
    """The same values, all in terms of one hidden layer."""
    varying = [value for value in values if isinstance(value, Affine)]
    if len({value.layer for value in varying} - {0}) > 1:
        raise UserError("joins two hidden layers; only the input may skip ahead, to the output")
    widest = max(varying, key=lambda value: value.layer)
    aligned = []
    for value in values:
        terms = value.terms if isinstance(value, Affine) else _constant(value)[..., None]
        padding = [(0, 0)] * (terms.ndim - 1) + [(0, widest.terms.shape[-1] - terms.shape[-1])]
        aligned.append(Affine(np.pad(terms, padding), widest.layer))
    return aligned


class Network:
    """The `layers` and the `skip` path that take one window of `shape` to an output of `output_shape`.

    Both are flattened, and in the file's own units. `batch` is the size of batch that the file was made for.
    """

    def __init__(self, file: onnx.ModelProto, source: str, shape: tuple[int, ...], batch: int) -> None:
        self.layers: list[Dense] = []
        self._inputs, self._batch = math.prod(shape), batch
        self._opsets = {opset.domain: opset.version for opset in file.opset_import}
        limits.require("the number of inputs", self._inputs, limits.WIDTH)

        values: dict[str, Value] = {t.name: numpy_helper.to_array(t) for t in file.graph.initializer}
        values[source] = Affine(np.eye(self._inputs, 1 + self._inputs, 1).reshape(*shape, -1), 0)
        result = file.graph.output[0].name
        last_use = {name: number for number, node in enumerate(file.graph.node) for name in node.input}
        for number, node in enumerate(file.graph.node):
            try:
                values[node.output[0]] = self._apply(
                    node, {name: values[name] for name in node.input if name}
                )
            except UserError as error:
                raise UserError(f"its {node.op_type} node {node.name or node.output[0]!r} {error}.") from None
            values = {
                name: v for name, v in values.items() if name == result or last_use.get(name, 0) > number
            }
            if sum((v.terms if isinstance(v, Affine) else v).nbytes for v in values.values()) > _MOST_BYTES:
                raise UserError("it has too many wide branches to be a multilayer perceptron.")

        output = values[result]
        if not isinstance(output, Affine):
            raise UserError("its output does not depend on its input.")
        del self.layers[output.layer :]
        bias, direct, hidden = np.split(output.rows, [1, 1 + self._inputs], axis=1)
        self.layers.append(Dense(hidden if output.layer else direct, bias[:, 0]))
        self.skip = direct if output.layer and direct.any() else None
        self.output_shape = output.shape

    def __call__(self, inputs: Floats) -> Floats:
        values = inputs
        for layer in self.layers:
            values = layer(values)
        return values if self.skip is None else values + inputs @ self.skip.T

    def _apply(self, node: onnx.NodeProto, named: dict[str, Value]) -> Value:
        operator = node.op_type
        inputs: list[Any] = [named[name] for name in node.input if name]
        options = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        if operator == "Shape" or not any(isinstance(value, Affine) for value in inputs):
            return self._evaluate(node, {name: _stand_in(value) for name, value in named.items()})
        if operator in _MOVES:
            return self._move(node, named)
        if operator in _ACTIVATIONS:
            return self._activate(inputs[0], operator.lower(), options.get("alpha", 1.0))
        return _affine(operator, inputs, options)

    def _activate(self, value: Affine, activation: str, alpha: float) -> Affine:
        bias, direct, hidden = np.split(value.rows, [1, 1 + self._inputs], axis=1)
        if alpha != 1:
            raise UserError(f"has alpha = {alpha:g}, and Foretick's Elu has alpha = 1")
        if value.layer != len(self.layers) or (value.layer and direct.any()):
            raise UserError("is on a side branch; only the input may skip ahead, to the output")
        self.layers.append(Dense(hidden if value.layer else direct, bias[:, 0], activation))
        if sum(layer.weight.size for layer in self.layers) > limits.WEIGHTS:
            raise UserError(f"takes the network past the limit of {limits.WEIGHTS:,} weights")
        terms = np.eye(len(bias), 1 + self._inputs + len(bias), 1 + self._inputs)
        return Affine(terms.reshape(*value.shape, -1), len(self.layers))

    def _move(self, node: onnx.NodeProto, named: dict[str, Value]) -> Affine:
        """Run the operator on the elements' numbers, to see where each one goes."""
        moved = list(named) if node.op_type == "Concat" else [node.input[0]]
        _require_width(sum(math.prod(named[name].shape) for name in moved))
        feeds = {name: value for name, value in named.items() if not isinstance(value, Affine)}
        if node.op_type == "Reshape" and (target := feeds[node.input[1]]).size and target[0] == self._batch:
            feeds[node.input[1]] = np.array([1, *target[1:]])
        parts, count = _aligned([named[name] for name in moved]), 0
        for name, part in zip(moved, parts, strict=True):
            feeds[name] = count + np.arange(len(part.rows)).reshape(part.shape)
            count += len(part.rows)
        places = self._evaluate(node, feeds)
        _require_width(places.size)
        return Affine(np.concatenate([part.rows for part in parts])[places], parts[0].layer)

    def _evaluate(self, node: onnx.NodeProto, feeds: dict[str, NDArray]) -> NDArray:
        """Run one node on constants, once it is known that the result is small enough."""
        tensors = {name: numpy_helper.from_array(array) for name, array in feeds.items()}
        types = {name: helper.make_tensor_type_proto(t.data_type, t.dims) for name, t in tensors.items()}
        schema = onnx.defs.get_schema(node.op_type, self._opsets[node.domain], node.domain)
        inferred = onnx.shape_inference.infer_node_outputs(schema, node, types, tensors)[node.output[0]]
        if math.prod(dim.dim_value for dim in inferred.tensor_type.shape.dim) > limits.WEIGHTS:
            raise UserError(f"makes more than the limit of {limits.WEIGHTS:,} weights")
        graph = helper.make_graph([node], "node", [], [helper.make_empty_tensor_value_info(node.output[0])])
        return np.asarray(ReferenceEvaluator(graph, opsets=self._opsets).run(None, feeds)[0])  # type: ignore[index]


def _stand_in(value: Value) -> NDArray:
    return np.zeros(value.shape, np.float32) if isinstance(value, Affine) else value


def _require_width(size: int) -> None:
    if not 1 <= size <= limits.WIDTH:
        raise UserError(f"has {size:,} values, and a layer has from 1 to {limits.WIDTH:,}")


def _affine(operator: str, inputs: list[Any], options: dict[str, Any]) -> Any:
    match operator, inputs:
        case "Add", [a, b]:
            return a + b
        case "Sub", [a, b]:
            return a + b * -1.0
        case "Neg", [a]:
            return a * -1.0
        case "Mul", [a, b]:
            return a * b
        case "Div", [a, b]:
            return a * (1 / _constant(b))
        case "MatMul", [a, b]:
            return a @ b
        case "Gemm", [a, b, *c]:
            product = (a.T if options.get("transA") else a) @ (b.T if options.get("transB") else b)
            return product * options.get("alpha", 1.0) + (c[0] * options.get("beta", 1.0) if c else 0.0)
        case "Cast", [a] if options["to"] in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
            return a
        case "Scaler", [a]:
            return (a + -np.array(options.get("offset", 0.0))) * options.get("scale", 1.0)
        case "LinearRegressor", [a] if options.get("post_transform", b"NONE") == b"NONE":
            weight = np.reshape(options["coefficients"], (options.get("targets", 1), -1))
            return a @ weight.T + options.get("intercepts", 0.0)
        case "BatchNormalization", [a, *constants] if not options.get("training_mode"):
            along_features = (-1, *[1] * (len(a.shape) - 2))
            gain, shift, mean, variance = (_constant(c).reshape(along_features) for c in constants)
            return (a + -mean) * (gain / np.sqrt(variance + options.get("epsilon", 1e-5))) + shift
    raise UserError("is not affine in the input, so Foretick cannot compile it")
