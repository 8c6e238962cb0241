"""What only the AVR's kernel has to get right. test_kernels.py tries it on random shapes."""

from dataclasses import replace

import numpy as np
import pytest

from export import kernels
from export.compilers.toolchain import BuildError
from export.kernels import avr
from export.quantise.chain import compile_chain
from export.quantise.precision import FINE_HIGH_WORDS, HALF_WORDS, HIGH_WORDS, TWO_LIMBS
from tests.export.test_kernels import build, check
from tests.models import random_model

every_precision = pytest.mark.parametrize(
    "precision", [HALF_WORDS, HIGH_WORDS, TWO_LIMBS], ids=["16", "32", "exact"]
)


@every_precision
@pytest.mark.parametrize(
    "shape",
    [
        {"channels": 1, "lags": range(515), "hidden": (3,)},
        {"channels": 1, "hidden": (256, 2, 513)},
        {"channels": 3, "hidden": (), "degree": 10},
        {"channels": 4, "hidden": (4,) * 45, "activation": "tanh", "skip": True},
    ],
    ids=["many inputs", "many neurons", "many monomials", "beyond the reach of a short call"],
)
def test_counts_and_distances_may_pass_what_one_byte_or_branch_holds(shape, precision):
    program = compile_chain(random_model(**shape), replace(precision, table_error=1e-3))
    assert 0 <= kernels.stack_bytes(program, "avr") - check(program, build(program, "avr")).stack <= 4


@pytest.mark.parametrize(
    ("precision", "segments", "shifts"),
    [
        (HALF_WORDS, range(16, 28), range(16)),
        (HIGH_WORDS, range(16, 28), range(17)),
        (TWO_LIMBS, range(4, 28), range(16, 33)),
    ],
    ids=["16", "32", "exact"],
)
def test_every_shift_matches_the_reference(precision, segments, shifts):
    """The sums are scaled with the shift, so that they neither vanish nor all saturate."""
    program = compile_chain(random_model(2, (5,)), replace(precision, table_error=1))
    hidden, last = program.stages
    assert hidden.index_bits == 3

    def shifted(stage, shift, gain):
        weight, bias = (np.ldexp(part, min(gain, 0)).astype(np.int64) for part in (stage.weight, stage.bias))
        return replace(stage, shift=shift, weight=weight, bias=bias)

    for turn in range(max(len(segments), len(shifts))):
        first, second = segments[turn % len(segments)] + 3, shifts[turn % len(shifts)]
        gain = last.shift - second if last.truncates else second - last.shift
        stages = shifted(hidden, first, first - hidden.shift), shifted(last, second, gain)
        check(changed := replace(program, stages=stages), build(changed, "avr"))


@every_precision
@pytest.mark.parametrize("flag", ["-DFTK_PORTABLE", "-mcall-prologues"])
def test_it_gives_the_same_bits_however_it_is_built(flag, precision):
    program = compile_chain(random_model(2, (9, 5), lags=(0, 3), degree=2, activation="relu"), precision)
    check(program, build(program, "avr", flags=["-Os", flag]))


@pytest.mark.parametrize("shift", range(25, 31))
def test_a_table_may_have_more_segments_than_a_byte_counts(shift):
    program = compile_chain(random_model(hidden=(9,), activation="tanh"), FINE_HIGH_WORDS)
    hidden, last = program.stages
    assert hidden.index_bits == 9
    gain = min(shift - hidden.shift, 0)
    hidden = replace(hidden, shift=shift, weight=hidden.weight >> -gain, bias=hidden.bias >> -gain)
    check(changed := replace(program, stages=(hidden, last)), build(changed, "avr"))


def test_a_model_whose_tables_an_avr_cannot_address_does_not_compile():
    program = compile_chain(random_model(1, (130, 130), activation=None), TWO_LIMBS)
    assert avr.generate(program).flash > 2**16
    with pytest.raises(BuildError, match="first 64 KiB"):
        build(program, "avr")
