"""Someone else's network as a function of one window, whichever axis its batch is on."""

import math
from dataclasses import dataclass

import numpy as np
import onnx

from export.errors import UserError
from export.model import Floats
from export.onnx.reader import tracing
from export.onnx.reader.network import Network
from export.onnx.reader.tracing import Shape
from export.onnx.run import Function

_MOST_VALUES = 1 << 24  # in all the layers of a batch of a fixed size


@dataclass(frozen=True)
class Foreign:
    """The network takes its `inputs` flattened one after another, and gives its `outputs` so.

    Shapes are those of a batch of one. The file takes `batch` along each input's axis in `axes`. The last
    `state_tensors` inputs are a state, whose next values are the last outputs.
    """

    network: Network
    inputs: dict[str, Shape]
    outputs: list[Shape]
    axes: list[int | None]
    batch: int
    state_tensors: int

    @property
    def windows(self) -> dict[str, Shape]:
        """The inputs that hold samples."""
        return dict(list(self.inputs.items())[: len(self.inputs) - self.state_tensors])

    @property
    def states(self) -> int:
        return self.network.inputs - sum(map(math.prod, self.windows.values()))

    def run(self, file: Function, inputs: Floats) -> Floats:
        """What the `file` itself makes of `inputs`: the counterpart of `network(inputs)`."""
        shapes, rows = list(self.inputs.values()), []
        for batch in np.resize(inputs, (math.ceil(len(inputs) / self.batch), self.batch, inputs.shape[1])):
            parts = np.split(batch, np.cumsum(list(map(math.prod, shapes)))[:-1], axis=1)
            tensors = zip(parts, shapes, self.axes, strict=True)
            outputs = file(*(np.concatenate(x.reshape(-1, *shape), axis or 0) for x, shape, axis in tensors))
            rows.append(np.hstack([self._rows(*pair) for pair in zip(outputs, self.outputs, strict=True)]))
        return np.vstack(rows)[: len(inputs)]

    def _rows(self, output: Floats, shape: Shape) -> Floats:
        if output.size != self.batch * math.prod(shape):
            raise UserError("it mixes the windows of a batch. Export a batch of 1.")
        grown = [a != b for a, b in zip(output.shape, shape, strict=False)]
        axis = grown.index(True) if any(grown) else 0
        return np.moveaxis(np.atleast_1d(output), axis, 0).reshape(self.batch, -1)


def batch_axes(file: onnx.ModelProto) -> list[int | None]:
    """Where the first input's batch may lie, the likeliest first. None is no batch."""
    declared = next(iter(_inputs(file).values()))
    if 0 in declared:
        return [axis for axis, size in enumerate(declared) if not size]
    if len(declared) == 1:
        return [None]
    return [0, None, 1] if len(declared) == 2 else [*range(len(declared))]


def along(file: onnx.ModelProto, axis: int | None, rows: int | None) -> Foreign:
    """`rows` is the length of the window, if the user has said it and the file leaves it open."""
    declared = _inputs(file)
    batch = 1 if axis is None else next(iter(declared.values()))[axis]
    shapes, axes = {}, []
    for name, shape in declared.items():
        # A recurrent layer's state has its batch second.
        candidates = () if axis is None else (axis, 1, 0)
        own = next((n for n in candidates if shape[n : n + 1] == (batch,)), None)
        shapes[name] = tuple(1 if number == own else size or rows or 0 for number, size in enumerate(shape))
        if 0 in shapes[name] or shape.count(0) > 2:
            raise UserError(
                f"its input {name!r} has shape {[size or '?' for size in shape]}. Only the batch's size may "
                "be open, and the window's length if --lags lists its rows."
            )
        axes.append(own)
    network, outputs = tracing.trace(file, shapes, batch or 1)
    if batch * network.units > _MOST_VALUES:
        raise UserError(f"its batch is fixed at {batch:,}, which is too large to run. Export a batch of 1.")
    # States are the last inputs whose shapes the last outputs repeat. The first of each is never one.
    pairs = list(zip(list(shapes.values())[:0:-1], outputs[:0:-1], strict=False))
    states = next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))
    return Foreign(network, shapes, outputs, axes, batch or 1, states)


def _inputs(file: onnx.ModelProto) -> dict[str, Shape]:
    """Each input's shape, with 0 for a size that is left open."""
    constants = {tensor.name for tensor in file.graph.initializer}
    tensors = {port.name: port.type.tensor_type for port in file.graph.input if port.name not in constants}
    if not tensors or not file.graph.output:
        raise UserError("it has no input or no output.")
    for name, tensor in tensors.items():
        if tensor.elem_type not in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
            kind = onnx.TensorProto.DataType.Name(tensor.elem_type)
            raise UserError(f"its input {name!r} is {kind}, not FLOAT or DOUBLE.")
    return {name: tuple(max(dim.dim_value, 0) for dim in own.shape.dim) for name, own in tensors.items()}
