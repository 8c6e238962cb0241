"""Finding attached boards by their USB ids."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from serial.tools import list_ports

from export.errors import UserError


class Kind(Protocol):
    """A kind of board, such as a `device.boards.Board`."""

    @property
    def name(self) -> str: ...

    @property
    def usb(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Attached:
    port: str
    serial: str | None = None  # the USB serial number, which outlasts the port's name


def ports() -> list[str]:
    return sorted(port.device for port in list_ports.comports())


def candidates(board: Kind) -> list[Attached]:
    """Each attached board of this kind. One with two ports is listed by its first."""
    found: dict[str, Attached] = {}
    for port in sorted(list_ports.comports(), key=lambda port: (port.location or "", port.device)):
        if port.vid and f"{port.vid:04x}:{port.pid:04x}:{port.serial_number}".startswith(board.usb):
            found.setdefault(port.serial_number or port.device, Attached(port.device, port.serial_number))
    return list(found.values())


def choose(board: Kind, port: str | None) -> Attached | None:
    """The board on `port`, or the only one attached. Between several, nothing is guessed."""
    found = candidates(board)
    if port:
        same = [one for one in found if Path(one.port).resolve() == Path(port).resolve()]
        return same[0] if same else Attached(port)
    if len(found) > 1:
        lines = "".join(f"\n  {one.port}  serial number {one.serial or 'unknown'}" for one in found)
        raise UserError(
            f"{len(found)} boards could be the {board.name}, so none was flashed. Choose with --port:{lines}"
        )
    return found[0] if found else None


def find_again(board: Kind, attached: Attached) -> str:
    """Its port now, since a board that restarts may come back under another name."""
    same = [one.port for one in candidates(board) if attached.serial and one.serial == attached.serial]
    return same[0] if same else attached.port
