"""The modules that export translates to viper, against the C, on 64-bit and 32-bit ports."""

import inspect
import itertools

import numpy as np
import pytest

from device.foretick import fixed
from export import micropython
from export.learner import choose, native
from export.micropython.viper import primitives
from export.program.units import LARGEST, NO_SAMPLE
from export.quantise import quantise
from host.alarms import calibrate
from tests.device.forecasters import forged
from tests.device.signals import rough
from tests.hil.micropython.qemu_port import printed
from tests.micropython import run, write
from tests.models import laid_out, waves

ROWS = 1300


def endure(forecaster, save, restore, samples, forgeries):
    """A hash of all that a forecaster says, after every 100 samples. This runs under MicroPython too."""
    hashes, total, row = [], 0, [0] * forecaster.channels
    for index, sample in enumerate(samples):
        said = [forecaster.push(sample), forecaster.anomaly, forecaster.blame]
        steps = 9 if index % 7 == 0 else 1
        for _ in range(steps):
            forecaster.next(row, sample if forecaster.inputs and index % 2 else None)
            said += row
        said.append(forecaster.interval(steps, forecaster.channels - 1))
        forecaster.freeze(index % 400 > 390)
        if index % 100 == 99:
            said += list(save(forecaster)[-4:])
        for word in said:
            total = (31 * total + word) % 1000003
        if index % 100 == 99:
            hashes.append(total)
        if index >= len(samples) - 200 and index % 25 == 0:
            restore(forecaster, bytes(forgeries[index // 25 % len(forgeries)]))
    return hashes


def scenario(layout, method, seed=0):
    """A model on a signal that does not suit it, and then on a rough one. With no layout, a learner alone."""
    program, samples = None, rough(ROWS, 2, seed)
    if layout:
        model = laid_out(layout, seed=seed)
        errors = 0.1 * model.scale * waves(200, len(model.channels), seed)
        calibration = None if seed % 2 else calibrate(model, errors, model.examples[:200], 1e-3)
        model = laid_out(layout, seed=seed, calibration=calibration)
        program = quantise(model, 16)
        samples = program.units.encode(model.examples[:ROWS])
        samples[900:] = rough(ROWS - 900, samples.shape[1], seed)
    channels = samples.shape[1]
    learner = None if method == "off" else choose(method, channels, program=program, lags=2, centers=5)

    class Chip(native.Forecaster):
        def next(self, row, inputs):
            super().next(row, inputs and inputs[: self.inputs.bit_count()])

    chip = Chip(program, learner)
    chip.run(samples[:500])
    forgeries = [list(forged(chip.save(), seed + k, share)) for k, share in enumerate((0.03, 0.3))]
    chip.reset()
    wanted = endure(chip, Chip.save, Chip.restore, samples.tolist(), forgeries)
    files = micropython.files(program, learner, channels, embedded=False)
    files["foretick/data.bin"] = samples.astype("<i4").tobytes()
    script = f"""{inspect.getsource(endure)}
import foretick, struct
from foretick import checkpoint
forecaster = foretick.core()
assert ".viper" in type(forecaster).__module__
class Samples:
    data = open(foretick.__path__ + "/data.bin", "rb").read()
    def __len__(self):
        return {ROWS}
    def __iter__(self):
        return (struct.unpack_from("<{channels}i", self.data, {4 * channels} * at) for at in range({ROWS}))
result = endure(forecaster, checkpoint.save, checkpoint.restore, Samples(), {list(map(bytes, forgeries))})
"""
    return files, script, wanted


@pytest.mark.parametrize(
    ("port", "layout", "method", "seed"),
    [
        ("unix", None, "adaptive", 1),
        ("unix", "plant", "rlms", 0),
        ("unix", "sparse", "off", 1),
        ("rv32", None, "rlms", 2),
        ("rv32", "relative", "adaptive", 1),
        ("rv32", "newest", "adaptive", 0),
    ],
)
def test_drifts_glitches_and_forged_checkpoints_give_the_bits_of_the_c(tmp_path, port, layout, method, seed):
    files, script, wanted = scenario(layout, method, seed)
    if port == "unix":
        write(tmp_path, files)
        assert run(tmp_path, script) == wanted
    else:
        assert list(map(int, printed(port, files, script + "print(*result)", tmp_path).split())) == wanted


LOCKED = """
import foretick, micropython
from array import array

def locked(forecaster, signal, row):
    micropython.heap_lock()
    for at in range(len(signal) // len(row)):
        for channel in range(len(row)):
            row[channel] = signal[at * len(row) + channel]
        forecaster.push(row)
        for _ in range(5):
            forecaster.next(row)
    micropython.heap_unlock()
    return row[-1]

signal = array("i", open(foretick.__path__ + "/data.bin", "rb").read())
result = [locked(core, signal, core.row) for core in map(foretick.core, {learners})]
"""


@pytest.mark.parametrize(
    ("port", "layout"), [("unix", "direct"), ("rv32", "direct"), ("rv32", "plant"), ("rv32", None)]
)
def test_the_integer_calls_run_with_the_heap_locked(tmp_path, port, layout):
    """A plant holds its inputs, and a learner alone meets glitches."""
    model = laid_out(layout or "direct")
    program, learners = quantise(model, 16), ("off", "rlms", "adaptive")
    signal = program.units.encode(model.examples[:1100])
    if not layout:
        program, learners = None, learners[1:]
        signal[300::150] *= -9
    channels, wanted = signal.shape[1], []
    for method in learners:
        learner = None if method == "off" else choose(method, channels, program=program)
        chip, row = native.Forecaster(program, learner), [0] * channels
        for sample in signal.tolist():
            chip.push(sample)
            for _ in range(5):
                chip.next(row)
        wanted.append(row[-1])
    files = micropython.files(program, None if layout else learner, channels, embedded=False)
    files["foretick/data.bin"] = signal.astype("<i4").tobytes()
    script = LOCKED.format(learners=learners)
    if port == "unix":
        write(tmp_path, files)
        assert run(tmp_path, script) == wanted
    else:
        assert list(map(int, printed(port, files, script + "print(*result)", tmp_path).split())) == wanted


@pytest.mark.parametrize(("centers", "heap"), [(9, 110_000), (100, 150_000)], ids=["foreseen", "found out"])
def test_a_short_heap_gets_the_same_bits_from_the_inner_loops_alone(tmp_path, centers, heap):
    files = micropython.files(None, choose("adaptive", 1, centers=centers), 1, embedded=False)
    script = f"""import gc
ballast = bytearray(gc.mem_free() - {heap})
import foretick
core = foretick.core()
print(foretick.selftest.differs(core, True), core.engine, type(core).__module__)"""
    said = printed("rv32", files, script, tmp_path)
    assert "the heap is short" in said and said.split()[-3:] == ["False", "viper", "foretick.forecaster"]


def test_the_32_bit_forms_of_the_arithmetic_equal_the_plain_ones():
    edges = [
        sign * (1 << bits) + near for sign in (-1, 1) for bits in (0, 16, 22, 30, 31) for near in (-1, 0, 1)
    ]
    words = [word for word in edges if NO_SAMPLE <= word <= LARGEST]
    for a, b in itertools.product(words, words):
        assert primitives.difference(a, b) == fixed.difference(a, b) == np.clip(a - b, NO_SAMPLE, LARGEST)
        assert primitives.scaled(a, b >> 16) == fixed.scaled(a, b >> 16)
        for shift in (1, 9):
            assert primitives.add_shifted(a, b >> 5, shift) == fixed.add_shifted(a, b >> 5, shift)
            assert primitives.saturate(a, 15 + shift) == fixed.saturate(a, 15 + shift)
