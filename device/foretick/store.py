"""Checkpoints in files that a power cut cannot corrupt.

Two files take turns, and the newer whole one is never the one being written. Each holds a count of saves, a
length, the checkpoint, and a CRC-32 of those. Nothing relies on renaming, which the micro:bit lacks.
"""

import struct

from .crc import RESIDUE, crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NOT_FOUND = (2, "file not found")  # ENOENT, and the micro:bit's words for it


def checkpoints(core: "Any") -> "Any":
    """The module whose `size`, `save` and `restore` suit this integer forecaster."""
    if core.engine == "thumb":
        from . import thumb_checkpoint

        return thumb_checkpoint
    from . import checkpoint

    return checkpoint


def save(checkpoint: bytes, path: str) -> None:
    count = newest(path)[0] + 1
    head = struct.pack("<II", count, len(checkpoint))
    with _rewrite(path + "." + str(count & 1)) as file:
        file.write(head)
        file.write(checkpoint)
        file.write(struct.pack("<I", crc32(checkpoint, crc32(head))))


def newest(path: str) -> "tuple[int, bytes]":
    """The count of saves, which is 0 if there is no whole one, and the last checkpoint."""
    return max(_read(path + ".0"), _read(path + ".1"))


def _read(name: str) -> "tuple[int, bytes]":
    """A file's count and checkpoint. The count is 0 unless it is there and whole."""
    try:
        with open(name, "rb") as file:
            head, rest = file.read(8), file.read()
    except OSError as error:
        if error.args and error.args[0] not in NOT_FOUND:
            raise
        return 0, b""
    if len(head) == 8:
        count, size = struct.unpack("<II", head)
        if len(rest) >= size + 4 and crc32(rest[: size + 4], crc32(head)) == RESIDUE:
            return count, rest[:size]
    return 0, b""


def _rewrite(name: str) -> "Any":
    """In place if possible. That leaves alone FAT's allocation table, which the other file needs too."""
    try:
        return open(name, "r+b")
    except (OSError, ValueError):  # the first save, or a micro:bit
        return open(name, "wb")
