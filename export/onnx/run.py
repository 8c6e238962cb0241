"""Running an ONNX file in onnxruntime, which is the independent check on what Foretick writes and reads."""

from collections.abc import Callable

import numpy as np
import onnxruntime

from export.model import Floats

_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}

Function = Callable[..., list[Floats]]


def start(content: bytes) -> Function:
    """A network as a function from its inputs to its outputs, each in the file's order."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the networks are tiny, so a pool only costs time
    options.log_severity_level = 4  # failures arrive as exceptions
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # run it as written
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    ports = session.get_inputs()

    def run(*inputs: Floats) -> list[Floats]:
        feeds = {port.name: x.astype(_TYPES[port.type]) for port, x in zip(ports, inputs, strict=True)}
        return [np.asarray(output, np.float64) for output in session.run(None, feeds)]

    return run
