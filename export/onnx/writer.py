"""A model as one ONNX file, which takes and returns the signal's own units."""

import json
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from export.errors import UserError
from export.model import Dense, Model, Monomials, activations, scoring
from export.onnx import run
from export.program import Products

# Those of ONNX 1.8, so that old runtimes and vendors' converters load the file.
IR_VERSION = 7
OPSET = 13

DESCRIPTION = "foretick"  # the metadata key of the JSON that describes the model
DESCRIBED = ("name", "channels", "lags", "horizon", "dt")  # the model's fields that it holds
LAYOUT = ("inputs", "observed", "relative", "shared", "states", "warmup", "free_run")  # older files lack them
TOLERANCE = 1e-4  # of half the model's range
CHECKED_WINDOWS = 200  # more find rarer differences, and slow every export
FILTERED_ROWS = 8  # that a state is checked over. Over many, rounding alone could add up to the tolerance.


def to_onnx(model: Model) -> bytes:
    """One pass, from `window` (batch, depth, channels) to `forecast` (batch, steps, channels).

    A model with inputs also takes `inputs` (batch, 1, inputs). One with states takes `state`, which starts as
    zeros, and gives `next_state`. The file holds float32, or float64 where that is too coarse for the model.
    """
    for precision in (np.float32, np.float64):
        with np.errstate(over="ignore", invalid="ignore"):
            content = _write(model, np.dtype(precision)).SerializeToString()
            error = difference(content, model)
        if error <= TOLERANCE:
            return content
    raise UserError(
        f"onnxruntime differs from the model by {error:.2g} of its range, so it was not exported."
    )


def difference(content: bytes, model: Model) -> float:
    """The most by which such a file's forecasts differ from the model's, as a share of its scale."""
    # Stretches of the signal itself, then one beyond each end of the model's range.
    length = model.depth + (FILTERED_ROWS if model.states else 0) + 1
    ends = scoring.origins(model.examples, length, 0, CHECKED_WINDOWS)
    beyond = model.offset + model.scale * np.multiply.outer([-2, 2], np.ones((length, 1)))
    rows = np.concatenate([scoring.windows(model.examples, ends, length), beyond])
    inputs = rows[:, :, model.input_columns]
    expected = model.forecast(rows[:, :-1], model.steps, inputs[:, -1:] if model.inputs else None)

    function = run.start(content)
    state = [np.zeros((len(rows), *_state_shape(model)))] if model.states else []
    for newest in range(length - 1) if model.states else [length - 2]:
        window = rows[:, np.maximum(newest + np.arange(1 - model.depth, 1), 0)]  # the first row fills it
        ahead = [inputs[:, newest + 1, None]] if model.inputs else []
        found, *state = function(window, *ahead, *state)
    return float(np.abs((found - expected) / model.scale)[:, :, model.forecast_columns].max())


def _state_shape(model: Model) -> tuple[int, int]:
    """For each row of the window: the states, the errors, and 1 if a pass wrote them.

    The newest row has its forecast in place of its error, which only the next window can give.
    """
    return model.depth, model.states + len(model.forecast_columns) + 1


class _Graph:
    """Nodes and their constants. Values go by name."""

    def __init__(self, precision: np.dtype) -> None:
        self.precision = precision
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._bounds = self.constant(-1.0, "minus_one"), self.constant(1.0, "one")

    def constant(self, value: ArrayLike, name: str | None = None, kind: Any = None) -> str:
        array, name = np.asarray(value), name or f"constant_{len(self.constants)}"
        kind = kind or (self.precision if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array.astype(kind), name))
        return name

    def node(self, operator: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def clip(self, x: str) -> str:
        return self.node("Clip", x, *self._bounds)

    def pick(self, x: str, places: ArrayLike, axis: int, name: str | None = None) -> str:
        return self.node("Gather", x, self.constant(np.array(places, np.int64)), axis=axis, name=name)

    def join(self, *parts: str, axis: int, name: str | None = None) -> str:
        return self.node("Concat", *parts, axis=axis, name=name) if parts[1:] else parts[0]

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, self.constant([-1, *shape]))

    def dense(self, name: str, layer: Dense, x: str) -> str:
        weight = self.constant(layer.weight, f"{name}.weight")
        bias = self.constant(layer.bias, f"{name}.bias")
        x = self.node("Gemm", x, weight, bias, transB=1)
        if not layer.activation:
            return x
        if self.precision == np.float32 or layer.activation in ("relu", "tanh", "sigmoid"):
            return activations.fold(layer.activation, x, self._primitive)
        # onnxruntime has the other operators only in float32, which is enough for scaled values.
        x = self.node("Cast", x, to=onnx.TensorProto.FLOAT)
        x = activations.fold(layer.activation, x, self._primitive)
        return self.node("Cast", x, to=onnx.TensorProto.DOUBLE)

    def _primitive(self, name: str, *arguments: str | float) -> str:
        named = (a if isinstance(a, str) else self.constant(a, kind=np.float32) for a in arguments)
        return self.node(name.capitalize(), *named)

    def monomials(self, name: str, layer: Monomials, inputs: int, x: str) -> str:
        for wave, (_, _, left, right) in enumerate(Products(inputs, layer.pairs).waves):
            a = self.node("Gather", x, self.constant(left, f"{name}.left{wave}"), axis=1)
            b = self.node("Gather", x, self.constant(right, f"{name}.right{wave}"), axis=1)
            x = self.join(x, self.node("Mul", a, b), axis=1)
        return x

    def chain(self, model: Model, taps: str) -> str:
        x = taps
        for number, (layer, width) in enumerate(zip(model.layers, model.widths, strict=False), 1):
            if isinstance(layer, Dense):
                x = self.dense(f"layer{number}", layer, x)
            else:
                x = self.monomials(f"layer{number}", layer, width, x)
        if model.skip is not None:
            x = self.node("Gemm", taps, self.constant(model.skip, "skip"), x, transB=1)
        return self.clip(x)


def _pass(model: Model, graph: _Graph) -> None:
    channels, depth = len(model.channels), model.depth
    known, unknown = model.input_columns, model.forecast_columns
    offset, scale = graph.constant(model.offset, "offset"), graph.constant(model.scale, "scale")
    rows = "window"
    if model.inputs:  # The row ahead follows the window. Only its inputs are read.
        spread = [known.index(column) if column in known else 0 for column in range(channels)]
        rows = graph.join(rows, graph.pick("inputs", spread, axis=2), axis=1)
    if model.relative:
        mask = np.isin(model.channels, model.relative).astype(float)
        level = graph.node("Mul", graph.pick("window", [depth - 1], axis=1), graph.constant(mask))
        offset = graph.node("Add", level, graph.node("Mul", offset, graph.constant(1 - mask)))
    rows = graph.clip(graph.node("Div", graph.node("Sub", rows, offset), scale))

    values, (lags, columns) = graph.node("Flatten", rows), model.read.T
    places = (depth - 1 - lags) * channels + columns + np.arange(model.repeats)[:, None]
    if model.states:
        state = _with_errors(model, graph, graph.pick(graph.pick(rows, [depth - 1], axis=1), unknown, axis=2))
        values = graph.join(values, graph.node("Flatten", state), axis=1)
        first = (depth + bool(model.inputs)) * channels
        in_state = first + (depth - 1 - lags) * _state_shape(model)[1] + columns - channels
        places = np.where(columns < channels, places, in_state)
    outputs = graph.chain(model, graph.reshape(graph.pick(values, places, axis=1), model.reads))

    if model.shared:
        written = graph.node("Transpose", graph.reshape(outputs, channels, model.steps), perm=[0, 2, 1])
    else:
        written = graph.reshape(outputs, model.steps, len(model.written))
    if model.states:
        count = len(unknown)
        reordered = graph.pick(written, [*range(count, count + model.states), *range(count), 0], axis=2)
        is_flag = np.eye(_state_shape(model)[1])[-1]
        cleared = graph.node("Mul", reordered, graph.constant(1 - is_flag))
        flagged = graph.node("Add", cleared, graph.constant(is_flag))
        graph.pick(graph.join(state, flagged, axis=1), range(1, depth + 1), axis=1, name="next_state")
    if model.inputs or model.states:
        echoed = [graph.pick(graph.pick(rows, [depth], axis=1), known, axis=2)] if model.inputs else []
        order = np.argsort([*model.written, *known])[:channels]
        written = graph.pick(graph.join(written, *echoed, axis=2), order, axis=2)
    graph.node("Add", graph.node("Mul", written, scale), offset, name="forecast")


def _with_errors(model: Model, graph: _Graph, measured: str) -> str:
    """`state`, with the newest row's forecast turned into its error."""
    depth, width = _state_shape(model)
    newest = graph.pick("state", [depth - 1], axis=1)
    states, forecast, flag = (
        graph.pick(newest, places, axis=2) for places in np.split(np.arange(width), [model.states, width - 1])
    )
    errors = graph.node("Mul", graph.clip(graph.node("Sub", measured, forecast)), flag)
    older = [graph.pick("state", range(depth - 1), axis=1)] if depth > 1 else []
    return graph.join(*older, graph.join(states, errors, flag, axis=2), axis=1)


def _write(model: Model, precision: np.dtype) -> onnx.ModelProto:
    graph, channels = _Graph(precision), len(model.channels)
    _pass(model, graph)
    taken, given = {"window": (model.depth, channels)}, {"forecast": (model.steps, channels)}
    if model.inputs:
        taken["inputs"] = 1, len(model.inputs)
    if model.states:
        taken["state"] = given["next_state"] = _state_shape(model)
    element = helper.np_dtype_to_tensor_dtype(precision)
    inputs, outputs = (
        [helper.make_tensor_value_info(name, element, ["batch", *shape]) for name, shape in ports.items()]
        for ports in (taken, given)
    )
    file = helper.make_model(
        helper.make_graph(graph.nodes, "predictor", inputs, outputs, graph.constants),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="foretick",
        doc_string="Rows of the signal in its own units, oldest first, to the rows that follow.",
    )
    description = {name: getattr(model, name) for name in DESCRIBED + LAYOUT}
    description["taps"] = None if model.taps is None else model.taps.tolist()
    description["activations"] = [getattr(layer, "activation", None) for layer in model.layers]
    helper.set_model_props(file, {DESCRIPTION: json.dumps(description, default=lambda x: x.item())})
    onnx.checker.check_model(file, full_check=True)
    return file
