"""The detector and the intervals by themselves: the C under sanitisers, fed with a model's forecasts."""

import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from device.foretick import detector, intervals
from device.foretick.fixed import LARGEST, NO_SAMPLE
from export.detector import quantise
from export.model import Dense, Model
from export.units import Units
from host.alarms import calibrate
from tests.tools import ROOT, SANITISED, STRICT

PUSH, NOTE, ACCEPT, CORRUPT = range(4)
UNITS = Units(np.zeros(1), np.array([16]))
POLE = 0.8
WIDTHS = [107800, 138000, 154000, 163000, 160000, 173000]  # the driver's model's


@pytest.fixture(scope="module", params=[False, True], ids=["full", "compact"])
def compact(request):
    return request.param


@pytest.fixture(scope="module")
def chip(tmp_path_factory, compact):
    """Runs commands, and returns each one's score and width, and the last state."""
    driver, runtime = tmp_path_factory.mktemp("alarms") / "driver", ROOT / "device/src"
    sources = [runtime / f"ftk_{name}.c" for name in ("detector", "novelty", "intervals", "predictor")]
    flags = ["-std=c99", *STRICT, *SANITISED, f"-I{runtime}", f"-DFTK_COMPACT={compact:d}"]
    subprocess.run(
        ["gcc", *flags, Path(__file__).with_name("alarms_driver.c"), *sources, "-o", driver], check=True
    )

    def run(commands, calibration=None, context=1):
        limits = np.zeros(detector.CALIBRATION_WORDS) if calibration is None else calibration
        words = np.r_[calibration is not None, limits, context, np.ravel(commands)].astype(np.int32)
        reply = subprocess.run(driver, input=words.tobytes(), stdout=subprocess.PIPE, check=True).stdout
        replies, state = np.split(np.frombuffer(reply, np.int32), [2 * len(commands)])
        return replies[::2], replies[1::2], state

    return run


def signal(noise):
    """A first-order lag, driven by `noise`."""
    return lfilter([1], [1, -POLE], noise)


def forecasts(values):
    """The best one-step forecasts. One takes the place of each missing value."""
    result = np.zeros(len(values))
    result[1:] = POLE * values[:-1]
    for at in np.flatnonzero(np.isnan(result)):
        result[at] = POLE * result[at - 1]
    return result


def pushes(values):
    return np.c_[np.full(len(values), PUSH), UNITS.encode(values), UNITS.encode(forecasts(values))]


def trained(values, rate=1e-4):
    layer = Dense(np.array([[POLE]]), np.zeros(1))
    model = Model("lag", ("x",), (0,), np.zeros(1), np.array([1e3]), (layer,), values[:, None])
    calibration = calibrate(model, (values - forecasts(values))[:, None], values[:, None], rate)
    return quantise(replace(model, calibration=calibration), UNITS)[0]


def in_python(commands, calibration, context, compact):
    model = SimpleNamespace(interval=lambda step, _: WIDTHS[step - 1] if step <= len(WIDTHS) else NO_SAMPLE)
    watcher, step = detector.Detector(calibration, 0, compact), 1
    widths = intervals.Intervals(None if calibration is None else model, 0, compact)
    replies = []
    for command, a, b in commands.tolist():
        score = 0
        if command == PUSH:
            score = watcher.push(a, b, context)
            widths.push(a, b, context)
        elif command == NOTE:
            widths.note(step := a, b)
        elif command == ACCEPT:
            watcher.accept()
        else:
            for part in watcher, widths:
                part.words[a % len(part.words)] = b
                part.confine()
        replies.append((score, widths.width(step)))
    return *np.transpose(replies), watcher.words + widths.words


@pytest.mark.parametrize("seed", range(8))
def test_c_and_python_give_the_same_bits_whatever_the_samples_and_the_checkpoint(chip, compact, seed):
    rng, count = np.random.default_rng(seed), 24_000 if seed == 0 else 6000
    calibration = trained(signal(rng.normal(size=2000))) if seed % 2 else None
    loudness = np.repeat(2.0 ** rng.choice([-14, -3, 0, 0, 0, 2, 9], count // 500), 500)
    commands = pushes(signal(rng.standard_t(2, count) * loudness))
    commands[rng.random(count) < 0.002, 1] = rng.choice([-LARGEST, LARGEST])
    commands[np.repeat(rng.random(count // 4) < 0.02, 4), 1] = NO_SAMPLE
    commands[:3, 2] = NO_SAMPLE
    notes = rng.random(count) < 0.3
    commands[notes, :2] = np.c_[np.full(count, NOTE), (2 ** rng.uniform(0, 10, count)).astype(int)][notes]
    commands[5000, 0] = ACCEPT
    if seed >= 4:
        wild = rng.integers(-(2**31), 2**31, 400) >> rng.choice([0, 6, 20, 28], 400)
        commands[rng.choice(count, 400)] = np.c_[np.full(400, CORRUPT), rng.integers(0, 9999, 400), wild]
    for got, expected in zip(
        chip(commands, calibration, 5), in_python(commands, calibration, 5, compact), strict=True
    ):
        np.testing.assert_array_equal(got, expected)
