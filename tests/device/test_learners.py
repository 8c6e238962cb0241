import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.foretick import centers
from device.foretick.forecaster import ANOMALY, MISSING, NO_SAMPLE, WARMING
from export.learner import METHODS, Settings, choose
from host.systems import SYSTEMS
from tests.device.forecasters import RUNTIME, Compiled, Twin, with_wild_solver
from tests.device.signals import counts, error_db, mackey_glass, rough
from tests.models import waves
from tests.tools import STRICT, need

each_method = pytest.mark.parametrize("method", METHODS)


def learn(driver, samples, method="adaptive", horizon=1, **sizes):
    with Compiled(driver, choose(method, samples.shape[1], **sizes)) as chip:
        return chip.stream(samples, horizon)


shapes = st.builds(Settings, st.sampled_from(METHODS), *(st.integers(1, most) for most in (3, 5, 3, 12)))


@settings(max_examples=30)
@given(shapes, st.integers(0, 1000), st.integers(1, 3))
def test_c_and_python_give_the_same_bits(driver, shape, seed, horizon):
    shape = replace(shape, inputs=seed % (2**shape.channels - 1))
    samples, twin = rough(400, shape.channels, seed), Twin(shape.reference())
    samples[3:150] = np.where(abs(samples[3:150]) >= 2**31 - 1, samples[2], samples[3:150])  # let it mature
    with Compiled(driver, shape) as chip:
        assert chip.words == shape.words
        assert chip.stream(samples, horizon) == twin.stream(samples, horizon)
        assert chip.save() == twin.save()


@pytest.mark.parametrize("shape", [Settings("rlms", 32, 3, 1, 31), Settings("adaptive", 32, 3, 1, 31)])
def test_the_largest_learners_match_too(driver, shape):
    samples = rough(150, 32, 0)
    with Compiled(driver, shape) as chip:
        assert chip.stream(samples) == Twin(shape.reference()).stream(samples)


@pytest.mark.parametrize("seed", range(3))
def test_c_and_python_agree_where_the_solver_wraps(driver, seed):
    shape, samples = Settings("adaptive", 2, 3, 2, 6), counts(waves(500, 2))
    saved = with_wild_solver(shape, samples[:200], seed)
    with Compiled(driver, shape) as chip:
        every = chip, Twin(shape.reference())
        assert [each.restore(saved) for each in every] == [0, 0]
        assert len({(each.stream(samples[200:], 2).forecasts.tobytes(), each.save()) for each in every}) == 1


def test_a_solver_that_has_wrapped_recovers(driver):
    shape, samples = choose("adaptive", 1), counts(mackey_glass())
    with Compiled(driver, shape) as chip:
        chip.restore(with_wild_solver(shape, samples[:300], 0))
        assert error_db(chip.stream(samples[300:]), samples, 1000) < -25


@each_method
@pytest.mark.parametrize("engine", ["", "viper_"])
def test_micropython_gives_the_same_bits(driver, method, engine):
    need("micropython")
    shape, samples = Settings(method, 2, 2, 1, 5), rough(300, 2, 4)
    with Compiled(driver, shape) as chip:
        if method == "adaptive":
            chip.restore(with_wild_solver(shape, samples[:150], 0))
        script = f"""
import sys
sys.path.insert(0, {str(Path(centers.__file__).parents[1])!r})
from foretick import checkpoint, forecaster, {engine}vectors as vectors, {method} as method
f = forecaster.Forecaster(None, method.{method.title()}(2, 2, 1, 5, vectors))
checkpoint.restore(f, {chip.save()!r})
for sample in {samples.tolist()}:
    f.push(sample)
    print(checkpoint.save(f)[-4:].hex())
    checkpoint.restore(f, checkpoint.save(f))
"""
        done = subprocess.run(["micropython", "-c", script], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-500:] + done.stderr
        for sample, checksum in zip(samples, done.stdout.split(), strict=True):
            chip.stream(sample[None])
            assert chip.save()[-4:].hex() == checksum


def test_the_c_is_clean_where_int_has_16_bits():
    need("avr-gcc")
    command = ["avr-gcc", "-mmcu=atmega328p", "-std=c99", "-pedantic", "-fsyntax-only", *STRICT]
    assert subprocess.run([*command, *RUNTIME.glob("*.c")]).returncode == 0


def test_the_table_is_a_cubic_b_spline():
    from scipy.interpolate import BSpline

    radii, spline = np.linspace(0, 1.999, 500), BSpline.basis_element([-2, -1, 0, 1, 2])
    heights = [centers.basis(int(radius**2 * 2**24)) / 2**15 for radius in radii]
    assert heights == pytest.approx(spline(radii) / spline(0), abs=1e-3)


@pytest.mark.parametrize(("method", "most_bytes", "target"), [("rlms", 512, -35.5), ("adaptive", 8192, -45)])
def test_mackey_glass_is_learned_to_the_target(driver, method, most_bytes, target):
    samples = counts(mackey_glass())
    truth = samples[-2000:].astype(float)
    errors = learn(driver, samples, method, lags=4).forecasts[-2001:-1, 0] - truth
    assert 10 * np.log10(np.mean(errors**2) / np.mean(truth**2)) < target
    assert choose(method, 1, lags=4).learned_bytes <= most_bytes


@pytest.mark.parametrize(("scale", "offset"), [(2**12, 0), (2**12, -(2**31) + 2**13), (2**31, -(2**31))])
def test_offset_and_scale_do_not_matter(driver, scale, offset):
    samples = counts(mackey_glass()[:3000], scale, offset)
    assert error_db(learn(driver, samples), samples, 500) < -30


def test_noisy_channels_reach_the_error_of_their_innovations(driver):
    rng = np.random.default_rng(0)
    innovations, values = rng.normal(size=(4000, 2)), np.zeros((4000, 2))
    for t in range(2, 4000):  # the second channel follows the first
        values[t] = [1.6 * values[t - 1, 0] - 0.8 * values[t - 2, 0], values[t - 2, 0]] + innovations[t]
    scales = np.array([1e3, 1e7])
    errors = learn(driver, counts(values * scales, 1)).forecasts[1999:-1, 0] / scales - values[2000:]
    assert np.all(10 * np.log10((errors**2).mean(axis=0) / (innovations[2000:] ** 2).mean(axis=0)) < 0.2)


def test_nearly_dependent_lags_do_not_make_it_burst(driver):
    samples = counts(replace(SYSTEMS["lorenz"], sampling_time=0.01).trajectory(14_000)[:, 0])
    errors = learn(driver, samples).forecasts[2999:-1, 0] - samples[3000:]
    assert np.abs(errors).max() < 0.01 * samples.std()


def test_bursts_between_silences_are_learned_once_and_a_lasting_hush_in_the_end(driver):
    signal, loud = mackey_glass(22_000) - 0.9, np.arange(22_000)[:, None] % 3500 < 500
    bursts = counts(np.where(loud, signal, np.random.default_rng(0).normal(0, 3e-4, signal.shape)))
    with Compiled(driver, choose("adaptive", 1)) as chip:
        assert error_db(chip.stream(bursts), bursts, 8000) < -14  # about -8 if each is learned afresh
        hush = counts(signal, 2**17)
        assert error_db(chip.stream(hush), hush, 1000) < -25


def test_wild_readings_that_recur_do_not_pass_for_bursts(driver):
    samples = counts(mackey_glass(22_000), 2**17)
    for start in (3000, 10_000, 17_000):
        samples[start : start + 20] = 2**30
    assert error_db(learn(driver, samples), samples, 1000) < -25


def test_c_and_python_wait_alike_through_silences(driver):
    """Loud and quiet epochs: a return from silence, a burst, loudness that lasts, and silence that lasts."""
    levels = np.repeat([1 if epoch == "L" else 1e-3 for epoch in "LqqqLqqLLLLLLqqqL" + 19 * "q"], 1024)
    samples = counts(np.random.default_rng(0).normal(size=len(levels)) * levels)
    shape = Settings("rlms", 1, 1, 1, 2)
    with Compiled(driver, shape) as chip:
        twin = Twin(shape.reference())
        for epoch in np.split(samples, len(samples) // 1024):
            assert chip.stream(epoch) == twin.stream(epoch) and chip.save() == twin.save()


def test_a_learner_forecasts_many_steps_and_stays_near_the_range(driver):
    samples = counts(mackey_glass()[:3000])
    with Compiled(driver, choose("adaptive", 1)) as chip:
        chip.stream(samples[:-400])
        assert error_db(chip.stream(samples[-400:], 10), samples, 300, step=10) < -15
        assert np.abs(np.array(chip.forecast(1000)) - samples.mean()).max() < 1.2 * np.ptp(samples)


@each_method
def test_forecasts_are_unchanged_by_samples_that_come_later(driver, method):
    samples = counts(mackey_glass()[:600])
    other = np.concatenate([samples[:400], -100 * samples[400:] // 7])
    first, second = (learn(driver, each, method, 3).forecasts for each in (samples, other))
    assert np.array_equal(first[:400], second[:400])
    assert not np.array_equal(first[400], second[400])


@each_method
def test_forecasting_changes_nothing_and_can_be_repeated(driver, method):
    samples = counts(mackey_glass()[:500])
    with Compiled(driver, choose(method, 1)) as busy, Compiled(driver, choose(method, 1)) as idle:
        last = busy.stream(samples, 5).forecasts[-1].ravel().tolist()
        idle.stream(samples)
        assert busy.forecast(5) == idle.forecast(5) == last
        assert busy.stream(samples, 2) == idle.stream(samples, 2)


def test_the_window_warms_and_a_missing_sample_is_flagged(driver):
    samples = counts(mackey_glass()[:12])
    samples[9] = NO_SAMPLE
    status = learn(driver, samples, lags=3, delay=3).status
    assert status.tolist() == [WARMING] * 6 + [0, 0, 0, MISSING, 0, 0]


@each_method
def test_neither_glitches_nor_gaps_poison_the_learner(driver, method):
    clean = counts(mackey_glass()[:4000])
    faulty, glitches = clean.copy(), np.arange(2000, 3400, 100)
    faulty[glitches, 0] = np.resize([2**31 - 1, 0, 2**25, -(2**30)], len(glitches))
    faulty[glitches + 40] = faulty[3400:3450] = NO_SAMPLE
    expected, run = learn(driver, clean, method), learn(driver, faulty, method)
    assert run.status[glitches[0]] & ANOMALY
    assert error_db(run, clean, 500) < error_db(expected, clean, 500) + 1.5


@each_method
def test_a_frozen_learner_forecasts_but_does_not_learn(driver, method):
    samples, twin = counts(mackey_glass()[:2500]), Twin(choose(method, 1).reference())
    with Compiled(driver, choose(method, 1)) as chip:
        chip.stream(samples[:2000])
        twin.restore(chip.save())
        for each in chip, twin:
            each.freeze(True)
        before = chip.stream(samples[2000:])
        assert before == twin.stream(samples[2000:]) and error_db(before, samples, 400) < -15
        chip.stream(-50 * samples[:300])
        assert np.array_equal(chip.stream(samples).forecasts[2050:], before.forecasts[50:])
        chip.freeze(False)
        assert not np.array_equal(chip.stream(samples).forecasts[2050:], before.forecasts[50:])


@each_method
def test_a_reset_learner_is_a_new_one(driver, method):
    samples = rough(300, 1, 1)
    with Compiled(driver, choose(method, 1)) as chip:
        for each in chip, Twin(choose(method, 1).reference()):
            new, first = each.save(), each.stream(samples)
            each.freeze(True)
            each.reset()
            assert each.save() == new and each.stream(samples) == first
