import numpy as np
import pytest

from benchmarks import probe
from export import c, cost
from export.quantise.chain import compile_chain
from export.quantise.precision import HALF_WORDS, HIGH_WORDS, TWO_LIMBS
from tests.export.shapes import hard_windows
from tests.export.test_kernels import GCC, build
from tests.models import random_model
from tests.tools import need

# The portable C's figures were fitted on other shapes.
MODELS = {
    "network": random_model(2, (19, 9), lags=(0, 3, 7), steps=4, skip=True),
    "polynomial": random_model(4, (), degree=4),
}


@pytest.fixture(scope="module", params=[HALF_WORDS, HIGH_WORDS, TWO_LIMBS], ids=["16", "32", "exact"])
def programs(request):
    return {name: compile_chain(model, request.param) for name, model in MODELS.items()}


@pytest.mark.parametrize(
    ("core", "compact"), [(core, compact) for core in GCC for compact in (False, True)[: 1 + (core != "avr")]]
)
@pytest.mark.parametrize("shape", MODELS)
def test_the_estimate_is_within_a_tenth_of_the_emulated_core(core, compact, shape, programs):
    program = programs[shape]
    built = build(program, core, compact=compact)
    call = built.call("model_pass", hard_windows(program)[2].astype(np.int32), np.zeros(16, np.int32))
    estimate = cost.estimate(program, core, compact=compact)
    assert estimate.instructions == pytest.approx(call.instructions, rel=0.1)
    assert estimate.cycles == pytest.approx(call.cycles, rel=0.1)
    assert estimate.flash == pytest.approx(built.flash, rel=0.1)


WHOLE_PASS = """
#include "model.inc"
void whole_pass(int32_t *window) { pass(window, window + DEPTH * WIDTH); }
"""
MOVING = {
    "shared": random_model(3, (2,), range(60), 12, None, shared=True, relative=("x1", "x2", "x3")),
    "relative": random_model(2, (), range(12), 4, relative=("x1",)),
    "state": random_model(2, (6,), inputs=("x1",), states=4, skip=True),
}


@pytest.mark.parametrize("core", GCC)
@pytest.mark.parametrize(
    ("shape", "precision"), [("shared", HALF_WORDS), ("relative", HALF_WORDS), ("state", TWO_LIMBS)]
)
def test_the_estimate_counts_gathering_and_scattering(core, shape, precision):
    need(GCC[core])
    program = compile_chain(MOVING[shape], precision)
    sources = {name: text for name, text in c.runtime_sources().items() if name.endswith((".h", "fixed.c"))}
    sources |= c.model_sources(program, only=core) | {"whole.c": WHOLE_PASS}
    sources["model.inc"] = sources.pop("model.c")
    memory = np.zeros((program.depth + program.steps) * program.width, np.int32)
    call = probe.build(sources, core, ["whole_pass"], "gcc").call("whole_pass", memory)
    estimate = cost.estimate(program, core)
    assert estimate.instructions == pytest.approx(call.instructions, rel=0.15)
    assert estimate.cycles == pytest.approx(call.cycles, rel=0.15)
