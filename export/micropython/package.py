"""The package `foretick`, with a model's tables and machine code."""

import re
from concurrent.futures import ThreadPoolExecutor
from importlib import resources

from device.foretick.predictor import DENSE_16, DENSE_32, DENSE_64
from export import kernels
from export.cost import outgrows
from export.learner import Settings
from export.micropython import viper
from export.micropython.images import CORES, Builder
from export.micropython.settings import WINDOW, Contents, assignments
from export.micropython.tables import dense_kind, tables
from export.program import Program, Sums

Files = dict[str, bytes | str]

PACKAGE = "foretick"
MICROBIT_ONLY = {"tiny.py", "packed.py"}
ARM_ONLY = {"thumb.py", "thumb_checkpoint.py", "image.py", "cache.py", *MICROBIT_ONLY}
MOST_STACK = 3072  # of the 8 KB that a Pico has
MOST_WEIGHTS = 100_000  # as machine code, more would not fit the heap of any Arm board
MOST_FAST_BYTES = 40 * 1024  # in one stretch of a heap that has about 200 KB on a Pico, and 100 on a pyboard
_CUT = "# ----\n"


def modules() -> dict[str, str]:
    """The sources of the package, by file name."""
    found = sorted((resources.files("device") / PACKAGE).iterdir(), key=lambda source: source.name)
    return {source.name: source.read_text("utf-8") for source in found if source.name.endswith(".py")}


def settings_module(contents: Contents, embedded: bool) -> str:
    head = modules()["settings.py"].partition(_CUT)[0]
    constants = assignments(contents.constants(contents.learners, WINDOW))
    return f"{head}{_CUT}ENGINE = fastest({embedded})\n{constants}"


def files(program: Program | None, learner: Settings | None, channels: int, embedded: bool = True) -> Files:
    """The folder `foretick`, which goes on a board. Unless `embedded`, it has no machine code."""
    contents = Contents(program, learner, channels)
    embedded = embedded and embeddable(program)
    package: Files = {name: source for name, source in modules().items() if name not in MICROBIT_ONLY}
    package["settings.py"] = settings_module(contents, embedded)
    for folder, bits in viper.FOLDERS.items():
        package |= {f"{folder}/{name}": source for name, source in viper.modules(bits).items()}
    if program:
        package |= {"tables.bin": tables(program), "viper.py": _stages_for(program)}

    def images(core: str) -> Files:
        builder = Builder(core)
        built = {name: builder.learner(own) for name, own in contents.learners.items() if own}
        built |= {"runtime": builder.runtime()}
        built |= {"model": builder.model(program, _compact(program, CORES[core]))} if program else {}
        return {f"{name}-{core}.bin": image for name, image in built.items()}

    if embedded:
        with ThreadPoolExecutor() as pool:
            for built in pool.map(images, CORES):
                package |= built
    return {f"{PACKAGE}/{name}": content for name, content in package.items()}


def _stages_for(program: Program) -> str:
    """`viper.py` without the kinds of dense layer that the program lacks, since machine code takes heap."""
    used = {dense_kind(stage, program.bits) for stage in program.stages if isinstance(stage, Sums)}
    source = modules()["viper.py"]
    for kind, name in {DENSE_16: "dense16", DENSE_32: "dense32", DENSE_64: "dense64"}.items():
        if kind not in used:
            source = re.sub(
                rf"@micropython.viper\ndef {name}\(.*?\n\n\n", f"{name} = None\n\n\n", source, flags=re.S
            )
    return source


def embeddable(program: Program | None, most_weights: int = MOST_WEIGHTS) -> bool:
    """Whether its machine code would fit an Arm board. It runs on the interpreter's stack."""
    if not program:
        return True
    stack = max(kernels.stack_bytes(program, core, _compact(program, core)) for core in CORES.values())
    return stack <= MOST_STACK and _weights(program) <= most_weights


def _compact(program: Program, core: str) -> bool:
    """Whether to give up speed for heap. An M0's fast form takes up to three times as much."""
    return outgrows(program, core, MOST_FAST_BYTES)


def _weights(program: Program) -> int:
    return sum(stage.weight.size for stage in program.stages if isinstance(stage, Sums))
