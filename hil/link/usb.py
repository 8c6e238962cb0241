"""Finding attached boards by their USB ids."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from serial.tools import list_ports

from device.boards import Board
from export.errors import UserError


class Kind(NamedTuple):
    """Devices that are known by their ids, as a `Board` is."""

    name: str
    usb: tuple[str, ...]


ANY = Kind("adapter", ("",))
J_LINK = Kind("J-Link", ("1366:",))


@dataclass(frozen=True)
class Attached:
    port: str
    serial: str | None = None  # the USB serial number, which outlasts the port's name


def ports() -> list[str]:
    return sorted(port.device for port in list_ports.comports())


def is_hardware(port: str) -> bool:
    """Whether it is a serial port that the system lists, as against a pseudo-terminal or a URL."""
    return any(_same(port, listed) for listed in ports())


def is_port_of(board: Board | Kind, port: str) -> bool:
    return any(_same(port, one.port) for one in candidates(board))


def candidates(board: Board | Kind) -> list[Attached]:
    """Each attached board of this kind. One with two ports is listed by its first."""
    found: dict[str, Attached] = {}
    for port in sorted(list_ports.comports(), key=lambda port: (port.location or "", port.device)):
        if port.vid and f"{port.vid:04x}:{port.pid:04x}:{port.serial_number}".startswith(board.usb):
            found.setdefault(port.serial_number or port.device, Attached(port.device, port.serial_number))
    return list(found.values())


def choose(board: Board | Kind, port: str | None) -> Attached | None:
    """The board on `port`, or the only one attached. Between several, nothing is guessed."""
    found = candidates(board)
    if port:
        same = [one for one in found if _same(one.port, port)]
        return same[0] if same else Attached(port)
    if len(found) > 1:
        lines = "".join(f"\n  {one.port}  serial number {one.serial or 'unknown'}" for one in found)
        raise UserError(
            f"{len(found)} boards could be the {board.name}, so none was flashed. Choose with --port:{lines}"
        )
    return found[0] if found else None


def find_again(board: Board | Kind, attached: Attached) -> str:
    """Its port now, since a board that restarts may come back under another name."""
    same = [one.port for one in candidates(board) if attached.serial and one.serial == attached.serial]
    return same[0] if same else attached.port


def find_new(board: Board, attached: Attached, others: list[Attached]) -> str:
    """Its port after flashing. A board that is its own USB device is the one that is not among `others`."""
    new = [one.port for one in candidates(board) if one not in others]
    if new:
        return new[0] if board.programmer[0] == "uf2" else find_again(board, attached)
    if not attached.port:
        raise UserError(f"no {board.title} has appeared on USB.")
    return attached.port


def _same(first: str, second: str) -> bool:
    return Path(first).resolve() == Path(second).resolve()
