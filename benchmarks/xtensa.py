"""Running C on an emulated Xtensa, the ESP8266's LX106, and counting its instructions.

It is the only Xtensa that a packaged compiler builds for. Unlike an ESP32's, it has no long multiply.
"""

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from device.cores import CORES
from export.base.installed import require
from export.compilers.toolchain import Toolchain


def run(sources: Mapping[str, str], flags: Sequence[str] = (), counted: bool = False) -> tuple[int, int]:
    """What `int main(void)` returns, up to 255. If `counted`, also the instructions that it ran."""
    support = {path.name: path.read_text("utf-8") for path in (files("benchmarks") / "c/xtensa").iterdir()}
    support["memory.c"] = (files("device") / "boards/bare-metal/memory.c").read_text("utf-8")
    tools = Toolchain("xtensa")
    with tempfile.TemporaryDirectory() as scratch:
        folder, trace = Path(scratch), Path(scratch, "trace")
        program = tools.link(folder, tools.compile(folder, {**support, **sources}, flags), ["-T", "link.ld"])
        command = [require(CORES["xtensa"].qemu or ""), "-M", "sim", "-cpu", "lx106", "-nographic"]
        if counted:
            command += ["-singlestep", "-d", "exec,nochain", "-D", str(trace)]
        done = subprocess.run(
            [*command, "-semihosting", "-kernel", program],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            timeout=30,
        )
        lines = trace.read_text().splitlines() if counted else []
    return done.returncode, sum(line.startswith("Trace") and not line.endswith("_start") for line in lines)
