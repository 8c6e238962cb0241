"""The first micro:bit's own MicroPython, under QEMU: a real 32-bit interpreter with 9 KB of heap."""

import contextlib
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from export.base.installed import install_command, require
from export.errors import UserError
from hil.emulators.child_process import start_child
from hil.micropython.repl import TIMEOUT, Repl

FIRMWARE = Path("/usr/share/firmware-microbit-micropython/firmware.hex")
NANOSECONDS = 64  # that one instruction takes on its clock


@contextlib.contextmanager
def microbit() -> Iterator[str]:
    """Yields its serial port's name. Its files last until the `with` ends."""
    if not FIRMWARE.exists():
        raise UserError(f"{FIRMWARE} is missing: {install_command('firmware-microbit-micropython')}")
    command = [require("qemu-system-arm"), "-M", "microbit", "-nodefaults", "-display", "none"]
    command += ["-serial", "pty"]
    command += ["-icount", f"shift={NANOSECONDS.bit_length() - 1}", "-device", f"loader,file={FIRMWARE}"]
    with start_child(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        said = process.stdout.readline()
        if not (port := re.search(r"/dev/\S+", said)):
            raise UserError(f"QEMU has stopped: {said.strip()}")
        yield port[0]


def boot(board: Repl, program: str, timeout: float = TIMEOUT) -> str:
    """What `program` prints when it runs as main.py, which it replaces. That gives it the most heap."""
    board.put({"main.py": f"{program}\nprint('\\x04', end='')"})
    board.exit_raw_repl()
    board.read_until(1, b">>> ")
    board.serial.write(b"\x04")
    board.read_until(1, b"soft reboot\r\n")
    printed = board.read_until(1, b"\x04", timeout)
    board.begin()
    return str(printed.decode().removesuffix("\x04"))
