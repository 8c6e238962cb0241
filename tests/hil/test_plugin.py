"""The board fixture, as a user's test suite meets it."""

import os
import subprocess
import sys

from hil.emulators.server import Server
from tests.hil.twin import Twin
from tests.tools import ROOT, examples


def run_the_manuals_tests(folder, *options):
    example = examples("reference/bench", "python")[-1]
    (folder / "test_example.py").write_text(example)
    command = [sys.executable, "-m", "pytest", "-p", "hil.plugin", "-v", "--junitxml=j.xml", *options]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_one_test_runs_on_each_emulated_board(tmp_path):
    done = run_the_manuals_tests(tmp_path, "--foretick-board=microbit", "--foretick-board=stm32f4")
    assert "4 passed" in done.stdout and "[microbit] PASSED" in done.stdout, done.stdout
    assert 'name="Flash"' in (tmp_path / "j.xml").read_text("utf-8")


def test_the_same_test_runs_on_a_remote_board_and_fails_on_a_mismatch(tmp_path):
    twin = Twin()
    with Server(twin) as server:
        assert "2 passed" in run_the_manuals_tests(tmp_path, f"--foretick-port={server.url}").stdout
        twin.server.forecaster.next = lambda row, inputs: None
        assert "values differ" in run_the_manuals_tests(tmp_path, f"--foretick-port={server.url}").stdout


def test_the_plugin_and_the_commands_help_import_nothing_heavy():
    code = "import sys, hil.plugin, hil.__main__, hil.monitor; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
