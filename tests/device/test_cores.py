"""Each core has arithmetic of its own, and must still give the twin's bits."""

import numpy as np
import pytest

from benchmarks import probe
from export.c import runtime_sources
from export.learner import Settings
from tests.device.forecasters import Twin, forged, with_wild_solver
from tests.device.signals import counts, rough
from tests.models import waves
from tests.tools import need

RLMS, ADAPTIVE = Settings("rlms", 2, 2, 1, 4), Settings("adaptive", 2, 2, 1, 4)
SOURCE = f"""
#include "ftk_checkpoint.h"
static const ftk_learner learners[] = {{{RLMS.c_initializer}, {ADAPTIVE.c_initializer}}};
static int32_t memory[{ADAPTIVE.c_memory}];
void run(int method, uint8_t *checkpoint, int size, int32_t *rows, int count)
{{
    ftk_forecaster forecaster;
    ftk_forecaster_init(&forecaster, NULL, learners + method, memory);
    ftk_checkpoint_restore(&forecaster, checkpoint, (size_t)size);
    for (; count; count--, rows += 2) {{
        ftk_forecaster_push(&forecaster, rows);
        ftk_forecaster_next(&forecaster, rows);
    }}
    ftk_checkpoint_save(&forecaster, 0, checkpoint, (size_t)size);
}}
"""


def cases(compact):
    smooth = counts(waves(200, 2)) >> [0, 14]  # one channel is scaled down to words, and one up
    for method, shape in enumerate([RLMS, ADAPTIVE]):
        twin = Twin(shape.reference(compact=compact))
        yield method, shape, twin.save(), smooth
        twin.stream(smooth)
        yield method, shape, twin.save(), rough(60, 2, 1)
        for seed in range(3):
            yield method, shape, forged(twin.save(), seed, 0.3), smooth[:10]
    yield 1, ADAPTIVE, with_wild_solver(ADAPTIVE, smooth, 0), smooth[:40]


@pytest.mark.parametrize("core", ["cortex-m4", "cortex-m0", "rv32im", "avr"])
def test_a_core_gives_the_bits_of_the_twin(core):
    if core == "avr":
        need("avr-gcc", "simavr")
    sources = runtime_sources() | {"main.c": SOURCE}
    target = probe.build(sources, core, ["run"], flags=["-Os"] * (core == "avr"), watched=False)
    for method, shape, saved, samples in cases(core == "avr"):
        twin, state, rows = (
            Twin(shape.reference(compact=core == "avr")),
            np.array(bytearray(saved)),
            samples.astype(np.int32),
        )
        twin.restore(saved)
        target.call("run", method, state, len(state), rows, len(rows))
        assert np.array_equal(rows, twin.stream(samples).forecasts[:, 0])
        assert state.tobytes().startswith(twin.save())
