"""Boards that run MicroPython."""

import time

import serial

from device.foretick import protocol
from hil.firmware import Firmware
from hil.micropython.install import flash
from hil.micropython.programs import MAIN, main_program, package
from hil.micropython.unix import Unix

__all__ = ["flash", "start", "wake"]


def start(firmware: Firmware) -> Unix:
    """The unix port, running what `flash` would install."""
    return Unix(package(firmware, embedded=False) | {MAIN: main_program(firmware)})


def wake(port: serial.SerialBase, learner: str | None = None) -> None:
    """Unless the server answers, stop the board's own program and start the server from the REPL."""
    port.timeout, decoder = 0.25, protocol.Decoder(1024)
    for _ in range(8):  # opening the port may have reset the board
        port.write(protocol.encode(protocol.HELLO, 0))
        if any(kind >= protocol.REPLY for kind, _, _ in decoder.feed(port.read(1024))):
            return
    port.write(b"\x03\x03")
    time.sleep(0.2)
    port.write(f"\x02import foretick; foretick.serve({learner!r})\r".encode())
