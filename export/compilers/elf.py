"""Reading a linked program."""

from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection


class Symbol(NamedTuple):
    address: int
    size: int


def segments(path: Path) -> list[tuple[int, bytes]]:
    """What a programmer writes: each run of bytes, with its address."""
    with path.open("rb") as file:
        loaded = ELFFile(file).iter_segments("PT_LOAD")
        return sorted((segment["p_paddr"], segment.data()) for segment in loaded if segment["p_filesz"])


def symbols(path: Path) -> dict[str, Symbol]:
    """The program's symbols. A function's address is that of its first instruction, without a Thumb bit."""
    with path.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        return {
            s.name: Symbol(s["st_value"] & ~(s["st_info"]["type"] == "STT_FUNC"), s["st_size"])
            for s in table.iter_symbols()
        }
