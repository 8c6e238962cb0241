"""A model from someone else's network, and a recording of the signal that it forecasts.

The network takes rows of the recording, in its own units and oldest first, and gives the rows that follow.
"""

import csv
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from export.errors import UserError
from export.model import Floats, Ints, Model, scoring
from export.model import roles as naming
from export.model.roles import Names
from export.onnx import run, writer
from export.onnx.reader import assembly, foreign, layout, loading, own, recurrent, skill, tracing
from export.onnx.reader.layout import CONVINCING, Layout, Roles
from export.quantise.examples import excerpt

TOLERANCE = 1e-3  # of half the model's range, for the rounding of a float32 network
OFFSET_ROUNDING = 1e-5  # of a signal's offset, which float32 rounds too
CHECKED_PASSES = 2000  # in onnxruntime. More find rarer differences, and slow the import.
TRAIN = "`python -m host.train --data FILE` fits a model with state in far fewer weights."


def read(
    path: Path,
    channels: tuple[str, ...],
    rows: Floats,
    dt: float | None = None,
    lags: tuple[int, ...] | None = None,
    *,
    inputs: Names = None,
    targets: Names = None,
    judge: bool = True,
) -> Model:
    """`lags` gives the age of each row of the input, if they are not consecutive and oldest first.

    onnxruntime must agree with the model on the recording. Unless `judge` is off, the network must also
    forecast it. `notes["remarks"]` lists what a user should know.
    """
    if lags and (min(lags) < 0 or len(set(lags)) < len(lags)):
        raise UserError("the --lags must be distinct, and not negative.")
    known, observed = naming.assign(channels, inputs, targets)
    wanted = [column for column, name in enumerate(channels) if name not in known + observed]
    if len(wanted) > 1 and targets:  # in the user's order
        listed = next(csv.reader([targets])) if isinstance(targets, str) else targets
        wanted = list(dict.fromkeys(naming.pick(channels, [name], "--targets")[0] for name in listed))
    roles = Roles(channels, wanted, [channels.index(name) for name in known], lags)
    fields = {"channels": channels, "examples": excerpt(rows), "dt": dt}
    try:
        # Model refuses what is not finite.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            file = loading.load(path)
            loading.require_operators(file, tracing.OPERATORS)
            loading.embed_weights(file, path.parent)
            if described := own.description(file):
                model, remarks = _own(file, described, fields, bool(lags or inputs or targets), judge)
            else:
                model, remarks = _foreign(file, fields | {"name": path.stem}, rows, roles, judge)
    except UserError as error:
        raise UserError(f"{path} cannot be imported: {error}") from None
    except OSError:
        raise
    except Exception as error:  # protobuf, onnx and onnxruntime share no narrower class
        reason = str(error).strip().partition("\n")[0][:300]
        raise UserError(
            f"{path} is damaged, or is not a network that onnxruntime can run ({reason})."
        ) from error
    return replace(model, notes={"imported": path.name, "remarks": remarks})


def _own(
    file: onnx.ModelProto, described: dict[str, Any], fields: dict[str, Any], told: bool, judge: bool
) -> tuple[Model, list[str]]:
    own.require_channels(described, fields["channels"])
    if told:
        raise UserError(
            "Foretick wrote it, with its lags and roles, so give no --lags, --inputs or --targets."
        )
    model = Model(**fields | own.model_fields(file, described, fields["channels"]))
    _require_agreement(writer.difference(file.SerializeToString(), model))

    def forecast(series: Floats, ends: Ints) -> Floats:
        return scoring.forecasts(model.forecast, model, series, ends, 1)

    trial = skill.Trial(model.examples, model.context, 1, model.target_columns)
    return model, skill.judge(trial, forecast, model.channels, iter(())) if judge else []


def _foreign(
    file: onnx.ModelProto, fields: dict[str, Any], rows: Floats, roles: Roles, judge: bool
) -> tuple[Model, list[str]]:
    """With its batch on the first axis that suits the recording, and that onnxruntime agrees with."""
    failures: list[Exception] = []
    examples = fields["examples"]
    cell = next((node.op_type for node in file.graph.node if node.op_type in recurrent.OPERATORS), None)
    for axis in foreign.batch_axes(file):
        try:
            with _unrolling(cell):
                reading = foreign.along(file, axis, len(roles.lags) if roles.lags else None)
            chosen = _layout(reading, examples, roles)
            trial = skill.trial_of(chosen, examples, roles)
            with _unrolling(cell):
                model = Model(**fields | assembly.fields(reading, chosen, roles, examples, rows))
            _check(model, run.start(loading.runnable(file)), reading, chosen)
            break
        except Exception as failure:  # shapes that do not fit fail in NumPy, onnx or onnxruntime
            failures.append(failure)
    else:
        raise min(failures, key=lambda failure: not isinstance(failure, UserError))

    remarks = [f"The network {chosen.description}."]
    if judge:
        others = skill.other_roles(reading, examples, roles)
        remarks += skill.judge(trial, partial(chosen.forecast, reading), roles.channels, others)
    if held := roles.without(chosen.columns + model.input_columns):
        remarks.append(f"It does not forecast {roles.listing(held)}, so later passes hold their last values.")
    if cell and not model.states:
        remarks.append(f"Its {cell} was unrolled over the window, into {model.weights:,} weights. {TRAIN}")
    return model, remarks


@contextmanager
def _unrolling(cell: str | None) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        advice = f" Its {cell} has to be unrolled, which suits only a small one. {TRAIN}" if cell else ""
        raise UserError(f"{error}{advice}") from None


def _layout(reading: foreign.Foreign, examples: Floats, roles: Roles) -> Layout:
    try:
        chosen = layout.choose(reading, examples, roles)
    except UserError as error:
        best, hint = min(skill.other_roles(reading, examples, roles), default=(1.0, ""))
        raise UserError(f"{error} {hint}" if best < CONVINCING else str(error)) from None
    if len(chosen.outputs) > 1 and (chosen.states or chosen.taps.min() < 0):
        raise UserError(
            f"it {chosen.description}. With a state, or with inputs from ahead, it must give one step."
        )
    return chosen


def _check(model: Model, file: run.Function, reading: foreign.Foreign, chosen: Layout) -> None:
    """The model's forecasts are clipped to its range, so the file's are too."""
    series = model.examples
    ends = scoring.origins(series, model.context, model.steps, CHECKED_PASSES // max(model.warmup, 4))
    *_, (_, outputs) = chosen.run(partial(reading.run, file), reading.network.inputs, series, ends)
    kept = [place for place, column in enumerate(chosen.columns) if column in model.forecast_columns]
    columns = [chosen.columns[place] for place in kept]
    offset, scale = model.offset[columns], model.scale[columns]
    found = np.clip(outputs[:, chosen.outputs[:, kept]], offset - scale, offset + scale)
    expected = scoring.forecasts(model.forecast, model, series, ends, model.steps)[:, :, columns]
    _require_agreement(((np.abs(found - expected) - OFFSET_ROUNDING * np.abs(offset)) / scale).max())


def _require_agreement(difference: float) -> None:
    if not difference <= TOLERANCE:
        raise UserError(
            f"onnxruntime differs from Foretick's reading of it by {difference:.2g} of its range."
        )
