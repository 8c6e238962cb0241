"""C that runs on this computer: built by zig as a shared library, cached, and loaded."""

import ctypes
import os
import platform
from collections.abc import Sequence
from pathlib import Path

from export.compilers import cache
from export.compilers.toolchain import ZIG, run_compiler

LIBRARY = "library.dll" if os.name == "nt" else "library.so"


def load(sources: Sequence[Path], flags: Sequence[str] = ()) -> ctypes.CDLL:
    """`sources` lists the headers too, so that a change to one builds the library again."""
    # zig would use all of this processor's instructions, and a cache may move to another computer.
    options = ["-O2", "-mcpu=baseline", "-shared", "-fPIC", "-s", *flags]

    def build(folder: Path) -> None:
        files = [str(path) for path in sources if path.suffix == ".c"]
        command = [str(ZIG), "cc", *files, *options, "-o", LIBRARY]
        run_compiler(command, folder, cache.root() / "zig", "zig", "this computer")

    texts = [path.read_text("utf-8") for path in sources]
    key = [platform.system(), platform.machine(), platform.libc_ver(), ZIG.stat().st_size, options, texts]
    return ctypes.CDLL(str(cache.cached(key, build) / LIBRARY))
