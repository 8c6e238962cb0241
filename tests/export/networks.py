"""Small ONNX files, built node by node."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.models import waves


def recording(channels, rows=400):
    return 3 + 2 * waves(rows, channels) * np.arange(1, channels + 1)


def names(channels):
    return tuple(f"x{c}" for c in range(channels))


def node(operator, inputs, output, **attributes):
    return helper.make_node(operator, inputs.split(), [output], **attributes)


def network(nodes, shape, **constants):
    """From `x` to `y`. A tuple among the constants is the shape of some random weights."""
    rng = np.random.default_rng(0)
    arrays = {
        name: rng.normal(0, 0.3, value).astype(np.float32) if isinstance(value, tuple) else np.asarray(value)
        for name, value in constants.items()
    }
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [None, None])],
        [numpy_helper.from_array(array, name) for name, array in arrays.items()],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def perceptron(activation="Tanh", **attributes):
    """Four inputs, five hidden values and two outputs."""
    nodes = [node("Gemm", "x a b", "s"), node(activation, "s", "h", **attributes), node("MatMul", "h c", "y")]
    return network(nodes, ["batch", 4], a=(4, 5), b=(5,), c=(5, 2))


def timid():
    """A perceptron that stays near the mean of `recording`, and so is not refused for forecasting badly."""
    nodes = [node("Gemm", "x a b", "s"), node("Tanh", "s", "h"), node("Gemm", "h c d", "y", alpha=0.05)]
    return network(nodes, ["batch", 4], a=(4, 5), b=(5,), c=(5, 2), d=np.float32([3, 3]))


def saved(file, folder):
    (folder / "net.onnx").write_bytes(file.SerializeToString())
    return folder / "net.onnx"
