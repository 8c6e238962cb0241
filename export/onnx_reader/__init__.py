"""A model from someone else's multilayer perceptron, and a recording of the signal that it forecasts.

The network takes rows of the recording, in its own units and oldest first, and gives the rows that follow.
"""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from export import onnx_run, scoring
from export.errors import UserError
from export.examples import excerpt
from export.model import Dense, Floats, Ints, Model
from export.onnx_reader import loading, own, tracing

MARGIN = 1.25  # the model's range, over that of the recording and its forecasts
TOLERANCE = 1e-3  # of half that range, for the rounding of a float32 network
_MOST_VALUES = 1 << 20  # into onnxruntime, over the whole check


def read(
    path: Path,
    channels: tuple[str, ...],
    rows: Floats,
    dt: float | None = None,
    lags: tuple[int, ...] | None = None,
) -> Model:
    """`lags` says how many samples old each row of the input is, if they are not consecutive and oldest first.

    onnxruntime must agree with the model on the recording. `notes["remarks"]` lists what a user should know.
    """
    try:
        with np.errstate(all="ignore"):  # Model refuses what is not finite
            return _read(path, {"channels": channels, "examples": excerpt(rows), "dt": dt}, rows, lags)
    except UserError as error:
        raise UserError(f"{path} cannot be imported: {error}") from None
    except OSError:
        raise
    except Exception as error:  # protobuf, onnx and onnxruntime share no narrower class
        reason = str(error).strip().partition("\n")[0][:300]
        raise UserError(f"{path} is damaged, or is not an ONNX network ({reason}).") from error


def _read(path: Path, fields: dict[str, Any], rows: Floats, lags: tuple[int, ...] | None) -> Model:
    file, channels = loading.load(path), len(fields["channels"])
    described = own.description(file)
    loading.require_operators(file, tracing.OPERATORS | (own.OPERATORS if described else set()))
    loading.embed_weights(file, path.parent)
    source, declared = _input(file)

    if described:
        if len(described["channels"]) != channels or lags:
            raise UserError(
                f"Foretick wrote it for the channels {described['channels']}, with lags of its own."
            )
        model = Model(**fields | own.model_fields(file, described))
        windows = _windows(model.examples, model.depth)
        found = onnx_run.start(file.SerializeToString())(windows)
    else:
        network, shape, batch_axis = _trace(file, source, declared)
        inputs = _as_rows(shape, batch_axis, channels, "input")
        outputs = _as_rows(network.output_shape, batch_axis, channels, "output")
        lags = lags or tuple(reversed(range(len(inputs))))
        if len(lags) != len(inputs):
            raise UserError(f"it takes {len(inputs)} rows, and --lags lists {len(lags)}.")
        windows = _windows(fields["examples"], max(lags) + 1)
        flat = windows[:, -1 - np.array(lags)].reshape(len(windows), -1)[:, np.argsort(inputs.ravel())]
        reached = np.concatenate([rows, network(flat)[:, outputs].reshape(-1, channels)])
        fields |= _scaled(network, inputs, outputs, np.nanmin(reached, axis=0), np.nanmax(reached, axis=0))
        model = Model(name=path.stem, lags=lags, horizon=len(outputs), **fields)

        run, fed = onnx_run.start(file.SerializeToString()), [size or 1 for size in declared]
        first = tuple(slice(size) for size in network.output_shape)
        chosen = slice(None, None, -(-len(flat) * math.prod(fed) // _MOST_VALUES))
        windows = windows[chosen]
        found = np.array(
            [run(np.broadcast_to(x.reshape(shape), fed))[first].ravel()[outputs] for x in flat[chosen]]
        )

    error = np.abs(found - model.forecast(windows, model.steps)) - 1e-5 * np.abs(model.offset)
    if not (worst := (error / model.scale).max()) <= TOLERANCE:
        raise UserError(
            f"onnxruntime differs from Foretick's reading of it by {worst:.2g} of the signal's range."
        )
    return replace(model, notes={"imported": path.name, "remarks": _remarks(model)})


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
    if shape.count(0) > 1 or not any(shape) or math.prod(filter(None, shape)) > _MOST_VALUES:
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


def _windows(examples: Floats, depth: int) -> Floats:
    ends = scoring.origins(examples, depth, 1, most=max(_MOST_VALUES // (depth * examples.shape[1]), 200))
    if not len(ends):
        raise UserError(f"it needs {depth + 1} rows of the recording in a run, with no gap.")
    return scoring.windows(examples, ends, depth)


def _scaled(
    network: tracing.Network, inputs: Ints, outputs: Ints, low: Floats, high: Floats
) -> dict[str, Any]:
    """The fields of a model whose layers work on values scaled from `low…high` to within ±1."""
    offset, scale = (
        (low + high) / 2,
        MARGIN * np.where(high > low, high - low, np.maximum(np.abs(low), 1)) / 2,
    )
    taken, given = inputs.ravel(), outputs.ravel()
    offset_in, scale_in = np.resize(offset, len(taken)), np.resize(scale, len(taken))
    offset_out, scale_out = np.resize(offset, len(given)), np.resize(scale, len(given))

    layers, skip = list(network.layers), network.skip
    weight = layers[0].weight[:, taken]
    layers[0] = replace(layers[0], weight=weight * scale_in, bias=layers[0].bias + weight @ offset_in)
    bias = layers[-1].bias[given] - offset_out
    if skip is not None:
        skip = skip[given][:, taken]
        bias, skip = bias + skip @ offset_in, skip * scale_in / scale_out[:, None]
    layers[-1] = Dense(layers[-1].weight[given] / scale_out[:, None], bias / scale_out)
    return {"offset": offset, "scale": scale, "layers": tuple(layers), "skip": skip}


def _remarks(model: Model) -> list[str]:
    ends = scoring.origins(model.examples, model.depth, 1, most=2000)
    forecasts = model.forecast(scoring.windows(model.examples, ends, model.depth), 1)
    errors = scoring.relative_error(forecasts, scoring.futures(model.examples, ends, 1))[0]
    r2 = 1 - float(np.nan_to_num(errors).mean())
    lags = ", ".join(
        map(str, model.lags if len(model.lags) < 8 else [*model.lags[:2], "...", model.lags[-1]])
    )
    remarks = [
        f"It reads the rows that are {lags} samples old, and gives the next {model.steps}. One-step R² is {r2:.4g}."
    ]
    if r2 < 0:
        remarks.append(
            "That is worse than forecasting the mean. The network must take and give the recording's own units, "
            "with any scaling inside it; and its inputs must be in this order (see --lags and --columns)."
        )
    return remarks
