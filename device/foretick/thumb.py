"""The compiled C runtime, on any Arm Cortex-M with stock firmware. `device/thumb/entry.c` is its other half.

The machine code runs from the heap, as every `asm_thumb` function does. It comes from files, because as
`data()` in this source it would take several times its size to compile.
"""

from array import array

import micropython

from . import settings
from .image import read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .emitters import data

# The calls of `ftk_entry`.
PUSH, NEXT, REWIND, THAW, FREEZE, RESET, ATTACH, START, SIZE, SAVE, RESTORE, STEP, INTERVAL, ACCEPT = range(
    14
)


@micropython.asm_thumb
def call(r0, r1, r2):
    """The image in r0 starts with the offset of `ftk_entry`."""
    data(2, 0x6804, 0x1824, 0x47A0)  # ldr r4, [r0]; adds r4, r4, r0; blx r4


class Forecaster:
    """`ftk_forecaster`. C would trust any buffer's size, so all but `row` are copied."""

    def __init__(self, learner: str) -> None:
        self.pieces: list[bytearray] = []
        for name in ("runtime", learner, "model" if settings.HORIZON else "off"):
            if name != "off":
                self.pieces.append(read(name))
                size = call(self.pieces[0], ATTACH, self.pieces[-1])
        self.image, self.state = self.pieces[0], bytearray(size)
        self.channels, self.inputs = settings.CHANNELS, settings.INPUTS
        self.wide = array("i", range(2 * self.channels))  # a row, and then its inputs
        self.input_count = bin(self.inputs).count("1")
        self.row = array("i", range(self.channels))
        self.control(START, self.state)

        # Bound as defaults, since two look-ups of a name take as long as a small network's pass.
        def push(
            sample: "Any",
            own: "Any" = self.row,
            image: "Any" = self.image,
            call: "Any" = call,
            self: "Any" = self,
        ) -> int:
            if sample is not own:
                _copy(own, sample, own)
            sample = call(image, 0, own)  # PUSH. One more variable would move this call's frame to the heap
            self.anomaly = sample >> 8 & 0xFFFF
            self.blame = sample >> 24
            return sample & 127

        def next(
            row: "Any", inputs: "Any" = None, self: "Any" = self, own: "Any" = self.row, call: "Any" = call
        ) -> None:
            if inputs is None:
                call(self.image, 1, own)  # NEXT
            else:
                self.step(inputs)
            if row is not own:
                _copy(row, own, own)

        self.push, self.next = push, next

    def step(self, inputs: "Any") -> None:
        """Leaves the next row in `row`."""
        for index in range(self.input_count):
            self.wide[self.channels + index] = inputs[index]
        call(self.image, STEP, self.wide)
        _copy(self.row, self.wide, self.row)

    def interval(self, step: int, channel: int) -> int:
        call(self.image, INTERVAL | (step & 0xFFFF | channel << 16) << 8, self.wide)
        return self.wide[0]

    def accept(self) -> None:
        self.control(ACCEPT)

    def rewind(self) -> None:
        call(self.image, REWIND, 0)

    def freeze(self, frozen: bool = True) -> None:
        self.control(FREEZE if frozen else THAW)

    def reset(self) -> None:
        self.control(RESET)

    def control(self, code: int, buffer: "Any" = b"") -> int:
        result = call(self.image, code | len(buffer) << 8, buffer)
        self.frozen, self.anomaly, self.blame = result & 128 > 0, result >> 8 & 0xFFFF, result >> 24
        return result & 127


def _copy(target: "Any", source: "Any", like: "Any") -> None:
    for index in range(len(like)):
        target[index] = source[index]
