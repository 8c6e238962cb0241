"""The bench, the stream and the installer, against the unix port."""

import contextlib
import json
import os
import subprocess
import threading
import time
import tty
from pathlib import Path

import numpy as np
import pytest

from export import modelfile
from export.errors import UserError
from export.program.units import NO_SAMPLE
from hil import __main__ as bench
from hil import flash, micropython, options
from hil.device import Device
from hil.emulators.emulator import EmulatorError
from hil.firmware import Firmware, Learner, standalone
from hil.link import LinkError
from hil.micropython.programs import main_program, package
from hil.micropython.repl import connect
from hil.micropython.unix import Unix
from hil.monitor.listener import Listener
from hil.target import Target
from tests.micropython import drive, expected, program, settings
from tests.models import random_model
from tests.tools import need

FIXTURES = Path(__file__).parents[2] / "export" / "fixtures"
ALONE = Firmware("micropython", 1, None, settings("rlms"))


@pytest.fixture(autouse=True)
def interpreter(tmp_path, monkeypatch):
    need("micropython")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("learner", ["adaptive", "rlms", "off"])
def test_the_bench_passes(tmp_path, capsys, learner):
    model = random_model(hidden=(6,))
    modelfile.save(model, tmp_path / "model")
    np.savetxt("log.csv", model.examples[:300], delimiter=",", header="x1,x2,x3", comments="")
    arguments = [
        "model",
        "--board",
        "micropython",
        "--data",
        "log.csv",
        "--learner",
        learner,
        "--horizon",
        "3",
    ]
    assert bench.main([*arguments, "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["samples"], summary["mismatches"]) == (300, 0)


def test_ctrl_c_in_samples_or_in_noise_does_not_stop_the_server():
    samples = [[0x03030303], [0x0D030D03], [0x030D0303]] * 30
    with micropython.start(ALONE) as board:
        board.port.write(b"\x03")
        time.sleep(0.7)
        board.port.write(b"\x03" * 50 + np.random.default_rng(0).bytes(5000))
        forecasts = Device(board.port, 30).run(np.array(samples)).forecasts
    assert forecasts.ravel().tolist() == drive(expected(None, ALONE.learner), samples, 1)[2::3]


@pytest.mark.parametrize("keys", [b"\x03\x03\r", b"\r\x03\r", b"\x03\x03\x03"])
def test_there_is_a_way_back_to_the_repl(keys):
    with micropython.start(ALONE) as board:
        Device(board.port, 30)
        board.port.write(keys)
        with pytest.raises(EmulatorError, match=r"has stopped$"):
            for _ in range(300):
                board.receive(0.1)


def heard(board, enough):
    data, deadline = b"", time.monotonic() + 60
    while not enough(data):
        assert time.monotonic() < deadline, data
        data += board.receive(1)
    return data


def sampling(tmp_path, source, compiled=None, **options):
    (tmp_path / "sensor.py").write_text(source)
    channels = len(compiled.channels) if compiled else 1
    plan = standalone.plan("sensor.py", "micropython", channels, None, compiled, **options)
    return Firmware("micropython", channels, compiled, settings("rlms", compiled), plan)


def test_on_its_own_it_streams_what_the_reference_forecasts(tmp_path):
    compiled = program("long")
    firmware = sampling(tmp_path, "def sample():\n    return 1.5, -2", compiled, rate=20, horizon=2)
    with micropython.start(firmware) as board:
        records = Listener().feed(heard(board, lambda data: data.count(b"~~") > 60))
        device = Device(board.port, 30)
        device.require(firmware.identity)
        with pytest.raises(LinkError, match="source of its own"):
            device.run(np.zeros((1, 2), np.int64))

    description = records[0].description
    assert (description.channels, description.rate, description.horizon) == (compiled.channels, 20, 2)
    twin, overruns = expected(compiled, firmware.learner), 0
    sample = compiled.units.encode(np.array([1.5, -2])).tolist()
    for record in records:
        if record.overruns != overruns:
            twin.push([NO_SAMPLE] * 2)
        overruns = record.overruns
        wanted = compiled.units.decode(np.reshape(drive(twin, [sample], 2)[2:], (2, 2)))
        assert record.sample.tolist() == [1.5, -2] and record.forecast.tolist() == wanted.tolist()


def test_text_suits_a_plotter_and_counts_the_samples_that_a_slow_sensor_cost(tmp_path):
    source = "import time\ndef sample():\n    time.sleep(0.07)\n    return 7"
    with micropython.start(sampling(tmp_path, source, rate=50, text=True)) as board:
        lines = heard(board, lambda data: data.count(b"\n") > 5).decode().splitlines()
    fields = {label: float(value) for label, value in (pair.split(":") for pair in lines[4].split(","))}
    assert list(fields)[:2] == ["x1", "x1_ahead"]
    assert fields["x1"] == 7
    assert fields["overruns"] >= 8


def test_the_demo_signal_plays():
    plan = standalone.plan("demo", "micropython", text=True)
    with micropython.start(Firmware("micropython", 1, None, settings("rlms"), plan)) as board:
        lines = heard(board, lambda data: data.count(b"\n") > 5).splitlines()[:5]
    played = [float(line.split(b",")[0].removeprefix(b"x1:")) for line in lines]
    assert played == pytest.approx(plan.description.units.decode(plan.source[:5, 0]), rel=1e-5)


@pytest.fixture
def board(tmp_path):
    """A REPL whose files are in a folder, behind a terminal that passes every byte, as a board's does."""
    (tmp_path / "flash").mkdir()
    (inner, its_end), (outer, our_end) = os.openpty(), os.openpty()
    tty.setraw(its_end), tty.setraw(our_end)
    process = subprocess.Popen(
        ["micropython"], cwd=tmp_path / "flash", stdin=its_end, stdout=its_end, stderr=its_end
    )

    def carry(source, target):
        with contextlib.suppress(OSError):
            while os.write(target, os.read(source, 4096)):
                pass

    carriers = [threading.Thread(target=carry, args=ends) for ends in ((inner, outer), (outer, inner))]
    for carrier in carriers:
        carrier.start()
    yield os.ttyname(our_end), tmp_path / "flash"
    process.kill()
    process.wait()
    os.close(its_end), os.close(our_end)
    for carrier in carriers:
        carrier.join()
    os.close(inner), os.close(outer)


def test_flashing_never_overwrites_a_users_main_unasked(board, capsys):
    port, folder = board
    arguments = ["--board", "micropython", "--port", port, "--learner", "rlms"]
    assert flash.main([*arguments, "--dry-run"]) == 0
    assert "foretick/runtime-m0.bin" in capsys.readouterr().out
    assert not list(folder.iterdir())

    assert flash.main(arguments) == 0
    assert "Verified" in capsys.readouterr().out
    edited = (folder / "main.py").read_text() + "print('mine')\n"
    (folder / "main.py").write_text(edited)
    assert flash.main(arguments) == 0
    assert "--replace-main" in capsys.readouterr().out
    assert (folder / "main.py").read_text() == edited

    assert flash.main([*arguments, "--replace-main"]) == 0
    assert "mine" not in (folder / "main.py").read_text()
    assert [backup.read_text() for backup in folder.glob("main-*.py")] == [edited]

    with Target("micropython", port).connect(1, learner=Learner("adaptive")) as connection:  # from the REPL
        assert connection.device.identity.learner.method == "adaptive"
    with connect(port) as repl:  # and mpremote gets in again
        assert "foretick" in repl.listdir()


def test_a_second_install_removes_the_first_ones_files_and_nothing_else(board):
    port, folder = board
    (folder / "foretick").mkdir()
    ours, theirs = (
        ["foretick/old.py", "foretick/model-m4.bin"],
        ["foretick/state.0", "code.bin", "learned-1.0"],
    )
    for name in ours + theirs:
        (folder / name).write_text("old")
    micropython.flash(ALONE, port, say=id)
    assert [name for name in ours + theirs if (folder / name).exists()] == theirs


def test_a_port_that_cannot_be_opened_is_named(tmp_path):
    with pytest.raises(UserError, match="cannot open the port"):
        micropython.flash(ALONE, str(tmp_path / "absent"))


def test_on_its_own_it_saves_and_carries_on_after_a_reset():
    main = """import foretick
forecaster = foretick.load(limit=10)
readings = iter(range(5, 9999) if forecaster.restore() else range(9999))
foretick.stream(forecaster, lambda: next(readings) % 9, 100, text=True, checkpoint="learned", seconds=0.05)"""
    with Unix(package(ALONE, embedded=False) | {"main.py": main}) as board:
        assert heard(board, lambda data: data.count(b"\n") > 20).startswith(b"x1:0.0,")
        board.reset()
        assert heard(board, lambda data: b"\n" in data).startswith(b"x1:5.0,")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["--source", "demo"], "learned-1cc2cc75"),
        (["--source", "sensor.py", "--learner", "rlms", "--channels", "3"], "learned-79466f50"),
        (["--source", "sensor.py", "--channels", "12"], "learned-ea05e8f8"),
        ([str(FIXTURES / "v1"), "--source", "sensor.py"], "learned-19b436f1"),
        ([str(FIXTURES / "v2"), "--source", "demo", "--learner", "rlms"], "learned-c731d80b"),
    ],
)
def test_a_board_looks_for_its_checkpoint_where_release_0_2_0_saved_it(
    tmp_path, monkeypatch, arguments, name
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sensor.py").write_text("def sample(): return 1\n")
    firmware = options.firmware_from(flash.parser().parse_args([*arguments, "--board", "micropython"]))
    assert f'checkpoint="{name}"' in main_program(firmware)
