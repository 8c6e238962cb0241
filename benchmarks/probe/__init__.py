"""Calling single C functions on an emulated core, to test and to measure them.

>>> twice = build({"twice.c": "int twice(int x) { return 2 * x; }"}, "cortex-m0", ["twice"])
>>> twice.call("twice", 21).result
42
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.probe import on_simavr, on_unicorn
from benchmarks.probe.calls import Call, Fault, Probe
from export.compilers import cache
from export.compilers.toolchain import Toolchain

__all__ = ["Call", "Fault", "Probe", "build"]


def build(
    sources: Mapping[str, str],
    core: str,
    entries: Sequence[str],
    compiler: str | None = None,
    flags: Sequence[str] = (),
    chip: str = "atmega2560",
    watched: bool = True,
) -> Probe:
    """Compile `sources` (name: text), and link only what the functions in `entries` reach.

    `chip` matters only to the `avr` core. The others run far faster if they are not `watched`, but then
    count nothing, and see no stray reads or use of the stack.
    """
    tools = Toolchain(core, compiler, chip)
    if core == "avr":
        linking = ["-nostartfiles", *(f"-Wl,-u,{entry}" for entry in [*entries, "__data_start"])]
    else:
        sources = {**on_unicorn.support(entries), **sources}
        linking = ["-T", "probe.ld"]

    def fill(folder: Path) -> None:
        tools.link(folder, tools.compile(folder, sources, flags), linking)

    program = cache.cached(["probe", tools.identity, dict(sources), flags, linking], fill) / "firmware.elf"
    if core == "avr":
        return on_simavr.AvrProbe(program, chip)
    return on_unicorn.UnicornProbe(program, core, watched)
