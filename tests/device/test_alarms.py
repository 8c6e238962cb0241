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
from export.model import Dense, Model
from export.program.units import Units
from export.quantise.detector import Limits, quantise
from host.alarms import calibrate
from tests.tools import ROOT, SANITISED, STRICT

PUSH, NOTE, ACCEPT, CORRUPT = range(4)
UNITS = Units(np.zeros(1), np.array([16]))
ALARM = detector.ALARM_SCORE
POLE = 0.8
WIDTHS = [107800, 138000, 154000, 163000, 160000, 173000]  # the driver's model's


@pytest.fixture(scope="module", params=[False, True], ids=["full", "compact"])
def compact(request):
    return request.param


@pytest.fixture(scope="module")
def chip(tmp_path_factory, compact):
    """Runs commands, and returns each one's score and width, and the last state."""
    driver, runtime = tmp_path_factory.mktemp("alarms") / "driver", ROOT / "device/src"
    sources = [
        runtime / f"ftk_{name}.c" for name in ("detector", "novelty", "intervals", "predictor", "fixed")
    ]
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


def calibrated(values, rate=1e-4):
    layer = Dense(np.array([[POLE]]), np.zeros(1))
    model = Model("lag", ("x",), (0,), np.zeros(1), np.array([1e3]), (layer,), values[:, None])
    calibration = calibrate(model, (values - forecasts(values))[:, None], values[:, None], rate)
    return replace(model, calibration=calibration)


def trained(values, rate=1e-4):
    return quantise(calibrated(values, rate), UNITS)[0]


def in_python(commands, calibration, context, compact):
    model = SimpleNamespace(interval=lambda step, _: WIDTHS[step - 1] if step <= len(WIDTHS) else NO_SAMPLE)
    watcher, step = detector.Detector(calibration, 0, compact), 1
    widths = intervals.Intervals(None if calibration is None else model, 0, compact)
    replies, tried = [], {k: 2 << k for k in range(0 if compact else intervals.OCTAVES)}
    for command, a, b in commands.tolist():
        score = 0
        if command == PUSH:
            score = watcher.push(a, b, context)
            for k in filter(widths.due, tried):
                widths.score(k, tried[k], a)
            widths.push(a, b, context)
        elif command == NOTE:
            step, k = a, (a - 1).bit_length() - 1
            if k in tried and widths.is_free(k):
                widths.keep(k, step, b)
                tried[k] = step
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


def normal(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@pytest.fixture(params=["trained", "self-calibrated"])
def calibration(request):
    return trained(signal(normal(5000, seed=99))) if request.param == "trained" else None


NOISES = {
    "normal": lambda rng, count: rng.normal(size=count),
    "Laplace": lambda rng, count: rng.laplace(size=count),
    "Student's t, 3 degrees": lambda rng, count: rng.standard_t(3, count),
}


@pytest.mark.parametrize("rate", [1e-2, 1e-3])
@pytest.mark.parametrize("noise", NOISES)
def test_false_alarms_keep_to_the_rate_that_was_asked_for(chip, noise, rate):
    values = signal(NOISES[noise](np.random.default_rng(1), 105_000))
    scores, *_ = chip(pushes(values[5000:]), trained(values[:5000], rate))
    assert rate / 50 < np.mean(scores >= ALARM) < 2 * rate


def test_fewer_rows_give_wider_limits_and_the_slowest_average_none():
    few, many = (Limits(*calibrated(signal(normal(rows))).calibration[0]) for rows in (200, 20_000))
    assert few.error_1 > 1.2 * many.error_1
    assert few.error_8 > 1.2 * many.error_8
    assert few.size_64 > 2 * many.size_64
    assert few.size_256 == np.inf > many.size_256
    assert calibrated(signal(normal(20))).calibration is None


ONSET, END = 3000, 6000
FAULTS = {
    "more noise": lambda values: values + 4 * normal(len(values), seed=5),
    "stuck": lambda values: np.full(len(values), 0.3),
    "shift": lambda values: values + 25,
    "drift": lambda values: values + 30 + 0.05 * np.arange(len(values)),
    "vibration": lambda values: values + 5 * np.sin(2.0 * np.arange(len(values))),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_alarm_holds_while_a_fault_lasts_and_ends_soon_after(chip, compact, calibration, fault):
    values = signal(normal(7000))
    values[ONSET:END] = FAULTS[fault](values[ONSET:END])
    alarms = chip(pushes(values), calibration)[0] >= ALARM
    assert alarms[:ONSET].mean() < 0.002
    # The compact form counts no repeats, and sets itself no lower limit on the error's size.
    blind = fault == "stuck" and compact and calibration is None
    assert alarms[ONSET + 100 : END].all() != blind
    assert alarms[END + 600 :].mean() < 0.01


def test_a_trained_detector_notices_less_noise(chip):
    noise = normal(4000) * np.where(np.arange(4000) < ONSET, 1, 0.25)
    alarms = chip(pushes(signal(noise)), trained(signal(normal(5000, seed=99))))[0] >= ALARM
    assert not alarms[:ONSET].any()
    assert alarms[ONSET + 200 :].all()


@pytest.mark.parametrize("missing", [slice(0), slice(None, None, 8)], ids=["whole", "every 8th row missing"])
def test_every_spike_is_flagged_and_gaps_are_not(chip, calibration, missing):
    values, spikes = signal(normal(5200)), np.arange(1501, 5100, 200)
    values[spikes] += 30
    values[missing] = np.nan
    values[1210:1230] = np.nan
    alarms = chip(pushes(values), calibration)[0] >= ALARM
    assert alarms[spikes].all()
    assert alarms[: spikes[0]].mean() < 0.003
    assert alarms[spikes + 100].mean() < 0.2


def test_accepting_ends_the_alarm_and_a_later_fault_is_still_found(chip, calibration):
    loudness = np.repeat([1, 5, 5, 25], 2000)
    commands = np.insert(pushes(signal(normal(8000) * loudness)), 3000, [ACCEPT, 0, 0], axis=0)
    alarms = np.delete(chip(commands, calibration)[0] >= ALARM, 3000)
    assert alarms[2100:3000].all()
    assert alarms[3000:6000].mean() < 0.003
    assert alarms[6100:].all()


def test_a_signal_that_starts_after_a_long_rest_is_learned(chip):
    alarms = chip(pushes(signal(np.r_[np.zeros(3000), normal(3000)])))[0] >= ALARM
    assert not alarms[:3000].any()
    assert alarms[3000]
    assert alarms[3300:].mean() < 0.003


def test_raw_counts_and_a_wild_reading_leave_it_sensitive(chip):
    counts = np.rint(500 + 2 * normal(6000)).astype(int)
    counts[2000], counts[5000] = LARGEST, 540
    alarms = chip(np.c_[np.full(6000, PUSH), counts, np.full(6000, 500)])[0] >= ALARM
    assert alarms[2000]
    assert alarms[5000]
    assert alarms[2500:5000].mean() < 0.003


def test_a_missed_beat_is_novel_though_it_is_forecast_perfectly():
    square = np.tile(np.repeat([0, 1000], 100), 20) + np.random.default_rng(0).integers(20, size=4000)
    square[3100:3200] -= 500
    watcher = detector.Detector(None, 0)
    alarms = np.array([watcher.push(value, value, 1) for value in square.tolist()]) >= ALARM
    assert not alarms[1000:3100].any()
    assert alarms[3100:3200].any()


def covered(chip, values, calibration, step=1):
    """Whether each sample lay in the interval given `step` samples before. Gaps are `np.ma` masks."""
    given = pushes(np.ma.filled(values, np.nan))
    ahead = np.r_[given[1:, 2], 0]
    notes = [
        np.c_[np.full(len(values), NOTE), np.full(len(values), s), ahead * POLE ** (s - 1)]
        for s in (2, 4, 8, step)
    ]
    widths = chip(np.stack([given, *notes], axis=1).reshape(-1, 3), calibration)[1][4::5]
    errors = UNITS.encode(np.ma.getdata(values))[step:] - notes[-1][:-step, 2]
    return np.r_[np.zeros(step, bool), np.abs(errors) <= widths[:-step]]


@pytest.mark.parametrize("change", [2.5, 0.4, 100])
def test_intervals_hold_through_a_change_of_noise(chip, calibration, change):
    values = signal(normal(5000) * np.where(np.arange(5000) < ONSET, 1, change))
    hits = covered(chip, values, calibration)
    assert 0.88 < hits[500:ONSET].mean() < 0.92
    assert 0.86 < hits[ONSET : ONSET + 1000].mean() < 0.94


@pytest.mark.parametrize("step", [3, 8])
def test_later_steps_intervals_hold_too(chip, compact, calibration, step):
    share = covered(chip, signal(normal(9000)), calibration, step)[1000:].mean()
    assert 0.87 < share < (1 if compact else 0.93)


def test_intervals_hold_in_a_gap_and_just_after_it(chip, calibration):
    phase = np.arange(30_000) % 100
    hits = covered(chip, np.ma.array(signal(normal(30_000)), mask=phase >= 80), calibration)
    assert hits[phase >= 80].mean() > 0.85
    assert hits[phase == 0].mean() > 0.85
