"""The programs that write a board's flash. Each reads firmware.elf or firmware.hex from a folder."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from device.boards import Board
from device.cores import CORES
from export.base.installed import require
from export.errors import UserError
from hil.link.usb import Attached, candidates

_TIMEOUT = 300  # seconds for a tool to finish


def typed(*words: str) -> str:
    """A command as it would be typed on this computer."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


@dataclass(frozen=True)
class Tool:
    """A programmer's command. Where its exit status proves nothing, its output must match `proof`."""

    command: tuple[str, ...]
    proof: str = ""
    module: str | None = None  # the Python package that it runs

    def __str__(self) -> str:
        return typed(*self.command)

    def run(self, folder: Path) -> None:
        program, *arguments = self.command
        name = self.module or program
        if self.module and not importlib.util.find_spec(self.module):
            raise UserError(f"{name} is not installed. Get it with: pip install {name}")
        try:
            done = subprocess.run(
                [require(program), *arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=_TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            raise UserError(f"{name} did not finish in {_TIMEOUT} s. Check the board's cable.") from None
        if done.returncode or not re.search(self.proof, done.stdout):
            last = "".join(f"\n  {line}" for line in done.stdout.strip().splitlines()[-12:])
            raise UserError(f"{name} could not program the board. It said:{last}")


def avrdude(board: Board, attached: Attached) -> Tool:
    port = attached.port.replace("socket://", "net:")
    # -D: a bootloader erases each page as it writes it, and cannot erase the chip.
    options = "-p", board.chip, "-c", board.programmer[1], "-P", port, "-b", "115200", "-D"
    return Tool(("avrdude", *options, "-U", "flash:w:firmware.hex:i"))


def openocd(board: Board, attached: Attached) -> Tool:
    """The board's step that ends in SERIAL is how OpenOCD 0.11 chooses a probe. 0.12 has one way for all."""
    # OpenOCD reads its commands as Tcl, so the serial number is passed as escapes where it is not plain.
    serial = re.sub(r"\W", lambda match: f"\\u{ord(match[0]):04x}", _probe(board, attached, "OpenOCD"))
    command = ["openocd"]
    for step in (*board.programmer[1:], "program firmware.elf verify reset exit"):
        if not step.endswith("SERIAL"):
            command += ["-c", step]
        elif serial:
            older = step.removesuffix("SERIAL") + serial
            command += ["-c", f"if {{[catch {{adapter serial {serial}}}]}} {{{older}}}"]
    return Tool(tuple(command))


def pyocd(board: Board, attached: Attached) -> Tool:
    if not board.pyocd:
        raise UserError(f"the {board.name} is not flashed by pyOCD. Leave out --pyocd.")
    serial = _probe(board, attached, "pyOCD").lstrip("0")  # it knows a J-Link by a number without its zeros
    probe = [f"--uid={serial}"] if serial else []
    options = "--target", board.pyocd, *probe, "--no-wait", "--no-config"
    return Tool((sys.executable, "-m", "pyocd", "load", *options, "firmware.hex"), module="pyocd")


def gdb(board: Board, server: str) -> Tool:
    """Through a gdb server at HOST:PORT: OpenOCD's, pyOCD's or QEMU's."""
    if not (own := CORES[board.core].gdb):
        raise UserError(f"the {board.name} has no gdb server. Leave out --gdb to flash it with avrdude.")
    if not re.fullmatch(r"[\w.:\[\]-]*:\d{1,5}", server):
        raise UserError(f"--gdb takes HOST:PORT, such as localhost:3333, not {server!r}.")
    # Probes reset on the first word and QEMU on the second. Each ignores the other's.
    resets = "monitor reset", "monitor system_reset"
    steps = f"target remote {server}", "monitor reset halt", "load", "compare-sections", *resets, "detach"
    options = [word for step in steps for word in ("-ex", step)]
    # Debian has one gdb for every core. Arm's and SiFive's toolchains each bring their own.
    program = own if shutil.which(own) else "gdb-multiarch"
    return Tool((program, "-nx", "-batch", *options, "firmware.elf"), r"(?s)\A(?!.*MIS-MATCHED).*: matched")


def _probe(board: Board, attached: Attached, tool: str) -> str:
    """The serial number of the board's probe. It may be unknown only if no other board could be meant."""
    if not attached.serial and (others := [one.port for one in candidates(board) if one != attached]):
        raise UserError(
            f"{attached.port} is not the port of a {board.title}, and {tool} might program the one on "
            f"{others[0]} instead. Name that port, or a gdb server with --gdb."
        )
    return attached.serial or ""
