"""An Arduino under simavr, which models its every cycle. simavr.c is the other half."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from export.base.installed import install_command, require
from export.compilers.cache import cached
from export.errors import UserError
from hil.emulators.emulator import Emulator, EmulatorError
from hil.emulators.inbox import Inbox
from hil.image import Image


class Simavr(Emulator):
    """A reset jumps to `boot`, which is 0 unless the image holds a bootloader."""

    def __init__(self, image: Image, entries: Mapping[str, int], boot: int = 0):
        super().__init__(image.board.baud)
        self._watched = list(entries)
        arguments = image.board.chip, image.board.clock_hz, image.bin, boot, *entries.values()
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [_program(), *map(str, arguments)], stdin=pipe, stdout=pipe, stderr=pipe
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._commands, self._reports = self._process.stdin, self._process.stderr
        output = self._process.stdout.fileno()
        self._inbox = Inbox(lambda size: os.read(output, size), "simavr")

    def send(self, data: bytes) -> None:
        pairs = bytearray(b"b\0" * len(data))
        pairs[1::2] = data
        self._command(bytes([ord("c"), self.counting]) + pairs)

    def receive(self, timeout: float) -> bytes:
        return self._inbox.take(timeout)

    def reset(self) -> None:
        self._command(b"r\0")

    def close(self) -> None:
        with self._process:
            self._process.kill()
            self._inbox.join()
        self.port.close()

    def instructions(self, function: str) -> float | None:
        if function not in self._watched:
            return None
        total, calls = self._report()[1 + 2 * self._watched.index(function) :][:2]
        return total / calls if calls else None

    def peak_stack(self) -> int:
        return self._report()[0]

    def _report(self) -> list[int]:
        self._command(b"s\0")
        return [int(number) for number in self._reports.readline().split()]

    def _command(self, pairs: bytes) -> None:
        try:
            os.write(self._commands.fileno(), pairs)
        except BrokenPipeError:
            raise EmulatorError("simavr has stopped") from None


def _program() -> Path:
    source = Path(__file__).with_suffix(".c")

    def fill(folder: Path) -> None:
        command = [require("cc"), "-O2", str(source), "-lsimavr", "-lm", "-o", "simavr"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise UserError(
                f"simavr's library is not installed. On Debian or Ubuntu: {install_command('simavr')}\n"
                + done.stderr.strip()[:500]
            )

    return cached(source.read_text("utf-8"), fill) / "simavr"
