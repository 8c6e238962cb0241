"""How much flash, RAM and stack a set of object files will need, worked out before they are linked."""

import io
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from device.cores import CORES, Core


@dataclass(frozen=True)
class Footprint:
    """In bytes. Before linking, `flash` lacks the compiler's helpers and padding."""

    flash: int
    static: int
    stack: int  # the deepest chain of calls, with an interrupt on top
    tables: int  # an AVR's constants in program memory


@dataclass(frozen=True)
class _Calling:
    """How an architecture calls functions."""

    calls: frozenset[int]  # the relocation types of calls and jumps
    indirect: tuple[tuple[int, int], ...]  # (mask, value) of the halfwords that call through a pointer


_CALLING = {
    # blx rN; bx r0-r7; bx ip
    "arm": _Calling(
        frozenset({10, 30, 51, 102, 103}), ((0xFF87, 0x4780), (0xFF47, 0x4700), (0xFFFF, 0x4760))
    ),
    # c.jalr; c.jr s0-a5; c.jr a6-t6; c.jr t1, t2
    "riscv": _Calling(
        frozenset({16, 17, 18, 19, 44, 45}),
        ((0xF07F, 0x9002), (0xFC7F, 0x8402), (0xF87F, 0x8802), (0xFF7F, 0x8302)),
    ),
    # icall, ijmp, eicall, eijmp
    "avr": _Calling(frozenset({2, 3, 18}), ((0xFEEF, 0x9409),)),
}
_INTERRUPT = re.compile(r"\w+_interrupt|__vector_\d+")


@dataclass(eq=False)
class _Section:
    """One function or variable, since each is compiled into a section of its own."""

    name: str
    size: int
    flags: int
    code: bytes
    functions: list[str] = field(default_factory=list)
    frame: int | None = None
    # A section, or the name of a symbol that another object defines; with the relocation's type.
    references: list[tuple["_Section | str", int]] = field(default_factory=list)


def measure(objects: Sequence[Path], core: str, frames: Mapping[str, int]) -> Footprint:
    """Count what the linker will keep: all that `main`, the vector table and the interrupts refer to.

    `frames` gives the stack of functions in assembly, which the compiler cannot see.
    """
    exported: dict[str, _Section] = {}
    sections = [section for path in objects for section in _read(path, exported, frames)]
    for section in sections:
        section.references = [
            (exported.get(to, to) if isinstance(to, str) else to, kind) for to, kind in section.references
        ]
    interrupts = [s for s in sections if any(map(_INTERRUPT.fullmatch, s.functions))]
    entries = [exported[name] for name in ("reset", "main") if name in exported]
    placed = [section for section in sections if section.name in (".boot", ".vectors")]
    kept = _reachable([*entries, *interrupts, *placed])

    def total(*prefixes: str) -> int:
        return sum(section.size for section in kept if section.name.startswith(prefixes))

    # An AVR copies ordinary constants to RAM as well.
    constants = total(".rodata") if core == "avr" else 0
    return Footprint(
        flash=total("") - total(".bss", ".sbss"),
        static=sum(section.size for section in kept if section.flags & SH_FLAGS.SHF_WRITE) + constants,
        stack=_stack(kept, entries, interrupts, CORES[core]),
        tables=total(".progmem"),
    )


def _read(path: Path, exported: dict[str, _Section], declared: Mapping[str, int]) -> Iterator[_Section]:
    """An object's loaded sections. Those with global symbols are added to `exported`."""
    elf = ELFFile(io.BytesIO(path.read_bytes()))
    headers = list(elf.iter_sections())
    sections = {
        index: _Section(
            s.name, s["sh_size"], s["sh_flags"], s.data() if s["sh_flags"] & SH_FLAGS.SHF_EXECINSTR else b""
        )
        for index, s in enumerate(headers)
        if s["sh_flags"] & SH_FLAGS.SHF_ALLOC
    }
    symbols = [symbol for s in headers if isinstance(s, SymbolTableSection) for symbol in s.iter_symbols()]
    frames = _frames(path.with_suffix(".su"), declared)
    for symbol in symbols:
        if section := sections.get(symbol["st_shndx"]):
            if symbol["st_info"]["bind"] != "STB_LOCAL":
                exported[symbol.name] = section
            if symbol["st_info"]["type"] == "STT_FUNC":
                section.functions.append(symbol.name)
                section.frame = frames.get(symbol.name.split(".")[0], section.frame)
    for table in headers:
        if table["sh_type"] in ("SHT_REL", "SHT_RELA") and (section := sections.get(table["sh_info"])):
            for _, info, *_ in struct.iter_unpack(f"<{table['sh_entsize'] // 4}I", table.data()):
                symbol = symbols[info >> 8]
                if (target := sections.get(symbol["st_shndx"], symbol.name)) and target is not section:
                    section.references.append((target, info & 0xFF))
    yield from sections.values()


def _frames(path: Path, declared: Mapping[str, int]) -> dict[str, int]:
    """The compiler's list of stack frames. Clones of a function, such as f.part.0, take the largest."""
    frames = dict(declared)
    for line in path.read_text("utf-8").splitlines() if path.exists() else ():
        place, size, _ = line.split("\t")
        name = place.rpartition(":")[2].split(".")[0]
        frames[name] = max(int(size), frames.get(name, 0))
    return frames


def _reachable(roots: list[_Section]) -> set[_Section]:
    found = set(roots)
    while roots:
        fresh = {to for to, _ in roots.pop().references if isinstance(to, _Section)} - found
        found |= fresh
        roots.extend(fresh)
    return found


def _stack(kept: set[_Section], entries: list[_Section], interrupts: list[_Section], core: Core) -> int:
    """A call through a pointer may reach any function whose address is taken. Nothing recurses."""
    calling = _CALLING[core.architecture]
    pointed_at = {
        to
        for section in kept
        for to, kind in section.references
        if isinstance(to, _Section) and to.functions and kind not in calling.calls
    } - {*entries, *interrupts}

    @cache
    def callees(section: _Section) -> set[_Section | str]:
        direct = {to for to, kind in section.references if kind in calling.calls}
        halfwords = {word for (word,) in struct.iter_unpack("<H", section.code[: section.size & ~1])}
        indirect = any(word & mask == value for word in halfwords for mask, value in calling.indirect)
        return direct | pointed_at if indirect else direct

    @cache
    def depth(section: _Section | str, callers: frozenset[_Section]) -> int:
        if isinstance(section, str):
            return core.helper_stack
        if section in callers:
            return 0
        frame = core.helper_stack if section.frame is None else section.frame
        return frame + max((depth(to, callers | {section}) for to in callees(section)), default=0)

    program = max((depth(entry, frozenset()) for entry in entries), default=0)
    # A fault handler that jumps to `reset` starts a new stack.
    handler = max((depth(interrupt, frozenset(entries)) for interrupt in interrupts), default=0)
    return program + core.interrupt_stack + handler
