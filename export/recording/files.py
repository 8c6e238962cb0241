"""From a file to a table. Its name says which library opens it."""

from pathlib import Path

from export.errors import UserError
from export.recording import arrays, text
from export.recording.options import Options
from export.recording.table import Table

MOST_BYTES = 2**30
NOT_RECORDINGS = {".md", ".rst", ".pdf", ".html", ".png", ".jpg", ".svg", ".py", ".ipynb", ".onnx", ".ftk"}


def inside(folder: Path) -> list[Path]:
    """The recordings in a folder, by name."""
    paths = [
        path
        for path in sorted(folder.iterdir())
        if path.is_file()
        and path.suffix.casefold() not in NOT_RECORDINGS
        and not path.name.casefold().startswith((".", "~$", "readme", "licen", "thumbs.db", "desktop.ini"))
    ]
    if not paths:
        raise UserError(f"{folder} holds no recording. Folders inside it are not searched.")
    return paths


def load(path: Path, options: Options) -> Table:
    if path.is_char_device():
        raise UserError("it is a device. Save what it sends to a file first.")
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"it is larger than the {MOST_BYTES >> 30} GiB that can be read.")
    remarks: list[str] = []
    match path.suffix.casefold():
        case ".npy":
            table = arrays.read_npy(path, remarks)
        case ".wav":
            table = arrays.read_wav(path)
        case _:
            table = text.read_text(path, remarks)
    table.remarks = remarks
    return table
