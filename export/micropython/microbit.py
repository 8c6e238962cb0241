"""The files for a micro:bit, whose flash has no folders and room for little."""

from dataclasses import replace
from itertools import accumulate

from device.foretick import checkpoint
from export.cost import predictor_bytes
from export.learner import Settings, reference
from export.micropython.flat import flatten
from export.micropython.images import LONGEST_PIECE, piece_sizes, smallest
from export.micropython.package import Files, embeddable, modules
from export.micropython.settings import SMALL_WINDOW, Contents, assignments
from export.program import Program

# The modules for forecasts and checkpoints; then, while there is room, for the bench, the self-test and
# streaming.
_TIERS = (
    "__init__ measured thumb thumb_checkpoint store crc",
    "console protocol server service",
    "selftest",
    "sampling records",
)
FIRST_HEAP = 6500  # bytes for machine code and state, beside the driver and a short program
CHUNKS, CHUNK = 156, 126  # the V2's 20 KB of files, less a short main.py
_CHECKPOINT_NAME = "learned-00000000.0"  # the longest that Foretick itself gives


def sources(contents: Contents, names: str, engine: str = "thumb") -> dict[str, str]:
    """The modules `names` in flat form, with settings for the default learner only."""
    learners = dict([next(iter(contents.learners.items()))])
    constants = {"FOLDER": "", "CORE": "m0", "ENGINE": engine} | contents.constants(learners, SMALL_WINDOW)
    if "selftest" not in names:
        constants |= {"RANGES": (), "CHECKSUMS": {}}
    chosen = {name: source for name, source in modules().items() if name.removesuffix(".py") in names.split()}
    used = {name: value for name, value in constants.items() if any(name in text for text in chosen.values())}
    return flatten(chosen | {"settings.py": assignments(used)})


def second_files(contents: Contents) -> Files:
    """For the micro:bit V2, with one learner: the default, or else the next that fits. Empty if none does.

    Room is left for the two files that `save` writes.
    """
    program = contents.program
    for learner in contents.learners.values() if embeddable(program, CHUNKS * CHUNK // 2) else ():
        files: Files = {f"{name}-m0.bin": image for name, image in smallest(program, learner).items()}
        room = CHUNKS - 2 * _chunks(_CHECKPOINT_NAME, _checkpoint_bytes(program, learner))
        fitting: Files = {}
        for names in accumulate(_TIERS, lambda first, second: f"{first} {second}"):
            files = files | sources(replace(contents, learner=learner), names)
            if sum(_chunks(name, len(content)) for name, content in files.items()) > room:
                break
            fitting = files
        if fitting:
            return fitting
    return {}


def _chunks(name: str, size: int) -> int:
    """A file's first chunk also holds its name and two lengths."""
    return (2 + len(name) + size) // CHUNK + 1


def _checkpoint_bytes(program: Program | None, learner: Settings | None) -> int:
    """With the count, the length and the CRC that its file adds."""
    return checkpoint.size(reference(program, learner)) + 12


def first_files(contents: Contents) -> Files:
    """For the first micro:bit, which has room for a small model or for RLMS. Empty if they are too large."""
    program, learner = contents.program, None if contents.program else contents.learners["rlms"]
    if not embeddable(program, FIRST_HEAP // 4):
        return {}
    code = b"".join(smallest(program, learner, tiny=True).values())
    state = (learner.learned_bytes if learner else 0) + (predictor_bytes(program) if program else 0)
    sizes = list(piece_sizes(code))
    if sum(sizes) + state > FIRST_HEAP or max(sizes) > LONGEST_PIECE:
        return {}
    constants = contents.constants({}, SMALL_WINDOW)
    settings = assignments({name: constants[name] for name in ("CHANNELS", "UNITS")})
    source = modules()["tiny.py"].replace("from .settings import CHANNELS, UNITS\n", settings)
    return {**flatten({"__init__.py": source}), "code.bin": bytes([len(sizes)]) + code}
