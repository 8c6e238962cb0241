"""One-step error of the chip's learners and of their peers."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from benchmarks.learners import chip, peers
from export.learner import METHODS, Settings, choose
from export.model import Floats
from host.systems import SYSTEMS

RUNS = 10
BURSTS = ((500, 1500), (500, 3000), (1500, 6000), (200, 10_000))  # samples of a burst, and of a silence


def _errors(series: Floats, learner: Settings) -> Floats:
    return chip.run(series, learner=learner).forecasts[:-1, 0] - series[1:]


def _best_db(candidates: Iterable[Floats], last: int, power: Floats) -> Floats:
    """For each channel, the least mean squared error on the `last` samples, over `power`."""
    return 10 * np.log10(
        np.nanmin([np.mean(errors[-last:] ** 2, axis=0) for errors in candidates], axis=0) / power
    )


def mackey_glass() -> chip.Table:
    """The paper's NMSE on the last 2,000 of 10,000 samples. The peers run on the first trajectory only."""
    runs = [SYSTEMS["mackey-glass"].trajectory(10_000, seed) for seed in range(RUNS)]
    small, large = choose("rlms", 1), choose("adaptive", 1, lags=4)

    def score(series: Floats, candidates: Iterable[Floats]) -> float:
        return _best_db(candidates, 2000, np.mean(series[-2000:] ** 2, axis=0))[0]

    yield ["Learner", "Lags", "Learned state, bytes", "First run, dB", f"Mean of {RUNS}", "Worst"]
    for learner in small, large, choose("adaptive", 1):
        scores = [score(series, [_errors(series, learner)]) for series in runs]
        name = f"`{learner.method}`, {learner.centers} centres"
        figures = (f"{value:.1f}" for value in (scores[0], np.mean(scores), max(scores)))
        yield [name, str(learner.lags), f"{learner.learned_bytes:,}", *figures]
    for name, linear in ("padasip NLMS", peers.nlms), ("padasip RLS", peers.rls):
        yield [name, "4", "", f"{score(runs[0], linear(runs[0], 4)):.1f}", "", ""]
    for name, peer in ("QKLMS", peers.qklms), ("KRLS", peers.krls):
        for memory in small.learned_bytes, large.learned_bytes:
            yield [name, "4", f"{memory:,}", f"{score(runs[0], peer(runs[0], 4, memory)):.1f}", "", ""]


def recordings(folder: Path) -> chip.Table:
    """Error over the variance on the second half. The kernel filters have `adaptive`'s lags and memory."""
    yield ["Series", "Last value", "NLMS", "RLS", "QKLMS", "KRLS", "`rlms`", "`adaptive`", "`adaptive` − RLS"]
    for name, channels, series in chip.recordings(folder):
        half, default = len(series) // 2, choose("adaptive", len(channels))
        contenders = [
            [np.diff(series, axis=0)],
            peers.nlms(series, 6),
            peers.rls(series, 6),
            peers.qklms(series, default.lags, default.learned_bytes),
            peers.krls(series, default.lags, default.learned_bytes),
            [_errors(series, choose("rlms", len(channels)))],
            [_errors(series, default)],
        ]
        scores = [_best_db(each, half, series[-half:].var(axis=0)) for each in contenders]
        for channel, row in zip(channels, np.transpose(scores), strict=True):
            label = f"{name}, {channel}" if len(channels) > 1 else name
            yield [label, *(f"{value:.1f}" for value in row), f"{row[-1] - row[2]:+.2f}"]


def bursts() -> chip.Table:
    """A resonance that noise drives in bursts, over a noise floor 60 dB down. Scored as recordings are."""
    yield ["Burst", "Silence", "RLS", "`rlms`", "`adaptive`", "`adaptive` − RLS"]
    for burst, silence in BURSTS:
        drive, floor = np.random.default_rng(0).normal(size=(2, 60_000))
        drive[np.arange(len(drive)) % (burst + silence) >= burst] = 0
        series, half = (lfilter([1], [1, -1.6, 0.9], drive) + 0.004 * floor)[:, None], len(drive) // 2
        contenders = [peers.rls(series, 6), *([_errors(series, choose(name, 1))] for name in METHODS[::-1])]
        row = [_best_db(each, half, series[-half:].var(axis=0))[0] for each in contenders]
        yield [f"{burst:,}", f"{silence:,}", *(f"{value:.1f}" for value in row), f"{row[-1] - row[0]:+.2f}"]
