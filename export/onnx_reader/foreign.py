"""Someone else's network as a predictor: which values of a window its inputs are, and which rows it gives."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from export.errors import UserError
from export.model import Dense, Floats, Ints, lagged
from export.onnx_reader import tracing

MARGIN = 1.25  # the model's range, over that of the recording and its forecasts
_MOST_VALUES = 1 << 16  # in a batch of a fixed size


class Foreign:
    """`lags` says how many samples old each row of the input is; by default, consecutive and oldest first."""

    def __init__(self, file: onnx.ModelProto, channels: int, lags: tuple[int, ...] | None) -> None:
        source, self._declared = _input(file)
        self._network, self._shape, batch_axis = _trace(file, source, self._declared)
        self._inputs = _as_rows(self._shape, batch_axis, channels, "input")
        self._outputs = _as_rows(self._network.output_shape, batch_axis, channels, "output")
        self.lags = lags or tuple(reversed(range(len(self._inputs))))
        if len(self.lags) != len(self._inputs):
            raise UserError(f"it takes {len(self._inputs)} rows, and --lags lists {len(self.lags)}.")

    def model_fields(self, rows: Floats, windows: Floats) -> dict[str, Any]:
        """A range that holds the `rows` and the forecasts from `windows`, and the layers scaled to it."""
        forecasts = self._network(self._flattened(windows))[:, self._outputs]
        low = np.minimum(np.nanmin(rows, axis=0), forecasts.min(axis=(0, 1)))
        high = np.maximum(np.nanmax(rows, axis=0), forecasts.max(axis=(0, 1)))
        offset = (low + high) / 2
        scale = MARGIN / 2 * np.where(high > low, high - low, np.maximum(np.abs(low), 1))

        taken, given = self._inputs.ravel(), self._outputs.ravel()
        offset_in, scale_in = np.resize(offset, len(taken)), np.resize(scale, len(taken))
        offset_out, scale_out = np.resize(offset, len(given)), np.resize(scale, len(given))
        layers, skip = list(self._network.layers), self._network.skip
        weight = layers[0].weight[:, taken]
        layers[0] = replace(layers[0], weight=weight * scale_in, bias=layers[0].bias + weight @ offset_in)
        bias = layers[-1].bias[given] - offset_out
        if skip is not None:
            skip = skip[given][:, taken]
            bias, skip = bias + skip @ offset_in, skip * scale_in / scale_out[:, None]
        layers[-1] = Dense(layers[-1].weight[given] / scale_out[:, None], bias / scale_out)
        chain = {"layers": tuple(layers), "skip": skip}
        return {"lags": self.lags, "horizon": len(self._outputs), "offset": offset, "scale": scale, **chain}

    def forecasts(self, run: Callable[[Floats], Floats], windows: Floats) -> Floats:
        """What `run`, which is the file itself, makes of each window. A batch of fixed size gets copies."""
        batch = [size or 1 for size in self._declared]
        first = tuple(slice(size) for size in self._network.output_shape)
        outputs = (run(np.broadcast_to(x.reshape(self._shape), batch)) for x in self._flattened(windows))
        return np.array([output[first].ravel()[self._outputs] for output in outputs])

    def _flattened(self, windows: Floats) -> Floats:
        return lagged(windows, self.lags)[:, np.argsort(self._inputs.ravel())]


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
    if math.prod(filter(None, shape)) > _MOST_VALUES:
        raise UserError(f"its input has shape {list(shape)}, past the limit of {_MOST_VALUES:,} values.")
    if shape.count(0) > 1 or not any(shape):
        raise UserError(
            f"its input has shape {[size or '?' for size in shape]}. Only the batch's size may be open."
        )
    return inputs[0].name, shape


def _trace(
    file: onnx.ModelProto, source: str, declared: tuple[int, ...]
) -> tuple[tracing.Network, tuple[int, ...], int | None]:
    """The network, the shape of a batch of one, and the axis of the batch."""

    def along(axis: int | None) -> tuple[tracing.Network, tuple[int, ...], int | None]:
        shape = tuple(1 if number == axis else size for number, size in enumerate(declared))
        batch = 1 if axis is None else declared[axis] or 1
        return tracing.Network(file, source, shape, batch), shape, axis

    if 0 in declared or len(declared) == 1:
        return along(declared.index(0) if 0 in declared else None)
    try:
        return along(0)
    except ValueError:  # the shapes do not fit, so the windows must be columns
        return along(len(declared) - 1)


def _as_rows(shape: tuple[int, ...], batch_axis: int | None, channels: int, what: str) -> Ints:
    """`(rows, channels)`: where each value lies in the flattened tensor."""
    places = np.arange(math.prod(shape)).reshape(shape)
    table = len(shape) > (1 if batch_axis is None else 2)
    if table and shape[-1] != channels and shape[-2] == channels:
        places = places.swapaxes(-1, -2)
    if places.size % channels or (table and places.shape[-1] not in (channels, places.size)):
        raise UserError(
            f"its {what}, of shape {list(shape)}, is not whole rows of the recording's {channels} channels. "
            "Choose the channels with --columns."
        )
    return places.reshape(-1, channels)
