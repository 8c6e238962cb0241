"""A model's folder: everything that an export writes, and reading it back."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from device import boards, cores
from export import choices, micropython, modelfile
from export import program as programfile
from export.base.folder import MANIFEST, publish
from export.c import library
from export.choices import Choices
from export.errors import UserError
from export.learner import Settings
from export.model import Model
from export.program import Program, memory_fit
from export.quantise import quantise
from export.quantise.loss import Loss, measure

BOARDS = (*cores.BUDGETS, "micropython", "any")


@dataclass(frozen=True)
class Exported:
    program: Program
    choices: Choices
    loss: Loss
    kept: list[Path]  # copies of files that were in the way
    remarks: list[str]  # on what the board has room for

    def __str__(self) -> str:
        return "\n".join([str(self.loss), *self.remarks, *notices(self.kept)])


@dataclass(frozen=True)
class Bundle:
    """A model, and what goes on a chip for it."""

    model: Model
    program: Program
    choices: Choices

    @property
    def board(self) -> str | None:
        """The board that it was exported or else trained for, if that is one with an image."""
        name = self.choices.board or self.model.notes.get("board")
        return name if name in boards.NAMES else None

    def learner(
        self,
        method: str | None = None,
        centers: int | None = None,
        lags: int | None = None,
        delay: int | None = None,
    ) -> tuple[str | None, int | None, int | None, int | None]:
        """The same four, with what the export chose in place of those that are not given."""
        chosen = Choices(learner=method, centers=centers, learner_lags=lags, delay=delay).over(self.choices)
        return chosen.learner, chosen.centers, chosen.learner_lags, chosen.delay


def notices(kept: list[Path]) -> list[str]:
    return [f"A file that was in the way is kept as {path}" for path in kept]


def save(model: Model, folder: Path, export: bool = False, asked: Choices | None = None) -> Exported | None:
    """Write a newly trained model. An earlier export is made again, or it would still hold the old one."""
    if earlier := modelfile.save(model, folder):
        logging.getLogger(__name__).warning(*notices([earlier]))
    if export or (folder / programfile.FILE).exists():
        return write(model, folder, asked or Choices())
    return None


def export_model(
    model: Model,
    folder: Path,
    bits: int | None = None,
    learner: Settings | None = None,
    board: str | None = None,
    precision: str | None = None,
) -> Exported:
    """`write` afresh, with the commonest choices as arguments."""
    sizes = (learner.method, learner.centers, learner.lags, learner.delay) if learner else ()
    return write(model, folder, Choices(None, bits, precision, board, *sizes), afresh=True)


def write(model: Model, folder: Path, asked: Choices, afresh: bool = False) -> Exported:
    """Write the ONNX file, the integer program, and the C and MicroPython libraries into `folder`.

    What is not `asked` stays as the last export into `folder` chose it, unless this one is made `afresh`.
    The libraries must fit the board, by default the one that the model was trained for. "any" sets no limit.
    """
    chosen = asked if afresh else asked.over(choices.load(folder))
    if chosen.board not in (None, *BOARDS):
        raise UserError(f"there is no board {chosen.board!r}. Choose from {', '.join(BOARDS)}.")
    target = _board(model, chosen.board)
    program = quantise(model, chosen.bits, target.core if target else None, chosen.precision)
    learner, name = chosen.correcting(program), chosen.name or model.name
    model, program = replace(model, name=name), replace(program, name=name)
    compact, remarks = False, []
    if target:
        memory_fit.require(program, target)
        compact, remarks = memory_fit.needs_compact(program, target), memory_fit.remarks(program, target)
    if inherited := str(replace(chosen, **dict.fromkeys(asked.given()))):
        remarks = [f"Kept from the last export: {inherited}", *remarks]
    with ThreadPoolExecutor() as pool:
        package = pool.submit(micropython.folder, program, learner)  # mostly waits for the compiler
        from export.onnx.writer import to_onnx  # slow to import, and the bench does without it

        loss = measure(model, program)
        files: dict[str, bytes | str] = {"model.onnx": to_onnx(model), choices.FILE: choices.pack(chosen)}
        files |= library.files(program, learner, dt=model.dt, compact=compact) | package.result()
    # The program goes last, so a folder whose program is its model's has all the rest of that export too.
    files[programfile.FILE] = programfile.pack(program)
    return Exported(program, chosen, loss, publish(folder, files), remarks)


def export_learner(learner: Settings, folder: Path, name: str = "learner") -> list[Path]:
    """Write the libraries of a learner with no trained model. Returns copies of files in the way."""
    if (folder / modelfile.FILE).exists():
        raise UserError(
            f"{folder} holds a trained model, whose export this would replace. Choose another folder."
        )
    return publish(folder, library.files(None, learner, name) | micropython.folder(None, learner))


def load(folder: Path) -> Bundle:
    """The model in `folder` as it was exported, or as it would be. Another model's export is refused."""
    if (folder / MANIFEST).exists() and not (folder / modelfile.FILE).exists():
        raise UserError(
            f"{folder} holds no model. To run a learner alone, leave out the folder and give --learner."
        )
    model = modelfile.load(folder)
    if exported := find(model, folder):
        return exported
    if (folder / programfile.FILE).exists():
        raise UserError(
            f"the libraries in {folder} were exported from another model than its {modelfile.FILE}, as "
            f"happens when training is interrupted. Run `python -m export {folder}` to renew them."
        )
    return Bundle(model, compiled(model), Choices())


def find(model: Model, folder: Path) -> Bundle | None:
    """The export of `model` that `folder` holds, if it holds one."""
    if not (folder / programfile.FILE).exists():
        return None
    program = programfile.load(folder)
    return (
        Bundle(model, program, choices.load(folder))
        if program.source == modelfile.fingerprint(model)
        else None
    )


def load_program(folder: Path) -> Program:
    """The program that was exported into `folder`, or a new one if its model has not been exported."""
    model = modelfile.load(folder)
    exported = find(model, folder)
    return exported.program if exported else compiled(model)


def compiled(model: Model) -> Program:
    """The program that an export with no options would hold."""
    target = _board(model)
    return quantise(model, core=target.core if target else None)


def _board(model: Model, name: str | None = None) -> boards.Board | cores.Chip | None:
    """The one named, or else the one that the model was trained for. MicroPython has no one size."""
    name = name or model.notes.get("board")
    return cores.budget(name) if name in cores.BUDGETS else None
