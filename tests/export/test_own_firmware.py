"""What the library gives to firmware that a user builds: the self-test, the link and float conversions."""

import re
import subprocess

import numpy as np
import pytest

from export import c
from export.base.folder import publish
from export.c import library
from export.learner import choose
from export.program.units import NO_SAMPLE, Units
from export.quantise import quantise
from hil import bench
from tests.export.test_library import run
from tests.models import random_model
from tests.tools import SANITISED, STRICT, need

PLANT = random_model(name="plant", channels=3, lags=(0, 1), hidden=(6,), inputs=("x2",), states=2)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The sources of a model with an input and states, and their objects, by name."""
    need("cc")
    folder = tmp_path_factory.mktemp("plant")
    publish(folder, library.files(quantise(PLANT)))
    source = folder / "c/src"
    run("cc", "-std=c99", *STRICT, *SANITISED, "-O0", "-c", *source.glob("*.c"), cwd=folder)
    return source, {path.stem: path for path in folder.glob("*.o")}


def link(built, main, folder, **replaced):
    source, objects = built
    (folder / "main.c").write_text(main)
    files = (objects | replaced).values()
    run("cc", *STRICT, *SANITISED, f"-I{source}", folder / "main.c", *files, "-o", folder / "program")
    return folder / "program"


SELF_TEST = """
#include <stdio.h>
#include "plant_detector.h"
int main(void)
{
    static plant_detector_state state;
    printf("%d %d", plant_self_test(), plant_detector_test_in(&state));
}
"""


@pytest.mark.parametrize(
    ("name", "right", "wrong", "results"),
    [
        (None, "", "", "0 0"),
        ("plant", r"(bias\w*\[\d*\] FTK_ROM = \{\s*)(-?\d+)", r"\1\2 + 99999", "1 1"),
        ("ftk_adaptive", r">> (\d+)", r">> (\1 - 1)", "1 0"),
    ],
)
def test_the_self_test_passes_a_true_build_and_no_other(built, tmp_path, name, right, wrong, results):
    spoilt = {}
    if name:
        text, count = re.subn(right, wrong, (built[0] / f"{name}.c").read_text())
        assert count
        (tmp_path / "spoilt.c").write_text(text)
        run("cc", "-DFTK_PORTABLE", f"-I{built[0]}", "-c", "spoilt.c", cwd=tmp_path)
        spoilt[name] = tmp_path / "spoilt.o"
    assert run(link(built, SELF_TEST, tmp_path, **spoilt)) == results


def test_the_bench_verifies_and_times_the_plain_c_example(built, tmp_path):
    program = link(built, (built[0] / "../examples/host/main.c").read_text(), tmp_path)
    with subprocess.Popen([program], stdout=subprocess.PIPE, text=True) as firmware:
        try:
            port = firmware.stdout.readline().strip()
            result = bench.run(PLANT.examples[:400], quantise(PLANT), horizon=5, port=port)
        finally:
            firmware.kill()
    assert result.mismatches == 0 and result.cost.microseconds_per_sample > 0
    assert "of your own" in str(result.identity) and result.identity.inputs == 2


def test_a_learner_alone_passes_its_self_test_with_an_input(tmp_path):
    need("cc")
    publish(tmp_path, library.files(None, choose("rlms", 2, inputs=1)))
    (tmp_path / "main.c").write_text('#include "learner.h"\nint main(void) { return learner_self_test(); }\n')
    run("cc", *STRICT, "-Ic/src", "main.c", *tmp_path.glob("c/src/*.c"), cwd=tmp_path)
    run(tmp_path / "a.out")


def arm_program(folder, sources, main):
    """The symbols that a Cortex-M4F's linker keeps."""
    need("arm-none-eabi-gcc")
    (folder / "main.c").write_text(main)
    core = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
    flags = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections,-e,start", "-nostartfiles"]
    run("arm-none-eabi-gcc", *core, *flags, *STRICT, "main.c", *sources, cwd=folder)
    return run("arm-none-eabi-nm", folder / "a.out")


def test_a_program_pays_for_no_self_test_link_or_double_that_it_does_not_call(built, tmp_path):
    main = """
        #include "plant.h"
        #include "plant_real.h"
        plant_state state;
        float start(uint8_t channel, float value)
        {
            int32_t row[3] = {plant_from_float(channel, value), 0, 0};
            plant_push(&state, row);
            return plant_to_float(channel, row[0]);
        }"""
    kept = arm_program(tmp_path, [f"-I{built[0]}", *built[0].glob("*.c")], main)
    assert "ftk_predictor_push" in kept
    assert not re.search("self_test|replay|server|forecaster|__aeabi_d|2d\n", kept)


CONVERT = """
#include <stdio.h>
#include "signal_real.h"
int main(void)
{
    unsigned channel;
    float value;
    while (scanf("%u %f", &channel, &value) == 2) {
        int32_t sample = signal_from_float((uint8_t)channel, value);
        printf("%d %a\\n", sample, (double)signal_to_float((uint8_t)channel, sample));
    }
}
"""


def test_floats_convert_as_on_the_host(tmp_path):
    need("cc")
    units = Units(np.array([0, 101_325.37, 0]), np.array([20, 12, -40]))
    publish(tmp_path, c.units_sources("signal", units) | c.runtime_sources() | {"main.c": CONVERT})
    run("cc", *STRICT, *SANITISED, "main.c", cwd=tmp_path)
    spread = np.random.default_rng(0).normal(size=(200, 3)) * [100, 500, 1e19]
    edges = np.array([np.nan, np.inf, -np.inf, 3e38, 2.5 * 2.0**-20, 2048])[:, None].repeat(3, axis=1)
    values = np.vstack([spread + units.origin, edges]).astype(np.float32).astype(float)
    lines = "".join(f"{channel} {value!r}\n" for row in values.tolist() for channel, value in enumerate(row))
    printed = [line.split() for line in run(tmp_path / "a.out", input=lines).splitlines()]
    samples = np.array([int(sample) for sample, _ in printed]).reshape(-1, 3)
    back = np.array([float.fromhex(value) for _, value in printed]).reshape(-1, 3)

    wanted = units.encode(values)
    assert np.array_equal(samples[:, [0, 2]], wanted[:, [0, 2]]) and (samples[200] == NO_SAMPLE).all()
    # Where the origin is no float, the difference from it is rounded to 24 bits, and then to a sample.
    assert (np.abs(samples - wanted)[:, 1] <= 1 + np.abs(wanted[:, 1]) * 2.0**-23).all()
    np.testing.assert_allclose(back[:200], units.decode(samples[:200]), rtol=2**-23)


def test_a_signal_beyond_the_range_of_floats_gets_only_doubles():
    units = Units(np.zeros(1), np.array([200]))
    header = c.units_sources("tiny", units)["tiny_real.h"]
    assert "tiny_from_real" in header and "tiny_from_float" not in header
