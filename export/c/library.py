"""One C folder that is a library for Arduino, PlatformIO, CMake, ESP-IDF and Zephyr at once."""

import contextlib
import io
import re
import zipfile
import zlib
from functools import partial
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from export import c
from export.cost import predictor_bytes
from export.errors import UserError
from export.learner import METHODS, Settings, c_memory, choose, roles, selftest, switches
from export.program import Program
from export.protocol.description import Description

FOLDER = "c"
VERSION = "1.0.0"  # the manifests need one
# What an Uno has left for a forecaster beside Arduino's core and the stack. Less would shrink the default
# learner, whose stored checkpoints then no longer match.
UNO_RAM = 1240
LINK_RAM = 260  # of that, in the sketches that have the link

_FROM_TEMPLATES = (
    "README.md",
    "CMakeLists.txt",
    "library.properties",
    "library.json",
    "idf_component.yml",
    "zephyr/module.yml",
    *(f"examples/{sketch}/{sketch}.ino" for sketch in ("ForecastPin", "FlagAnomalies", "Monitor", "Bench")),
    "examples/host/main.c",
    "examples/pico-sdk/CMakeLists.txt",
    "examples/pico-sdk/main.c",
    "examples/esp-idf/CMakeLists.txt",
    "examples/esp-idf/sdkconfig.defaults",
    "examples/esp-idf/main/CMakeLists.txt",
    "examples/esp-idf/main/main.c",
    "examples/zephyr/CMakeLists.txt",
    "examples/zephyr/prj.conf",
    "examples/zephyr/main.c",
)


class _Kind(NamedTuple):
    """A forecaster that has a header of its own, named after its `prefix`."""

    prefix: str
    learner: Settings | None
    compact_learner: Settings | None  # for FTK_COMPACT, which is an AVR's default
    answer: selftest.Answer
    compact_answer: selftest.Answer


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
    learner = learner or choose(METHODS[0], len(program.channels) if program else 1, program=program)
    channels, inputs = roles(program, learner)
    if program:
        kinds = [_kind(f"{name}_learner", program, learner), _kind(f"{name}_detector", program, None)]
    else:
        kinds = [_kind(name, None, learner)]
    fields = _sampling(dt) | {
        "program": program,
        "channels": channels,
        "inputs": inputs.bit_count(),
        "kinds": kinds,
        "c_memory": partial(c_memory, program),
        "linked_learner": _for_uno(learner, program, UNO_RAM - LINK_RAM),
        "learning": kinds[0].prefix,
        "ranges": np.array(selftest.ranges(program, channels)),
        "description": Description.of(program, channels, inputs).pack().decode(),
        "bench_command": f"python -m hil {'DIR ' if program else ''}--port PORT --data FILE",
        "summary": f"The {'trained' if program else 'self-taught'} time-series forecaster {name}.",
        "version": VERSION,
    }
    sources = _stamped(c.runtime_sources() | link_sources(), switches(program, learner))
    sources |= c.model_sources(program, compact) if program else {}
    for kind in kinds:
        sources[f"{kind.prefix}.h"] = c.render("library/forecaster.h", name, kind=kind, **fields)
    for part in ("link.h", "self_test.c"):
        sources[f"{name}_{part}"] = c.render(f"library/{part}", name, **fields)
    library = {f"src/{source}": text for source, text in sources.items()}
    compiled = [path for path in library if path.endswith(".c")]
    headers = sorted({f"{name}.h", f"{name}_link.h", *(f"{kind.prefix}.h" for kind in kinds)})
    for path in _FROM_TEMPLATES:
        library[path] = c.render(f"library/{path}", name, sources=compiled, headers=headers, **fields)
    return {
        **{f"{FOLDER}/{path}": text for path, text in library.items()},
        f"{name}-arduino.zip": _zipped(f"Foretick_{name}", library),
    }


def link_sources() -> dict[str, str]:
    """The server, the stream and the self-test, by file name."""
    found = sorted((resources.files("device") / "link").iterdir(), key=lambda source: source.name)
    return {source.name: source.read_text("utf-8") for source in found if source.name.endswith((".c", ".h"))}


def _kind(prefix: str, program: Program | None, learner: Settings | None) -> _Kind:
    smaller = _for_uno(learner, program) if learner else None
    answers = selftest.answers(program, learner), selftest.answers(program, smaller, compact=True)
    return _Kind(prefix, learner, smaller, *(both.whole for both in answers))


def _stamped(runtime: dict[str, str], parts: dict[str, int]) -> dict[str, str]:
    """The runtime, with symbols and include guards that no other version of it has.

    `parts` says which of its parts a small AVR keeps.
    """
    whole = "".join(runtime.values())
    stamp = f"{zlib.crc32(whole.encode()):08X}"
    symbols = re.findall(r"^FTK_SHARED[\w *]*\b(ftk_\w+) ?[(\[=]", whole, re.MULTILINE)
    stamped = {}
    for name, text in runtime.items():
        guarded = re.sub(r"\bFTK_(\w+_)?H\b", rf"\g<0>_{stamp}", text)
        # Some builds have a macro in place of a function, and that must replace the stamp's.
        stamped[name] = re.sub(rf"#define ({'|'.join(symbols)})\(", r"#undef \1\n\g<0>", guarded)
    preface = c.render("library/stamp.h", "ftk", stamp=stamp, parts=parts, symbols=dict.fromkeys(symbols))
    return stamped | {"ftk.h": preface + stamped["ftk.h"]}


def _for_uno(learner: Settings, program: Program | None, ram: int = UNO_RAM) -> Settings:
    """The learner, shrunk to fit an Uno if it has the default size and a small enough one exists."""
    usual = partial(choose, learner.method, learner.channels, program=program, inputs=learner.inputs)
    window = predictor_bytes(program) if program else 0
    if learner == usual():
        with contextlib.suppress(UserError):
            return usual(ram=ram - window, compact=True)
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
