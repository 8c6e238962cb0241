"""Boards that program themselves from a file copied to their USB drive."""

import contextlib
import os
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil

from device.boards import Board
from export.errors import UserError
from hil.flash.tools import typed
from hil.link import ports, usb
from hil.link.usb import Attached

MOUNT_SECONDS = 15.0  # for a drive to come, or to come back
BOOT_LOADER_BAUD = 1200  # asks a Pico's firmware for the boot loader

_Found = TypeVar("_Found")


class Kind(NamedTuple):
    title: str
    label: str  # the drive's usual name
    marker: str  # a file that every such drive has
    says: str  # and some of its text
    image: str  # the file to copy


KINDS = {
    "daplink": Kind("DAPLink", "MICROBIT", "DETAILS.TXT", "DAPLink", "firmware.hex"),
    "jlink": Kind("J-Link", "JLINK", "Segger.html", "", "firmware.hex"),
    "uf2": Kind("RPI-RP2", "RPI-RP2", "INFO_UF2.TXT", "Board-ID: RPI-RP2\n", "firmware.uf2"),
}


@dataclass(frozen=True)
class Drive:
    """The drive leaves when it has the file. DAPLink's and J-Link's come back, perhaps with FAIL.TXT."""

    kind: Kind
    path: Path | None  # None is a drive that is not mounted
    running: str | None = None  # the port of a Pico whose firmware must first make way for the drive

    def __str__(self) -> str:
        return typed("copy" if os.name == "nt" else "cp", self.kind.image, str(self.path or self.kind.label))

    def run(self, folder: Path) -> None:
        drive = self._restart_in_boot_loader(self.running) if self.running else self.path
        if drive is None or _marker(self.kind, drive) is None:
            place = f" at {drive}" if drive else ""
            raise UserError(
                f"found no {self.kind.title} drive{place}. Mount the board's, and name it with --drive."
            )
        copy, failure = drive / self.kind.image, drive / "FAIL.TXT"
        image, trouble = (folder / self.kind.image).read_bytes(), None
        file = copy.open("wb")
        try:
            with file:
                file.write(image)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:  # a drive that has all it wants may leave before the system has finished
            trouble = error
        if not _await(lambda: not os.path.exists(copy)):
            reason = trouble.strerror if trouble else "it is still on the drive"
            raise UserError(f"the board did not take {copy}: {reason}. Unplug the board, and try again.")
        if self.kind is not KINDS["uf2"]:
            _await(lambda: _marker(self.kind, drive) is not None)
        if os.path.exists(failure):
            raise UserError(f"the board refused the image: {failure.read_text(errors='replace').strip()}")

    def _restart_in_boot_loader(self, port: str) -> Path:
        """Restart the Pico on `port` in its boot loader. Its drive is the one that was not there before."""
        before = set(mounted(self.kind))
        ports.touch(port, BOOT_LOADER_BAUD)
        if not (fresh := _await(lambda: set(mounted(self.kind)) - before)):
            raise UserError(
                f"the Pico on {port} did not come back as a drive. Hold BOOTSEL while you plug it in, and "
                f"mount {self.kind.label} if your system does not."
            )
        return fresh.pop()


def find(board: Board, attached: Attached | None) -> Drive:
    """The drive of the `attached` board, or of a Pico that is in its boot loader and so has no port."""
    kind = KINDS[board.programmer[0]]
    drives = mounted(kind)
    if kind is KINDS["uf2"] and attached:
        return Drive(kind, None, attached.port)
    if kind is KINDS["daplink"]:
        # Windows gives in upper case the serial number that DAPLink writes in lower. Early ones write none.
        serial = attached.serial.lower() if attached and attached.serial else None
        named = [path for path, details in drives.items() if serial and serial in details.lower()]
        unnamed = [path for path, details in drives.items() if serial and "Unique ID" not in details]
        return Drive(kind, (named or unnamed)[0] if len(named or unnamed) == 1 else None)
    # These drives do not say which board they are, so one is taken only if there can be no doubt.
    if len(drives) > 1 or (kind is KINDS["jlink"] and len(usb.candidates(usb.J_LINK)) > 1):
        raise UserError(f"several boards could have the {kind.title} drive. Name the right one with --drive.")
    return Drive(kind, next(iter(drives), None))


def mounted(kind: Kind) -> dict[Path, str]:
    """Each drive of this kind, with its marker's text."""
    texts = {Path(disk.mountpoint): _marker(kind, Path(disk.mountpoint)) for disk in psutil.disk_partitions()}
    return {path: text for path, text in texts.items() if text is not None}


def uf2(flash: bytes, origin: int) -> bytes:
    """An RP2040's `flash` as a UF2 file. Its boot ROM takes only whole pages of 256 bytes."""
    magic, has_family, rp2040, end = (0x0A32_4655, 0x9E5D_5157), 0x2000, 0xE48B_FF56, 0x0AB1_6F30
    pages = [flash[start : start + 256].ljust(256, b"\xff") for start in range(0, len(flash), 256)]
    return b"".join(
        struct.pack("<8I476sI", *magic, has_family, origin + 256 * n, 256, n, len(pages), rp2040, page, end)
        for n, page in enumerate(pages)
    )


def _marker(kind: Kind, drive: Path) -> str | None:
    with contextlib.suppress(OSError):
        text = (drive / kind.marker).read_text(errors="replace")
        return text if kind.says in text else None
    return None


def _await(look: Callable[[], _Found]) -> _Found:
    """What `look` finds, or its last answer if it finds nothing in time."""
    deadline = time.monotonic() + MOUNT_SECONDS
    while not (found := look()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return found
