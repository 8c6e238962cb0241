"""Everything that an export writes."""

from dataclasses import dataclass
from pathlib import Path

from export import c, modelfile
from export import program as programfile
from export.folder import publish
from export.loss import Loss, measure
from export.model import Model
from export.program import Program
from export.quantise import quantise


@dataclass(frozen=True)
class Exported:
    program: Program
    loss: Loss
    kept: list[Path]  # copies of files that were in the way

    def __str__(self) -> str:
        return "\n".join(
            [str(self.loss), *(f"A file that was in the way is kept as {path}" for path in self.kept)]
        )


def export_model(model: Model, folder: Path, bits: int | None = None) -> Exported:
    """Write the ONNX file, the integer program, and the C and MicroPython libraries into `folder`."""
    from export.onnx_writer import to_onnx  # slow to import, and the bench does without it

    program = quantise(model, bits)
    loss = measure(model, program)
    files: dict[str, bytes | str] = {
        "model.onnx": to_onnx(model),
        programfile.FILE: programfile.pack(program),
    }
    files |= {
        f"c/src/{name}": text for name, text in (c.runtime_sources() | c.model_sources(program)).items()
    }
    return Exported(program, loss, publish(folder, files))


def load_program(folder: Path) -> Program:
    """The program that was exported into `folder`, or a new one if its model has not been exported."""
    model = modelfile.load(folder)
    if (folder / programfile.FILE).exists():
        program = programfile.load(folder)
        if program.source == modelfile.fingerprint(model):
            return program
    return quantise(model)
