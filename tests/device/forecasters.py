"""The C forecaster and its twin behind one interface, on numpy arrays of samples."""

import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import numpy as np

from device.foretick import checkpoint
from export.c import model_sources, runtime_sources
from export.compilers.cache import cached
from tests.tools import SANITISED, STRICT

RUNTIME = Path(checkpoint.__file__).parents[1] / "src"
STREAM, FREEZE, RESET, SAVE, RESTORE, RECEIVE, FORECAST, PLAN = range(8)


class Run(NamedTuple):
    status: np.ndarray
    anomaly: np.ndarray
    forecasts: np.ndarray  # (samples, horizon, channels)

    def __eq__(self, other):
        return all(np.array_equal(mine, theirs) for mine, theirs in zip(self, other, strict=True))


def _run(table, channels):
    return Run(
        table[:, 0], table[:, 1], table[:, 2:].reshape(len(table), (table.shape[1] - 2) // channels, channels)
    )


def sealed(body):
    return bytes(body) + zlib.crc32(body).to_bytes(4, "little")


def forged(saved, seed, share):
    """A sound checkpoint, in which that share of the state's words are extreme or random."""
    rng, words = np.random.default_rng(seed), np.frombuffer(saved[24:-4], "<i4")
    sizes = rng.integers(-(2**31), 2**31, 9) >> rng.integers(0, 24, 9)
    wild = rng.choice([-(2**31), 2**31 - 1, 0, *sizes], len(words))
    return sealed(saved[:24] + np.where(rng.random(len(words)) < share, wild, words).astype("<i4").tobytes())


def with_wild_solver(shape, samples, seed):
    """A checkpoint of `adaptive` after `samples`, but with U and the weights of any size.

    The rows of U that are inspected next are spared, so that the solver wraps before it starts again.
    """
    twin, rng = Twin(shape.reference()), np.random.default_rng(seed)
    twin.stream(samples)
    rls = twin.forecaster.learner.rls
    for words in rls.factor, rls.weights:
        wild = rng.integers(-(2**31), 2**31, len(words)) >> rng.choice([0, 0, 5, 10], len(words))
        np.asarray(words)[:] = wild
    rls.turn[0] = rls.count - 4
    np.asarray(rls.factor)[rls.row(rls.turn[0]) :] >>= 5
    return twin.save()


def _compile(compiler, flags, folder, arguments):
    subprocess.run(
        [compiler, "-std=c99", *STRICT, *flags, f"-I{RUNTIME}", "-I.", *arguments], cwd=folder, check=True
    )


def _runtime_objects(compiler, flags):
    sources = sorted(RUNTIME.glob("*.c"))
    folder = cached(
        [compiler, flags, runtime_sources()],
        lambda folder: _compile(compiler, flags, folder, ["-c", *sources]),
    )
    return folder.glob("*.o")


def build(folder, program=None, main="forecaster_driver.c", compiler="gcc", flags=SANITISED):
    """Compile the runtime with `main` from this folder, and with a program named `model` if one is given."""
    sources = [Path(__file__).with_name(main), *_runtime_objects(compiler, flags)]
    if program:
        for name, text in model_sources(program, only="portable").items():
            (folder / name).write_text(text)
        sources += ["-DWITH_MODEL", folder / "model.c"]
    _compile(compiler, flags, folder, [*sources, "-o", "driver"])
    return folder / "driver"


class Compiled:
    def __init__(self, driver, settings, learning=True):
        self.process = subprocess.Popen(driver, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.channels = settings.channels
        method = {"rlms": 1, "adaptive": 2}[settings.method] if learning else 0
        (self.words,) = self._ask([method, *astuple(settings)[1:]], 1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()
        assert self.process.returncode == 0

    def _ask(self, words, answers=0):
        def send():
            self.process.stdin.write(np.asarray(words, np.int32).tobytes())
            self.process.stdin.flush()

        with ThreadPoolExecutor(1) as pool:
            pool.submit(send)
            return self._read(answers)

    def _read(self, count):
        return np.frombuffer(self.process.stdout.read(4 * count), np.int32, count).astype(np.int64)

    def stream(self, samples, horizon=1):
        words = np.concatenate([[STREAM, len(samples), horizon], np.ravel(samples)])
        table = self._ask(words, len(samples) * (2 + horizon * self.channels))
        return _run(table.reshape(len(samples), -1), self.channels)

    def forecast(self, horizon):
        return self._ask([FORECAST, horizon], horizon * self.channels).tolist()

    def plan(self, inputs):
        return self._ask([PLAN, len(inputs), *inputs.ravel()], len(inputs) * self.channels).tolist()

    def freeze(self, frozen):
        self._ask([FREEZE, frozen])

    def reset(self):
        self._ask([RESET])

    def save(self, piece=2**20):
        return self.process.stdout.read(self._ask([SAVE, piece], 1)[0])

    def restore(self, data):
        return self._ask([RESTORE, len(data), *data], 1)[0]

    def receive(self, offset, data):
        return self._ask([RECEIVE, offset, len(data), *data], 1)[0]


class Twin:
    def __init__(self, forecaster):
        self.forecaster, self.freeze, self.reset = forecaster, forecaster.freeze, forecaster.reset

    def stream(self, samples, horizon=1):
        forecaster = self.forecaster
        table = [
            [forecaster.push(row), forecaster.anomaly, *self.forecast(horizon)] for row in samples.tolist()
        ]
        return _run(np.array(table), forecaster.channels)

    def forecast(self, horizon):
        return self.plan([None] * horizon)

    def plan(self, inputs):
        row, rows = [0] * self.forecaster.channels, []
        self.forecaster.rewind()
        for step in inputs:
            self.forecaster.next(row, step if step is None else step.tolist())
            rows += row
        return rows

    def save(self):
        return checkpoint.save(self.forecaster)

    def restore(self, data):
        try:
            checkpoint.restore(self.forecaster, data)
        except checkpoint.CheckpointError as error:
            return error.code
        return 0
