"""A user's own file that has the name of one of Foretick's packages."""

import os
import subprocess
import sys

import pytest

from tests.tools import ROOT


def python(folder, name, *arguments):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("raise SystemExit('the wrong file ran')")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("name", "command"),
    [("device.py", "host.train"), ("export.py", "host.train"), ("device.py", "export"), ("host.py", "hil")],
)
def test_a_command_names_the_file_that_hides_a_package(tmp_path, name, command):
    done = python(tmp_path, name, "-m", command, "--help")
    assert done.returncode == 2 and done.stderr.startswith(f"error: {tmp_path / name} hides")
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("name", ["device.py", "export.py", "host/__init__.py", "hil.py"])
def test_importing_foretick_names_it(tmp_path, name):
    last = python(tmp_path, name, "-c", "import foretick").stderr.splitlines()[-1]
    assert last.startswith(f"ImportError: {tmp_path / name.removesuffix('/__init__.py')} hides")


def test_what_hides_nothing_that_is_needed_does_no_harm(tmp_path):
    assert python(tmp_path, "host.py", "-m", "export", "--help").returncode == 0
    assert python(tmp_path, "export/notes.py", "-m", "export", "--help").returncode == 0  # a plain folder
