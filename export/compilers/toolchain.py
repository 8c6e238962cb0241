"""Compiling and linking for a microcontroller's core, with zig or gcc."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ziglang

from device.cores import CORES
from export.base.installed import require
from export.compilers import cache
from export.errors import UserError

_FLAGS = (
    "-std=gnu99 -O2 -ffreestanding -fomit-frame-pointer -ffunction-sections -fdata-sections -fno-common "
    "-fno-unwind-tables -fno-asynchronous-unwind-tables -I."
)
_INCLUDE = re.compile(r'#\s*include\s*["<](?:.*/)?([^/">]+)[">]')  # the name, without its folder
ZIG = Path(ziglang.__file__).with_name("zig.exe" if os.name == "nt" else "zig")


class BuildError(UserError):
    """The compiler or the linker refused its input."""


class Toolchain:
    """zig by default, and always gcc for an AVR, whose `chip` is a value of -mmcu."""

    def __init__(self, core: str, compiler: str | None = None, chip: str | None = None):
        self.core, zig_flags = core, CORES[core].zig
        self.compiler = compiler or ("zig" if zig_flags else "gcc")
        if self.compiler == "gcc":
            program, *target = CORES[core].gcc.format(chip=chip or "atmega2560").split()
            self._command = [require(program), *target]
        elif zig_flags:
            self._command = [str(ZIG), "cc", *zig_flags.split()]
        else:
            raise UserError(f"zig cannot build for {core}. Use gcc.")

    @property
    def identity(self) -> list[object]:
        """Changes whenever the same sources might give another program."""
        program = Path(self._command[0]).stat()
        return [*self._command, _FLAGS, program.st_size, program.st_mtime_ns]

    def compile(self, folder: Path, sources: Mapping[str, str], flags: Sequence[str] = ()) -> list[Path]:
        """Write `sources` to `folder`, and compile each .c and .S file to an object there.

        Beside each C file's object, a .su file lists its functions' stack frames. Both are cached, so the
        next model for a board compiles little but itself.
        """
        for name, text in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")

        def compile_one(name: str) -> Path:
            def fill(kept: Path) -> None:
                frames = ["-fstack-usage"]
                if self.compiler == "zig":
                    frames = ["-Xclang", "-stack-usage-file", "-Xclang", f"{name}.su"]
                self._run(folder, [*_FLAGS.split(), *frames, *flags, "-c", f"./{name}", "-o", f"./{name}.o"])
                for made in folder / f"{name}.o", folder / f"{name}.su":
                    if made.exists():
                        shutil.copy(made, kept)

            kept = cache.cached(["object", self.identity, flags, name, _included(name, sources)], fill)
            for made in [*kept.glob("*.o"), *kept.glob("*.su")]:
                shutil.copy(made, (folder / name).parent)
            return folder / f"{name}.o"

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(compile_one, [name for name in sources if name.endswith((".c", ".S"))]))

    def link(self, folder: Path, objects: Sequence[Path], flags: Sequence[str] = ()) -> Path:
        """Link the objects with the compiler's arithmetic helpers, and on an AVR with avr-libc."""
        names = [f"./{path.relative_to(folder).as_posix()}" for path in objects]
        arguments = ["-O2", "-Wl,--gc-sections", *names, *flags, "-o", "firmware.elf"]
        if self.compiler == "gcc":
            self._run(folder, arguments if self.core == "avr" else [*arguments, "-nostdlib", "-lgcc"])
        else:
            # zig takes five seconds to build its helpers for a core, and most programs call none.
            try:
                self._run(folder, [*arguments, "-nostdlib"])
            except BuildError:
                self._run(folder, arguments)
        return folder / "firmware.elf"

    def _run(self, folder: Path, arguments: list[str]) -> None:
        # zig's local cache starts empty, since a hit there would leave no .su file.
        with tempfile.TemporaryDirectory() as scratch:
            run_compiler([*self._command, *arguments], folder, Path(scratch), self.compiler, self.core)


def _included(name: str, sources: Mapping[str, str]) -> dict[str, str]:
    """That file, and each of `sources` that it may include, directly or not, from any folder."""
    found, waiting = {}, [name]
    while waiting:
        name = waiting.pop()
        found[name] = sources[name]
        named = set(_INCLUDE.findall(sources[name]))
        waiting += [path for path in sources if path not in found and path.rpartition("/")[2] in named]
    return found


def run_compiler(command: Sequence[str], folder: Path, local_cache: Path, compiler: str, target: str) -> None:
    """Run it in `folder`. `compiler` and `target` name them in a `BuildError`."""
    caches = {"ZIG_LOCAL_CACHE_DIR": str(local_cache), "ZIG_GLOBAL_CACHE_DIR": str(cache.root() / "zig")}
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | caches,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise BuildError(f"{compiler} could not build for {target}:\n{done.stderr.strip()[:4000]}")
