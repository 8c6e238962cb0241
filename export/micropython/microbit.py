"""The files for a micro:bit, whose flash has no folders and room for little."""

from dataclasses import replace

from export.learner import Settings
from export.micropython.flat import flatten
from export.micropython.images import Builder
from export.micropython.package import Files, embeddable, intervals, modules
from export.micropython.settings import SMALL_WINDOW, Contents, assignments
from export.program import Program

# The modules for forecasts and checkpoints; then, while there is room, for the bench and for streaming.
_TIERS = (
    "__init__ measured thumb thumb_checkpoint store crc",
    "console protocol server service",
    "sampling stream",
)
FIRST_HEAP = 6200  # bytes for machine code and state, beside the driver and a short program
FIRST_STRETCH = 4000  # the longest that compiling the driver leaves free
CHUNKS, CHUNK = 156, 126  # the V2's 20 KB of files, less a short main.py


def sources(contents: Contents, names: str, engine: str = "thumb") -> dict[str, str]:
    """The modules `names` in flat form, with settings for the default learner only."""
    learners = dict([next(iter(contents.learners.items()))])
    constants = {"FOLDER": "", "CORE": "m0", "ENGINE": engine} | contents.constants(learners, SMALL_WINDOW)
    chosen = {name: source for name, source in modules().items() if name.removesuffix(".py") in names.split()}
    return flatten(chosen | {"settings.py": assignments(constants)})


def second_files(contents: Contents) -> Files:
    """For the micro:bit V2, with one learner: the default, or else the next that fits. Empty if none does."""
    program = contents.program
    for learner in contents.learners.values() if embeddable(program) else ():
        files = {f"{name}-m0.bin": image for name, image in images(program, learner).items()}
        files |= intervals(program) if program else {}
        fitting: Files = {}
        for tier in _TIERS:
            files = files | sources(replace(contents, learner=learner), tier)
            if sum((len(name) + len(content) + 2) // CHUNK + 1 for name, content in files.items()) > CHUNKS:
                break
            fitting = files
        if fitting:
            return fitting
    return {}


def first_files(contents: Contents) -> Files:
    """For the first micro:bit, which has room for a small model or for RLMS. Empty if they are too large."""
    program, learner = contents.program, None if contents.program else contents.learners["rlms"]
    if not embeddable(program):
        return {}
    runtime, part = images(program, learner, checkpoints=False).values()
    state = learner.state_bytes if learner else 0
    state += 4 * contents.channels * (2 * program.depth + program.steps) if program else 0
    if len(runtime) + len(part) + state > FIRST_HEAP or len(part) > FIRST_STRETCH:
        return {}
    constants = contents.constants({}, SMALL_WINDOW)
    settings = assignments({name: constants[name] for name in ("CHANNELS", "UNITS")})
    source = modules()["tiny.py"].replace("from .settings import CHANNELS, UNITS\n", settings)
    return {**flatten({"__init__.py": source}), "runtime.bin": runtime, "part.bin": part}


def images(program: Program | None, learner: Settings | None, checkpoints: bool = True) -> Files:
    """The least machine code that will do, by name."""
    builder = Builder("m0")
    needed = {"ftk_student": learner, "ftk_predictor": program, "ftk_checkpoint": checkpoints}
    built: Files = {"runtime": builder.runtime([source for source, need in needed.items() if not need])}
    built |= {learner.method: builder.learner(learner)} if learner else {}
    return built | ({"model": builder.model(program, compact=True)} if program else {})
