"""An emulator whose standard input and output are the board's serial port."""

import contextlib
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hil.emulators.emulator import Emulator, EmulatorError
from hil.emulators.inbox import Inbox


class Process(Emulator):
    """Runs `command`, which must end when its input does, and so never outlives this process."""

    def __init__(self, name: str, command: Sequence[str], folder: Path | None = None):
        super().__init__()
        self._name, self._command, self._folder = name, command, folder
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

    def _start(self) -> None:
        self._errors, pipe = tempfile.TemporaryFile(), subprocess.PIPE  # noqa: SIM115
        self._process = subprocess.Popen(
            self._command, cwd=self._folder, bufsize=0, stdin=pipe, stdout=pipe, stderr=self._errors
        )
        assert self._process.stdout
        self._inbox = Inbox(self._process.stdout.read, self._name)

    def _stop(self) -> None:
        self._process.kill()
        self._inbox.join()
        with contextlib.suppress(OSError), self._errors, self._process:
            pass

    def _failure(self) -> EmulatorError:
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace").strip()
        return EmulatorError(f"{self._name} has stopped: {said}" if said else f"{self._name} has stopped")
