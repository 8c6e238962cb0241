"""What a board should answer, and where its answers first differ."""

from collections.abc import Sequence

import numpy as np

from device.foretick.protocol import LARGEST_SCORE
from export.learner import Settings, native, reference
from export.model import Ints
from export.program import Program
from hil.device import Outputs

# The host's C is the board's own source, so a run starts with answers from the independent Python. That is
# slow, so it takes only so many rows, and forecasts only so many steps from them.
ORACLE_ROWS = 300
ORACLE_STEPS = 600

_NAMES = {
    "forecasts": "",
    "widths": ", interval",
    "status": "status",
    "scores": "anomaly score",
    "blame": "blame",
}


def outputs(
    samples: Ints,
    program: Program | None,
    learner: Settings | None,
    horizon: int,
    every: int,
    intervals: bool = False,
    compact: bool = False,
) -> Outputs:
    """From a reset, with a forecast after rows 0, `every` and so on. An AVR's forecaster is `compact`.

    A forecast's inputs are those of the later rows, and then hold their last values.
    """
    run = native.Forecaster(program, learner, compact).run(samples, horizon, every, intervals)
    oracle = reference(program, learner, compact)
    channels = range(oracle.channels)
    columns, row = [c for c in channels if oracle.inputs >> c & 1], [0] * oracle.channels
    # The latest forecasts use most of the learner. Intervals learn from each one, so none may be skipped.
    due, most = range(0, min(len(samples), ORACLE_ROWS), every), max(ORACLE_STEPS // horizon, 1)
    checked = due[:most] if intervals else due[-most:]
    for index, sample in enumerate(samples[:ORACLE_ROWS].tolist()):
        run.status[index] = oracle.push(sample)
        run.scores[index], run.blame[index] = oracle.anomaly, oracle.blame
        for step in range(min(horizon, ORACLE_STEPS) if index in checked else 0):
            oracle.next(row, samples[min(index + step + 1, len(samples) - 1), columns].tolist())
            run.forecasts[index // every, step] = row
            if run.widths is not None:
                run.widths[index // every, step] = [oracle.interval(step + 1, c) for c in channels]
    return Outputs(run.status, np.minimum(run.scores, LARGEST_SCORE), run.forecasts, run.blame, run.widths)


def compare(
    device: Outputs, expected: Outputs, every: int, channels: Sequence[str]
) -> tuple[int, str | None]:
    """The number of values that differ, and a sentence about the first."""
    count, firsts = 0, []
    for field, name in _NAMES.items():
        got, right = getattr(device, field), getattr(expected, field)
        if got is None or right is None:
            continue
        wrong = got != right
        if wrong.any():
            count += int(wrong.sum())
            place = np.unravel_index(wrong.argmax(), wrong.shape)
            if wrong.ndim > 1:
                sample, what = place[0] * every, f"step {place[1] + 1}, channel {channels[place[2]]}{name}"
            else:
                sample, what = place[0], name
            values = f"the board gave {got[place]} and the reference {right[place]}"
            firsts.append((sample, f"sample {sample}, {what}: {values}"))
    return count, min(firsts, key=lambda first: first[0])[1] if firsts else None
