"""The same network for each peer. Their code comes from their PyPI packages when the benchmark runs.

Where there is a choice it goes the peer's way. Fixed-point formats are the finest that hold the examples,
with no proof against overflow. ELU is a table, not a call to libm, and outputs are not clipped.
"""

import functools
import subprocess
import sys
import tarfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from benchmarks.kernels.contender import Contender
from export.compilers import cache
from export.model import Dense, Floats, Model, Monomials

CMSIS = "cmsisdsp==1.10.3"
_C = Path(__file__).with_name("c")


@dataclass(frozen=True)
class Word:
    name: str
    c: str
    bits: int  # 0 for float
    table_bits: int  # ELU's table has 2^table_bits segments to a unit
    product: str
    routines: tuple[str, ...]  # CMSIS-DSP's ways to multiply a matrix by a vector

    def encode(self, values: Floats, integer_bits: int = 0) -> np.ndarray:
        if not self.bits:
            return values.astype(np.float32)
        top = 2 ** (self.bits - 1)
        return np.clip(np.rint(np.ldexp(values, -integer_bits) * top), -top, top - 1).astype(
            f"i{self.bits // 8}"
        )


Q15 = Word("q15", "int16_t", 16, 5, "{} * {} >> 15", ("mat_vec_mult", "mat_mult_fast", "dot_prod"))
Q31 = Word("q31", "int32_t", 32, 8, "(int32_t)((int64_t){} * {} >> 32) * 2", Q15.routines)
F32 = Word("f32", "float", 0, 8, "{} * {}", ("mat_vec_mult", "mat_mult", "dot_prod"))


def cmsis(
    model: Model, inputs: Floats, word: Word, inlined: bool, routine: str, build: tuple[str, ...]
) -> Contender:
    """`inlined` compiles the routine into the network, with its sizes, as link-time optimisation might."""
    function = f"arm_{routine}_{word.name}"
    group = "BasicMathFunctions" if routine == "dot_prod" else "MatrixFunctions"
    source = str(_cmsis_folder() / "Source" / group / f"{function}.c")
    header = "dsp/basic_math_functions.h" if routine == "dot_prod" else "dsp/matrix_functions.h"
    network = _network(model, inputs, word, function, [source if inlined else header], build)
    library = {} if inlined else {"routine.c": f'#include "{source}"\n'}
    includes = tuple(f"-I{_cmsis_folder() / folder}" for folder in ("Include", "PrivateInclude"))
    return replace(network, sources=network.sources | library | _libc(), build=build + includes)


def plain(model: Model, inputs: Floats, build: tuple[str, ...]) -> Contender:
    """Two nested loops a layer, of constant length."""
    return _network(model, inputs, F32, "loops", [], build)


def emlearn(model: Model, inputs: Floats, build: tuple[str, ...]) -> Contender:
    """It has no ELU, so it gets ReLU, which is cheaper, and is judged against that network."""
    from emlearn import includedir, net

    layers = [replace(layer, activation=layer.activation and "relu") for layer in _dense(model)]
    code = net.c_generate_net_loadable(  # its only strategy for regression
        [layer.activation or "identity" for layer in layers],
        [layer.weight.T for layer in layers],
        [layer.bias for layer in layers],
        prefix="net",
    )
    body = f"eml_net_regress(&net, x, {model.widths[0]}, y, {model.widths[-1]});"
    sources = {"network.c": f"{code}\nvoid pass(const float *x, float *y) {{ {body} }}\n"}
    expected = functools.reduce(lambda values, layer: layer(values), layers, inputs)
    label, flags = f"ReLU, {' '.join(build)}", (*build, f"-I{includedir}")
    return Contender(label, sources | _libc(), "pass", flags, F32.encode(inputs), 1.0, expected)


def _dense(model: Model) -> list[Dense]:
    return [layer for layer in model.layers if isinstance(layer, Dense)]


def _network(
    model: Model, inputs: Floats, word: Word, routine: str, headers: list[str], build: tuple[str, ...]
) -> Contender:
    first = model.layers[0]
    values = first(inputs) if isinstance(first, Monomials) else inputs
    tables: dict[str, np.ndarray] = {}
    layers: list[dict[str, Any]] = []
    value_bits, lowest = 0, 0.0  # "bits" here are those before the binary point
    for number, layer in enumerate(_dense(model)):
        products, values = values @ layer.weight.T, layer(values)
        sums = products + layer.bias
        sum_bits = max(
            _integer_bits(layer.weight) + value_bits, *map(_integer_bits, (products, sums, layer.bias))
        )
        sum_bits = max(sum_bits, 0)
        tables[f"weight{number}"] = word.encode(layer.weight, sum_bits - value_bits)
        tables[f"bias{number}"] = word.encode(layer.bias, sum_bits)
        value_bits = max(_integer_bits(values), 0)
        formats = {"sum_bits": sum_bits, "gain_bits": sum_bits - value_bits}
        layers.append({"shape": layer.weight.shape, "activation": layer.activation, **formats})
        lowest = min(lowest, sums.min()) if layer.activation == "elu" else lowest
    if lowest:
        step = 2.0**-word.table_bits
        tables["elu"] = word.encode(np.expm1(np.arange(0, lowest - step, -step)))
    text = _template().render(
        word=word,
        routine=routine,
        headers=headers,
        tables={name: table.ravel().tolist() for name, table in tables.items()},
        layers=layers,
        inputs=model.widths[0],
        width=max(model.widths[1:]),
        pairs=first.pairs.tolist() if isinstance(first, Monomials) else [],
    )
    unit = 2.0 ** (sum_bits + 1 - word.bits) if word.bits else 1.0
    label = f"{routine}, {' '.join(build)}"
    return Contender(label, {"network.c": text}, "pass", build, word.encode(inputs), unit, values)


def _integer_bits(values: Floats) -> int:
    return int(np.frexp(np.abs(values).max() * 1.01)[1])


@functools.cache
def _template() -> jinja2.Template:
    return jinja2.Template(
        (_C / "network.c.j2").read_text(), trim_blocks=True, undefined=jinja2.StrictUndefined
    )


def _libc() -> dict[str, str]:
    headers = dict.fromkeys(["string.h", "math.h", "stdio.h", "stdlib.h"], '#include "libc.h"\n')
    return headers | {name: (_C / name).read_text() for name in ("libc.h", "memory.c", "cmsis_compiler.h")}


@functools.cache
def _cmsis_folder() -> Path:
    def fetch(folder: Path) -> None:
        options = ["--quiet", "--no-deps", "--no-binary", "cmsisdsp", "--no-build-isolation"]
        subprocess.run([sys.executable, "-m", "pip", "download", *options, CMSIS], cwd=folder, check=True)
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
        (folder / CMSIS.replace("==", "-")).rename(folder / "cmsis")

    return cache.cached(CMSIS, fetch) / "cmsis"
