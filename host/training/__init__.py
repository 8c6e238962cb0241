"""Training predictors. Importing this is quick: SciPy loads when training starts.

A `Split` says which rows to fit on, choose by and score on, and by what `Score`. `families.choose` fits each
family's designs through one `Selection`, and `assessment` turns the choice into a `Result`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from export.base import limits
from export.errors import UserError
from export.model import Floats, roles
from export.recording import Recording, gather
from host.series import checked
from host.systems import System
from host.training.dropouts import without_dropouts
from host.training.history import Signal
from host.training.job import Options, Progress, Result, Scores, silent
from host.training.samples import TRAINING, measured
from host.training.simulated import SystemSplit
from host.training.split import RecordingSplit, Split, default_horizon

__all__ = ["Options", "Progress", "Result", "Scores", "train"]


def train(
    source: System | Recording,
    options: Options | None = None,
    progress: Progress = silent,
    name: str | None = None,
    test: Recording | None = None,
) -> Result:
    """Train on a system's samples or on a recording. The same seed gives the same model.

    The model is called `name`; by default, after the system, or "model". It is scored on `test`, or else on
    rows that are kept back.
    """
    options = options or Options()
    with one_thread():
        progress("preparing the rows", 0.0)
        split, remarks, notes = _prepared(source, options, name, test)

        from host.training import assessment, families, selection

        with one_thread():  # again, for the libraries that those have loaded
            search = selection.Selection(split, options, progress)
            search.remarks += remarks
            result = assessment.assess(search, families.choose(search))
    model = replace(result.model, notes=result.model.notes | notes)
    scored = result.scored and replace(result.scored, notes=result.scored.notes | notes)
    return replace(result, model=model, scored=scored)


@contextmanager
def one_thread() -> Iterator[None]:
    """The order of a sum depends on the number of threads, and a model should not depend on the cores.

    Only libraries that are already loaded can be limited.
    """
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield


def _prepared(
    source: System | Recording, options: Options, name: str | None, test: Recording | None
) -> tuple[Split, list[str], dict[str, object]]:
    """The split, remarks on the rows, and notes for the model."""
    if isinstance(source, Recording):
        if options.samples or options.noise:
            raise UserError("--samples and --noise go with a system. A recording is used whole, as it is.")
        split, remarks = _recording_split(source, options, name or "model", test, private=True)
        return split, remarks, {"units": source.units and list(source.units)}
    if not isinstance(source, System):
        raise UserError(
            f"training takes a System or a Recording, not a {type(source).__name__}. "
            "For an array, use foretick.train."
        )
    if test or options.inputs:
        raise UserError("--test and --inputs go with --data. A system has its own.")
    limits.require("the number of channels", len(source.channels), limits.CHANNELS)
    count, name = options.samples or source.training_samples, name or source.name
    notes: dict[str, object] = {"samples": count, "noise": options.noise}
    if source.inputs:  # a driven system is logged as a plant would be
        (values,) = measured(source, 1, count, (options.seed, TRAINING), options.noise)
        driven = replace(options, inputs=source.inputs, free_run=True)
        log = Recording(source.channels, values, source.dt)
        return *_recording_split(log, driven, name, None, private=False), notes
    _, observed = _roles(source.channels, options)
    return SystemSplit(source, name, options, observed), [], notes


def _recording_split(
    recording: Recording, options: Options, name: str, test: Recording | None, private: bool
) -> tuple[Split, list[str]]:
    channels = tuple(recording.channels)
    inputs, observed = _roles(channels, options)
    measured_columns = [column for column, channel in enumerate(channels) if channel not in inputs]
    values, remarks = without_dropouts(_values(recording), measured_columns)
    horizon = options.horizon or default_horizon(values)
    signal = Signal(
        channels,
        horizon,
        name,
        recording.dt,
        options.bits,
        inputs,
        observed,
        options.free_run,
        private=private,
    )
    if test:  # joining them refuses other channels, another period and other units
        gather([recording, test])
    return RecordingSplit(signal, values, recording.starts, _values(test) if test else None), remarks


def _roles(channels: tuple[str, ...], options: Options) -> tuple[tuple[str, ...], tuple[str, ...]]:
    inputs, observed = roles.assign(channels, options.inputs, options.targets)
    if options.free_run and not inputs:
        raise UserError("--free-run runs on the inputs alone. Name them with --inputs.")
    return inputs, observed


def _values(recording: Recording) -> Floats:
    values = checked(recording.values)
    if values.shape[1] != len(recording.channels):
        raise UserError(
            f"the recording's values have shape {values.shape}, for the channels {recording.channels}."
        )
    return values
