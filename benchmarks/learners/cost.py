"""What one push and a one-step forecast take, with the range finder and the anomaly score."""

import numpy as np

from benchmarks import probe
from benchmarks.learners import chip
from device import boards
from device.foretick import checkpoint
from export.c import runtime_sources
from export.learner import Settings, choose
from export.program.units import Units
from hil import image
from host.systems import SYSTEMS

WARM, MEASURED = 1000, 200
BOARDS = {"Cortex-M4": "stm32f4", "Cortex-M0": "microbit", "RV32IM": "hifive1", "AVR, cycles": "mega"}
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
    yield ["Learner", "State, bytes", *BOARDS, "M4, at most", "M4 flash", "M4 stack"]
    m4, *others = map(boards.load, BOARDS.values())
    for learner in (
        choose("rlms", 1),
        choose("rlms", 1, lags=5),
        choose("adaptive", 1, ram=1000),
        choose("adaptive", 1, lags=8, centers=16),
        choose("adaptive", 1),
    ):
        calls, first = _steps(learner, m4, WARM), _steps(learner, m4, 0)
        yield [
            f"`{learner.method}`, {learner.lags} lags, {learner.centers} centres",
            f"{learner.state_bytes:,}",
            _mean(calls, m4),
            *(
                _mean(_steps(learner, board, WARM), board) if learner.state_bytes < 0.7 * board.ram else ""
                for board in others
            ),
            f"{max(call.instructions for call in first + calls):,}",
            f"{_build(learner, m4, ['init', 'step']).flash:,}",
            f"{max(call.stack for call in first + calls):,}",
        ]


def _mean(calls: list[probe.Call], board: boards.Board) -> str:
    return f"{np.mean([call.cycles if board.core == 'avr' else call.instructions for call in calls]):,.0f}"


def _build(learner: Settings, board: boards.Board, entries: list[str]) -> probe.Probe:
    sources = runtime_sources() | {"main.c": SOURCE % (learner.c_initializer, learner.c_memory)}
    return probe.build(sources, board.core, entries, flags=image.flags(board))


def _steps(learner: Settings, board: boards.Board, warm: int) -> list[probe.Call]:
    """The core takes over from a twin after `warm` samples of Mackey-Glass, and must agree with it."""
    series = SYSTEMS["mackey-glass"].trajectory(warm + MEASURED)
    twin = learner.reference(compact=board.core == "avr")
    samples = Units.covering(series.min(axis=0), series.max(axis=0)).encode(series).tolist()
    for sample in samples[:warm]:
        twin.push(sample)
    target, saved = (
        _build(learner, board, ["init", "resume", "step"]),
        np.array(bytearray(checkpoint.save(twin))),
    )
    target.call("init")
    for offset in range(0, len(saved), 256):
        piece = saved[offset : offset + 256]
        target.call("resume", piece, offset, len(piece))
    calls = []
    for sample in samples[warm:]:
        calls.append(target.call("step", np.int32(sample[0]), returns=np.int32))
        twin.push(sample)
        twin.next(sample)
        if calls[-1].result != sample[0]:
            raise RuntimeError(f"{board.core} differs from the twin")
    return calls
