"""The whole exported library on an Xtensa, which runs only portable C."""

import pytest

from benchmarks import xtensa
from export.c import library
from export.learner import choose
from export.quantise import quantise
from tests.models import laid_out
from tests.tools import STRICT, need

MAIN = '#include "model.h"\nint main(void) { return model_self_test() ? 1 : 42; }\n'


@pytest.mark.parametrize(("layout", "bits", "method"), [("plant", 32, "adaptive"), ("shared", 16, "rlms")])
def test_model_learner_and_detector_pass_the_self_test(layout, bits, method):
    need("xtensa-lx106-elf-gcc", "qemu-system-xtensa")
    program = quantise(laid_out(layout), bits)
    files = library.files(program, choose(method, len(program.channels), program=program))
    sources = {name.removeprefix("c/src/"): text for name, text in files.items() if name.startswith("c/src/")}
    assert xtensa.run(sources | {"main.c": MAIN}, ["-Os", *STRICT])[0] == 42
