"""A model from someone else's multilayer perceptron, and a recording of the signal that it forecasts.

The network takes rows of the recording, in its own units and oldest first, and gives the rows that follow.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from export import onnx_run, scoring
from export.errors import UserError
from export.examples import excerpt
from export.model import Floats, Model
from export.onnx_reader import loading, own, tracing
from export.onnx_reader.foreign import Foreign

TOLERANCE = 1e-3  # of half the model's range, for the rounding of a float32 network
CHECKED_WINDOWS = 500
_MOST_VALUES = 1 << 22  # in the windows whose forecasts set the range


def read(
    path: Path,
    channels: tuple[str, ...],
    rows: Floats,
    dt: float | None = None,
    lags: tuple[int, ...] | None = None,
) -> Model:
    """`lags` gives the age of each row of the input, if they are not consecutive and oldest first.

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

    if described:
        if len(described["channels"]) != channels or lags:
            raise UserError(f"Foretick wrote it for the channels {described['channels']}, and its own lags.")
        model = Model(**fields | own.model_fields(file, described))
        windows = _windows(model.examples, model.depth, CHECKED_WINDOWS)
        found = onnx_run.start(file.SerializeToString())(windows)
    else:
        network = Foreign(file, channels, lags)
        depth = max(network.lags) + 1
        windows = _windows(fields["examples"], depth, most=_MOST_VALUES // (depth * channels))
        model = Model(name=path.stem, **fields | network.model_fields(rows, windows))
        windows = windows[:: 1 + len(windows) // CHECKED_WINDOWS]
        found = network.forecasts(onnx_run.start(file.SerializeToString()), windows)

    error = np.abs(found - model.forecast(windows, model.steps)) - 1e-5 * np.abs(model.offset)
    if not (worst := (error / model.scale).max()) <= TOLERANCE:
        raise UserError(f"onnxruntime differs from Foretick's reading of it by {worst:.2g} of its range.")
    return replace(model, notes={"imported": path.name, "remarks": _remarks(model)})


def _windows(examples: Floats, depth: int, most: int) -> Floats:
    ends = scoring.origins(examples, depth, 1, most)
    if not len(ends):
        raise UserError(f"it needs {depth + 1} rows of the recording in a run, with no gap.")
    return scoring.windows(examples, ends, depth)


def _remarks(model: Model) -> list[str]:
    ends = scoring.origins(model.examples, model.depth, 1, most=CHECKED_WINDOWS)
    forecasts = model.forecast(scoring.windows(model.examples, ends, model.depth), 1)
    errors = scoring.relative_error(forecasts, scoring.futures(model.examples, ends, 1))[0]
    r2 = 1 - float(np.nan_to_num(errors).mean())
    lags = map(str, model.lags if len(model.lags) < 8 else [*model.lags[:2], "...", model.lags[-1]])
    remarks = [
        f"The network reads rows that are {', '.join(lags)} samples old, and gives the next {model.steps}.",
        f"Its one-step R² on the recording is {r2:.4g}.",
    ]
    if r2 < 0:
        remarks.append(
            "That is worse than forecasting the mean. It must take and give the recording's own units, with "
            "any scaling inside it, and its inputs must be in that order (see --lags and --columns)."
        )
    return remarks
