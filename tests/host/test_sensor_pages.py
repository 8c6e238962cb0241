"""The examples in the pages on recordings, analysis, reports and a user's own sensor."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest

from export.recording import read
from hil import flash, monitor
from tests.tools import examples


def run(line):
    _, _, module, *arguments = line.split()
    return importlib.import_module("hil.__main__" if module == "hil" else module).main(arguments)


def pendulum(rows):
    """The angle in counts, every 50 ms."""
    phase = np.arange(rows) * 0.37
    return np.round(2048 + 1200 * np.sin(phase) + np.random.default_rng(0).normal(0, 10, rows)).astype(int)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["recordings", "analysis", "reports"])
def test_the_python_example_runs(page):
    (example,) = examples(f"reference/{page}", "python")
    exec(example, {})


def test_each_form_of_capture_shown_is_read():
    (lines,) = examples("reference/recordings", "text")
    for line, channels in zip(lines.splitlines(), [2, 2, 2, 2, 3, 3], strict=True):
        # Each row gets its own time, and other digits in its values.
        line = re.sub(r"(?<=22:34:)01|(?<=millis\": )12", "<time>", line)
        line = re.sub(r"(?<=512|498|\.37|267|\.12|\.40|\.81)", "<digit>", line)
        rows = [line.replace("<time>", str(10 + n)).replace("<digit>", str(n * n % 7)) for n in range(30)]
        Path("log.txt").write_text("\n".join([*rows, ""]), "utf-8")
        assert read("log.txt").values.shape == (30, channels)


def test_the_analysis_command_runs():
    np.savetxt("pendulum.csv", pendulum(1000), "%d")
    assert run(*examples("reference/analysis", "sh")) == 0


def test_a_log_becomes_firmware(capsys):
    rows = [f"14:02:{11 + n / 20:06.3f} -> angle:{counts}\n" for n, counts in enumerate(pendulum(800))]
    Path("pendulum.txt").write_text("".join(rows[:600]))
    Path("later.txt").write_text("".join(rows[600:]))
    *emulated, physical = examples("guides/forecast", "sh")
    assert [run(line) for line in emulated] == [0, 0, 0, 0]
    assert "one every 0.05 s" in capsys.readouterr().out
    exec(*examples("guides/forecast", "python"), {})
    for written in "training.html", "bench.html", "c", "micropython", "firmware/stm32f4/firmware.hex":
        assert Path("out/pendulum", written).exists()
    for command, line in zip((flash, monitor), physical.splitlines(), strict=True):
        command.parser().parse_args(line.split()[3:])
