"""The C runtime, a learner and a model as machine code that `foretick.thumb` loads at any address."""

import struct
import tempfile
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np

from export import c, elf
from export.cache import cached
from export.learner import Settings
from export.program import Program
from export.toolchain import Toolchain

CORES = {"m0": "cortex-m0", "m4": "cortex-m4"}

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
_ELSEWHERE = 0x12345600
_ENTRY, _MODEL, _METHOD, _PLACES = 0, 1, 2, 6  # words of `header` in device/thumb/entry.c


class Builder:
    """Builds for one of `CORES`. The runtime is compiled once, whatever the model."""

    def __init__(self, core: str) -> None:
        self._tools = Toolchain(CORES[core])
        own = {source.name: source.read_text("utf-8") for source in (files("device") / "thumb").iterdir()}
        self._sources = c.runtime_sources() | own
        self._recipe = [self._tools.identity, Path(__file__).read_text("utf-8"), self._sources]

    def runtime(self, unused: Sequence[str] = ()) -> bytes:
        """It lacks the source files `unused`, whose functions must then never be called."""
        return _pack(self._link({}, "ftk_entry", unused), _ENTRY, "ftk_entry")

    def learner(self, learner: Settings) -> bytes:
        root = f"ftk_{learner.method}"
        settings = struct.pack(
            "<4BI", learner.channels, learner.lags, learner.delay, learner.centers, learner.words
        )
        return _pack(self._link({}, root), _METHOD, root, settings)

    def model(self, program: Program, compact: bool = False) -> bytes:
        root = f"{c.identifier(program.name)}_model"
        return _pack(self._link(c.model_sources(program, compact), root), _MODEL, root)

    def _link(self, sources: Mapping[str, str], root: str, unused: Sequence[str] = ()) -> Path:
        """A folder with all that `root` reaches, linked for two places."""

        def compile_runtime(folder: Path) -> None:
            self._tools.compile(folder, self._sources, _FLAGS)

        def link(output: Path) -> None:
            headers = {name: text for name, text in self._sources.items() if name.endswith(".h")}
            script = f"EXTERN({root})\n{self._sources['image.ld']}"
            with tempfile.TemporaryDirectory(dir=output) as scratch:
                folder = Path(scratch)
                objects = self._tools.compile(folder, {**headers, **sources}, _FLAGS)
                for path in sorted(cached(self._recipe, compile_runtime).glob("*.o")):
                    if (source := path.name.removesuffix(".c.o")) in unused:
                        names = [name for name in elf.symbols(path) if name.startswith(f"{source}_")]
                        script += "".join(f"{name} = {root};\n" for name in names)
                    else:
                        objects.append(folder / path.name)
                        objects[-1].write_bytes(path.read_bytes())
                for base in (0, _ELSEWHERE):
                    (folder / "image.ld").write_text(f"base = {base};\n{script}", "utf-8")
                    linked = self._tools.link(folder, objects, ["-nostdlib", "-T", "image.ld"])
                    linked.rename(output / f"{base}.elf")

        return cached([self._recipe, sources, root, unused], link)


def _pack(linked: Path, field: int, root: str, settings: bytes = bytes(8)) -> bytes:
    """An image's size, and the image, whose header's word number `field` leads to the symbol `root`.

    The words that hold addresses are those that differ between the two links.
    """
    code, moved = (
        np.frombuffer(elf.segments(linked / f"{base}.elf")[0][1], "<u4").copy() for base in (0, _ELSEWHERE)
    )
    places = np.flatnonzero(code != moved)
    assert (moved[places] - code[places] == _ELSEWHERE).all(), "an address is not a whole word"

    header = np.zeros(_PLACES + len(places) + 2 + len(places) % 2, "<u4")  # the code stays aligned to 8 bytes
    header[field] = (
        header.nbytes + elf.symbols(linked / "0.elf")[root].address + (field == _ENTRY)
    )  # Thumb's bit
    header[_METHOD + 1 : _METHOD + 3] = np.frombuffer(settings, "<u4")
    moving = [*([] if field == _ENTRY else [field]), *(len(header) + places)]
    header[_PLACES : _PLACES + len(moving)] = 4 * np.array(moving)
    code[places] += header.nbytes
    return struct.pack("<I", header.nbytes + code.nbytes) + header.tobytes() + code.tobytes()
