"""Everything that an export writes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from device import boards
from export import memory_fit, micropython, modelfile
from export import program as programfile
from export.base.folder import publish
from export.c import library
from export.errors import UserError
from export.learner import Settings
from export.model import Model
from export.program import Program
from export.quantise import quantise
from export.quantise.loss import Loss, measure

BOARDS = (*boards.NAMES, "micropython", "any")


@dataclass(frozen=True)
class Exported:
    program: Program
    loss: Loss
    kept: list[Path]  # copies of files that were in the way
    remarks: list[str]  # on what the board has room for

    def __str__(self) -> str:
        return "\n".join([str(self.loss), *self.remarks, *notices(self.kept)])


def notices(kept: list[Path]) -> list[str]:
    return [f"A file that was in the way is kept as {path}" for path in kept]


def export_model(
    model: Model,
    folder: Path,
    bits: int | None = None,
    learner: Settings | None = None,
    board: str | None = None,
    precision: str | None = None,
) -> Exported:
    """Write the ONNX file, the integer program, and the C and MicroPython libraries into `folder`.

    They must fit the `board`, by default the one that the model was trained for. "any" sets no limit.
    """
    if board not in (None, *BOARDS):
        raise UserError(f"there is no board {board!r}. Choose from {', '.join(BOARDS)}.")
    target = _board(model, board)
    program = quantise(model, bits, target.core if target else None, precision)
    compact, remarks = False, []
    if target:
        memory_fit.require(program, target)
        compact, remarks = memory_fit.needs_compact(program, target), memory_fit.remarks(program, target)
    with ThreadPoolExecutor() as pool:
        package = pool.submit(micropython.folder, program, learner)  # mostly waits for the compiler
        from export.onnx.writer import to_onnx  # slow to import, and the bench does without it

        loss = measure(model, program)
        files: dict[str, bytes | str] = {
            "model.onnx": to_onnx(model),
            programfile.FILE: programfile.pack(program),
        }
        files |= library.files(program, learner, dt=model.dt, compact=compact) | package.result()
    return Exported(program, loss, publish(folder, files), remarks)


def export_learner(learner: Settings, folder: Path, name: str = "learner") -> list[Path]:
    """Write the libraries of a learner with no trained model. Returns copies of files in the way."""
    if (folder / modelfile.FILE).exists():
        raise UserError(
            f"{folder} holds a trained model, whose export this would replace. Choose another folder."
        )
    return publish(folder, library.files(None, learner, name) | micropython.folder(None, learner))


def load_program(folder: Path) -> Program:
    """The program that was exported into `folder`, or a new one if its model has not been exported."""
    model = modelfile.load(folder)
    if (folder / programfile.FILE).exists():
        program = programfile.load(folder)
        if program.source == modelfile.fingerprint(model):
            return program
    target = _board(model)
    return quantise(model, core=target.core if target else None)


def _board(model: Model, name: str | None = None) -> boards.Board | None:
    """The one named, or else the one that the model was trained for. MicroPython has no one size."""
    name = name or model.notes.get("board")
    return boards.load(name) if name in boards.NAMES else None
