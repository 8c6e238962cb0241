"""What a board sends when it samples on its own: as `device/link/ftk_stream.c` has it."""

import struct

from .protocol import DESCRIPTION, RECORD, encode

# More of either lets a monitor start sooner, and leaves less of the line to the records.
MOST_PIECES_A_SECOND = 10
MOST_BYTES_A_SECOND = 1000
RATE_UNIT = 100_000  # 10,000 samples a second, or 0.001, still fit 32 bits


def as_fraction(rate: float) -> "tuple[int, int]":
    """So many samples in so many seconds."""
    return (round(rate * RATE_UNIT), RATE_UNIT) if rate >= 1 else (RATE_UNIT, round(RATE_UNIT / rate))


def pace(size: int, rate: float) -> "tuple[int, int]":
    """Bytes in a piece of a description, and records from one piece to the next."""
    whole = int(rate)
    spacing = whole // MOST_PIECES_A_SECOND + 1
    return min(size, MOST_BYTES_A_SECOND) // (whole // spacing) + 1 if whole else size, spacing


class Stream:
    """Records, with the description going round between them a piece at a time."""

    def __init__(self, description: bytes, rate: float, horizon: int) -> None:
        self.description = description
        self.piece, self.spacing = pace(len(description), rate)
        samples, seconds = as_fraction(rate)
        self.head = struct.pack("<HIII", len(description), samples, seconds, horizon)
        self.offset = self.records = 0

    def frames(self, index: int, overruns: int, body: bytes) -> bytes:
        """`body` holds the report, the readings and the forecast."""
        frames = encode(RECORD, 0, struct.pack("<II", index & 0xFFFFFFFF, overruns & 0xFFFFFFFF) + body)
        if not self.records:
            piece = self.description[self.offset : self.offset + self.piece]
            frames += encode(DESCRIPTION, 0, struct.pack("<H", self.offset) + self.head + piece)
            self.offset = (self.offset + len(piece)) % len(self.description)
        self.records = (self.records + 1) % self.spacing
        return frames
