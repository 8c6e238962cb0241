"""The compiled C runtime, on any Arm Cortex-M with stock firmware. `device/thumb/entry.c` is its other half.

The machine code runs from the heap, as every `asm_thumb` function does. It comes from files, because as
`data()` in this source it would take several times its size to compile.
"""

import gc
from array import array

import micropython

from . import settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .emitters import data


@micropython.asm_thumb
def call(r0, r1, r2, r3):
    """The image in r0 starts with the offset of `ftk_entry`."""
    data(2, 0x6804, 0x1824, 0x47A0)  # ldr r4, [r0]; adds r4, r4, r0; blx r4


def load(name: str, pieces: "list[bytearray]") -> int:
    """A file is pieces of code, each after its size. Returns the bytes of state that those so far need."""
    size = 0
    with open(settings.FOLDER + name + "-" + settings.CORE + ".bin", "rb") as file:
        while True:
            head = file.read(4)
            if not head:
                return size
            gc.collect()
            piece = bytearray(array("I", head)[0])
            file.readinto(piece)
            if settings.CORE == "m4":
                from .cache import clean

                clean(piece)
            pieces.append(piece)
            size = call(pieces[0], 6, piece, 0)


class Forecaster:
    """`ftk_forecaster`. C would trust any buffer's size, so all but `row` are copied."""

    def __init__(self, learner: str) -> None:
        self.pieces: list[bytearray] = []
        for name in ("runtime", learner, "model" if settings.HORIZON else "off"):
            if name != "off":
                size = load(name, self.pieces)
        self.image = self.pieces[0]
        self.state = bytearray(size)
        self.channels = settings.CHANNELS
        self.row = array("i", range(self.channels))
        self.control(7, self.state)

    def push(self, sample: "Any") -> int:
        row = self.row
        if sample is not row:
            for channel in range(self.channels):
                row[channel] = sample[channel]
        result = call(self.image, 0, row, 0)
        self.anomaly = result >> 8
        return result & 127

    def next(self, row: "Any") -> None:
        own = self.row
        call(self.image, 1, own, 0)
        if row is not own:
            for channel in range(self.channels):
                row[channel] = own[channel]

    def rewind(self) -> None:
        call(self.image, 2, 0, 0)

    def freeze(self, frozen: bool = True) -> None:
        self.control(4 if frozen else 3)

    def reset(self) -> None:
        self.control(5)

    def control(self, code: int, buffer: "Any" = b"") -> int:
        result = call(self.image, code, buffer, len(buffer))
        self.frozen, self.anomaly = result & 128 > 0, result >> 8
        return result & 127
