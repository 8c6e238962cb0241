"""The commands as functions. Their options are keywords, with the same names and defaults."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from export.choices import Choices
from export.errors import UserError
from export.recording import Recording, gather
from export.recording.options import FLAGS
from foretick.data import Data, Folder
from foretick.forecaster import Forecaster
from foretick.model import Model

if TYPE_CHECKING:
    from export.bundle import Bundle, Exported
    from hil.bench import Result

Names = Sequence[str] | str
Channels = Sequence[str | int] | str  # by name, or by number from 1


def read(data: Data, columns: Names | None = None, *, labels: str | None = None, **reading: Any) -> Recording:
    """An evenly sampled series, from a file, a folder, an array, a DataFrame, or a list of them.

    The other keywords are `time`, `time_format`, `period`, `missing`, `sheet` and `encoding`.
    """
    return gather(data, columns, labels=labels, **_only(reading, FLAGS, "read"))


def train(
    data: Data | None = None,
    horizon: int | None = None,
    *,
    system: str | None = None,
    inputs: Channels = (),
    targets: Channels = (),
    free_run: bool = False,
    test: Data | None = None,
    board: str | None = None,
    name: str | None = None,
    out: Folder | None = None,
    export: bool = False,
    progress: Callable[[str, float], None] | None = None,
    **options: Any,
) -> Model:
    """Choose and fit a model of `data`, or of a named `system`. Nothing is written without `out` or `export`.

    The other keywords are `read`'s, and `model`, `hidden`, `max_cycles`, `bits`, `seed`, `false_alarm_rate`,
    `samples` and `noise`.
    """
    from host import train as command
    from host import training
    from host.training.job import silent

    if (data is None) == (system is None):
        raise UserError("give one signal to train on: data, or system= and a name.")
    _only(options, [*FLAGS, *(field.name for field in fields(training.Options))], "train")
    reading = _take(options, FLAGS)
    asked = training.Options(
        horizon=horizon, board=board, inputs=inputs, targets=targets, free_run=free_run, **options
    )
    usual_name, signal = command.source(data, system, **reading)
    name, held_out = name or usual_name, command.held_out(test, signal, **reading)
    folder = Path(out or Path("out", name))
    if out or export:
        command.claim(folder)

    result = training.train(signal, asked, progress or silent, name, held_out)
    remarks = [text for each in (signal, held_out) if isinstance(each, Recording) for text in each.remarks]
    result = replace(result, remarks=(*remarks, *result.remarks))
    trained = Choices(bits=asked.bits, board=board)

    def write(folder: Path, export: bool, chosen: Choices) -> Exported | None:
        return command.write(result, folder, export, chosen.over(trained), held_out or signal)

    model = Model(result.model, result.remarks, write)
    if export:
        model.export(folder)
    elif out:
        model.save(folder)
    return model


def load(folder: Folder) -> Model:
    """The model that training or export wrote into `folder`."""
    from export import bundle, modelfile

    model = Model(modelfile.load(Path(folder)))
    if exported := bundle.find(model.graph, Path(folder)):
        model.compiled = exported
    return model


def learner(
    limit: float,
    learner: str | None = None,
    *,
    channels: int = 1,
    inputs: Sequence[int] | str = (),
    centers: int | None = None,
    lags: int | None = None,
    delay: int | None = None,
) -> Forecaster:
    """The chip's forecaster with no model, bit for bit. `limit` is the signal's largest magnitude.

    `learner` is "adaptive", the default, or "rlms". `inputs` are channels known ahead, by number from 1.
    """
    if not 0 < limit < math.inf:
        raise UserError(f"limit is the signal's largest magnitude, such as 1023, and cannot be {limit}.")
    chosen = Choices(learner=learner, centers=centers, learner_lags=lags, delay=delay)
    return Forecaster(None, chosen.alone(channels, inputs), limit)


def bench(
    model: Model | Folder | None,
    data: Data | None = None,
    *,
    system: str | None = None,
    horizon: int = 1,
    every: int = 1,
    free_run: int | None = None,
    intervals: bool = False,
    labels: str | None = None,
    learner: str | None = None,
    board: str | None = None,
    port: str | None = None,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> Result:
    """Stream a signal through an emulated board, or the one on `port`, and check every value that comes back.

    A `model` of None runs the learner alone. The other keywords are `read`'s, and `samples`, `seed`,
    `score_from`, `inputs`, `centers`, `lags`, `delay`, `emulator`, `compiler`, `baud` and `timeout`.
    """
    from hil.bench import Plan, job
    from hil.firmware import Learner
    from hil.target import Target

    plan = Plan(
        horizon, every, free_run=free_run, intervals=intervals, **_take(options, ["samples", "score_from"])
    )
    target = Target(board, port, **_take(options, ["baud", "emulator", "compiler", "timeout"]))
    asked = Learner(learner, **_take(options, ["centers", "lags", "delay"]))
    _only(options, [*FLAGS, "seed", "inputs"], "bench")
    source: Bundle | Path | None = None
    if model is not None:
        source = model.compiled if isinstance(model, Model) else Path(model)
    prepared = job.prepare(source, data, plan, system=system, labels=labels, **options)
    return prepared.run(target, asked, progress)


def _take(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Remove those of `names` from `options`, and return them."""
    return {name: options.pop(name) for name in names if name in options}


def _only(options: dict[str, Any], names: Iterable[str], call: str) -> dict[str, Any]:
    if unknown := options.keys() - set(names):
        raise TypeError(f"{call}() got an unexpected keyword argument {min(unknown)!r}")
    return options
