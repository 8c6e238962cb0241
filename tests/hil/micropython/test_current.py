"""The package on a current 32-bit MicroPython: its qemu port, unmodified, for a Cortex-M3 and for RV32.

`.ci/install-emulators` builds it. The port has no file system, so the files go in its memory as a ROMFS.
"""

import contextlib
import dataclasses
import os
import time
from pathlib import Path

import numpy as np
import pytest
from mpremote.romfs import make_romfs

from device import boards
from device.foretick import protocol
from export import micropython
from export.learner import choose
from export.quantise import quantise
from hil import bench
from hil.emulators.qemu import Qemu
from tests.micropython import drive, expected, program, samples, settings
from tests.models import random_model
from tests.tools import ROOT, need

# A board of the same architecture, the port's build, QEMU's machine, and memory that the port leaves free.
MACHINES = {
    "arm": ("stm32f4", "MPS2_AN385", ["-machine", "mps2-an385"], 0x2000_0000),
    "rv32": ("hifive1", "VIRT_RV32", ["-machine", "virt", "-bios", "none"], 0x8400_0000),
}
TIMEOUT = 40  # seconds
START = """import sys, uctypes, vfs
vfs.mount(vfs.VfsRom(uctypes.bytearray_at({address}, {size})), "/rom"); sys.path.append("/rom")
sys.modules["time"] = __import__("qemu_time"); sys.modules["select"] = __import__("qemu_uart")
import foretick; from qemu_uart import UART; print("REA" + "DY"); {call}
"""


@contextlib.contextmanager
def running(machine, files, call, folder):
    like, build, options, address = MACHINES[machine]
    need("qemu-system-arm", "qemu-system-riscv32")
    firmware = ROOT / ".tools" / "micropython-qemu" / f"{build}.elf"
    if not firmware.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("not built: run .ci/install-emulators")
    drivers = {path.name: path.read_text() for path in Path(__file__).with_name("qemu_port").glob("*.py")}
    for name, content in (files | drivers).items():
        (path := folder / "rom" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    size = (folder / "rom.bin").write_bytes(make_romfs(str(folder / "rom"), mpy_cross=False))
    board = dataclasses.replace(boards.load(like), qemu=(*options, "-serial", "chardev:uart"))
    loader = f"loader,file={folder / 'rom.bin'},addr={address},force-raw=on"
    with Qemu(board, ["-kernel", str(firmware), "-device", loader, "-semihosting"]) as qemu:
        heard(qemu, lambda said: said.endswith(b">>> "))
        qemu.command(
            "info status"
        )  # QEMU 7.2 sees that the Arm UART now listens only when something wakes it
        qemu.send(START.format(address=address, size=size, call=call).replace("\n", "\r").encode())
        qemu.port.timeout = TIMEOUT
        said = qemu.port.read_until(b"READY\r\n")
        assert said.endswith(b"READY\r\n"), said
        yield qemu


def heard(qemu, enough):
    said, deadline = b"", time.monotonic() + TIMEOUT
    while not enough(said):
        assert time.monotonic() < deadline and b"Error" not in said, repr(said + qemu.receive(1))
        said += qemu.port.read(max(1, qemu.port.in_waiting))
    return said


@pytest.mark.parametrize(
    ("machine", "engine", "learner", "bits"),
    [("arm", "thumb", "adaptive", 16), ("rv32", "viper", "rlms", 32)],
)
def test_the_bench_finds_no_mismatch_over_a_uart(machine, engine, learner, bits, tmp_path):
    model = random_model(channels=2, hidden=(6,), lags=(0, 1, 3))
    compiled, chosen = quantise(model, bits), choose(learner, 2, corrects=True)
    call = f"foretick.serve(engine={engine!r}, uart=UART())"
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
    files["check.py"] = (
        f"import foretick\nfor learner in {learners}:\n for engine in {engines}:\n"
        "  print(foretick.self_test(learner, engine))"
    )
    with running(machine, files, "import check", tmp_path) as qemu:
        said = heard(qemu, lambda said: said.endswith(b">>> "))
    assert said.split()[:-1] == [b"0"] * len(engines) * len(learners)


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
    files["check.py"] = LOCKED.format(signal=[value for (value,) in signal])
    with running("arm", files, "import check", tmp_path) as qemu:
        said = heard(qemu, lambda said: said.endswith(b">>> "))
    assert list(map(int, said.split()[:-1])) == drive(expected(compiled, learner), signal, 1)


@pytest.mark.parametrize(("machine", "engine"), [("arm", "thumb"), ("rv32", "viper")])
def test_it_picks_the_fastest_engine_and_streams_to_a_uart(machine, engine, tmp_path):
    call = f"f = foretick.load(limit=9); assert foretick.core().engine == {engine!r}; "
    call += "foretick.stream(f, lambda: 7, 20, text=True, uart=UART())"
    with running(machine, micropython.files(None, choose("rlms", 1), 1), call, tmp_path) as qemu:
        lines = heard(qemu, lambda said: said.count(b"\n") > 4).splitlines()
    assert lines[-2].startswith(b"x1:7.0,x1_ahead:")
