"""MicroPython's unix port as an emulated board."""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from export.base.atomic import as_bytes
from export.errors import UserError
from hil.emulators.emulator import Emulator, EmulatorError
from hil.emulators.inbox import Inbox

HEAP = "64M"


def interpreter() -> str:
    if path := shutil.which("micropython"):
        return path
    raise UserError(
        "MicroPython's unix port is not installed. Get it with `conda install -c conda-forge micropython`, "
        "or give a board's --port."
    )


class Unix(Emulator):
    """Runs the `main.py` among `files`. Ours end with their input, and so never outlive this process."""

    def __init__(self, files: Mapping[str, bytes | str]):
        super().__init__()
        self._program = interpreter()
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        for name, content in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_bytes(as_bytes(content))
        self._start()

    def send(self, data: bytes) -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(data)
        except OSError:
            raise self._failure() from None

    def receive(self, timeout: float) -> bytes:
        try:
            return self._inbox.take(timeout)
        except EmulatorError:
            raise self._failure() from None

    def reset(self) -> None:
        self._stop()
        self._start()

    def close(self) -> None:
        self._stop()
        self.port.close()
        self._scratch.cleanup()

    def _start(self) -> None:
        with (self.folder / "errors.txt").open("wb") as errors:
            self._process = subprocess.Popen(
                [self._program, "-X", f"heapsize={HEAP}", "main.py"],
                cwd=self.folder,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        assert self._process.stdout
        self._inbox = Inbox(self._process.stdout.read, "MicroPython")

    def _stop(self) -> None:
        self._process.kill()
        self._inbox.join()
        with contextlib.suppress(OSError), self._process:
            pass

    def _failure(self) -> EmulatorError:
        said = (self.folder / "errors.txt").read_text("utf-8", "replace").strip()
        return EmulatorError(f"MicroPython has stopped{': ' * bool(said)}{said}")
