"""The monitor, and the streams that it reads."""

import contextlib
import csv
import io
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from device.foretick import protocol
from device.foretick.forecaster import ANOMALY, NO_SAMPLE, SATURATED
from device.foretick.records import Stream
from export import recording
from export.learner import choose
from export.program.units import Units
from export.protocol.description import Description
from hil.emulators.server import Server
from hil.firmware import Firmware, standalone
from hil.monitor import main
from hil.monitor.listener import Listener
from hil.monitor.view import View
from hil.target import emulate

NAMES = ("=cmd()", "[red]\x1b[2J")
DESCRIPTION = Description(NAMES, Units(np.array([0.0, 100]), np.array([1, 0])), 20.0, 2, (0, 1))


def stream(indices, description=DESCRIPTION):
    """Both channels count periods. The first's forecasts are exact, and the second's are 3 too high.

    Only the first step has an interval. The second channel is to blame at period 30, and 31 is saturated.
    """
    sender, frames = Stream(description.pack(), description.rate, description.horizon), b""
    for i in indices:
        report = struct.pack("<HB", 32 << 4 | ANOMALY * (i == 30) | SATURATED * (i == 31), i == 30)
        rows = [2 * i, i, 2 * i + 2, i + 4, 1, 2, 2 * i + 4, i + 5, NO_SAMPLE, NO_SAMPLE]
        frames += sender.frames(i, 0, report + protocol.pack_row(rows))
    return frames


@contextlib.contextmanager
def serving(*sessions):
    """A port that sends each session's bytes on a connection of its own, and hangs up in between."""

    def serve():
        for data in sessions:
            with listener.accept()[0] as client:
                time.sleep(0.2)  # opening a port empties it
                client.sendall(data)
                finished.wait(60 if data is sessions[-1] else 0.3)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        finished, thread = threading.Event(), threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"socket://127.0.0.1:{listener.getsockname()[1]}"
        finished.set()


def rows(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def test_it_logs_through_a_reset_and_a_replug(tmp_path, capsys):
    forecasts, samples = tmp_path / "f.csv", tmp_path / "r.csv"
    with serving(b"boot" + stream(range(20, 70)) + stream(range(40)), stream(range(45))) as url:
        options = ["--save", str(forecasts), "--record", str(samples), "--samples", "130", "--seconds", "30"]
        assert main(["--port", url, *options]) == 0
    assert (
        "samples 130, anomalies 3, overruns 0, lost on the line 0, restarts 2, saturated 3"
        in capsys.readouterr().out
    )

    header, *lines = rows(forecasts)
    assert header[:5] == ["sample", "step", "'=cmd()", NAMES[1], "'=cmd()_low"] and len(lines) == 260
    assert lines[0] == "20,1,21.0,124.0,20.5,122.0,21.5,126.0,20.0,120.0,2.0,0,0,0,0".split(",")  # noqa: SIM905
    assert lines[1][:8] == ["20", "2", "22.0", "125.0", "", "", "", ""]
    assert header[-4:] == ["anomaly", "overruns", "saturated", "blame"]
    assert (lines[20][-4:], lines[22][-4:]) == (["1", "0", "0", "1"], ["0", "0", "1", "0"])
    assert (np.diff([int(line[0]) for line in lines[::2]]) > 0).all()

    read = recording.read(samples)
    gaps = np.isnan(read.values[:, 0])
    assert read.channels[0] == "=cmd()" and read.dt == pytest.approx(0.05)
    assert read.values[~gaps, 0].tolist() == [*range(20, 70), *range(40), *range(40)]
    assert np.count_nonzero(np.diff(gaps)) == 4


def test_a_log_ends_whole_when_other_firmware_appears(tmp_path, capsys):
    other = Description(("p", "q"), DESCRIPTION.units, 20.0, 2, (0, 1))
    with serving(stream(range(50)) + stream(range(50), other)) as url:
        assert main(["--port", url, "--record", str(tmp_path / "r.csv"), "--seconds", "30"]) == 2
    assert "other channels" in capsys.readouterr().err and len(rows(tmp_path / "r.csv")) == 51


def test_an_earlier_log_is_not_replaced(tmp_path, capsys):
    (log := tmp_path / "r.csv").write_text("precious")
    assert main(["--port", "loop://", "--record", str(log)]) == 2
    assert main(["--port", "loop://", "--record", str(log), "--force", "--seconds", "0.1"]) == 1
    assert log.read_text() == "precious" and "--force" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "silent"), (b"x1:1.5\r\n" * 9, "text"), (b"\xf8" * 50, "baud")]
)
def test_a_stream_without_records_is_explained(data, cause, capsys):
    with serving(data) as url:
        assert main(["--port", url, "--seconds", "1"]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_the_log_of_an_emulated_board_is_whole_after_ctrl_c(tmp_path):
    alone, log = standalone.plan("demo", "microbit", rate=200, horizon=3), tmp_path / "f.csv"
    with emulate(Firmware("microbit", 1, None, choose("rlms", 1), alone)) as board, Server(board) as server:
        command = [
            sys.executable,
            "-m",
            "hil.monitor",
            "--port",
            server.url,
            "--save",
            log,
            "--seconds",
            "60",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as monitor:
            next(line for line in monitor.stdout if line.startswith("x1"))
            monitor.send_signal(signal.SIGINT)
            count = int(monitor.stdout.read().split("samples ")[-1].split(", ")[0].replace(",", ""))
    assert monitor.returncode == 0 and log.read_text().endswith("\n")
    assert [len(row) for row in rows(log)] == [11] * (1 + 3 * count)


def test_the_view_scores_each_forecast_against_the_sample_that_it_was_for():
    view = View(listener := Listener())
    for record in listener.feed(stream([*range(60), 60, *range(63, 99)])):
        view.add(record)
    assert view.error(1)[0].tolist() == view.error(2)[0].tolist() == [0, 3]
    assert (view.count, listener.lost) == (97, 2)
    for width, height in [(100, 40), (20, 5)]:
        console = Console(file=io.StringIO(), width=width)
        console.print(view.screen(None, width, height))
        assert "\x1b" not in (screen := console.file.getvalue())
        assert width == 20 or ("[red]?[2J" in screen and "⠉" in screen and screen.count("\n") <= height)


def test_a_line_names_the_channel_to_blame_and_tells_of_saturation():
    view, lines = View(listener := Listener()), []
    for record in listener.feed(stream(range(33))):
        view.add(record)
        lines.append(view.line())
    assert "ANOMALY in [red]?[2J" in lines[30] and "; saturated;" in lines[31]
    assert "ANOMALY" not in lines[32] and lines[32].endswith("saturated 1")


def test_only_targets_are_forecast_in_the_log(tmp_path):
    with serving(stream(range(40), replace(DESCRIPTION, channels=("u", "y"), targets=(1,)))) as url:
        assert main(["--port", url, "--save", str(tmp_path / "f.csv"), "--samples", "40"]) == 0
    header, first, *_ = rows(tmp_path / "f.csv")
    assert header[:7] == ["sample", "step", "y", "y_low", "y_high", "u_seen", "y_seen"]
    assert first[:7] == ["0", "1", "104.0", "102.0", "106.0", "0.0", "100.0"]


def test_accept_reaches_the_board_or_is_said_not_to(capsys, monkeypatch):
    monkeypatch.setattr("hil.monitor.RETRY", 0.2)
    alone = standalone.plan("demo", "stm32f4", rate=100)
    with emulate(Firmware("stm32f4", 1, None, choose("rlms", 1), alone)) as board, Server(board) as server:
        assert main(["--port", server.url, "--accept", "--samples", "150", "--seconds", "60"]) == 0
    with serving(stream(range(40))) as url:
        assert main(["--port", url, "--accept", "--samples", "40"]) == 1
    assert "did not answer --accept" in capsys.readouterr().err


def test_memory_stays_flat():
    view, data = (
        View(listener := Listener()),
        [stream(range(start, start + 1000)) for start in range(0, 5000, 1000)],
    )
    tracemalloc.start()
    sizes = []
    for part in data:
        for record in listener.feed(part):
            view.add(record)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert view.count == 5000 and sizes[-1] < 1.05 * sizes[1]


values = st.recursive(st.none() | st.integers() | st.floats() | st.text(max_size=3), st.lists, max_leaves=4)


@given(st.sampled_from([*DESCRIPTION.fields(), "counts", "doubles"]), values)
def test_a_description_with_any_field_spoilt_is_read_or_ignored(field, value):
    packed = json.dumps(json.loads(DESCRIPTION.pack()) | {field: value}).encode()
    piece = protocol.encode(protocol.DESCRIPTION, 0, struct.pack("<HHIII", 0, len(packed), 20, 1, 2) + packed)
    view = View(listener := Listener())
    for record in listener.feed(piece + protocol.encode(protocol.RECORD, 0, bytes(51))):
        view.add(record)
        assert record.forecast.shape == record.half_widths.shape == (2, 2) and view.line()
