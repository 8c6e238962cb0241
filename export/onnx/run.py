"""Running an ONNX file in onnxruntime, which is the independent check on what Foretick writes and reads."""

from collections.abc import Callable

import numpy as np
import onnxruntime

from export.model import Floats

_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


def start(content: bytes) -> Callable[[Floats], Floats]:
    """A network with one input and one output, as a function."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the networks are tiny, so a pool only costs time
    options.log_severity_level = 4  # failures arrive as exceptions
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # run it as written
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    (port,) = session.get_inputs()

    def run(inputs: Floats) -> Floats:
        (outputs,) = session.run(None, {port.name: inputs.astype(_TYPES[port.type])})
        return np.asarray(outputs, np.float64)

    return run
