"""The files for a micro:bit, whose flash has no folders and room for little."""

from dataclasses import replace

from device.foretick import checkpoint
from export.atomic import as_bytes
from export.cost import predictor_bytes
from export.learner import Settings, reference, switches
from export.micropython.flat import flatten
from export.micropython.images import LONGEST_PIECE, Builder, piece_sizes, smallest
from export.micropython.package import Files, embeddable, modules
from export.micropython.settings import SMALL_WINDOW, Contents, assignments
from export.program import Program

FIRST_HEAP = 6500  # bytes for machine code and state, beside the driver and a short program
CHUNKS, CHUNK = 156, 126  # the V2's 20 KB of files, less a short main.py

_SECOND_MODULES = "__init__ measured thumb thumb_checkpoint store crc"
_CHECKPOINT_NAME = "learned.0"


def sources(contents: Contents, names: str) -> Files:
    """The modules `names` in flat form, with settings for the default learner only, and no self-test."""
    learner = contents.learner.method if contents.learner else "off"
    constants = {"FOLDER": "", "CORE": "m0", "ENGINE": "thumb"} | contents.constants({}, SMALL_WINDOW)
    constants["LEARNERS"] = (learner,)
    chosen = {name: source for name, source in modules().items() if name.removesuffix(".py") in names.split()}
    flat = flatten(chosen)
    used = {name: value for name, value in constants.items() if any(name in text for text in flat.values())}
    return {**flat, **flatten({"settings.py": assignments(used)})}


def second_files(contents: Contents) -> Files:
    """For the micro:bit V2, which has room for RLMS alone or for a model without a learner.

    Room is left for the two files that `save` writes. A model that leaves none gets the V1's driver, and one
    too large for that gets nothing.
    """
    program = contents.program
    if not embeddable(program, CHUNKS * CHUNK // 2):
        return {}
    learner = _learner(contents)
    files = _second_images(program, learner) | sources(replace(contents, learner=learner), _SECOND_MODULES)
    if _fits(files, 2 * _chunks(_CHECKPOINT_NAME, _checkpoint_bytes(program, learner))):
        return files
    files = _bare_files(contents) if program else {}
    return files if _fits(files) else {}


def _second_images(program: Program | None, learner: Settings | None) -> Files:
    """With the compact detector, as an AVR has it."""
    defines = [f"FTK_WITH_{part}={value}" for part, value in switches(program, learner).items()]
    builder = Builder("m0", defines=[*defines, "FTK_COMPACT=1"])
    files: Files = {"runtime-m0.bin": builder.runtime()}
    if learner:
        files[f"{learner.method}-m0.bin"] = builder.learner(learner)
    if program:
        files["model-m0.bin"] = builder.model(program, compact=True)
    return files


def _fits(files: Files, reserved: int = 0) -> bool:
    return sum(_chunks(name, len(content)) for name, content in files.items()) + reserved <= CHUNKS


def _chunks(name: str, size: int) -> int:
    """A file's first chunk also holds its name and two lengths."""
    return (2 + len(name) + size) // CHUNK + 1


def _checkpoint_bytes(program: Program | None, learner: Settings | None) -> int:
    """With the count, the length and the CRC that its file adds."""
    return checkpoint.size(reference(program, learner, compact=True)) + 12


def first_files(contents: Contents) -> Files:
    """For the first micro:bit, which has room for a small model or for RLMS. Empty if they are too large."""
    program = contents.program
    if not embeddable(program, FIRST_HEAP // 4):
        return {}
    files, learner = _bare_files(contents), _learner(contents)
    state = (learner.learned_bytes if learner else 0) + (predictor_bytes(program) if program else 0)
    sizes = list(piece_sizes(as_bytes(files["code.bin"])[1:]))
    return files if sum(sizes) + state <= FIRST_HEAP and max(sizes) <= LONGEST_PIECE else {}


def _learner(contents: Contents) -> Settings | None:
    return None if contents.program else contents.learners["rlms"]


def _bare_files(contents: Contents) -> Files:
    """The driver `tiny`, with the predictor or RLMS and nothing around it."""
    code = b"".join(smallest(contents.program, _learner(contents), tiny=True).values())
    constants = contents.constants({}, SMALL_WINDOW)
    settings = assignments({name: constants[name] for name in ("CHANNELS", "UNITS")})
    source = modules()["tiny.py"].replace("from .settings import CHANNELS, UNITS\n", settings)
    pieces = len(list(piece_sizes(code)))
    return {**flatten({"__init__.py": source}), "code.bin": bytes([pieces]) + code}
