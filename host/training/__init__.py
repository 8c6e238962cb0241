"""Training predictors. Importing this is quick: torch loads when training starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from export.base import limits
from export.errors import UserError
from export.recording import Recording
from host.series import checked
from host.systems import System
from host.training.contest import require_room
from host.training.job import DEFAULT_BOARD, Options, Progress, Result, Scores, silent
from host.training.recorded.split import Split

__all__ = ["Options", "Progress", "Result", "Scores", "train"]


def train(
    source: System | Recording,
    options: Options | None = None,
    progress: Progress = silent,
    name: str | None = None,
    test: Recording | None = None,
) -> Result:
    """Train on a system's samples or on a recording. The same seed gives the same model.

    The model is called `name`; by default, after the system, or "model".
    """
    options = options or Options()
    if test or options.inputs or options.targets or options.free_run or options.model == "state":
        raise UserError("inputs, targets, state and a test recording cannot be trained yet.")
    if isinstance(source, System):
        limits.require("the number of channels", len(source.channels), limits.CHANNELS)
        require_room(source, options)
        from host.training.simulated import train_system

        with one_thread():
            result = train_system(replace(source, name=name or source.name), options, progress)
    else:
        split = _split(source, options)  # refuses a bad recording before torch takes its seconds to load
        from host.training.recorded.training import train_recording

        with one_thread():
            result = train_recording(split, name or "model", options, progress)
    asked = {
        "board": options.board or (DEFAULT_BOARD if options.max_cycles else None),
        "max_cycles": options.max_cycles,
    }
    model = replace(result.model, notes=result.model.notes | asked)
    scored = result.scored and replace(result.scored, notes=result.scored.notes | asked)
    return replace(result, model=model, scored=scored)


def _split(recording: Recording, options: Options) -> Split:
    if not isinstance(recording, Recording):
        raise UserError(
            f"training takes a System or a Recording, not a {type(recording).__name__}. "
            "For an array, use export.recording.Recording(channels, values)."
        )
    if options.samples or options.noise:
        raise UserError("--samples and --noise go with a system. A recording is used whole, as it is.")
    values, channels = checked(recording.values), tuple(recording.channels)
    if values.shape[1] != len(channels):
        raise UserError(f"the recording's values have shape {values.shape}, for the channels {channels}.")
    return Split(replace(recording, channels=channels, values=values), options.horizon, options.bits)


@contextmanager
def one_thread() -> Iterator[None]:
    """The order of a sum depends on the number of threads, and a model should not depend on the cores."""
    import scipy.linalg  # noqa: F401 (only libraries that are already loaded can be limited)
    import torch
    from threadpoolctl import threadpool_limits

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)
