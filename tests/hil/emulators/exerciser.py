"""Building exerciser.c, and talking to it."""

from functools import cache
from pathlib import Path

from device import boards
from device.cores import CORES
from export.c import runtime_sources
from hil.image import build
from tests.tools import need


def need_for(name, compiler=None, emulator=None):
    """Skip unless the programs that build and emulate the board are installed."""
    core = boards.load(name).core
    if core == "avr":
        need("avr-gcc", "simavr")
    elif compiler == "gcc":
        need(CORES[core].gcc.split()[0])
    if emulator == "qemu":
        need(CORES[core].qemu)
    if emulator == "rp2040js":
        need("node", "npm")


def sources(main):
    runtime = {name: text for name, text in runtime_sources().items() if name.endswith((".h", "crc.c"))}
    return runtime | {"main.c": main}


@cache
def image(name, compiler=None):
    need_for(name, compiler)
    return build(boards.load(name), sources(Path(__file__).with_suffix(".c").read_text()), compiler)


def ask(port, command, argument=0):
    port.timeout = 20
    port.write(command.encode() + bytes([argument]))
    answer = port.read(4)
    assert len(answer) == 4
    return int.from_bytes(answer, "little")


def await_boot(port):
    port.timeout = 20
    assert port.read(1) == b"!"
