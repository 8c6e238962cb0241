"""C that runs on this computer: built by zig as a shared library, cached, and loaded."""

import ctypes
import os
import platform
import subprocess
from collections.abc import Sequence
from pathlib import Path

import ziglang

from export.compilers import cache
from export.compilers.toolchain import BuildError

LIBRARY = "library.dll" if os.name == "nt" else "library.so"


def load(sources: Sequence[Path], flags: Sequence[str] = ()) -> ctypes.CDLL:
    """`sources` lists the headers too, so that a change to one builds the library again."""
    zig = Path(ziglang.__file__).with_name("zig.exe" if os.name == "nt" else "zig")
    # zig would use all of this processor's instructions, and a cache may move to another computer.
    options = ["-O2", "-mcpu=baseline", "-shared", "-fPIC", "-s", *flags]

    def build(folder: Path) -> None:
        files = [str(path) for path in sources if path.suffix == ".c"]
        caches = dict.fromkeys(["ZIG_LOCAL_CACHE_DIR", "ZIG_GLOBAL_CACHE_DIR"], str(cache.root() / "zig"))
        done = subprocess.run(
            [zig, "cc", *files, *options, "-o", LIBRARY],
            cwd=folder,
            env=os.environ | caches,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise BuildError(f"zig could not build for this computer:\n{done.stderr.strip()[:4000]}")

    texts = [path.read_text("utf-8") for path in sources]
    key = [platform.system(), platform.machine(), platform.libc_ver(), zig.stat().st_size, options, texts]
    return ctypes.CDLL(str(cache.cached(key, build) / LIBRARY))
