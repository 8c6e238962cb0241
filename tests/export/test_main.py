"""`python -m export`."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import probe
from device import boards
from export import bundle, modelfile
from export.__main__ import main
from export.errors import UserError
from hil.__main__ import main as bench
from tests.export.networks import perceptron, recording, saved, timid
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
    saved(timid(), tmp_path)
    np.savetxt("signal.csv", recording(3), delimiter=",", header="a,b,c", comments="")
    return tmp_path


def test_a_named_precision_is_the_one_that_the_bench_gets(folder, capsys):
    for name, truncates in (("high-words", True), ("two-limbs", False)):
        assert status("trained", "--precision", name) == 0
        program = bundle.load_program(folder / "trained")
        assert (program.bits, program.truncates) == (32, truncates)
    assert status("trained", "--precision", "double") == 2
    assert "Choose from half-words, high-words" in capsys.readouterr().err


def test_a_trained_folder_is_exported_in_place_and_the_bench_gets_that_word_length(folder):
    assert status("trained", "--bits", 32, "--learner", "rlms", "--centers", 5) == 0
    assert bundle.load_program(folder / "trained").bits == 32
    assert "{&ftk_rlms, 3, 2, 1, 5," in Path("trained/c/src/tide_learner.h").read_text()
    assert {"model.onnx", "tide-arduino.zip", "micropython"} <= {
        path.name for path in Path("trained").iterdir()
    }
    assert not Path("trained/earlier").exists()


def test_another_folder_and_name_leave_the_source_alone(folder):
    assert status("trained", "--out", "copy", "--name", "a*/b") == 0
    assert modelfile.load(Path("copy")).name == "a*/b"
    assert Path("copy/c/src/a_b.h").exists()
    assert {path.suffix for path in Path("trained").iterdir()} == {".ftk"}


def test_a_network_takes_its_channels_and_lags_from_the_options(folder):
    assert status("net.onnx", "--data", "signal.csv", "--columns", "c,a", "--lags", "0,4") == 0
    model = modelfile.load(Path("out/net"))
    assert (model.channels, model.lags) == (("c", "a"), (0, 4))


def test_a_network_does_not_destroy_the_model_in_its_way(folder, capsys):
    before = Path("trained", modelfile.FILE).read_bytes()
    assert status("net.onnx", "--data", "signal.csv", "--columns", "a", "--out", "trained") == 0
    assert Path(re.search(r"in the way is kept as (.*)", capsys.readouterr().out)[1]).read_bytes() == before


def pass_bytes(folder, core):
    """The flash that the exported C takes, once compiled."""
    sources = {path.name: path.read_text("utf-8") for path in Path(folder, "c/src").iterdir()}
    wanted = {name: text for name, text in sources.items() if name.endswith((".h", "layers.c", "model.c"))}
    return probe.build(wanted, core, ["model_pass"]).flash


def test_a_board_that_is_short_of_flash_gets_the_compact_form(folder, capsys):
    microbit = boards.load("microbit")
    modelfile.save(random_model(1, (230, 230), notes={"board": "microbit"}, bits=16), Path("large"))
    assert status("large") == 0
    assert "the C library has the compact form" in capsys.readouterr().out
    assert status("large", "--board", "stm32f4", "--out", "roomy") == 0
    assert "compact" not in capsys.readouterr().out
    assert pass_bytes("large", microbit.core) < microbit.flash < pass_bytes("roomy", microbit.core)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [({"hidden": (130, 130)}, "flash, even in its compact form"), ({"hidden": (), "lags": (0, 300)}, "RAM")],
)
def test_a_model_that_cannot_fit_its_board_is_refused(folder, capsys, shape, cause):
    modelfile.save(random_model(1, **shape, notes={"board": "uno"}, bits=16), Path("large"))
    assert status("large") == 2
    assert re.search(f"bytes of {cause}, and the uno has room for .*--board any", capsys.readouterr().err)
    assert {path.suffix for path in Path("large").iterdir()} == {".ftk"}
    assert status("large", "--board", "any") == 0


def test_an_avr_gets_the_sums_that_are_quicker_on_it_and_is_told_when_flash_is_tight(folder, capsys):
    modelfile.save(random_model(1, (40, 40), bits=32), Path("large"))
    assert status("large", "--board", "uno") == 0
    assert "no room for a learner" in capsys.readouterr().out
    assert not bundle.load_program(Path("large")).truncates


def test_the_learner_is_exported_alone(folder):
    assert status("--learner", "rlms", "--channels", 2) == 0
    assert "#define LEARNER_CHANNELS 2" in Path("out/learner/c/src/learner.h").read_text()
    assert Path("out/learner/micropython").is_dir()
    with pytest.raises(UserError, match="leave out the folder and give --learner"):
        bundle.load(Path("out/learner"))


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
        ("signal.csv --data signal.csv", "signal.csv is damaged, or is not a network"),
        ("trained --data signal.csv", "go with NET.onnx"),
        ("trained --targets a", "go with NET.onnx"),
        ("trained --inputs 1", "fixed when it is trained"),
        ("--learner rlms --inputs 1", "leaves none to forecast"),
        ("trained --bits 16 --bits 32", "given twice"),
        ("trained --channels 2", "learner alone"),
        ("trained --board nano", "there is no board 'nano'"),
        ("--learner rlms --board uno", "with a model"),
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
    training, feeding_back = examples("reference/onnx", "python")
    exec(training, {})
    for _, _, module, *arguments in map(shlex.split, examples("reference/onnx", "sh")[0].splitlines()):
        assert {"export": main, "hil": bench}[module](arguments) == 0
    exec(feeding_back, made := {})
    future = np.arange(3000, 3003)
    np.testing.assert_allclose(
        made["rows"][0, 8:11, 0], np.sin(future / 5) + 0.5 * np.sin(future / 13), atol=0.25
    )
