"""The serial protocol's constants and frames: as `device/link/ftk_frame.c` has them.

The host and MicroPython share this file. docs/reference/protocol.md gives every payload.
"""

import struct

from .crc import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 2

HELLO, RUN, SCHEDULE, RESET, FREEZE, SAVE, RESTORE, TIMES, ACCEPT = range(1, 10)
REPLY = 0x80  # added to the kind of the request
RECORD, DESCRIPTION, REFUSED = 0xC0, 0xC1, 0xFF
NOT_GREETED, MALFORMED, NOT_NOW = 1, 2, 3  # why a request was refused

FLAG = b"\x7e"
OVERHEAD = 8  # two flags, kind, sequence and checksum
LARGEST_SCORE = 4095

# The escape itself, the flag, and what a terminal would act on: Ctrl-C and the line ends.
_RESERVED = b"\x7d\x7e\x03\x0a\x0d"
_ESCAPES = [(bytes([byte]), bytes([0x7D, byte ^ 0x20])) for byte in _RESERVED]


def encode(kind: int, sequence: int, payload: bytes = b"") -> bytes:
    """A frame as it goes on the wire."""
    body = bytes([kind, sequence]) + payload
    body += struct.pack("<I", crc32(body))
    for plain, escaped in _ESCAPES:
        body = body.replace(plain, escaped)
    return FLAG + body + FLAG


def report(status: int, forecaster: "Any") -> bytes:
    """A sample's status in the low 4 bits, under its anomaly score, which saturates. Then the blame."""
    word = struct.pack("<H", min(forecaster.anomaly, LARGEST_SCORE) << 4 | status)
    return word + bytes([forecaster.blame]) if forecaster.channels > 1 else word


def report_bytes(channels: int) -> int:
    return 3 if channels > 1 else 2


def pack_row(values: "Any") -> bytes:
    return struct.pack("<" + "i" * len(values), *values)


def pack_step(forecaster: "Any", step: int, inputs: "Any", row: "Any", intervals: bool) -> bytes:
    """Forecast the next step, which is number `step`. Its intervals follow its row."""
    forecaster.next(row, inputs)
    if not intervals:
        return pack_row(row)
    return pack_row(row) + pack_row([forecaster.interval(step, channel) for channel in range(len(row))])


class Decoder:
    """Finds the frames in a stream of bytes, and drops everything else."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.pending = b""  # what has come since the last flag

    def feed(self, data: bytes) -> "list[tuple[int, int, bytes]]":
        """The kind, sequence and payload of each frame that `data` completes."""
        parts = (self.pending + data).split(FLAG)
        self.pending = parts.pop()[: 2 * (self.capacity + OVERHEAD)]
        frames = []
        for part in parts:
            body = _unescape(part)
            if 0 <= len(body) - 6 <= self.capacity and struct.pack("<I", crc32(body[:-4])) == body[-4:]:
                frames.append((body[0], body[1], body[2:-4]))
        return frames


def _unescape(part: bytes) -> bytes:
    runs = part.split(b"\x7d")
    return runs[0] + b"".join([bytes([run[0] ^ 0x20]) + run[1:] for run in runs[1:] if run])
