"""The boards: each is a folder here, described by its board.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
NAMES = tuple(sorted(path.parent.name for path in FOLDER.glob("*/board.toml")))
_SOURCES = (".c", ".h", ".S", ".ld")


@dataclass(frozen=True)
class Board:
    """Sizes are in bytes."""

    name: str
    title: str  # the physical board
    chip: str
    core: str
    clock_hz: int
    flash_origin: int
    flash: int  # what an image may fill: without the bootloader and the checkpoint store
    ram_origin: int
    ram: int
    receive_bytes: int  # the serial port's queue: a power of two
    adc_bits: int
    usb: tuple[str, ...]  # "vendor:product" in hex, and perhaps ":" and how the serial number starts
    # openocd and its commands; avrdude and its protocol; or a kind of drive: daplink, jlink or uf2
    programmer: tuple[str, ...]
    shared: tuple[str, ...] = ()  # folders of sources that it shares with other boards
    defines: tuple[str, ...] = ()  # NAME=VALUE, for those sources
    pyocd: str | None = None  # the chip's name there
    store: int = 0  # flash for checkpoints, which follows the image's
    tables: int | None = None  # how far into flash constant tables can be read, where not all of it
    peripherals: str | None = None  # their model under unicorn
    qemu: tuple[str, ...] = ()  # the machine, and where its UART goes
    baud: int = 115_200

    def sources(self) -> dict[str, str]:
        """The start-up code, drivers and linker script, by file name."""
        folders = [FOLDER, *(FOLDER / name for name in (*self.shared, self.name))]
        paths = [path for folder in folders for path in sorted(folder.iterdir())]
        return {path.name: path.read_text("utf-8") for path in paths if path.suffix in _SOURCES}


def load(name: str) -> Board:
    """The board called `name`, one of NAMES."""
    fields = tomllib.loads((FOLDER / name / "board.toml").read_text("utf-8"))
    return Board(name, **{key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()})
