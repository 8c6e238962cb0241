"""Opening serial ports, and opening them again."""

import contextlib
import re
import time
from typing import Self

import serial

from device import boards
from export.errors import UserError
from hil.link import usb

BAUD = 115_200
POLL = 0.02  # the longest that one read waits, in seconds

# Opening an Arduino's port restarts it in its bootloader. A Mega's leaves after a second of silence, but once
# it has heard a byte it stays for as long as more come.
BOOTLOADER_SECONDS = 2.0


def open_port(url: str, baud: int = BAUD) -> serial.SerialBase:
    """A device's name, or any of pyserial's URLs, ready for a handshake."""
    port = _open(url, baud)
    if _may_restart(url):
        time.sleep(BOOTLOADER_SECONDS)
    return port


def touch(url: str, baud: int) -> None:
    """Open the port at a rate that is a signal to the board, and close it. The board may vanish meanwhile."""
    port = _open(url, BAUD)
    with contextlib.suppress(Exception), port:  # on POSIX, pyserial lets termios's own errors through
        port.baudrate = baud


def _may_restart(url: str) -> bool:
    """A clone can have any adapter, so any line with a DTR may lead to an Arduino, unless known not to."""
    others = [board for board in map(boards.load, boards.NAMES) if board.core != "avr"]
    has_dtr = url.startswith("rfc2217://") or usb.is_hardware(url)
    return has_dtr and not any(usb.is_port_of(board, url) for board in others)


class Replugging:
    """A port to listen to. When it goes, it is looked for again: by USB serial number, else by name."""

    def __init__(self, url: str, baud: int = BAUD) -> None:
        self._url, self._baud = url, baud
        self._port: serial.SerialBase | None = _open(url, baud)
        self._attached = None if "://" in url else usb.choose(usb.ANY, url)

    def read(self) -> bytes | None:
        """What arrives within a moment, or None while the port is away."""
        try:
            if self._port is None:
                time.sleep(0.2)
                url = usb.find_again(usb.ANY, self._attached) if self._attached else self._url
                self._port = _open(url, self._baud)
            data: bytes = self._port.read(4096)
        except (OSError, UserError):
            self.close()
            return None
        return data

    def write(self, data: bytes) -> None:
        """What is written while the port is away is lost."""
        if self._port:
            with contextlib.suppress(OSError):
                self._port.write(data)

    def close(self) -> None:
        if self._port:
            with contextlib.suppress(OSError):
                self._port.close()
        self._port = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _open(url: str, baud: int) -> serial.SerialBase:
    try:
        return serial.serial_for_url(url, baud, timeout=POLL, exclusive=True)
    except (OSError, ValueError, KeyError, re.error) as error:  # the last two are from pyserial's URLs
        raise UserError(f"cannot open the port {url}: {_reason(error.__context__ or error)}") from None


def _reason(cause: BaseException) -> str:
    if isinstance(cause, FileNotFoundError):
        return f"there is none. This computer has {', '.join(usb.ports()) or 'no serial ports'}."
    if isinstance(cause, BlockingIOError):
        return "another program has it open."
    if isinstance(cause, PermissionError):
        return "permission denied. On Linux, join the group that owns it, which is usually dialout."
    if isinstance(cause, OSError):
        return cause.strerror or str(cause)
    return "it is neither a serial port nor a URL such as socket://HOST:PORT."
