"""A bench of what was exported: what `python -m hil` and `foretick.bench` share."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from export import bundle
from export.bundle import Bundle
from export.choices import Choices
from export.errors import UserError
from export.model import Model, roles
from export.recording import Recording
from hil.bench import Plan, Result, check, signal
from hil.bench.stream import Progress
from hil.firmware import Learner
from hil.target import Target


@dataclass(frozen=True)
class Job:
    exported: Bundle | None  # None for a learner alone
    signal: Recording
    plan: Plan
    inputs: int  # a learner alone's, as a mask

    @property
    def model(self) -> Model | None:
        return self.exported.model if self.exported else None

    def run(self, target: Target, learner: Learner, progress: Progress | None = None) -> Result:
        """What `target` and `learner` leave open is as it was exported."""
        exported, recording = self.exported, self.signal
        asked = learner != Learner()
        if exported:
            target, learner = as_exported(exported, target, learner)
        program, learner = exported.program if exported else None, replace(learner, inputs=self.inputs)
        with target.connect(len(recording.channels), program, learner) as connection:
            result = check(
                connection,
                recording.values,
                channels=recording.channels,
                labels=recording.labels,
                progress=progress,
                **asdict(self.plan),
            )
        if exported is None:
            return result
        model, scored = exported.model, result.series[result.scored_from :]
        return replace(
            result,
            trained_on=not model.simulated and signal.overlaps(scored, model.examples),
            remarks=result.remarks + (() if asked else _differences(exported, result)),
        )


def prepare(
    source: Path | Bundle | None,
    data: Any,
    plan: Plan,
    *,
    system: str | None = None,
    seed: int = 0,
    inputs: roles.Names = None,
    **reading: Any,
) -> Job:
    """Load the model's folder and the signal, and refuse what does not go together."""
    exported = bundle.load(source) if isinstance(source, Path) else source
    model = exported.model if exported else None
    if (system is None) == (data is None):
        raise UserError("give one signal to stream: --system NAME or --data FILE.")
    reading = {option: value for option, value in reading.items() if value is not None}
    if system is None:
        recording = signal.recorded(data, model, **reading)
    elif reading:
        option = min(reading).replace("_", "-")
        raise UserError(f"--{option} is for reading a recording, and goes with --data.")
    else:
        recording = signal.simulated(system, model, plan, seed)
    plan.require(*recording.values.shape)
    mask = roles.input_mask(recording.channels, inputs)
    if model and mask and mask != model.mask(model.inputs):
        raise UserError(
            f"--inputs is for a learner alone. The model's inputs ({', '.join(model.inputs) or 'none'}) were "
            "fixed when it was trained."
        )
    return Job(exported, recording, plan, 0 if model else mask)


def as_exported(exported: Bundle, target: Target, learner: Learner) -> tuple[Target, Learner]:
    """With the export's board and learner where they name none. A board on a port says what it is."""
    if target.port is None:
        target = replace(target, board=target.board or exported.board)
    return target, Learner(*exported.learner(learner.method, learner.centers, learner.lags, learner.delay))


def _differences(exported: Bundle, result: Result) -> tuple[str, ...]:
    """Between the learner that ran and the one in the libraries, where the board had no room for that."""
    wanted = exported.choices.correcting(exported.program)
    if result.identity.learner == wanted:
        return ()
    sizes = Choices(
        learner=wanted.method, centers=wanted.centers, learner_lags=wanted.lags, delay=wanted.delay
    )
    return (f"This board ran another learner than the export's default, which has {sizes}.",)
