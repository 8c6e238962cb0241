"""The ways into a board's flash. Each reads firmware.elf or firmware.hex from a folder."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from device.boards import Board
from export.base.installed import require
from export.errors import UserError
from hil.link.usb import Attached, candidates

_PATIENCE = 300  # seconds for a tool to finish
_REMOUNT = 15  # seconds for a DAPLink drive to come back


def typed(*words: str) -> str:
    """A command as it would be typed on this computer."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


@dataclass(frozen=True)
class Tool:
    """A programmer's command. Where its exit status proves nothing, its output must match `proof`."""

    command: tuple[str, ...]
    proof: str = ""

    def __str__(self) -> str:
        return typed(*self.command)

    def run(self, folder: Path) -> None:
        program, *arguments = self.command
        try:
            done = subprocess.run(
                [require(program), *arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=_PATIENCE,
            )
        except subprocess.TimeoutExpired:
            raise UserError(f"{program} did not finish in {_PATIENCE} s. Check the board's cable.") from None
        if done.returncode or not re.search(self.proof, done.stdout):
            last = "".join(f"\n  {line}" for line in done.stdout.strip().splitlines()[-12:])
            raise UserError(f"{program} could not program the board. It said:{last}")


@dataclass(frozen=True)
class Drive:
    """DAPLink programs what is copied to its drive, and mounts it again, with FAIL.TXT if that went wrong."""

    path: Path

    def __str__(self) -> str:
        return typed("copy" if os.name == "nt" else "cp", "firmware.hex", str(self.path))

    def run(self, folder: Path) -> None:
        if "DAPLink" not in _details(self.path):
            raise UserError(
                f"found no DAPLink drive at {self.path}. Mount the board's, and name it with --drive."
            )
        copy, failure = self.path / "firmware.hex", self.path / "FAIL.TXT"
        with copy.open("wb") as file:
            file.write((folder / "firmware.hex").read_bytes())
            file.flush()
            os.fsync(file.fileno())
        deadline = time.monotonic() + _REMOUNT
        while time.monotonic() < deadline and (os.path.exists(copy) or not _details(self.path)):
            time.sleep(0.1)
        if os.path.exists(failure):
            raise UserError(f"the board refused the image: {failure.read_text(errors='replace').strip()}")


def usual(board: Board, attached: Attached) -> Tool | Drive:
    """The route that the board's own USB connection offers."""
    kind, setting, *commands = board.programmer
    if kind == "daplink":
        return Drive(_find_drive(attached.serial) or Path(setting))
    if kind == "avrdude":
        port = attached.port.replace("socket://", "net:")
        # -D: a bootloader erases each page as it writes it, and cannot erase the chip.
        options = "-p", board.chip, "-c", setting, "-P", port, "-b", "115200", "-D"
        return Tool(("avrdude", *options, "-U", "flash:w:firmware.hex:i"))
    if not attached.serial and (others := [one.port for one in candidates(board) if one != attached]):
        raise UserError(
            f"{attached.port} is not the port of a {board.title}, and OpenOCD might program the one on "
            f"{others[0]} instead. Name that port, or a gdb server with --gdb."
        )
    # OpenOCD reads its commands as Tcl, so the serial number is passed as escapes where it is not plain.
    serial = re.sub(r"\W", lambda match: f"\\u{ord(match[0]):04x}", attached.serial or "")
    probe = ("-c", f"adapter serial {serial}") if serial else ()
    steps = *commands, "program firmware.elf verify reset exit"
    return Tool(("openocd", *probe, "-f", setting, *(word for step in steps for word in ("-c", step))))


def gdb(board: Board, server: str) -> Tool:
    """Through a gdb server at HOST:PORT: OpenOCD's, pyOCD's or QEMU's."""
    if board.core == "avr":
        raise UserError(f"the {board.name} has no gdb server. Leave out --gdb to flash it with avrdude.")
    if not re.fullmatch(r"[\w.:\[\]-]*:\d{1,5}", server):
        raise UserError(f"--gdb takes HOST:PORT, such as localhost:3333, not {server!r}.")
    # Probes reset on the first word and QEMU on the second. Each ignores the other's.
    resets = "monitor reset", "monitor system_reset"
    steps = f"target remote {server}", "monitor reset halt", "load", "compare-sections", *resets, "detach"
    options = [word for step in steps for word in ("-ex", step)]
    # Debian has one gdb for every core. Arm's and SiFive's toolchains each bring their own.
    own = "riscv64-unknown-elf-gdb" if board.core == "rv32im" else "arm-none-eabi-gdb"
    program = own if shutil.which(own) else "gdb-multiarch"
    return Tool((program, "-nx", "-batch", *options, "firmware.elf"), r"(?s)\A(?!.*MIS-MATCHED).*: matched")


def _find_drive(serial: str | None) -> Path | None:
    """The drive of the board with this serial number. Early DAPLink firmware does not state one."""
    drives = {path: _details(path) for path in (Path(disk.mountpoint) for disk in psutil.disk_partitions())}
    ours = [path for path, details in drives.items() if serial and serial in details]
    unnamed = [
        path for path, details in drives.items() if "DAPLink" in details and "Unique ID" not in details
    ]
    found = ours or (unnamed if serial else [])
    return found[0] if len(found) == 1 else None


def _details(drive: Path) -> str:
    with contextlib.suppress(OSError):
        return (drive / "DETAILS.TXT").read_text(errors="replace")
    return ""
