"""A model as one ONNX file, which takes and returns the signal's own units."""

import json

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from export import scoring
from export.errors import UserError
from export.model import Dense, Floats, Model, Monomials
from export.onnx import run
from export.program import Products

# Those of ONNX 1.8, so that old runtimes and vendors' converters load the file.
IR_VERSION = 7
OPSET = 13

DESCRIPTION = "foretick"  # the metadata key of the JSON that describes the model
TOLERANCE = 1e-4  # of half the model's range
CHECKED_WINDOWS = 200


def to_onnx(model: Model) -> bytes:
    """One pass, from `window` (batch, depth, channels) to `forecast` (batch, steps, channels).

    The file holds float32, or float64 where onnxruntime shows that float32 is too coarse for this model.
    """
    windows = _test_windows(model)
    expected = model.forecast(windows, model.steps)
    for precision in (np.float32, np.float64):
        with np.errstate(over="ignore", invalid="ignore"):
            content = _write(model, np.dtype(precision)).SerializeToString()
            error = np.abs((run.start(content)(windows) - expected) / model.scale).max()
        if error <= TOLERANCE:
            return content
    raise UserError(
        f"onnxruntime differs from the model by {error:.2g} of its range, so it was not exported."
    )


def _test_windows(model: Model) -> Floats:
    """Windows of the signal itself, then one beyond each end of the model's range."""
    rows = scoring.origins(model.examples, model.depth, 0, CHECKED_WINDOWS)
    beyond = model.offset + model.scale * np.multiply.outer([-2, 2], np.ones((model.depth, 1)))
    return np.concatenate([scoring.windows(model.examples, rows, model.depth), beyond])


class _Graph:
    """Nodes and their constants. Values go by name."""

    def __init__(self, precision: np.dtype) -> None:
        self.precision = precision
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, name: str, value: ArrayLike) -> str:
        array = np.asarray(value)
        kind = self.precision if array.dtype.kind == "f" else np.int64
        self.constants.append(numpy_helper.from_array(array.astype(kind), name))
        return name

    def node(self, operator: str, *inputs: str, name: str | None = None, **attributes: int) -> str:
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))  # type: ignore[arg-type]
        return name

    def dense(self, name: str, layer: Dense, x: str) -> str:
        weight, bias = (
            self.constant(f"{name}.weight", layer.weight),
            self.constant(f"{name}.bias", layer.bias),
        )
        x = self.node("Gemm", x, weight, bias, transB=1)
        if layer.activation == "elu" and self.precision == np.float64:  # onnxruntime's Elu is float32 only
            positive = self.node("Relu", x)
            negative = self.node("Sub", self.node("Exp", self.node("Sub", x, positive)), "one")
            return self.node("Add", positive, negative)
        return self.node(layer.activation.capitalize(), x) if layer.activation else x

    def monomials(self, name: str, layer: Monomials, inputs: int, x: str) -> str:
        for wave, (_, _, left, right) in enumerate(Products(inputs, layer.pairs).waves):
            a = self.node("Gather", x, self.constant(f"{name}.left{wave}", left), axis=1)
            b = self.node("Gather", x, self.constant(f"{name}.right{wave}", right), axis=1)
            x = self.node("Concat", x, self.node("Mul", a, b), axis=1)
        return x


def _write(model: Model, precision: np.dtype) -> onnx.ModelProto:
    graph, channels = _Graph(precision), len(model.channels)
    offset, scale = graph.constant("offset", model.offset), graph.constant("scale", model.scale)
    bounds = graph.constant("minus_one", -1.0), graph.constant("one", 1.0)

    x = graph.node("Gather", "window", graph.constant("rows", model.depth - 1 - np.array(model.lags)), axis=1)
    x = graph.node("Div", graph.node("Sub", x, offset), scale)
    x = inputs = graph.node("Flatten", graph.node("Clip", x, *bounds))
    for number, (layer, width) in enumerate(zip(model.layers, model.widths, strict=False), 1):
        if isinstance(layer, Dense):
            x = graph.dense(f"layer{number}", layer, x)
        else:
            x = graph.monomials(f"layer{number}", layer, width, x)
    if model.skip is not None:
        x = graph.node("Gemm", inputs, graph.constant("skip", model.skip), x, transB=1)
    x = graph.node(
        "Reshape", graph.node("Clip", x, *bounds), graph.constant("shape", [-1, model.steps, channels])
    )
    graph.node("Add", graph.node("Mul", x, scale), offset, name="forecast")

    element = helper.np_dtype_to_tensor_dtype(precision)
    window = helper.make_tensor_value_info("window", element, ["batch", model.depth, channels])
    forecast = helper.make_tensor_value_info("forecast", element, ["batch", model.steps, channels])
    file = helper.make_model(
        helper.make_graph(graph.nodes, "predictor", [window], [forecast], graph.constants),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="foretick",
        doc_string="Rows of the signal in its own units, oldest first, to the rows that follow.",
    )
    description = {
        "name": model.name,
        "channels": model.channels,
        "lags": model.lags,
        "horizon": model.horizon,
        "dt": model.dt,
        "activations": [layer.activation if isinstance(layer, Dense) else None for layer in model.layers],
    }
    helper.set_model_props(file, {DESCRIPTION: json.dumps(description, default=int)})
    onnx.checker.check_model(file, full_check=True)
    return file
