"""What one push and a one-step forecast take, with the range finder and the anomaly score."""

import numpy as np

from benchmarks.learners import chip
from device.foretick import checkpoint
from export.c import runtime_sources
from export.learner import Settings, choose
from export.units import Units
from hil import probe
from host.systems import SYSTEMS

WARM, MEASURED = 1000, 20
CORES = ("cortex-m4", "cortex-m0", "rv32im", "avr")
SOURCE = """
#include "ftk_checkpoint.h"
static const ftk_learner learner = %s;
static int32_t memory[%s];
static ftk_forecaster forecaster;
void init(void) { ftk_forecaster_init(&forecaster, NULL, &learner, memory); }
int resume(const uint8_t *bytes, int offset, int count)
{
    return (int)ftk_checkpoint_receive(&forecaster, (size_t)offset, bytes, (size_t)count);
}
int32_t step(int32_t sample)
{
    ftk_forecaster_push(&forecaster, &sample);
    ftk_forecaster_next(&forecaster, &sample);
    return sample;
}
"""


def table() -> chip.Table:
    yield [
        "Learner",
        "State, bytes",
        "Cortex-M4",
        "Cortex-M0",
        "RV32IM",
        "AVR, cycles",
        "M4 flash",
        "M4 stack",
    ]
    for learner in (
        choose("rlms", 1),
        choose("rlms", 1, lags=5),
        choose("adaptive", 1, ram=1000),
        choose("adaptive", 1),
    ):
        sources = runtime_sources() | {"main.c": SOURCE % (learner.c_initializer, learner.c_memory)}
        calls = {
            core: _steps(sources, learner, core) for core in CORES if core != "avr" or learner.words < 1000
        }
        means = {
            core: np.mean([call.cycles if core == "avr" else call.instructions for call in each])
            for core, each in calls.items()
        }
        yield [
            f"`{learner.method}`, {learner.lags} lags, {learner.centers} centres",
            f"{learner.state_bytes:,}",
            *(f"{means[core]:,.0f}" if core in means else "" for core in CORES),
            f"{probe.build(sources, CORES[0], ['init', 'step'], flags=_flags(CORES[0])).flash:,}",
            f"{max(call.stack for call in calls[CORES[0]]):,}",
        ]


def _flags(core: str) -> list[str]:
    """As firmware is built."""
    return ["-Os" if core == "avr" else "-fno-unroll-loops"]


def _steps(sources: dict[str, str], learner: Settings, core: str) -> list[probe.Call]:
    """The core takes over from a twin that has already learned Mackey-Glass, and must agree with it."""
    series = SYSTEMS["mackey-glass"].trajectory(WARM + MEASURED)
    samples, twin = (
        Units.covering(series.min(axis=0), series.max(axis=0)).encode(series).tolist(),
        learner.reference(),
    )
    for sample in samples[:WARM]:
        twin.push(sample)
    target, saved = (
        probe.build(sources, core, ["init", "resume", "step"], flags=_flags(core)),
        np.array(bytearray(checkpoint.save(twin))),
    )
    target.call("init")
    for offset in range(0, len(saved), 256):
        target.call("resume", saved[offset : offset + 256], offset, len(saved[offset : offset + 256]))
    calls = []
    for sample in samples[WARM:]:
        calls.append(target.call("step", np.int32(sample[0]), returns=np.int32))
        twin.push(sample)
        twin.next(sample)
        if calls[-1].result != sample[0]:
            raise RuntimeError(f"{core} differs from the twin")
    return calls
