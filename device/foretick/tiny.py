"""The driver for the first micro:bit. Export makes it `foretick.py`, with the settings written in.

That board has 9 KB of heap, RLMS takes nearly 6, and `thumb` and `measured` would need more than the rest. So
this does the least that their five-line program asks, over `device/thumb/tiny.c`.
"""

import gc
import math
from array import array

import micropython

from .settings import CHANNELS, UNITS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .emitters import data


@micropython.asm_thumb
def call(r0, r1, r2):
    data(2, 0x6804, 0x1824, 0x47A0)  # as in `thumb`


class load:
    def __init__(self, limit: float = 0) -> None:
        if not UNITS and not limit > 0:
            raise ValueError("limit=?")
        kept: list[bytearray] = []
        self.kept = kept
        with open("code.bin", "rb") as file:
            for _ in range(file.read(1)[0]):
                gc.collect()
                kept.append(bytearray(array("I", file.read(4))[0]))
                file.readinto(kept[-1])
                size = call(kept[0], 6, kept[-1])
        kept.append(bytearray(size))
        self.image = kept[0]
        call(kept[0], 7, kept[-1])
        self.row = array("i", range(CHANNELS))
        self.units = UNITS or [(0, 0, 30 - math.frexp(limit)[1])] * CHANNELS

    def push(self, values: "Any") -> int:
        status = 0
        for at in range(CHANNELS):
            whole, fraction, bits = self.units[at]
            value = values[at] if CHANNELS > 1 else values
            if value is None or value != value:
                self.row[at] = -0x80000000
            else:
                value = math.ldexp(value - whole - fraction, bits)
                status |= abs(value) > 2.147e9
                self.row[at] = round(max(-2.147e9, min(value, 2.147e9)))
        status |= call(self.image, 0, self.row)
        self.anomaly = (status >> 8) / 16
        self.alarm = status & 8 > 0
        return status & 127

    def forecast(self, steps: int = 1) -> "list[Any]":
        call(self.image, 2, 0)
        rows = []
        for _ in range(steps):
            call(self.image, 1, self.row)
            row = []
            for at in range(CHANNELS):
                whole, fraction, bits = self.units[at]
                row.append(math.ldexp(self.row[at], -bits) + fraction + whole)
            rows.append(row if CHANNELS > 1 else row[0])
        return rows
