"""Emulated boards, each behind a pyserial port."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from device.boards import Board
from export.errors import UserError
from hil.emulators.emulator import Emulator

if TYPE_CHECKING:
    from hil.image import Image

__all__ = ["Emulator", "emulators_for", "start"]


def emulators_for(board: Board) -> list[str]:
    """Those that can run `board`, with the default first."""
    able = {
        "unicorn": board.peripherals,
        "qemu": board.qemu,
        "simavr": board.core == "avr",
        "rp2040js": board.chip == "rp2040",
    }
    return [name for name, can in able.items() if can]


def start(image: "Image", emulator: str | None = None, watch: Sequence[str] = ()) -> Emulator:
    """Power a board that holds `image`. `watch` names the functions whose instructions are counted.

    with start(image) as board:
        board.port.write(b"...")
    """
    able = emulators_for(image.board)
    if not able:
        raise UserError(f"nothing emulates the {image.board.name}. Name a real one with --port.")
    name = emulator or able[0]
    if name not in able:
        raise UserError(f"{name} cannot emulate the {image.board.name}. Use {' or '.join(able)}.")
    entries = {function: image.symbols[function].address for function in watch if function in image.symbols}
    # Each is imported on demand, so that commands start quickly.
    if name == "unicorn":
        from hil.emulators.machine import Machine

        return Machine(image, entries)
    if name == "qemu":
        from hil.emulators.qemu import Qemu

        return Qemu(image.board, ["-kernel", str(image.elf)])
    if name == "rp2040js":
        from hil.emulators import rp2040js

        return rp2040js.start(image)
    from hil.emulators.simavr import Simavr

    return Simavr(image, entries)
