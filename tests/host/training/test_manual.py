import re
import shlex
from pathlib import Path

import pytest

from export import modelfile
from host.train import main

PAGE = (Path(__file__).parents[3] / "docs" / "training.md").read_text("utf-8")


@pytest.mark.parametrize("arguments", re.findall(r"```sh\npython -m host.train (.*)\n", PAGE))
def test_the_commands_in_the_manual_write_a_model(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(arguments)) == 0
    (folder,) = (tmp_path / "out").iterdir()
    assert modelfile.load(folder).name == folder.name


def test_the_manuals_own_system_is_forecast(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(code, {})
    assert modelfile.load(tmp_path / "out" / "rossler").notes["test"]["one_step_error"] < 1e-3
