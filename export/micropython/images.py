"""The C runtime, a learner and a model as machine code that `foretick.thumb` loads at any address."""

import struct
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from export import c
from export.compilers import elf
from export.compilers.cache import cached
from export.compilers.toolchain import Toolchain
from export.learner import Settings
from export.program import Program

CORES = {"m0": "cortex-m0", "m4": "cortex-m4"}
SIZE_BYTES = 4  # before each piece

# Without movw and movt, every address is a whole word, which is all that the loader can move. A jump
# table would be needed before it had been moved.
_FLAGS = (
    "-Os",
    "-Xclang",
    "-Oz",
    "-g0",
    "-fno-jump-tables",
    "-Xclang",
    "-target-feature",
    "-Xclang",
    "+no-movt",
)
_ELSEWHERE = 0x01234500
_PIECE_SHIFT = 26  # pieces.ld sets them this far apart
_ENTRY, _MODEL, _METHOD, _NUMBER, _PLACES = 0, 1, 2, 8, 9  # words of `header` in device/thumb/pieces.h

_model_sources = lru_cache(2)(c.model_sources)  # the same for every core


class Builder:
    """Builds for one of `CORES`. The runtime is compiled once, whatever the model.

    Code for the M0 can come in small `pieces`, for a heap that has no long stretch free.
    """

    def __init__(self, core: str, pieces: bool = False, defines: Sequence[str] = ()) -> None:
        self._flags = (*_FLAGS, *(f"-D{define}" for define in defines))
        self._script = "pieces.ld" if pieces else "whole.ld"
        self._tools = Toolchain(CORES[core])
        paths = *(files("device") / "thumb").iterdir(), files("device") / "boards/cortex-m/arithmetic.c"
        own = {source.name: source.read_text("utf-8") for source in paths}
        self._sources = c.runtime_sources() | own

    def runtime(self, entry: str = "ftk_entry") -> bytes:
        return _pack(self._link({}, entry), _ENTRY, entry)

    def learner(self, learner: Settings) -> bytes:
        root = f"ftk_{learner.method}"
        sizes = learner.channels, learner.lags, learner.delay, learner.centers
        settings = struct.pack("<4B2I", *sizes, learner.inputs, learner.own_words)
        return _pack(self._link({}, root), _METHOD, root, settings)

    def model(self, program: Program, compact: bool = False) -> bytes:
        root = f"{c.identifier(program.name)}_model"
        return _pack(self._link(_model_sources(program, compact), root), _MODEL, root)

    def _link(self, sources: Mapping[str, str], root: str) -> Path:
        """A folder with all that `root` reaches, linked for two places."""
        sources, script = {**self._sources, **sources}, f"EXTERN({root})\n{self._sources[self._script]}"

        def link(output: Path) -> None:
            with tempfile.TemporaryDirectory(dir=output) as scratch:
                folder = Path(scratch)
                objects = sorted(self._tools.compile(folder, sources, self._flags))
                for base in (0, _ELSEWHERE):
                    (folder / "image.ld").write_text(f"base = {base};\n{script}", "utf-8")
                    linked = self._tools.link(folder, objects, ["-nostdlib", "-T", "image.ld"])
                    linked.rename(output / f"{base}.elf")

        return cached([self._tools.identity, self._flags, sources, script, _ELSEWHERE], link)


def _pack(linked: Path, field: int, root: str, settings: bytes = bytes(12)) -> bytes:
    """Each piece's size, header and code. The first holds `root`, to which its header's `field` leads.

    The words that hold addresses are those that differ between the two links.
    """
    root_piece, root_offset = divmod(elf.symbols(linked / "0.elf")[root].address, 1 << _PIECE_SHIFT)
    pieces = {}
    for (address, code), (_, moved) in zip(
        *(elf.segments(linked / f"{at}.elf") for at in (0, _ELSEWHERE)), strict=True
    ):
        words, shifted = (
            np.frombuffer(content + bytes(-len(content) % 4), "<u4") for content in (code, moved)
        )
        places = np.flatnonzero(words != shifted)
        assert (shifted[places] - words[places] == _ELSEWHERE).all(), "an address is not a whole word"
        header = np.zeros((_PLACES + len(places) + 3) // 2 * 2, "<u4")  # the code stays aligned to 8 bytes
        pieces[address >> _PIECE_SHIFT] = header, words.copy(), places

    packed = b""
    for piece in sorted(pieces, key=lambda piece: piece != root_piece):
        header, words, places = pieces[piece]
        header[_NUMBER], listed = 16 * field + piece, []
        if piece == root_piece:
            header[field] = header.nbytes + root_offset + (field == _ENTRY)  # with Thumb's bit
            header[_METHOD + 1 : _METHOD + 4] = np.frombuffer(settings, "<u4")
            listed += [] if field == _ENTRY else [16 * field + piece << 24 | field]
        for place in places.tolist():
            target, offset = divmod(int(words[place]), 1 << _PIECE_SHIFT)
            words[place] = pieces[target][0].nbytes + offset
            listed.append(16 * field + target << 24 | len(header) + place)
        header[_PLACES : _PLACES + len(listed)] = listed
        packed += struct.pack("<I", header.nbytes + words.nbytes) + header.tobytes() + words.tobytes()
    return packed


def piece_sizes(packed: bytes) -> Iterator[int]:
    while packed:
        yield (size := int.from_bytes(packed[:SIZE_BYTES], "little"))
        packed = packed[SIZE_BYTES + size :]
