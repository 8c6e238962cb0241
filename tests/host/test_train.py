import json
import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from export import modelfile
from host.train import main

QUICK = ["--system", "henon", "--samples", "1000"]


def status(arguments):
    try:
        return main(arguments)
    except SystemExit as exit:
        return exit.code


def test_training_with_export_writes_a_working_folder_and_one_json_object(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([*QUICK, "--export", "--json", "--horizon", "4"]) == 0
    printed = capsys.readouterr()
    summary, folder = json.loads(printed.out), tmp_path / "out" / "henon"
    assert (summary["channels"], summary["horizon"], summary["export"]["bits"]) == (["x1", "x2"], 4, 32)
    assert "polynomial" in printed.err
    assert "henon" in (folder / "training.html").read_text("utf-8")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    (window,) = session.get_inputs()
    kind = np.float64 if "double" in window.type else np.float32
    rows = np.array([0.5, 0.1], kind).reshape(1, *window.shape[1:])
    assert session.run(None, {window.name: rows})[0].ravel()[:2] == pytest.approx([0.75, 0.15], abs=1e-5)


def test_a_different_model_is_kept_and_said_to_be(tmp_path, caplog):
    arguments = [*QUICK, "--out", str(tmp_path / "mon modèle")]
    main(arguments)
    first = modelfile.fingerprint(modelfile.load(tmp_path / "mon modèle"))
    main([*arguments, "--model", "linear"])
    (kept,) = (tmp_path / "mon modèle" / "earlier").iterdir()
    assert modelfile.fingerprint(modelfile.load(kept)) == first
    assert "is kept as" in caplog.text


def test_a_recording_is_named_after_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wave = np.sin(np.arange(600) / 3) + np.random.default_rng(0).normal(0, 0.01, 600)
    np.savetxt("tank level.csv", wave, header="level", comments="")
    assert main(["--data", "tank level.csv", "--model", "linear", "--bits", "32"]) == 0
    model = modelfile.load(tmp_path / "out" / "tank level")
    assert (model.name, model.channels, model.bits) == ("tank level", ("level",), 32)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, names are Unicode")
def test_a_file_whose_name_is_not_utf_8_gets_a_report(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.npy")
    np.save(path, np.sin(np.arange(100) / 3))
    assert main(["--data", str(path), "--model", "linear", "--out", str(tmp_path)]) == 0
    assert "Training: caf" in (tmp_path / "training.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--system rossler", "invalid choice"),
        ("--system henon --data x.csv", "not allowed"),
        ("--data missing.csv", "missing.csv"),
        ("--columns a", "--data"),
        ("--hidden 30,,30", "whole number"),
        ("--hidden 100000", "whole number"),
        ("--hidden 2000,2000", "number of weights"),
        ("--hidden 10 --model poly", "no hidden layers"),
        ("--horizon 0", "whole number"),
        ("--noise 2", "from 0 to 1"),
        ("--max-cycles 900 --board micropython", "cannot be counted"),
        ("--out file/folder", "cannot write"),
    ],
)
def test_bad_options_are_refused_by_name_and_nothing_is_written(
    arguments, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    assert status(arguments.split()) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_help_loads_nothing_heavy():
    code = "import sys, host.train; print(*{'torch', 'scipy', 'matplotlib', 'pandas'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "\n"
    )


def test_a_recording_that_is_too_short_is_refused_before_torch_loads(tmp_path):
    np.save(tmp_path / "short.npy", np.sin(np.arange(20)))
    code = "import sys, host.train; print(host.train.main(['--data', sys.argv[1]]), 'torch' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "short.npy"], capture_output=True, text=True
    )
    assert (done.stdout, "too short" in done.stderr) == ("2 False\n", True)


def test_an_interrupt_in_mid_training_leaves_the_folder_as_it_was(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    main([*QUICK, "--out", str(tmp_path)])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr("host.training.fitting.perceptron.Perceptron.curvature", interrupt)
    assert main([*QUICK, "--out", str(tmp_path), "--hidden", "4"]) == 130
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_training_again_leaves_no_export_of_the_replaced_model(tmp_path):
    main([*QUICK, "--out", str(tmp_path), "--export"])
    before = (tmp_path / "c/src/henon.c").read_text()
    main([*QUICK, "--out", str(tmp_path), "--model", "linear"])
    assert (tmp_path / "c/src/henon.c").read_text() != before
