"""`python -m export`."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from export import bundle, modelfile
from export.__main__ import main
from hil.__main__ import main as bench
from tests.export.networks import perceptron, recording, saved
from tests.models import random_model
from tests.tools import examples


def status(*arguments):
    try:
        return main(list(map(str, arguments)))
    except SystemExit as refusal:
        return refusal.code


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a trained model, two networks and a recording."""
    monkeypatch.chdir(tmp_path)
    modelfile.save(random_model(name="tide", hidden=(5,)), Path("trained"))
    saved(perceptron("Softmax"), tmp_path).rename("softmax.onnx")
    saved(perceptron(), tmp_path)
    np.savetxt("signal.csv", recording(3), delimiter=",", header="a,b,c", comments="")
    return tmp_path


def test_a_trained_folder_is_exported_in_place_and_the_bench_gets_that_word_length(folder):
    assert status("trained", "--bits", 32, "--learner", "rlms", "--centers", 5) == 0
    assert bundle.load_program(folder / "trained").bits == 32
    assert "{&ftk_rlms, 3, 2, 1, 5}" in Path("trained/c/src/tide_learner.h").read_text()
    assert {"model.onnx", "tide-arduino.zip", "micropython"} <= {
        path.name for path in Path("trained").iterdir()
    }
    assert not Path("trained/earlier").exists()


def test_another_folder_and_name_leave_the_source_alone(folder):
    assert status("trained", "--out", "copy", "--name", "a*/b") == 0
    assert modelfile.load(Path("copy")).name == "a*/b"
    assert Path("copy/c/src/a_b.h").exists()
    assert [path.name for path in Path("trained").iterdir()] == [modelfile.FILE]


def test_a_network_takes_its_channels_and_lags_from_the_options(folder):
    assert status("net.onnx", "--data", "signal.csv", "--columns", "c,a", "--lags", "0,4") == 0
    model = modelfile.load(Path("out/net"))
    assert (model.channels, model.lags) == (("c", "a"), (0, 4))


def test_a_network_does_not_destroy_the_model_in_its_way(folder, capsys):
    before = Path("trained", modelfile.FILE).read_bytes()
    assert status("net.onnx", "--data", "signal.csv", "--columns", "a", "--out", "trained") == 0
    assert Path(re.search(r"was there is kept as (.*)", capsys.readouterr().out)[1]).read_bytes() == before


def test_the_learner_is_exported_alone(folder):
    assert status("--learner", "rlms", "--channels", 2) == 0
    assert "#define LEARNER_CHANNELS 2" in Path("out/learner/c/src/learner.h").read_text()
    assert Path("out/learner/micropython").is_dir()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give the folder"),
        ("nowhere", "nowhere does not exist"),
        (".", "holds no model.ftk"),
        ("net.onnx", "--data"),
        ("net.onnx --data signal.csv", "--columns"),
        ("net.onnx --data missing.csv", "missing.csv"),
        ("net.onnx --data signal.csv --columns a,b --lags 1,1", "distinct"),
        ("net.onnx --data signal.csv --lags 0,5000", "5000"),
        ("softmax.onnx --data signal.csv", "Softmax"),
        ("signal.csv --data signal.csv", "not an ONNX network"),
        ("trained --data signal.csv", "go with NET.onnx"),
        ("trained --channels 2", "learner alone"),
        ("trained --centers 200", "--centers"),
        ("trained --out signal.csv", "signal.csv"),
        ("--learner rlms --out trained", "holds a trained model"),
    ],
)
def test_bad_usage_names_its_cause_and_writes_nothing(folder, capsys, arguments, cause):
    before = set(folder.rglob("*"))
    assert status(*arguments.split()) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert set(folder.rglob("*")) == before


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "export", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "argparse" in imported and not {"onnx", "pandas", "jinja2", "scipy", "torch"} & set(imported)


@pytest.mark.filterwarnings("ignore")
def test_the_manuals_network_passes_the_bench(folder):
    training, feeding_back = examples("onnx", "python")
    exec(training, {})
    for _, _, module, *arguments in map(shlex.split, examples("onnx", "sh")[0].splitlines()):
        assert {"export": main, "hil": bench}[module](arguments) == 0
    exec(feeding_back, made := {})
    future = np.arange(3000, 3003)
    np.testing.assert_allclose(
        made["rows"][0, 8:11, 0], np.sin(future / 5) + 0.5 * np.sin(future / 13), atol=0.25
    )
