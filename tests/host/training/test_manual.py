import shlex

import pytest

from export import modelfile
from host.train import main
from tests.tools import examples


@pytest.mark.parametrize("line", examples("reference/training", "sh"))
def test_the_commands_in_the_manual_write_a_model(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(line.removeprefix("python -m host.train"))) == 0
    (folder,) = (tmp_path / "out").iterdir()
    assert modelfile.load(folder).name == folder.name


def test_the_manuals_own_system_is_forecast(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,) = examples("reference/training", "python")
    exec(code, {})
    assert modelfile.load(tmp_path / "out" / "rossler").notes["test"]["one_step_error"] < 1e-3
