"""Someone else's network as a function of one window, whichever axis its batch is on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx

from export.errors import UserError
from export.model import Floats
from export.onnx.reader import tracing
from export.onnx.reader.network import Network

_MOST_VALUES = 1 << 24  # in all the layers of a batch of a fixed size


@dataclass(frozen=True)
class Foreign:
    """`shape` and `output_shape` are those of a batch of one. The file takes `batch` along `axis`."""

    network: Network
    shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    axis: int | None
    batch: int

    def run(self, file: Callable[[Floats], Floats], inputs: Floats) -> Floats:
        """What the `file` itself makes of `inputs`: the counterpart of `network(inputs)`."""
        batches = np.resize(inputs, (-(-len(inputs) // self.batch), self.batch, *self.shape))
        outputs = []
        for batch in batches:
            output = np.atleast_1d(file(np.concatenate(batch, self.axis or 0)))
            grown = [a != b for a, b in zip(output.shape, self.output_shape, strict=False)]
            outputs.append(np.moveaxis(output, grown.index(True) if any(grown) else 0, 0))
        return np.reshape(outputs, (len(batches) * self.batch, -1))[: len(inputs)]


def batch_axes(file: onnx.ModelProto) -> list[int | None]:
    """Where the input's batch may lie, the likeliest first. None is no batch."""
    declared = _input(file)[1]
    if 0 in declared:
        return [declared.index(0)]
    return [None] if len(declared) == 1 else [0, None, 1] if len(declared) == 2 else [*range(len(declared))]


def along(file: onnx.ModelProto, axis: int | None) -> Foreign:
    source, declared = _input(file)
    shape = tuple(1 if number == axis else size for number, size in enumerate(declared))
    batch = 1 if axis is None else declared[axis] or 1
    network, output_shape = tracing.trace(file, source, shape, batch)
    if batch * network.values > _MOST_VALUES:
        raise UserError(f"its batch is fixed at {batch:,}, which is too large to run. Export a batch of 1.")
    return Foreign(network, shape, output_shape, axis, batch)


def _input(file: onnx.ModelProto) -> tuple[str, tuple[int, ...]]:
    """The input's name and shape, with 0 for a size that is left open."""
    constants = {tensor.name for tensor in file.graph.initializer}
    inputs = [port for port in file.graph.input if port.name not in constants]
    if (len(inputs), len(file.graph.output)) != (1, 1):
        raise UserError(
            f"it has {len(inputs)} inputs and {len(file.graph.output)} outputs, and must have one of each."
        )
    tensor = inputs[0].type.tensor_type
    shape = tuple(max(dim.dim_value, 0) for dim in tensor.shape.dim)
    if tensor.elem_type not in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
        raise UserError(
            f"its input is {onnx.TensorProto.DataType.Name(tensor.elem_type)}, not FLOAT or DOUBLE."
        )
    if shape.count(0) > 1 or not any(shape):
        raise UserError(
            f"its input has shape {[size or '?' for size in shape]}. Only the batch's size may be open."
        )
    return inputs[0].name, shape
