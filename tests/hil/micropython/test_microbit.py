"""The micro:bit's own MicroPython under QEMU: a 32-bit interpreter with short floats and 9 KB of heap."""

import dataclasses
import inspect
import os

import numpy as np
import pytest

from export.learner import choose, reference
from export.micropython.flat import flatten
from export.micropython.package import modules
from export.quantise import quantise
from export.quantise.chain import compile_chain
from export.reference import Predictor
from hil import micropython
from hil.firmware import Firmware
from hil.micropython.repl import connect
from host.alarms import calibrate
from tests.hil.micropython import qemu_microbit
from tests.micropython import PRECISIONS, drive, expected
from tests.models import random_model, waves
from tests.tools import need


@pytest.fixture
def port():
    need("qemu-system-arm")
    if not qemu_microbit.FIRMWARE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("not installed: firmware-microbit-micropython")
    with qemu_microbit.microbit() as name:
        yield name


def boot(board, main, **files):
    """What `main` prints, as whole numbers, when it runs from a fresh heap."""
    board.put(files)
    output = qemu_microbit.boot(board, inspect.cleandoc(main))
    assert "Error" not in output, output
    return [int(word) for word in output.split()]


def test_rlms_installs_and_learns_bit_for_bit(port):
    said = []
    with connect(port) as board:  # what an earlier install left, beside a file of the user's
        board.put({"ftk_old.py": "#" * 3000, "model-m0.bin": bytes(3000), "notes.bin": "mine"})
    micropython.flash(Firmware("micropython", 1, None, choose("adaptive", 1)), port, say=said.append)
    assert "rlms" in said[0]
    main = """
        import foretick
        forecaster, x = foretick.load(limit=1023), 300
        for _ in range(600):
            x = 39 * x * (1000 - x) // 10000
            status = forecaster.push(x)
            print(x, status, round(forecaster.forecast(2)[1]), forecaster.row[0])"""
    with connect(port) as board:
        assert sorted(board.listdir()) == ["code.bin", "foretick.py", "notes.bin"]
        readings, status, rounded, exact = np.reshape(boot(board, main), (600, 4)).T
    wanted = np.reshape(
        drive(expected(None, choose("rlms", 1)), (readings[:, None] << 20).tolist(), 2), (600, 4)
    )
    assert (status == wanted[:, 0]).all()
    assert (exact == wanted[:, 3]).all()
    assert np.abs(rounded - exact / 2**20).max() < 0.51
    assert np.std(rounded[-202:-2] - readings[-200:]) < 0.3 * np.std(readings)


@pytest.mark.parametrize(("hidden", "bits"), [((20, 20), 16), ((9,), 32)])
def test_a_small_predictor_runs_in_five_lines(port, hidden, bits):
    compiled = compile_chain(random_model(hidden=hidden), PRECISIONS[bits])
    micropython.flash(Firmware("micropython", 3, compiled), port, say=id)
    main = """
        import foretick
        forecaster = foretick.load()
        for step in range(9):
            forecaster.push((step, -step, 0.5))
            print(*[round(1000 * value) for value in forecaster.forecast(1)[0]])"""
    with connect(port) as board:
        said = boot(board, main)
    signal = compiled.units.encode(np.array([(step, -step, 0.5) for step in range(9)])).tolist()
    predictor, rows = Predictor(compiled), [[0] * 3 for _ in signal]  # this board has no room for a fall-back
    for sample, row in zip(signal, rows, strict=True):
        predictor.push(sample)
        predictor.next(row)
    wanted = compiled.units.decode(np.array(rows))
    assert said == pytest.approx(1000 * wanted.ravel(), abs=0.6)


def test_beside_a_small_model_a_shift_raises_the_compact_detectors_alarm(port):
    model = random_model(channels=1, lags=tuple(range(8)), hidden=(8,))
    signal, errors = model.examples[:200].copy(), 0.02 * model.scale * waves(200, 1)
    for row in range(model.context, len(signal)):  # it follows the model, until the sensor shifts
        signal[row] = model.forecast(signal[None, row - model.context : row], 1)[0, 0] + errors[row]
    model = dataclasses.replace(model, calibration=calibrate(model, errors, signal, 1e-4))
    signal[50:] += 0.5 * model.scale
    compiled, readings = quantise(model, 16), np.round(1024 * signal[:60, 0]).astype(int)
    micropython.flash(Firmware("micropython", 1, compiled), port, say=id)
    main = """
        import foretick
        forecaster = foretick.load()
        for word in open("log").read().split():
            forecaster.push(int(word) / 1024)
            print(round(16 * forecaster.anomaly), int(forecaster.alarm))"""
    with connect(port) as board:
        scores, alarms = np.reshape(boot(board, main, log=" ".join(map(str, readings))), (60, 2)).T
    twin = reference(compiled, None, compact=True)
    wanted = drive(twin, compiled.units.encode(readings[:, None] / 1024).tolist(), 0)[1::2]
    assert scores == pytest.approx(wanted, abs=1)  # its floats are short
    assert not alarms[:50].any() and alarms[50]


def test_checkpoint_files_take_turns_and_outlast_a_restart(port):
    files = flatten({name: modules()[name] for name in ("store.py", "crc.py")})
    main = """
        import ftk_store
        _, state = ftk_store.newest("kept")
        print(len(state))
        ftk_store.save(state + bytes(100), "kept")"""
    with connect(port) as board:
        assert [boot(board, main, **files), boot(board, main), boot(board, main)] == [[0], [100], [200]]
        assert boot(board, main, **{"kept.1": bytes(board.fs_readfile("kept.1"))[:-9]}) == [200]


def test_the_console_passes_ctrl_c_and_gives_the_repl_back(port):
    main = """import ftk_console, microbit
with ftk_console.Console(microbit.uart) as console:
    console.write(b"ready")
    while console.open:
        console.write(console.read(100))"""
    with connect(port) as board:
        board.put(flatten({"console.py": modules()["console.py"]}))
        board.put({"echo.py": main})
        board.exec_raw_no_follow("import echo")
        board.read_until(1, b"ready")
        board.serial.write(b"a\x03b~")
        assert board.read_until(1, b"~") == b"a\x03b~"
        board.serial.write(b"\r\x03\r")
        assert board.follow(20) == (b"\r\x03\r", b"")
