"""The `foretick.py` of a micro:bit V2, whose 20 KB of files hold the package only if it is compressed.

`device/thumb/inflate.c` expands a file. In `ftk_modules.bin`, each module is its length in 16 bits, a
comment with its name, and its source. It follows those that it imports, and the last is the package's own.
"""

import gc
import sys

import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .emitters import data

IMAGES: "tuple[str, ...]" = ()  # export writes their names here


@micropython.asm_thumb
def call(r0, r1, r2):
    data(2, 0x6804, 0x1824, 0x47A0)  # as in `thumb`


def stored(name: str) -> bytearray:
    with open("ftk_" + name + ".bin", "rb") as file:
        return bytearray(file.read())


def read(name: str) -> bytearray:
    """As `image.read`. A file starts with its expanded size in 16 bits."""
    gc.collect()
    packed = stored(name)
    content = bytearray(packed[0] | packed[1] << 8)
    if not call(stored("inflate"), packed, content):
        raise OSError(name + " is damaged")
    return content


def provide(name: str, names: "Any") -> None:
    sys.modules[name] = type(name, (), names)  # type: ignore[assignment]  # a class serves as a module


def sources() -> "list[str]":
    """Each apart, so that the heap gets it back once it has been compiled."""
    text, end, found = memoryview(read("modules")), 0, []
    while end < len(text):
        start = end + 2
        end = start + (text[end] | text[end + 1] << 8)
        found.append(str(text[start:end], "utf8"))
    return found


def unpack(waiting: "list[str]") -> None:
    """The machine code comes first, since compiling leaves no long stretch of the heap free."""
    ready = {name: read(name) for name in IMAGES}
    provide("ftk_image", {"read": lambda name: ready.pop(name, None) or read(name)})
    while waiting:
        source = waiting.pop(0)
        name = source[1 : source.find("\n")]
        names = {"__name__": name} if waiting else globals()
        gc.collect()
        exec(source, names)
        if waiting:
            provide(name, names)


unpack(sources())
