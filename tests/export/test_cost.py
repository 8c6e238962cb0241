import numpy as np
import pytest

from export import cost
from export.quantise import quantise
from tests.export.shapes import hard_windows
from tests.export.test_kernels import GCC, build
from tests.models import random_model

# The portable C's figures were fitted on other shapes.
MODELS = [random_model(2, (19, 9), lags=(0, 3, 7), steps=4, skip=True), random_model(4, (), degree=4)]


@pytest.mark.parametrize("core", GCC)
@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(("model", "bits"), list(zip(MODELS * 2, (16, 32, 32, 16), strict=True)))
def test_the_estimate_is_within_a_tenth_of_the_emulated_core(core, compact, model, bits):
    program = quantise(model, bits)
    built = build(program, core, flags=["-DFTK_PORTABLE"] * (compact and core != "avr"))
    call = built.call("model_pass", hard_windows(program)[2].astype(np.int32), np.zeros(16, np.int32))
    estimate = cost.estimate(program, core, compact=compact)
    assert estimate.instructions == pytest.approx(call.instructions, rel=0.1)
    assert estimate.cycles == pytest.approx(call.cycles, rel=0.1)
    assert estimate.flash == pytest.approx(built.flash, rel=0.1)
