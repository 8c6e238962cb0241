"""Building the image that a board runs, whether it is flashed or emulated."""

import dataclasses
import functools
import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile
from intelhex import IntelHex

from device.boards import Board
from export.compilers.cache import cached
from export.compilers.elf import Symbol, segments, symbols
from export.compilers.toolchain import Toolchain
from export.errors import UserError
from export.program import Program, Sums
from hil.image import footprint
from hil.image.footprint import Footprint

_FRAMES = {"__aeabi_lmul": 8}  # of the boards' own assembly
# These save a sixth of an AVR's flash for 3% of its speed. Link-time optimisation would save nothing more.
_AVR_FLAGS = [
    "-Os",
    "-mcall-prologues",
    "-mstrict-X",
    "-mrelax",
    "-fno-inline-small-functions",
    "-fshort-enums",
]


class TooLarge(UserError):
    """The firmware does not fit its board. `short` is "flash" or "RAM"."""

    def __init__(self, short: str, message: str):
        super().__init__(message)
        self.short = short


@dataclass(frozen=True)
class Image:
    board: Board
    folder: Path
    flash_bytes: int
    static_bytes: int
    stack_bytes: int  # a bound, from the call graph

    @property
    def elf(self) -> Path:
        return self.folder / "firmware.elf"

    @property
    def hex(self) -> Path:
        return self.folder / "firmware.hex"

    @property
    def bin(self) -> Path:
        """The flash's content from the board's `flash_origin` on."""
        return self.folder / "firmware.bin"

    @functools.cached_property
    def symbols(self) -> dict[str, Symbol]:
        return symbols(self.elf)

    def patched(self, address: int, data: bytes, folder: Path) -> "Image":
        """A copy in `folder` whose flash holds `data` at `address`."""
        content = bytearray(self.elf.read_bytes())
        (offset,) = (
            segment["p_offset"] + address - segment["p_paddr"]
            for segment in ELFFile(io.BytesIO(content)).iter_segments("PT_LOAD")
            if 0 <= address - segment["p_paddr"] <= segment["p_filesz"] - len(data)
        )
        content[offset : offset + len(data)] = data
        copy = dataclasses.replace(self, folder=folder)
        copy.elf.write_bytes(content)
        _write_hex_and_bin(copy.elf)
        return copy


def build(
    board: Board, sources: Mapping[str, str], compiler: str | None = None, frames: Mapping[str, int] = {}
) -> Image:
    """Build `sources`, which are texts by file name and hold `main`, with the board's own code.

    `frames` gives the bytes of stack that functions in assembly take.
    """
    tools = Toolchain(board.core, compiler, board.chip)
    files = {**board.sources(), "memory.ld": _memory_map(board), **sources}

    def fill(folder: Path) -> None:
        objects = tools.compile(folder, files, flags(board))
        needs = footprint.measure(objects, board.core, {**_FRAMES, **frames})
        _require_fit(board, needs)
        # An AVR has no script of ours: avr-libc knows its memory.
        linked = tools.link(folder, objects, ["-T", "link.ld"] if "link.ld" in files else ["-mrelax"])
        needs = dataclasses.replace(needs, flash=_write_hex_and_bin(linked), static=_static_bytes(linked))
        _require_fit(board, needs)
        (folder / "firmware.json").write_text(json.dumps([needs.flash, needs.static, needs.stack]))
        for path in list(folder.iterdir()):
            if path.stem != "firmware" and path.is_file():
                path.unlink()

    recipe = hashlib.sha256(Path(__file__).read_bytes() + Path(footprint.__file__).read_bytes()).hexdigest()
    folder = cached([recipe, tools.identity, dataclasses.asdict(board), files, dict(frames)], fill)
    return Image(board, folder, *json.loads((folder / "firmware.json").read_text()))


def flags(board: Board) -> list[str]:
    """What the compiler is told about the board."""
    values = {
        "NAME": f'"{board.name}"',
        "CLOCK_HZ": board.clock_hz,
        "BAUD": board.baud,
        "RECEIVE_BYTES": board.receive_bytes,
        "ADC_BITS": board.adc_bits,
        "STORE_BYTES": board.store,
    }
    tuning = _AVR_FLAGS if board.core == "avr" else ["-fno-unroll-loops"]  # which doubles the learner's code
    defines = [*(f"BOARD_{name}={value}" for name, value in values.items()), *board.defines]
    return [*tuning, *(f"-D{define}" for define in defines)]


def _memory_map(board: Board) -> str:
    """The addresses that link.ld includes."""
    addresses = {
        "flash_origin": board.flash_origin,
        "store_start": board.flash_origin + board.flash,
        "ram_origin": board.ram_origin,
        "stack_top": board.ram_origin + board.ram,
    }
    return "".join(f"{name} = {address:#x};\n" for name, address in addresses.items())


def require_room(board: Board, program: Program) -> None:
    """Refuse at once a model whose weights alone are too large, which a compiler would take long to find."""
    layers = [stage.weight.size * program.bits // 8 for stage in program.stages if isinstance(stage, Sums)]
    _require_flash(board, "the model's weights", sum(layers), board.tables or board.flash)


def _require_fit(board: Board, needs: Footprint) -> None:
    if needs.static + needs.stack > board.ram:
        raise TooLarge(
            "RAM",
            f"the firmware needs {needs.static + needs.stack:,} bytes of RAM ({needs.static:,} of data and "
            f"{needs.stack:,} of stack) and the {board.name} has {board.ram:,}. Train with --board "
            f"{board.name} to size the model for it, or choose a smaller learner with --centers or --lags.",
        )
    _require_flash(board, "the firmware's code and tables", needs.flash, board.flash)
    _require_flash(board, "the firmware's tables", needs.tables, board.tables or board.flash)


def _require_flash(board: Board, what: str, size: int, room: int) -> None:
    if size > room:
        raise TooLarge(
            "flash",
            f"{what} need {size:,} bytes of flash and the {board.name} has room for {room:,}. Train with "
            f"--board {board.name} to size the model for it.",
        )


def _write_hex_and_bin(linked: Path) -> int:
    """Write both beside the ELF file, and return the size of the binary."""
    flash = IntelHex()
    for address, data in segments(linked):
        flash.puts(address, data)
    with linked.with_suffix(".hex").open("w", newline="") as file:
        flash.write_hex_file(file)
    return linked.with_suffix(".bin").write_bytes(flash.tobinstr())


def _static_bytes(linked: Path) -> int:
    with linked.open("rb") as file:
        return sum(s["sh_size"] for s in ELFFile(file).iter_sections() if s.name in (".data", ".bss"))
