"""MicroPython's unix port as an emulated board."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from export.atomic import as_bytes
from export.errors import UserError
from hil.emulators.process import Process

HEAP = "64M"


def interpreter() -> str:
    if path := shutil.which("micropython"):
        return path
    raise UserError(
        "MicroPython's unix port is not installed. Get it with `conda install -c conda-forge micropython`, "
        "or give a board's --port."
    )


class Unix(Process):
    """Runs the `main.py` among `files`, in a `folder` of their own."""

    def __init__(self, files: Mapping[str, bytes | str]):
        command = interpreter(), "-X", f"heapsize={HEAP}", "main.py"
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        for name, content in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_bytes(as_bytes(content))
        super().__init__("MicroPython", command, self.folder)

    def close(self) -> None:
        super().close()
        self._scratch.cleanup()
