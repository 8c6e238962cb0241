import dataclasses
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import portable, probe
from device.cores import CORES
from export import bundle, c, kernels, reference
from export.model import Dense, Monomials
from export.quantise import quantise
from export.quantise.chain import compile_chain
from export.quantise.precision import (
    FINE_HIGH_WORDS,
    HALF_WORDS,
    HIGH_WORDS,
    PRECISIONS,
    THREE_LIMBS,
    TWO_LIMBS,
)
from tests.export.shapes import hard_windows, programs
from tests.models import random_model
from tests.tools import STRICT, need

GCC = {core: CORES[core].gcc.split()[0] for core in ("cortex-m4", "cortex-m0", "rv32im", "avr")}


def build(program, core, compiler="gcc", flags=(), compact=False):
    need(GCC[core])
    sources = {name: text for name, text in c.runtime_sources().items() if name.endswith((".h", "layers.c"))}
    sources |= c.model_sources(program, compact, only=core)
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


@pytest.mark.parametrize("core", kernels.CORES)
@settings(max_examples=12)
@given(program=programs(degrees=False))
def test_compact_kernels_match_the_reference(core, program):
    check(program, build(program, core, compact=True), every=2)


@pytest.mark.parametrize("core", kernels.CORES)
@settings(max_examples=10)
@given(seed=st.integers(0, 999), steps=st.integers(1, 8), precision=st.sampled_from(list(PRECISIONS)))
def test_kernels_form_products_of_any_values_with_few_registers(core, seed, steps, precision):
    rng, count = np.random.default_rng(seed), 20 + seed % 30
    pairs = rng.integers(0, 5 + np.arange(count)[:, None], (count, 2))
    layers = Monomials(pairs), Dense(rng.normal(0, 0.05, (steps, 5 + count)), np.zeros(steps))
    model = random_model(1, (), range(5), steps, precision=precision)
    program = quantise(dataclasses.replace(model, layers=layers))
    check(program, build(program, core), every=2)


@pytest.mark.parametrize("core", GCC)
@pytest.mark.parametrize("version", ["v1", "v2"])
def test_kernels_run_the_programs_that_users_stored(core, version):
    program = bundle.load_program(Path(__file__).parent / "fixtures" / version)
    program = dataclasses.replace(program, name="model")
    check(program, build(program, core))


@pytest.mark.parametrize("core", kernels.CORES)
@pytest.mark.parametrize("precision", [HALF_WORDS, HIGH_WORDS], ids=lambda precision: precision.name)
def test_kernels_clip_sums_where_a_tables_ends_slope(core, precision):
    program = compile_chain(random_model(hidden=(9,)), precision)
    first, last = program.stages
    table = first.table.copy()
    table[[0, -1]] = table[[2, -3]] - (precision is HALF_WORDS)
    first = dataclasses.replace(
        first, table=table, bias=first.bias + (np.arange(9) % 3 - 1 << first.shift - 1)
    )
    assert program.stages[0].flat_ends and not first.flat_ends
    program = dataclasses.replace(program, stages=(first, last))
    check(program, build(program, core))


EACH_SUM = (HALF_WORDS, HIGH_WORDS, TWO_LIMBS)
EDGES = {
    "long window": (random_model(2, (7,), range(300), steps=4, skip=True), EACH_SUM),
    "sparse window": (random_model(3, (), range(0, 1000, 37), steps=2), EACH_SUM),
    "values out of reach": (random_model(1, (1100, 2, 1000, 3)), EACH_SUM),
    "too wide to write out": (random_model(2, (131, 97), activation="relu"), EACH_SUM[:2]),
    "many monomials": (random_model(3, (), degree=17), EACH_SUM),
    "as many monomials as fuse": (random_model(3, (), degree=12), EACH_SUM),
    "outputs that saturate": (magnified(random_model(3, (8,), steps=3), 1, 900), EACH_SUM),
    "the largest weights": (magnified(random_model(4, ()), 12_000), (*EACH_SUM, THREE_LIMBS)),
    "the smallest weights": (magnified(random_model(2, (3,)), 1e-9, 1e-9), EACH_SUM),
    "the largest table": (random_model(hidden=(9,), activation="tanh"), (FINE_HIGH_WORDS,)),
    "sums that use their lowest bits": (
        magnified(random_model(9, (120, 5), activation="tanh"), 1, 9, 1),
        EACH_SUM[1:],
    ),
}


@pytest.mark.parametrize("core", kernels.CORES)
@pytest.mark.parametrize("edge", EDGES)
def test_kernels_match_the_reference_at_the_edges(edge, core):
    model, precisions = EDGES[edge]
    for precision in precisions:
        program = compile_chain(model, precision)
        check(program, build(program, core), every=2)


@pytest.mark.parametrize("core", kernels.CORES)
@pytest.mark.parametrize("precision", EACH_SUM, ids=lambda precision: precision.name)
def test_kernels_assemble_under_clang_and_know_their_stack(core, precision):
    model = random_model(2, (13, 70, 7), lags=(0, 1, 4), steps=7, degree=2, skip=True)
    program = compile_chain(model, precision)
    call = check(program, build(program, core, "zig"))
    assert 0 <= call.stack - kernels.stack_bytes(program, core) <= 16


@pytest.mark.parametrize(
    ("core", "bits", "most"),
    [
        *zip(kernels.CORES, [16] * 3, [2200, 6200, 7700], strict=True),
        *zip(kernels.CORES, [32] * 3, [4000, 25_000, 7700], strict=True),
    ],
)
def test_the_papers_network_runs_on_a_kernel_by_default(core, bits, most):
    program = quantise(random_model(seed=1), bits)
    call = build(program, core).call(
        "model_pass", np.array([5, -9, 7], np.int32) << bits - 6, np.zeros(3, np.int32)
    )
    assert call.instructions <= most


# The hooks change the registers that a call may change, as real ones do.
HOOKS = """
#include <stdint.h>
#define HOOK __attribute__((no_instrument_function, no_stack_protector))
uintptr_t __stack_chk_guard = 0x5AFE;
static void *volatile seen;
HOOK void __stack_chk_fail(void) { __builtin_trap(); }
HOOK void __cyg_profile_func_enter(void *function, void *caller) { seen = function, seen = caller; }
HOOK void __cyg_profile_func_exit(void *function, void *caller) { seen = function, seen = caller; }
"""


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", "-fstack-protector-all"),
        ("gcc", "-finstrument-functions"),
        ("zig", "-Xclang -stack-protector -Xclang 3 -finstrument-functions"),
    ],
)
@pytest.mark.parametrize("core", kernels.CORES)
def test_canaries_and_profiling_leave_a_kernel_alone(core, compiler, flags):
    need(GCC[core])
    program = quantise(random_model(hidden=(5,)), 16)
    sources = {name: text for name, text in c.runtime_sources().items() if name.endswith(".h")}
    sources |= c.model_sources(program) | {"hooks.c": HOOKS}
    check(program, probe.build(sources, core, ["model_pass"], compiler, flags.split()), every=4)


def test_a_stage_that_has_no_kernel_runs_as_portable_c(monkeypatch):
    monkeypatch.setattr(kernels, "STAGES", {"sums"})
    program = quantise(random_model(2, (), degree=3), 16)
    assert "__asm__" not in c.model_sources(program)["model.c"]
    for core in ("cortex-m4", "avr"):
        check(program, build(program, core), every=4)


@pytest.mark.parametrize(
    "precision", [HALF_WORDS, HIGH_WORDS, THREE_LIMBS], ids=lambda precision: precision.name
)
def test_a_cortex_m33_and_an_xtensa_give_the_same_bits(precision):
    need("xtensa-lx106-elf-gcc", "qemu-system-xtensa")
    program = compile_chain(random_model(2, (9, 5), lags=(0, 3), degree=2, skip=True), precision)
    assert portable.agrees_on_xtensa(program)
    sources = portable.sources(program) | c.model_sources(program)
    for compiler in ("gcc", "zig"):
        call = check(program, probe.build(sources, "cortex-m33", ["model_pass"], compiler, STRICT), every=2)
        assert call.instructions == pytest.approx(kernels.kernel(program, "cortex-m33").instructions, rel=0.1)


@pytest.mark.parametrize("inputs", [1, 2, 3, 30, 61, 128])
def test_sums_with_no_carries_are_exact_on_the_rails(inputs):
    model = random_model(1, (), lags=range(inputs), steps=11)
    program = compile_chain(model, TWO_LIMBS)
    halved = dataclasses.replace(program.last, weight=program.last.weight >> 1, bias=program.last.bias >> 1)
    program = dataclasses.replace(program, stages=(halved,))
    assert not any("sltu" in line.split() for line in kernels.kernel(program, "rv32im").lines)
    check(program, build(program, "rv32im"))


@pytest.mark.parametrize(("inputs", "shares"), [(12, True), (13, False)])
def test_blocks_share_winograds_sum_unless_their_outputs_would_change_it(inputs, shares):
    """With a linear path, the hidden layer's first output lies right after an odd window's last value."""
    program = compile_chain(random_model(1, (25,), lags=range(inputs), skip=True), TWO_LIMBS)
    assert ("li t0, 0" in kernels.kernel(program, "rv32im").lines) == shares
    check(program, build(program, "rv32im"))
