"""The C back end: a model's header and source, and the runtime that they need."""

import re
import unicodedata
from dataclasses import astuple
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from device.cores import CORES
from export import kernels
from export.kernels import avr
from export.program import Program, Sums
from export.program.units import LARGEST, Units
from export.reference import sample_range

# A header with one of these names would hide the standard one, or one that most projects have.
TAKEN = re.compile(
    r"ftk.*|std.*|foretick|arduino|main|board|config|adc|alloca|assert|complex|ctype|endian|errno"
    r"|features|fenv|float|inttypes|limits|locale|math|memory|sched|setjmp|signal|strings?|threads|time|unistd|wchar"
)


def identifier(name: str) -> str:
    """A model's name as the prefix of its files and symbols."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    word = "_".join(re.findall(r"[a-z0-9]+", plain))[:40].rstrip("_") or "model"
    return f"my_{word}" if word[0].isdigit() or TAKEN.fullmatch(word) else word


def runtime_sources() -> dict[str, str]:
    sources = sorted((files("device") / "src").iterdir(), key=lambda source: source.name)
    return {
        source.name: source.read_text("utf-8") for source in sources if source.name.endswith((".c", ".h"))
    }


def model_sources(program: Program, compact: bool = False, only: str | None = None) -> dict[str, str]:
    """The files of one model. The `compact` form gives up speed for flash.

    A build for `only` one core is spared the other cores' kernels, and one for "portable" all of them.
    """
    name, scaling = identifier(program.name), program.scaling
    low, high = map(program.units.decode, sample_range(program))
    sums = [stage for stage in program.stages if isinstance(stage, Sums)]
    wanted = [core.kernels for core in CORES.values() if only in (None, core.name)]
    return {
        f"{name}.h": render(
            "model.h", name, program=program, ranges=zip(program.channels, low, high, strict=True)
        ),
        f"{name}.c": render(
            "model.c",
            name,
            program=program,
            shape="-".join(str(width) for width in [program.reads, *(len(stage.bias) for stage in sums)]),
            offsets=program.offsets if program.offsets[-1] >= program.reads else None,
            runs=_runs(program),
            scaling=np.transpose([*astuple(scaling)[:-1], 62 - program.bits - scaling.shift]).tolist(),
            compact=compact,
            kernels=[kernels.kernel(program, core, compact) for core in kernels.CORES if core in wanted],
            avr_kernel=kernels.kernel(program, "avr") if "avr" in wanted else None,
            avr=avr,
        ),
    } | units_sources(name, program.units)


def _runs(program: Program) -> list[tuple[int, int, int]]:
    """For each column that a program gathers from: the column, its first tap, and the number of its taps."""
    found = np.unique(program.read[:, 1], return_index=True, return_counts=True)
    return list(zip(*(part.tolist() for part in found), strict=True))


def units_sources(name: str, units: Units) -> dict[str, str]:
    """Headers that convert a signal's own units: one in integers, and an optional one in floating point."""
    whole = bool(((units.origin % 1 == 0) & (np.abs(units.origin) <= LARGEST)).all())
    origins = (units.origin.astype(np.int64) if whole else units.origin).tolist()
    return {
        f"{name}_units.h": render(
            "units.h", name, origins=origins, whole=whole, fraction_bits=units.fraction_bits.tolist()
        ),
        f"{name}_real.h": render("real.h", name, units=units),
    }


def render(template: str, name: str, **fields: Any) -> str:
    return _templates().get_template(f"{template}.j2").render(name=name, NAME=name.upper(), **fields)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("export.c"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"text": quoted, "array": _array, "by_channel": _by_channel}
    return templates


def quoted(text: str) -> str:
    """A string literal that is safe inside a comment too."""
    safe = re.compile(rb"[A-Za-z0-9 _.,:;()\[\]+=<>#%&^-]")
    return (
        '"'
        + "".join(
            chr(byte) if safe.match(bytes([byte])) else f"\\{byte:03o}"
            for byte in text.encode(errors="replace")
        )
        + '"'
    )


def _array(values: np.ndarray) -> str:
    # C reads -2147483648 as the negative of a number too large for 32 bits.
    numbers = ["INT32_MIN" if value == -(2**31) else str(value) for value in np.ravel(values).tolist()]
    across = 112 // (max(map(len, numbers)) + 2)
    return (
        "{\n"
        + "".join(f"    {', '.join(numbers[i : i + across])},\n" for i in range(0, len(numbers), across))
        + "}"
    )


def _by_channel(values: list[float]) -> str:
    choices = "".join(
        f"(channel) == {c} ? {value!r} : " for c, value in enumerate(values) if value != values[-1]
    )
    return f"({choices}{values[-1]!r})"
