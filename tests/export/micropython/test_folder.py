import ast
import json
import subprocess
from dataclasses import replace

import pytest

from export import micropython
from export.micropython.package import embeddable
from export.quantise import quantise
from export.quantise.chain import compile_chain
from export.quantise.precision import HIGH_WORDS
from tests.micropython import program, run, write
from tests.models import random_model
from tests.tools import need


@pytest.fixture(scope="module")
def folder():
    return {
        name.partition("/")[2]: content for name, content in micropython.folder(program("window")).items()
    }


def test_the_example_is_five_lines_and_forecasts(tmp_path, folder):
    need("micropython")
    write(tmp_path, folder)
    done = subprocess.run(
        ["micropython", "example.py"], cwd=tmp_path, input="1\n2\n", capture_output=True, text=True
    )
    forecasts = [ast.literal_eval(line) for line in done.stdout.splitlines() if line.startswith("[")]
    assert len(folder["example.py"].splitlines()) == 5
    assert [len(forecast) for forecast in forecasts] == [3, 3]


def test_mips_manifest_lists_the_package(folder):
    urls = json.loads(folder["package.json"])["urls"]
    assert urls == [[name, name] for name in folder if name.startswith("foretick/")]
    assert ["foretick/model-m4.bin"] * 2 in urls


def test_a_microbit_gets_no_folders_and_no_more_than_its_flash_holds(folder):
    for board, room in (("microbit-v1/", 30_000), ("microbit-v2/", 20_000)):
        files = {
            name.removeprefix(board): content for name, content in folder.items() if name.startswith(board)
        }
        assert "foretick.py" in files
        assert not any("/" in name for name in files)
        assert sum(map(len, files.values())) < room


def test_names_stay_text(tmp_path):
    names = ("a*/b\n'\"\\", "µ=cmd()<script>")
    write(tmp_path, micropython.files(replace(program("long"), channels=names), None, 2, embedded=False))
    script = (
        "from foretick import settings; result = json.loads('{' + settings.DESCRIPTION + '}')['channels']"
    )
    assert tuple(run(tmp_path, script)) == names


def test_a_model_that_would_overflow_the_interpreters_stack_gets_no_machine_code():
    wide = quantise(random_model(channels=1, hidden=(900,), activation="relu"), 32)
    assert not embeddable(wide)
    files = micropython.folder(wide)
    assert [name for name in files if name.endswith(".bin")] == ["micropython/foretick/tables.bin"]
    assert "ENGINE = fastest(False)" in files["micropython/foretick/settings.py"]


def test_a_large_model_takes_little_more_heap_than_its_weights():
    large = compile_chain(random_model(hidden=(70, 70), activation="relu"), HIGH_WORDS)
    files = micropython.files(large, None, 3)
    assert len(files["foretick/model-m0.bin"]) < 5 * (3 * 70 + 70 * 70 + 70 * 3)
