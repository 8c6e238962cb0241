"""What a MicroPython board holds for a `Firmware`: the package, and a main.py."""

import struct
import textwrap
import zlib

from export import micropython
from export.learner import TABLE, Settings
from export.program import Program
from hil.firmware import Firmware

MAIN = "main.py"
_MARK = "# Written by Foretick, which replaces this file unless it has been edited. {:08x}\n"

_DEMO = """\
from array import array

SIGNAL = array("f", (
{values}
))
at = 0


def sample():
    global at
    at = at % len(SIGNAL) + {channels}
    return SIGNAL[at - {channels} : at]
"""


def package(firmware: Firmware, embedded: bool = True) -> micropython.Files:
    return micropython.files(firmware.program, firmware.learner, firmware.channels, embedded)


def main_program(firmware: Firmware) -> str:
    body = "import foretick\n" + (_sampling(firmware) if firmware.standalone else "\nforetick.serve()\n")
    return _MARK.format(zlib.crc32(body.encode())) + body


def is_ours(program: bytes) -> bool:
    """Whether `main_program` wrote this, and nobody has changed it."""
    mark, _, body = program.partition(b"\n")
    return mark + b"\n" == _MARK.format(zlib.crc32(body)).encode()


def _sampling(firmware: Firmware) -> str:
    alone = firmware.standalone
    assert alone
    description, source = alone.description, alone.source
    if not isinstance(source, str):
        values = ", ".join(f"{value:.7g}" for value in description.units.decode(source).ravel())
        source = _DEMO.format(
            values=textwrap.indent(textwrap.fill(values, 100), "    "), channels=firmware.channels
        )
    limit = "" if firmware.program else f"limit={2.0 ** (29 - int(description.units.fraction_bits.min()))!r}"
    options = f"rate={description.rate!r}, horizon={description.horizon}, text={alone.text}"
    if firmware.learner:
        options += f', checkpoint="{_checkpoint_name(firmware.program, firmware.learner, limit)}"'
    if firmware.identity.inputs:  # a source may define `plan`, which gives their values for the steps ahead
        options += ', plan=globals().get("plan")'
    return f"{source}\n\nforetick.stream(foretick.load({limit}), sample, {options})\n"


def _checkpoint_name(program: Program | None, learner: Settings, limit: str) -> str:
    """One for each model, learner and limit, since another's checkpoint would be refused.

    A board finds what it has learned by this name, so these bytes are a stored format. They are a handshake
    of protocol version 1, and must not follow later versions.
    """
    flags, model = (3, program.id) if program else (2, 0)
    line = struct.pack("<BBHH", 1, flags, max(32, 3 + 4 * learner.channels), 0)
    sizes = learner.channels, TABLE[learner.method].python.code, learner.lags, learner.delay, learner.centers
    key = line + struct.pack("<I5B", model, *sizes) + b"micropython" + limit.encode()
    return f"learned-{zlib.crc32(key):08x}"
