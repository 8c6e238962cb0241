"""A model from someone else's multilayer perceptron, and a recording of the signal that it forecasts.

The network takes rows of the recording, in its own units and oldest first, and gives the rows that follow.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from export import scoring
from export.errors import UserError
from export.model import Floats, Model
from export.onnx import run, writer
from export.onnx.reader import foreign, layout, loading, own, tracing
from export.quantise.examples import excerpt

TOLERANCE = 1e-3  # of half the model's range, for the rounding of a float32 network
MARGIN = 1.25  # the model's range, over that of the recording and its forecasts
CHECKED_WINDOWS = 500
_MOST_VALUES = 1 << 22  # in the windows whose forecasts set the range, and in their layers


def read(
    path: Path,
    channels: tuple[str, ...],
    rows: Floats,
    dt: float | None = None,
    lags: tuple[int, ...] | None = None,
    inputs: Any = None,
    targets: Any = None,
) -> Model:
    """`lags` gives the age of each row of the input, if they are not consecutive and oldest first.

    onnxruntime must agree with the model on the recording. `notes["remarks"]` lists what a user should know.
    """
    try:
        # Model refuses what is not finite.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return _read(path, {"channels": channels, "examples": excerpt(rows), "dt": dt}, rows, lags)
    except UserError as error:
        raise UserError(f"{path} cannot be imported: {error}") from None
    except OSError:
        raise
    except Exception as error:  # protobuf, onnx and onnxruntime share no narrower class
        reason = str(error).strip().partition("\n")[0][:300]
        raise UserError(
            f"{path} is damaged, or is not a network that onnxruntime can run ({reason})."
        ) from error


def _read(path: Path, fields: dict[str, Any], rows: Floats, lags: tuple[int, ...] | None) -> Model:
    file = loading.load(path)
    loading.require_operators(file, tracing.OPERATORS)
    loading.embed_weights(file, path.parent)

    if described := own.description(file):
        own.require_channels(described, fields["channels"])
        if lags:
            raise UserError("Foretick wrote it, and it holds its own lags, so give no --lags.")
        model, remarks = Model(**fields | own.model_fields(file, described, fields["channels"])), []
        if not (worst := writer.difference(file.SerializeToString(), model)) <= TOLERANCE:
            raise UserError(f"onnxruntime differs from Foretick's reading of it by {worst:.2g} of its range.")
    else:
        model, chosen = _foreign(file, fields | {"name": path.stem}, rows, lags)
        remarks = [f"The network {chosen}."]
    return replace(model, notes={"imported": path.name, "remarks": remarks + _verdict(model)})


def _foreign(
    file: onnx.ModelProto, fields: dict[str, Any], rows: Floats, lags: tuple[int, ...] | None
) -> tuple[Model, layout.Layout]:
    """With its batch on the first axis that suits the recording, and that onnxruntime bears out."""
    failures: list[Exception] = []
    for axis in foreign.batch_axes(file):
        try:
            reading = foreign.along(file, axis)
            chosen = layout.choose(reading, fields["examples"], lags)
            model = Model(**fields | _model_fields(reading, chosen, fields["examples"], rows))
            _check(model, partial(_run, loading.runnable(file), reading, chosen))
            return model, chosen
        except (UserError, ValueError) as failure:  # the latter: shapes that do not fit
            failures.append(failure)
    raise min(failures, key=lambda failure: not isinstance(failure, UserError))


def _model_fields(
    reading: foreign.Foreign, chosen: layout.Layout, examples: Floats, rows: Floats
) -> dict[str, Any]:
    """A range that holds the `rows` and the forecasts from the `examples`, and the layers scaled to it."""
    network = reading.network
    windows = _windows(
        examples, chosen.depth, _MOST_VALUES // (chosen.depth * rows.shape[1] + network.values)
    )
    forecasts = network(chosen.flattened(windows))[:, chosen.outputs]
    low = np.minimum(np.nanmin(rows, axis=0), forecasts.min(axis=(0, 1)))
    high = np.maximum(np.nanmax(rows, axis=0), forecasts.max(axis=(0, 1)))
    offset = (low + high) / 2
    scale = MARGIN / 2 * np.where(high > low, high - low, np.maximum(np.abs(low), 1))
    layers, skip = network.scaled(chosen.inputs.ravel(), chosen.outputs.ravel(), offset, scale).chain()
    window = {"lags": chosen.lags, "horizon": len(chosen.outputs)}
    return window | {"offset": offset, "scale": scale, "layers": layers, "skip": skip}


def _run(content: bytes, reading: foreign.Foreign, chosen: layout.Layout, windows: Floats) -> Floats:
    function = run.start(content)
    outputs = reading.run(lambda x: function(x)[0], chosen.flattened(windows))
    if outputs.shape[1] != chosen.outputs.size:
        raise UserError("it mixes the windows of a batch. Export a batch of 1.")
    return outputs[:, chosen.outputs]


def _check(model: Model, file: Callable[[Floats], Floats]) -> None:
    """`file` forecasts from windows by onnxruntime. The model's forecasts are clipped to its range."""
    windows = _windows(model.examples, model.depth, CHECKED_WINDOWS)
    found = np.clip(file(windows), model.offset - model.scale, model.offset + model.scale)
    error = np.abs(found - model.forecast(windows, model.steps)) - 1e-5 * np.abs(model.offset)
    if not (worst := (error / model.scale).max()) <= TOLERANCE:
        raise UserError(f"onnxruntime differs from Foretick's reading of it by {worst:.2g} of its range.")


def _windows(examples: Floats, depth: int, most: int) -> Floats:
    ends = scoring.origins(examples, depth, 1, most)
    if not len(ends):
        raise UserError(f"it needs {depth + 1} rows of the recording in a run, with no gap.")
    return scoring.windows(examples, ends, depth)


def _verdict(model: Model) -> list[str]:
    ends = scoring.origins(model.examples, model.depth, 1, most=CHECKED_WINDOWS)
    windows, truth = (
        scoring.windows(model.examples, ends, model.depth),
        scoring.futures(model.examples, ends, 1),
    )
    errors, repeating = (
        np.nan_to_num(scoring.relative_error(forecasts, truth)[0])
        for forecasts in (model.forecast(windows, 1), windows[:, -1:])
    )
    remarks = [f"Its one-step R² on the recording is {1 - errors.mean():.4g}."]
    if (errors > 1.1 * np.minimum(repeating, 1) + 1e-9).any():
        worst = (errors - np.minimum(repeating, 1)).argmax()
        rival = "forecasting the mean" if errors[worst] > 1 else "repeating the newest sample"
        remarks.append(
            f"On {model.channels[worst]!r} it is worse than {rival}. It must take and give the recording's "
            "own units, with any scaling inside it, and its inputs must be in that order (see --lags and "
            "--columns)."
        )
    return remarks
