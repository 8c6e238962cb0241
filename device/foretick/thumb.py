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


def load(name: str) -> bytearray:
    """A file is a size, and an image."""
    with open(settings.FOLDER + name + "-" + settings.CORE + ".bin", "rb") as file:
        size = array("I", file.read(4))[0]
        gc.collect()
        image = bytearray(size)
        file.readinto(image)
    if settings.CORE == "m4":
        from .cache import clean

        clean(image)
    return image


class Forecaster:
    """`ftk_forecaster`. C would trust any buffer's size, so all but `row` are copied."""

    def __init__(self, learner: str) -> None:
        self.image, self.parts = load("runtime"), []
        size = call(self.image, 6, self.image, 0)
        for name in (learner, "model" if settings.HORIZON else "off"):
            if name != "off":
                self.parts.append(load(name))
                size = call(self.image, 6, self.parts[-1], 0)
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
