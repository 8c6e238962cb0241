"""Hostile stretches, each followed by a signal to learn again. ENDURANCE_SAMPLES sets the total length."""

import os

import numpy as np
import pytest

from device.foretick.forecaster import ANOMALY, NO_SAMPLE
from export import learner
from export.learner import choose
from export.quantise import quantise
from tests.device.forecasters import Compiled, Twin, build
from tests.device.signals import counts, error_db, mackey_glass
from tests.models import laid_out
from tests.tools import need

SAMPLES = int(os.environ.get("ENDURANCE_SAMPLES", 60_000))
RECOVERY = 5000
RAIL = 2**31 - 1
STRETCHES = {
    "flat line": lambda n: np.full(n, 12345),
    "rail-to-rail steps": lambda n: np.where(np.arange(n) // 37 % 2, RAIL, -RAIL),
    "white noise": lambda n: np.random.default_rng(0).integers(-RAIL, RAIL, n),
    "a thousandth of the scale": lambda n: counts(np.resize(mackey_glass(), n), 2**14),
    "a pure tone": lambda n: counts(np.sin(np.arange(n) / 40)),
    "the signal itself": lambda n: counts(np.resize(mackey_glass(), n)),
}


@pytest.mark.parametrize(("method", "recovered_db"), [("rlms", -17), ("adaptive", -25)])
def test_the_error_recovers_after_every_stretch_and_the_twin_agrees(driver, method, recovered_db):
    shape, signal = choose(method, 1), counts(mackey_glass(RECOVERY, seed=1))
    twin = Twin(shape.reference())
    with Compiled(driver, shape) as chip:

        def stream(samples):
            """Python would take too long over all of it, so it joins from a checkpoint at each change."""
            assert twin.restore(chip.save()) == 0
            assert chip.stream(samples[:500]) == twin.stream(samples[:500])
            assert chip.save() == twin.save()
            return chip.stream(samples[500:])

        for name, stretch in STRETCHES.items():
            stream(stretch(SAMPLES // len(STRETCHES) - RECOVERY).reshape(-1, 1))
            error = error_db(stream(signal), signal, 1000)
            print(f"{method} after {name}: {error:.1f} dB")
            assert error < recovered_db, name


def test_a_model_with_an_input_and_a_state_recovers_too_and_so_does_its_detector(tmp_path):
    need("gcc")
    model = laid_out("plant", name="model")
    program, signal = quantise(model), np.sin(np.arange(RECOVERY)[:, None] * np.pi / 20 + [0, 1])
    shape, signal = (
        choose("adaptive", 2, program=program),
        program.units.encode(model.offset + model.scale * signal / 2),
    )
    twin = Twin(learner.reference(program, shape))
    with Compiled(build(tmp_path, program), shape) as chip:
        for name, stretch in STRETCHES.items():
            hostile = stretch(SAMPLES // len(STRETCHES) - RECOVERY)
            hostile = np.stack([np.roll(hostile.ravel(), 11), hostile.ravel()], axis=1)
            hostile[::97, 0] = hostile[::89, 1] = NO_SAMPLE
            for samples in hostile, signal:
                assert twin.restore(chip.save()) == 0
                assert (
                    chip.stream(samples[:60], 3) == twin.stream(samples[:60], 3)
                    and chip.save() == twin.save()
                )
                run = chip.stream(samples[60:], 3)
            errors = np.zeros(100)
            for at, sample in enumerate(signal[:100]):
                errors[at] = chip.plan(sample[None, :1])[1] - sample[1]
                chip.stream(sample[None])
            print(f"after {name}: {errors.std() / np.diff(signal[:, 1]).std():.2f} of the last value's error")
            assert errors.std() < 1.1 * np.diff(signal[:, 1]).std(), name
            assert not (run.status[-1000:] & ANOMALY).any(), name
