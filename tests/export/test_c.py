import dataclasses
import io
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

from export import c, reference
from export.program.units import LARGEST, NO_SAMPLE, Units
from export.quantise import quantise
from tests.export.shapes import programs
from tests.models import random_model
from tests.tools import SANITISED, STRICT, need

DRIVER = (Path(__file__).parent / "driver.c").read_text()
PREDICTOR = ("ftk_predictor.c", "ftk_layers.c")


def write(folder, *sources):
    folder.mkdir(exist_ok=True)
    for name, text in {k: v for part in (c.runtime_sources(), *sources) for k, v in part.items()}.items():
        (folder / name).write_text(text)


def build(folder, *arguments, compiler=("gcc", "-std=c99", "-pedantic")):
    need(compiler[0])
    subprocess.run([*compiler, *STRICT, *SANITISED, *arguments, "-o", "program"], cwd=folder, check=True)
    return folder / "program"


@settings(max_examples=12)
@given(programs())
def test_c_matches_the_reference_on_any_samples(program):
    rng, channels, horizon = np.random.default_rng(0), len(program.channels), 19
    samples = rng.integers(program.scaling.low, program.scaling.high, (60, channels))
    wild = rng.random(samples.shape) < 0.2
    samples[wild] = rng.choice([NO_SAMPLE, LARGEST, -LARGEST, 0], wild.sum())
    with tempfile.TemporaryDirectory() as name:
        write(Path(name), c.model_sources(program), {"driver.c": DRIVER})
        command = [build(Path(name), "driver.c", "model.c", *PREDICTOR), str(horizon)]
        printed = subprocess.check_output(command, input=samples.astype("i4").tobytes())

    predictor, row, expected = reference.Predictor(program), [0] * channels, []
    for sample in samples.tolist():
        expected.append([predictor.push(sample)])
        for _ in range(horizon):
            predictor.next(row)
            expected[-1] += row
    assert np.loadtxt(io.BytesIO(printed), np.int64).tolist() == expected


def test_two_exported_folders_link_into_one_cpp_program(tmp_path):
    expected = []
    for name, bits in (("int", 16), ("a*/b", 32)):
        program = quantise(random_model(1, (5,), name=name), bits)
        program = dataclasses.replace(program, channels=('*/ #error "??/\n',))
        write(tmp_path / c.identifier(name), c.model_sources(program))
        expected.append(reference.forecast(program, np.zeros((1, 1, 1), np.int64), 1).item())
    sources = [f"{name}/{file}" for name in ("int", "a_b") for file in (f"{name}.c", *PREDICTOR)]
    (tmp_path / "main.cpp").write_text(
        """#include <cstdio>
        #include "int/int.h"
        #include "a_b/a_b.h"
        int main() {
            int_state a; a_b_state b; int32_t zero = 0, x, y;
            int_init(&a); int_push(&a, &zero); int_forecast(&a, 1, &x);
            a_b_init(&b); a_b_push(&b, &zero); a_b_forecast(&b, 1, &y);
            std::printf("%d %d", x, y);
        }"""
    )
    printed = subprocess.check_output(build(tmp_path, "main.cpp", *sources, compiler=("g++",)))
    assert [int(word) for word in printed.split()] == expected


@pytest.mark.parametrize(
    "compiler",
    [
        "g++ -x c++",
        "clang -std=c99 --target=thumbv7em-none-eabi",
        "clang -std=c99 --target=riscv32-none-elf",
        "arm-none-eabi-g++ -x c++ -mcpu=cortex-m0",
    ],
)
def test_every_source_is_clean_for_a_pedantic_compiler(tmp_path, compiler):
    need(compiler.split()[0])
    write(tmp_path, c.model_sources(quantise(random_model(), 16)))
    command = [*compiler.split(), "-pedantic", "-ffreestanding", *STRICT, "-c", *tmp_path.glob("*.c")]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_a_model_needs_no_float_heap_library_or_writable_global(tmp_path):
    need("arm-none-eabi-gcc")
    write(tmp_path, c.model_sources(quantise(random_model(degree=2, hidden=(4,)), 32)))
    flags = ["-mcpu=cortex-m0", "-Os", "-ffreestanding", "-DFTK_PORTABLE", "-nostdlib", "-r"]
    subprocess.run(
        ["arm-none-eabi-gcc", *flags, "model.c", *PREDICTOR, "-o", "all.o"], cwd=tmp_path, check=True
    )
    symbols = re.findall(
        r"(\w) (\S+)\n", subprocess.check_output(["arm-none-eabi-nm", tmp_path / "all.o"], text=True)
    )
    assert {name for kind, name in symbols if kind == "U"} <= {"__aeabi_lmul"}
    assert {kind.upper() for kind, _ in symbols} <= set("URTW")


@pytest.mark.parametrize(("low", "high"), [(0, 4095), (-0.002, 0.001), (101200, 101400), (-3e12, 5e12)])
def test_units_convert_in_c_as_on_the_host(tmp_path, low, high):
    units = Units.covering(np.array([0.0, low]), np.array([1.0, high]))
    values = np.append(np.linspace(1.5 * low - high / 2, 1.5 * high - low / 2, 9), [1e300, -1e300, np.nan])
    whole = np.rint(np.clip(values[:-1], -LARGEST, LARGEST))
    lines = [f"show(s_from_real(1, {value!r}));".replace("nan", "NAN") for value in values.tolist()]
    lines += [f"show(s_from_whole(1, {value:.0f}));" for value in whole]
    lines += ["show(s_to_whole(1, 123456789)); show(s_from_real(1, s_to_real(1, 123456789)));"]
    lines += ["show(s_from_whole(1, FTK_NO_SAMPLE)); show(s_to_whole(1, FTK_NO_SAMPLE));"]
    main = '#include <math.h>\n#include <stdio.h>\n#include "s_real.h"\n#define show(x) printf("%d ", x)\n'
    write(tmp_path, c.units_sources("s", units), {"main.c": f"{main}int main(void) {{ {''.join(lines)} }}\n"})
    printed = [int(word) for word in subprocess.check_output(build(tmp_path, "main.c")).split()]
    assert printed[-2:] == [NO_SAMPLE] * 2
    assert printed[:-4] == units.encode(np.concatenate([values, whole])[:, None])[:, 1].tolist()
    assert printed[-4:-2] == [min(round(units.decode(np.array([0, 123456789]))[1]), LARGEST), 123456789]


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("Mackey-Glass", "mackey_glass"),
        ("Température 2", "temperature_2"),
        ("2024", "my_2024"),
        ("signal", "my_signal"),
        ("温度", "model"),
    ],
)
def test_a_name_becomes_a_prefix_that_hides_no_header(name, prefix):
    assert c.identifier(name) == prefix
