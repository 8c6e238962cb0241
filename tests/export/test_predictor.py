"""The predictor's window and scaling on each core, whose long products all differ."""

import numpy as np
import pytest

from benchmarks import probe
from export import c, cost, reference
from export.quantise import quantise
from export.units import LARGEST, NO_SAMPLE
from tests.export.test_kernels import GCC
from tests.models import random_model
from tests.tools import STRICT, need

SOURCE = """
#include "model.h"
static model_state state;
int init(void) { model_init(&state); return (int)sizeof state.memory; }
int push(const int32_t *sample) { return model_push(&state, sample); }
void next(int32_t *row) { ftk_predictor_next(&state.predictor, row); }
void amend(const int32_t *row) { ftk_predictor_amend(&state.predictor, row); }
void again(void) { ftk_predictor_rewind(&state.predictor); }
"""


@pytest.mark.parametrize("core", GCC)
@pytest.mark.parametrize(
    ("bits", "channels", "lags", "steps"),
    [(16, 3, (0, 2, 8), 2), (32, 2, (0, 4), 1), (16, 1, (0,), 1), (32, 1, (0, 1), 3)],
)
def test_any_run_of_calls_matches_the_reference(core, bits, channels, lags, steps):
    need(GCC[core])
    program = quantise(random_model(channels, (), lags, steps), bits)
    runtime = {k: v for k, v in c.runtime_sources().items() if k.endswith((".h", "layers.c", "predictor.c"))}
    sources = runtime | c.model_sources(program) | {"calls.c": SOURCE}
    chip = probe.build(
        sources, core, ["init", "push", "next", "amend", "again"], "gcc", STRICT, watched=False
    )
    assert chip.call("init").result == cost.predictor_bytes(program)
    twin, rng, scaling = reference.Predictor(program), np.random.default_rng(0), program.scaling

    def sample():
        inside = rng.integers(scaling.low, scaling.high)
        choices = [inside] * 6 + [
            scaling.low,
            scaling.high,
            scaling.low - 1,
            scaling.high + 1,
            LARGEST,
            NO_SAMPLE,
        ]
        return np.choose(rng.integers(len(choices), size=channels), choices).astype(np.int32)

    for _ in range(40):
        if rng.random() < 0.8:
            assert chip.call("push", row := sample()).result == twin.push(row.tolist())
        else:
            chip.call("again")
            twin.rewind()
        for _ in range(rng.choice([0, 0, 1, 3, 25])):
            chip.call("next", row := np.zeros(channels, np.int32))
            twin.next(expected := [0] * channels)
            assert row.tolist() == expected
            if rng.random() < 0.3:
                chip.call("amend", row := sample())
                twin.amend(row.tolist())
