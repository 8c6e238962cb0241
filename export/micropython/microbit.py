"""The files for a micro:bit, whose flash has no folders and room for little."""

import struct
import zlib
from dataclasses import dataclass, replace

from device.foretick import checkpoint, detector
from export.cost import predictor_bytes
from export.learner import Settings, reference, switches
from export.micropython.flat import flatten
from export.micropython.images import SIZE_BYTES, Builder, piece_sizes
from export.micropython.package import Files, embeddable, modules
from export.micropython.settings import SMALL_WINDOW, Contents, assignments
from export.program import Program

FIRST_HEAP = 6500  # bytes for machine code and state, beside the driver and a short program
LONGEST_PIECE = 3000  # the longest stretch that the V1's heap has free, once its driver is compiled
CHUNKS, CHUNK = 156, 126  # the V2's 20 KB of files, less a short main.py

# Each module follows those that it imports.
_FORECASTS = ("settings", "crc", "thumb", "thumb_checkpoint", "store", "measured")
_SERVES = (*_FORECASTS, "console", "protocol", "server", "service")
_STREAMS = (*_SERVES, "records", "sampling")
_CHECKPOINT_NAME = "learned-01234567.0"
_LAST_DYNAMIC_BLOCK = 0b101  # its first three bits


@dataclass(frozen=True)
class Selection:
    """The files that fit, which may be none, and what they can do."""

    files: Files
    learner: Settings | None = None
    serves: bool = False
    streams: bool = False
    detects: bool = True


def for_second(contents: Contents, streaming_program: str = "") -> Selection:
    """For the V2: the best learner that fits beside two checkpoints, then `serve` and `stream` if they do.

    For a `streaming_program`, the learner gives way to `stream`. A model that leaves too little room gets the
    V1's driver.
    """
    program = contents.program
    if not embeddable(program, CHUNKS * CHUNK // 2):
        return Selection({})
    for learner in _learners(contents):
        code = _packed_code(program, learner)
        reserved = 2 * _chunks(_CHECKPOINT_NAME, _checkpoint_bytes(program, learner))
        reserved += len(streaming_program) // CHUNK
        for names in [_STREAMS] if streaming_program else [_STREAMS, _SERVES, _FORECASTS]:
            files = code | {"ftk_modules.bin": _packed_modules(replace(contents, learner=learner), names)}
            if _fits(files, reserved):
                return Selection(files, learner, "service" in names, "sampling" in names)
    for alarm in (True, False) if program else ():
        if _fits(files := _tiny_files(contents, _pieces(program, None, alarm))):
            return Selection(files, detects=alarm)
    return Selection({})


def _learners(contents: Contents) -> list[Settings | None]:
    """The exported one, and then those that take less room."""
    if not contents.learner:
        return [None]
    learners: list[Settings | None] = [contents.learner]
    if contents.learner != (rlms := contents.learners["rlms"]):
        learners.append(rlms)
    if contents.program:
        learners.append(None)
    return learners


def _packed_code(program: Program | None, learner: Settings | None) -> Files:
    """The driver `foretick.packed`, and the machine code."""
    builder = Builder("m0", defines=_defines(program, learner))
    images = {"runtime": builder.runtime()}
    images |= {learner.method: builder.learner(learner)} if learner else {}
    images |= {"model": builder.model(program, compact=True)} if program else {}
    driver = modules()["packed.py"].replace("= ()  # export", f"= {tuple(images)}  # export")
    return {
        **flatten({"__init__.py": driver}),
        "ftk_inflate.bin": Builder("m0").runtime("ftk_inflate")[SIZE_BYTES:],
        **{f"ftk_{name}.bin": compressed(image[SIZE_BYTES:]) for name, image in images.items()},
    }


def _defines(program: Program | None, learner: Settings | None) -> list[str]:
    """With the compact detector, as an AVR has it."""
    return [
        *(f"FTK_WITH_{part}={value}" for part, value in switches(program, learner).items()),
        "FTK_COMPACT=1",
    ]


def _packed_modules(contents: Contents, names: tuple[str, ...]) -> bytes:
    """As `foretick.packed` reads them, with settings for one learner and no self-test."""
    method = contents.learner.method if contents.learner else "off"
    constants = {"FOLDER": "", "CORE": "m0", "ENGINE": "thumb"} | contents.constants({}, SMALL_WINDOW)
    identity = replace(contents.identity(contents.learner, SMALL_WINDOW), compact=True)
    constants |= {"LEARNERS": (method,), "IDENTITIES": {method: identity.pack()}}
    sources = {f"{name}.py": modules()[f"{name}.py"] for name in (*names, "__init__")} | {"settings.py": ""}
    text = "".join(flatten(sources).values())
    sources["settings.py"] = assignments({name: value for name, value in constants.items() if name in text})
    entries = [f"#{name.removesuffix('.py')}\n{source}".encode() for name, source in flatten(sources).items()]
    return compressed(b"".join(struct.pack("<H", len(entry)) + entry for entry in entries))


def compressed(content: bytes) -> bytes:
    """As `device/thumb/inflate.c` reads it."""
    block = zlib.compress(content, level=9, wbits=-15)
    if block[0] & 7 != _LAST_DYNAMIC_BLOCK:
        block = zlib.compress(content, level=0, wbits=-15)
    return struct.pack("<HH", len(content), sum(content) & 0xFFFF) + block


def _fits(files: Files, reserved: int = 0) -> bool:
    return sum(_chunks(name, len(content)) for name, content in files.items()) + reserved <= CHUNKS


def _chunks(name: str, size: int) -> int:
    """A file's first chunk also holds its name and two lengths."""
    return (2 + len(name) + size) // CHUNK + 1


def _checkpoint_bytes(program: Program | None, learner: Settings | None) -> int:
    """With the count, the length and the CRC that its file adds."""
    return checkpoint.size(reference(program, learner, compact=True)) + 12


def for_first(contents: Contents) -> Selection:
    """For the V1, which has room for RLMS or for a small model, and beside a smaller one for the detector."""
    program = contents.program
    if not embeddable(program, FIRST_HEAP // 4):
        return Selection({})
    learner = None if program else contents.learners["rlms"]
    for alarm in (True, False) if program else (False,):
        code = _pieces(program, learner, alarm)
        state = (learner.learned_bytes if learner else 0) + (predictor_bytes(program) if program else 0)
        state += 4 * (1 + detector.COMPACT_WORDS) * contents.channels if alarm else 0
        sizes = list(piece_sizes(code))
        if sum(sizes) + state <= FIRST_HEAP and max(sizes) <= LONGEST_PIECE:
            return Selection(_tiny_files(contents, code), learner, detects=alarm)
    return Selection({})


def _pieces(program: Program | None, learner: Settings | None, alarm: bool) -> bytes:
    """The least machine code that will do for `foretick.tiny`. Only a small model keeps its tuned kernel."""
    builder = Builder("m0", pieces=True, defines=[*_defines(program, learner), f"WITH_ALARM={int(alarm)}"])
    code = builder.runtime("ftk_tiny_entry") + (builder.learner(learner) if learner else b"")
    if program:
        tuned = Builder("m0").model(program)
        code += tuned if len(tuned) <= LONGEST_PIECE else builder.model(program, compact=True)
    return code


def _tiny_files(contents: Contents, code: bytes) -> Files:
    constants = contents.constants({}, SMALL_WINDOW)
    settings = assignments({name: constants[name] for name in ("CHANNELS", "UNITS")})
    source = modules()["tiny.py"].replace("from .settings import CHANNELS, UNITS\n", settings)
    pieces = len(list(piece_sizes(code)))
    return {**flatten({"__init__.py": source}), "code.bin": bytes([pieces]) + code}
