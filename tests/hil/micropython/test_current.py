"""The package on a current 32-bit MicroPython, under QEMU."""

import numpy as np
import pytest

from device.foretick import protocol
from export import micropython
from export.learner import choose
from export.quantise import quantise
from hil import bench
from tests.hil.micropython.qemu_port import TIMEOUT, heard, printed, running
from tests.micropython import drive, expected, program, samples, settings
from tests.models import random_model


@pytest.mark.parametrize(
    ("machine", "engine", "learner", "bits"),
    [("arm", "thumb", "adaptive", 16), ("rv32", "viper", "rlms", 32)],
)
def test_the_bench_finds_no_mismatch_over_a_uart(machine, engine, learner, bits, tmp_path):
    model = random_model(channels=2, hidden=(6,), lags=(0, 1, 3))
    compiled, chosen = quantise(model, bits), choose(learner, 2, corrects=True)
    call = f"import foretick; foretick.serve(engine={engine!r}, uart=UART())"
    with running(machine, micropython.files(compiled, chosen, 2), call, tmp_path) as qemu:
        where = {"board": "micropython", "port": qemu.port, "timeout": TIMEOUT}
        qemu.port.write(protocol.encode(protocol.HELLO, 0))
        assert (first := qemu.port.read(1)) == protocol.FLAG, repr(first + qemu.receive(1))
        result = bench.run(model.examples[:150], compiled, chosen, horizon=2, **where)
    assert result.mismatches == 0 and np.ptp(result.forecasts) > 0


@pytest.mark.parametrize(("machine", "bits"), [("arm", 16), ("arm", 32), ("rv32", 16), ("rv32", 64)])
def test_every_engine_passes_the_self_test(machine, bits, tmp_path):
    """The host worked out its checksums. The learners do not depend on the model's precision."""
    engines = ("thumb", "viper", "portable") if machine == "arm" else ("viper", "portable")
    learners = ("adaptive", "rlms") if bits == 16 else ("off",)
    compiled = program("window", bits)
    files = micropython.files(compiled, settings("adaptive", compiled), 1)
    check = f"""
import sys
for engine in {engines}:
    for name in [name for name in sys.modules if name.startswith("foretick")]:
        del sys.modules[name]  # the heap cannot hold every engine
    print(*[__import__("foretick").self_test(learner, engine) for learner in {learners}])"""
    assert printed(machine, files, check, tmp_path).split() == ["0"] * len(engines) * len(learners)


LOCKED = """
import foretick, micropython
from array import array

def run(forecaster, sample, row):
    for value in {signal}:
        sample[0] = value
        micropython.heap_lock()
        status = forecaster.push(sample)
        forecaster.next(row)
        micropython.heap_unlock()
        print(status, forecaster.anomaly, row[0])

run(foretick.core(engine="thumb"), array("i", [0]), array("i", [0]))
"""


def test_the_thumb_engines_integer_calls_run_with_the_heap_locked(tmp_path):
    compiled = program("window")
    learner = settings("rlms", compiled)
    signal = [sample for sample in samples(compiled, 40) if abs(sample[0]) < 2**30]  # larger ones take heap
    files = micropython.files(compiled, learner, 1)
    said = printed("arm", files, LOCKED.format(signal=[value for (value,) in signal]), tmp_path)
    assert list(map(int, said.split())) == drive(expected(compiled, learner), signal, 1)


@pytest.mark.parametrize(("machine", "engine"), [("arm", "thumb"), ("rv32", "viper")])
def test_it_picks_the_fastest_engine_and_streams_to_a_uart(machine, engine, tmp_path):
    call = f"import foretick; f = foretick.load(limit=9); assert foretick.core().engine == {engine!r}; "
    call += "foretick.stream(f, lambda: 7, 20, text=True, uart=UART())"
    with running(machine, micropython.files(None, choose("rlms", 1), 1), call, tmp_path) as qemu:
        lines = heard(qemu, lambda said: said.count(b"\n") > 4).splitlines()
    assert lines[-2].startswith(b"x1:7.0,x1_ahead:")
