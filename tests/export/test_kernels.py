import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from export import c, kernels, reference
from export.model import Dense
from export.quantise import quantise
from hil import probe
from tests.export.shapes import hard_windows, programs
from tests.models import random_model
from tests.tools import STRICT, need

GCC = {
    "cortex-m4": "arm-none-eabi-gcc",
    "cortex-m0": "arm-none-eabi-gcc",
    "rv32im": "riscv64-unknown-elf-gcc",
}
GCC["avr"] = "avr-gcc"


def build(program, core, compiler="gcc", flags=()):
    need(GCC[core])
    sources = {name: text for name, text in c.runtime_sources().items() if name.endswith((".h", "layers.c"))}
    sources |= c.model_sources(program)
    return probe.build(sources, core, entries=["model_pass"], compiler=compiler, flags=[*STRICT, *flags])


def check(program, built, every=1):
    """The probe also fails on a clobbered register, an overrun array or an access below the stack pointer."""
    windows = hard_windows(program)[::every]
    for window, expected in zip(
        windows, reference.evaluate(program, windows[:, program.offsets]), strict=True
    ):
        rows = np.zeros(len(expected), np.int32)
        call = built.call("model_pass", window.astype(np.int32), rows)
        assert rows.tolist() == expected.tolist()
    return call


def magnified(model, *gains):
    pairs = zip(model.layers, gains, strict=True)
    return dataclasses.replace(
        model, layers=tuple(Dense(a.weight * g, a.bias * g, a.activation) for a, g in pairs)
    )


@pytest.mark.parametrize("core", GCC)
@settings(max_examples=20)
@given(program=programs(), level=st.sampled_from(["-O0", "-O2", "-Os"]))
def test_kernels_match_the_reference_on_any_shape(core, program, level):
    check(program, build(program, core, flags=[level]))


@pytest.mark.parametrize("core", kernels.CORES)
@settings(max_examples=6)
@given(program=programs())
def test_kernels_match_the_reference_under_clang_too(core, program):
    check(program, build(program, core, "zig"), every=3)


EDGES = {
    "long window": (random_model(2, (7,), range(300), steps=4, skip=True), (16, 32)),
    "sparse window": (random_model(3, (), range(0, 1000, 37), steps=2), (16, 32)),
    "values out of reach": (random_model(1, (1100, 2, 1000, 3)), (16, 32)),
    "many monomials": (random_model(3, (), degree=17), (16, 32)),
    "outputs that saturate": (magnified(random_model(3, (8,), steps=3), 1, 900), (16, 32)),
    "the largest weights": (magnified(random_model(4, ()), 12_000), (16, 32)),
    "the smallest weights": (magnified(random_model(2, (3,)), 1e-9, 1e-9), (16, 32)),
    "sums that use their lowest bits": (
        magnified(random_model(9, (120, 5), activation="tanh"), 1, 9, 1),
        (32,),
    ),
}


@pytest.mark.parametrize("core", kernels.CORES)
@pytest.mark.parametrize("edge", EDGES)
def test_kernels_match_the_reference_at_the_edges(edge, core):
    model, widths = EDGES[edge]
    for bits in widths:
        program = quantise(model, bits)
        check(program, build(program, core), every=2)


@pytest.mark.parametrize("core", kernels.CORES)
@pytest.mark.parametrize("bits", [16, 32])
def test_kernels_assemble_under_clang_and_know_their_stack(core, bits):
    program = quantise(random_model(2, (13, 70, 7), lags=(0, 1, 4), steps=7, degree=2, skip=True), bits)
    call = check(program, build(program, core, "zig"))
    assert 0 <= call.stack - kernels.stack_bytes(program, core) <= 16


@pytest.mark.parametrize(
    ("core", "bits", "most"),
    [("cortex-m4", 16, 2200), ("cortex-m0", 16, 6200), ("cortex-m4", 32, 4000), ("cortex-m0", 32, 25_000)],
)
def test_the_papers_network_runs_on_a_kernel_by_default(core, bits, most):
    program = quantise(random_model(seed=1), bits)
    call = build(program, core).call(
        "model_pass", np.array([5, -9, 7], np.int32) << bits - 6, np.zeros(3, np.int32)
    )
    assert call.instructions <= most
