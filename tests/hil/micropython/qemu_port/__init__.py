"""A current 32-bit MicroPython: its qemu port, unmodified, for a Cortex-M3 and for RV32.

`.ci/install-emulators` builds it. The port has no file system, so the files go in its memory as a ROMFS.
"""

import contextlib
import dataclasses
import io
import os
import re
import time
from pathlib import Path

import pytest
from mpremote.romfs import make_romfs

from device import boards
from hil.emulators.qemu import Qemu
from tests.tools import ROOT, need

# A board of the same architecture, the port's build, QEMU's machine, and memory that the port leaves free.
MACHINES = {
    "arm": ("stm32f4", "MPS2_AN385", ["-machine", "mps2-an385"], 0x2000_0000),
    "rv32": ("hifive1", "VIRT_RV32", ["-machine", "virt", "-bios", "none"], 0x8400_0000),
}
TIMEOUT = 40  # seconds
FAILURE = re.compile(rb"^\w*Error", re.M)
START = """import os, sys, uctypes, vfs
vfs.mount(vfs.VfsRom(uctypes.bytearray_at({address}, {size})), "/rom"); os.chdir("/rom")
sys.modules["time"] = __import__("qemu_time"); sys.modules["select"] = __import__("qemu_uart")
from qemu_uart import UART; print("REA" + "DY"); {call}
"""


@contextlib.contextmanager
def running(machine, files, call, folder, counts=False):
    """An emulator that has begun `call`. Its clock gives each instruction a nanosecond if it `counts`."""
    like, build, options, address = MACHINES[machine]
    need("qemu-system-arm", "qemu-system-riscv32")
    firmware = ROOT / ".tools" / "micropython-qemu" / f"{build}.elf"
    if not firmware.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("not built: run .ci/install-emulators")
    drivers = {path.name: path.read_text() for path in Path(__file__).parent.glob("qemu_*.py")}
    for name, content in (files | drivers).items():
        (path := folder / "rom" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with contextlib.redirect_stdout(io.StringIO()):  # it lists the files
        size = (folder / "rom.bin").write_bytes(make_romfs(str(folder / "rom"), mpy_cross=False))
    board = dataclasses.replace(boards.load(like), qemu=(*options, "-serial", "chardev:uart"))
    loader = f"loader,file={folder / 'rom.bin'},addr={address},force-raw=on"
    clock = ["-icount", "shift=0"] if counts else []
    with Qemu(board, ["-kernel", str(firmware), "-device", loader, "-semihosting", *clock]) as qemu:
        heard(qemu, lambda said: said.endswith(b">>> "))
        # QEMU 7.2 sees that the Arm UART now listens only when something wakes it.
        qemu.command("info status")
        qemu.send(START.format(address=address, size=size, call=call).replace("\n", "\r").encode())
        qemu.port.timeout = TIMEOUT
        said = qemu.port.read_until(b"READY\r\n")
        assert said.endswith(b"READY\r\n"), said
        yield qemu


def heard(qemu, enough):
    said, deadline = b"", time.monotonic() + TIMEOUT
    while not enough(said):
        said += qemu.port.read(max(1, qemu.port.in_waiting))
        assert time.monotonic() < deadline and not FAILURE.search(said), said + qemu.receive(1)
    return said


def printed(machine, files, program, folder, counts=False):
    """What `program` prints, when it is run beside `files`."""
    with running(machine, files | {"program.py": program}, "import program", folder, counts) as qemu:
        return heard(qemu, lambda said: said.endswith(b">>> ")).decode().removesuffix(">>> ")
