import dataclasses
import errno
import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from export import archive, bundle, modelfile, reference
from export.errors import UserError
from export.folder import publish
from export.model import Dense
from tests.models import random_model
from tests.tools import examples

MODEL = random_model(2, (4,), lags=(0, 2), degree=2, skip=True, name="=cmd() <é>", notes={"seed": 3}, dt=0.5)


def test_a_model_comes_back_whole(tmp_path):
    modelfile.save(MODEL, tmp_path)
    loaded = modelfile.load(tmp_path)
    np.testing.assert_equal(dataclasses.asdict(loaded), dataclasses.asdict(MODEL))
    assert modelfile.fingerprint(loaded) == modelfile.fingerprint(MODEL)


@pytest.mark.parametrize("version", range(1, modelfile.VERSION + 1))
def test_a_folder_of_each_released_version_forecasts_as_it_did(version):
    folder = Path(__file__).parent / "fixtures" / f"v{version}"
    model, program = modelfile.load(folder), bundle.load_program(folder)
    then, window = json.loads((folder / "forecasts.json").read_text()), model.examples[None, :3]
    assert (model.name, model.dt, model.lyapunov_time, model.notes) == ("fixture", 0.25, 7.5, {"seed": 3})
    assert model.interval.tolist() == [[0.5, 0.25], [1, 2]]
    np.testing.assert_allclose(model.forecast(window, 3)[0], then["float"], rtol=1e-12)
    assert program.id == then["id"]
    assert reference.forecast(program, program.units.encode(window), 3)[0].tolist() == then["fixed"]


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = examples("files", "python")
    exec(example, {})
    assert (tmp_path / "out/wave/c/src/wave.c").exists()


def test_saving_keeps_a_different_model_that_was_there(tmp_path):
    assert modelfile.save(MODEL, tmp_path) is None
    assert modelfile.save(MODEL, tmp_path) is None
    kept = modelfile.save(random_model(), tmp_path)
    assert modelfile.load(kept.parent).name == MODEL.name


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "model.ftk").write_bytes(archive.pack(modelfile.KIND, 99, {}))
    with pytest.raises(UserError, match=r"model\.ftk has format version 99"):
        modelfile.load(tmp_path)


def test_a_pickle_is_never_run(tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object))
    with zipfile.ZipFile(tmp_path / "model.ftk", "w") as file:
        file.writestr("header.json", '{"offset": {"$array": "0.npy"}}')
        file.writestr("0.npy", pickled.getvalue())
    with pytest.raises(UserError, match=r"damaged.*allow_pickle"):
        modelfile.load(tmp_path)


@given(place=st.floats(0, 1, exclude_max=True), byte=st.none() | st.integers(0, 255))
def test_a_damaged_model_is_refused_or_unchanged(tmp_path_factory, place, byte):
    folder, model = (
        tmp_path_factory.mktemp("damaged"),
        dataclasses.replace(MODEL, examples=MODEL.examples[:5]),
    )
    modelfile.save(model, folder)
    content = (folder / "model.ftk").read_bytes()
    at = int(place * len(content))
    (folder / "model.ftk").write_bytes(
        content[:at] + (b"" if byte is None else bytes([byte]) + content[at + 1 :])
    )
    try:
        assert modelfile.fingerprint(modelfile.load(folder)) == modelfile.fingerprint(model)
    except UserError as error:
        assert "model.ftk" in str(error)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"lags": (0, 5000)}, "window's length must be from 1 to 1,024"),
        ({"horizon": 0}, "horizon"),
        ({"scale": np.zeros(2)}, "range is empty"),
        ({"offset": np.array([0, np.nan])}, "offset is not finite"),
        ({"layers": (Dense(np.zeros((2, 3)), np.zeros(2)),)}, r"layer 1 has shape \(2, 3\), not \(2, 4\)"),
    ],
)
def test_an_impossible_model_is_refused(change, cause):
    with pytest.raises(UserError, match=cause):
        dataclasses.replace(MODEL, **change)


def test_export_removes_only_its_own_unedited_files(tmp_path):
    (tmp_path / "theirs.c").write_text("theirs")
    (tmp_path / "notes.txt").write_text("notes")
    publish(tmp_path, {"old.c": "old", "edited.c": "ours", "tuned.c": "ours", "same.c": "one"})
    (tmp_path / "edited.c").write_text("edited")
    (tmp_path / "tuned.c").write_text("tuned")
    kept = publish(tmp_path, {"theirs.c": "new", "tuned.c": "new", "same.c": "two"})
    assert sorted(path.read_text() for path in kept) == ["theirs", "tuned"]
    left = {path.name: path.read_text() for path in tmp_path.glob("[a-z]*.*")}
    assert left == {
        "notes.txt": "notes",
        "edited.c": "edited",
        "theirs.c": "new",
        "tuned.c": "new",
        "same.c": "two",
    }


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_halfway_leaves_the_last_export_whole(tmp_path, monkeypatch, failure):
    publish(tmp_path, {"a": "old", "b": "old"})
    before, outcomes = {path: path.read_bytes() for path in tmp_path.iterdir()}, [None, failure]

    def fsync(_):
        if outcome := outcomes.pop(0):
            raise outcome

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(type(failure)):
        publish(tmp_path, {"a": "new", "b": "new"})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
