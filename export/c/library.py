"""One C folder that is a library for Arduino, PlatformIO, CMake, ESP-IDF and Zephyr at once."""

import contextlib
import io
import re
import zipfile
import zlib
from typing import Any

from export import c
from export.cost import predictor_bytes
from export.errors import UserError
from export.learner import METHODS, Settings, c_memory, choose
from export.program import Program

FOLDER = "c"
VERSION = "1.0.0"  # the manifests need one
UNO_RAM = 1100  # what an Uno has left beside Arduino's core and the stack

_FROM_TEMPLATES = (
    "README.md",
    "CMakeLists.txt",
    "library.properties",
    "library.json",
    "idf_component.yml",
    "zephyr/module.yml",
    "examples/ForecastPin/ForecastPin.ino",
    "examples/FlagAnomalies/FlagAnomalies.ino",
)


def files(
    program: Program | None,
    learner: Settings | None = None,
    name: str = "learner",
    dt: float | None = None,
    compact: bool = False,
) -> dict[str, bytes | str]:
    """The folder, and the same again as Arduino's zip.

    Without a `program` it holds the `learner` alone, under `name`. The sketches sample every `dt` seconds.
    """
    name = c.identifier(program.name if program else name)
    learning = f"{name}_learner" if program else name
    learner = learner or choose(METHODS[0], len(program.channels) if program else 1, corrects=bool(program))
    sources = _stamped(c.runtime_sources()) | (c.model_sources(program, compact) if program else {})
    fields = _sampling(dt) | {
        "program": program,
        "learning": learning,
        "learner": learner,
        "c_memory": c_memory,
        "avr_learner": _for_uno(learner, program),
        "sources": [f"src/{source}" for source in sources if source.endswith(".c")],
        "summary": f"The {'trained' if program else 'self-taught'} time-series forecaster {name}.",
        "version": VERSION,
    }
    sources[f"{learning}.h"] = c.render("library/learner.h", name, **fields)
    library = {f"src/{source}": text for source, text in sources.items()}
    for path in _FROM_TEMPLATES:
        library[path] = c.render(f"library/{path.rpartition('/')[2]}", name, **fields)
    return {
        **{f"{FOLDER}/{path}": text for path, text in library.items()},
        f"{name}-arduino.zip": _zipped(f"Foretick_{name}", library),
    }


def _stamped(runtime: dict[str, str]) -> dict[str, str]:
    """The runtime, with symbols and include guards that no other version of it has."""
    whole = "".join(runtime.values())
    stamp = f"{zlib.crc32(whole.encode()):08X}"
    symbols = re.findall(r"^FTK_SHARED[\w *]*\b(ftk_\w+) ?[(\[=]", whole, re.MULTILINE)
    guarded = {name: re.sub(r"\bFTK_(\w+_)?H\b", rf"\g<0>_{stamp}", text) for name, text in runtime.items()}
    preface = c.render("library/stamp.h", "ftk", stamp=stamp, symbols=dict.fromkeys(symbols))
    return guarded | {"ftk.h": preface + guarded["ftk.h"]}


def _for_uno(learner: Settings, program: Program | None) -> Settings:
    """The learner, shrunk to fit an Uno if it has the default size and a small enough one exists."""
    method, channels, corrects = learner.method, learner.channels, bool(program)
    window = predictor_bytes(program) if program else 0
    if learner == choose(method, channels, corrects=corrects):
        with contextlib.suppress(UserError):
            return choose(method, channels, ram=UNO_RAM - window, program=program, compact=True)
    return learner


def _sampling(dt: float | None) -> dict[str, Any]:
    """A sketch's clock and period. Arduino's clocks wrap at 2^32."""
    seconds = dt or 0.1
    clock, rate = ("micros", 1e6) if seconds < 1000 else ("millis", 1e3)
    period = min(max(round(seconds * rate), 1), 2**32 - 1000)
    return {"clock": clock, "period": period, "timed": dt is not None and abs(period / rate - dt) < dt / 100}


def _zipped(folder: str, library: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in library.items():
            member = zipfile.ZipInfo(f"{folder}/{path}")  # its date is fixed, so equal files give equal bytes
            member.external_attr = 0o100644 << 16
            archive.writestr(member, text, zipfile.ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()
