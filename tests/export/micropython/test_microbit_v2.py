"""The files for a micro:bit V2. No emulator runs its MicroPython, so they run on a Cortex-M3's."""

import numpy as np
import pytest

from export.learner import choose, reference
from export.micropython import Contents, microbit
from export.micropython.images import SIZE_BYTES, Builder
from export.micropython.package import modules
from export.quantise import quantise
from hil import bench
from tests.device.foretick.test_engines import Arm
from tests.hil.micropython.qemu_port import TIMEOUT, heard, printed, running
from tests.models import random_model

MODEL = random_model(channels=1, lags=tuple(range(8)), hidden=(8,))
SHORT_HEAP = (
    "import gc; gc.collect(); ballast = bytearray(gc.mem_free() - 58_000); import foretick; "  # of 64 KiB
)
CHECK = """
import ftk_thumb_checkpoint
forecaster = foretick.load({limit})
for value in range(200):
    forecaster.push(value * value % 11)
forecaster.forecast(1)
print(forecaster.core.anomaly, forecaster.core.row[0], forecaster.core.interval(1, 0))
print(len(ftk_thumb_checkpoint.save(forecaster.core)))
"""


def contents(with_model, learns):
    program = quantise(MODEL, 16) if with_model else None
    return Contents(program, choose("adaptive", 1, program=program) if learns else None, 1)


@pytest.mark.parametrize(("with_model", "learns"), [(False, True), (True, False), (True, True)])
def test_they_forecast_and_leave_room_for_two_checkpoints(tmp_path, with_model, learns):
    program = (exported := contents(with_model, learns)).program
    selection = microbit.for_second(exported)
    assert selection.serves and selection.learner == (choose("rlms", 1, program=program) if learns else None)
    check = SHORT_HEAP + CHECK.format(limit="" if program else "limit=16")
    *said, saved = map(int, printed("arm", selection.files, check, tmp_path).split())

    forecaster, row = reference(program, selection.learner, compact=True), [0]
    for value in np.arange(200) ** 2 % 11:
        forecaster.push(program.units.encode(np.array([value])).tolist() if program else [int(value) << 25])
    forecaster.next(row)
    assert said == [forecaster.anomaly, row[0], forecaster.interval(1, 0)]
    # A file takes whole chunks of 126 bytes, of which a V2 has 160, and the first also holds its name.
    sizes = {name: len(content) for name, content in selection.files.items()}
    sizes |= {"learned.0": saved + 12, "learned.1": saved + 12}
    assert sum((2 + len(name) + size) // 126 + 1 for name, size in sizes.items()) < 160


def test_the_bench_finds_no_mismatch_with_a_learner_beside_a_model(tmp_path):
    selection = microbit.for_second(exported := contents(True, True))
    with running("arm", selection.files, SHORT_HEAP + "foretick.serve(uart=UART())", tmp_path) as qemu:
        where = {"board": "micropython", "port": qemu.port, "timeout": TIMEOUT}
        result = bench.run(MODEL.examples[:200], exported.program, selection.learner, horizon=2, **where)
    assert result.mismatches == 0 and np.ptp(result.forecasts) > 0


@pytest.mark.parametrize("with_model", [False, True])
def test_a_program_that_streams_gets_stream(tmp_path, with_model):
    limit = "" if with_model else "limit=9"
    call = f"foretick.stream(foretick.load({limit}), lambda: 7, 20, text=True, uart=UART())"
    selection = microbit.for_second(contents(with_model, True), call)
    with running("arm", selection.files, SHORT_HEAP + call, tmp_path) as qemu:
        lines = heard(qemu, lambda said: said.count(b"\n") > 4).splitlines()
    assert lines[-2].startswith(b"x1:7.0,x1_ahead:")


def inflated(packed, size):
    code, content = bytearray(Builder("m0").runtime("ftk_inflate")[SIZE_BYTES:]), bytearray(size)
    is_whole = Arm("cortex-m0").call(bytes.fromhex("04682418a047"), [code, bytearray(packed), content])
    return content if is_whole else None


@pytest.mark.parametrize(
    "content",
    [
        (modules()["forecaster.py"] + modules()["detector.py"]).encode(),
        modules()["crc.py"].encode() + bytes(2000),  # with the longest repeats
        np.random.default_rng(0).bytes(900),  # which zlib stores
        b"for which zlib would use its fixed codes",
    ],
    ids=["text", "zeros", "noise", "short"],
)
def test_the_chip_expands_what_zlib_compressed_and_notices_damage(content):
    packed = microbit.compressed(content)
    assert inflated(packed, len(content)) == content
    assert inflated(packed[:-9] + bytes([packed[-9] ^ 4]) + packed[-8:], len(content)) is None
