import dataclasses
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from export import bundle, modelfile, program, reference
from export.base import archive
from export.base.folder import publish
from export.errors import UserError
from export.model import Dense
from export.quantise import quantise
from tests.models import LAYOUTS, laid_out, random_model
from tests.tools import examples

MODEL = random_model(2, (4,), lags=(0, 2), degree=2, skip=True, name="=cmd() <é>", notes={"seed": 3}, dt=0.5)


def test_a_model_comes_back_whole(tmp_path):
    modelfile.save(MODEL, tmp_path)
    loaded = modelfile.load(tmp_path)
    np.testing.assert_equal(dataclasses.asdict(loaded), dataclasses.asdict(MODEL))
    assert modelfile.fingerprint(loaded) == modelfile.fingerprint(MODEL)


def test_a_model_with_every_role_comes_back_whole(tmp_path):
    model = laid_out("plant", free_run=True, private=False)
    modelfile.save(model, tmp_path)
    np.testing.assert_equal(dataclasses.asdict(modelfile.load(tmp_path)), dataclasses.asdict(model))
    compiled = quantise(model)
    (tmp_path / program.FILE).write_bytes(program.pack(compiled))
    np.testing.assert_equal(dataclasses.asdict(program.load(tmp_path)), dataclasses.asdict(compiled))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_model_file_holds_none_of_the_recording_and_compiles_without_it(layout, tmp_path):
    model = laid_out(layout)
    modelfile.save(model, tmp_path)
    (tmp_path / modelfile.ROWS_FILE).unlink()
    stored = (tmp_path / modelfile.FILE).read_bytes()
    assert not any(value.tobytes() in stored for value in model.examples.ravel()[::7])
    shared = modelfile.load(tmp_path)
    assert modelfile.fingerprint(shared) == modelfile.fingerprint(model)
    windows = model.examples[None, :40]
    error = reference.forecast_values(quantise(shared, 32), windows, 3) - model.forecast(windows, 3)
    assert np.abs(error / model.scale).max() < 1e-4


def test_rows_that_another_model_left_are_not_used(tmp_path):
    modelfile.save(MODEL, tmp_path)
    rows = (tmp_path / modelfile.ROWS_FILE).read_bytes()
    kept = modelfile.save(dataclasses.replace(MODEL, name="other"), tmp_path)
    np.testing.assert_array_equal(modelfile.load(kept.parent).examples, MODEL.examples)
    (tmp_path / modelfile.ROWS_FILE).write_bytes(rows)
    assert modelfile.load(tmp_path).simulated


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_model_keeps_its_fingerprint_and_its_units(version):
    folder = Path(__file__).parent / "fixtures" / f"v{version}"
    model, stored = modelfile.load(folder), program.load(folder)
    assert modelfile.fingerprint(model) == stored.source
    np.testing.assert_equal(vars(quantise(model, stored.bits).units), vars(stored.units))


@pytest.mark.parametrize("version", range(1, modelfile.VERSION + 1))
def test_a_folder_of_each_released_version_forecasts_as_it_did(version):
    folder = Path(__file__).parent / "fixtures" / f"v{version}"
    model, compiled = modelfile.load(folder), bundle.load_program(folder)
    then, window = json.loads((folder / "forecasts.json").read_text()), model.examples[None, :3]
    assert (model.name, model.dt, model.lyapunov_time, model.notes) == ("fixture", 0.25, 7.5, {"seed": 3})
    assert model.interval.tolist() == [[0.5, 0.25], [1, 2]]
    np.testing.assert_allclose(model.forecast(window, 3)[0], then["float"], rtol=1e-12)
    assert compiled.id == then["id"]
    assert reference.forecast(compiled, compiled.units.encode(window), 3)[0].tolist() == then["fixed"]


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = examples("reference/files", "python")
    exec(example, {})
    assert (tmp_path / "out/wave/c/src/wave.c").exists()


def test_saving_keeps_a_different_model_that_was_there(tmp_path):
    assert modelfile.save(MODEL, tmp_path) is None
    assert modelfile.save(modelfile.load(tmp_path), tmp_path) is None
    assert modelfile.save(modelfile.load(tmp_path, rows=False), tmp_path) is None
    assert not modelfile.load(tmp_path).simulated
    kept = modelfile.save(random_model(), tmp_path)
    assert modelfile.load(kept.parent).name == MODEL.name


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "model.ftk").write_bytes(archive.pack(modelfile.KIND, 99, {}))
    with pytest.raises(UserError, match=r"model\.ftk: it has format version 99"):
        modelfile.load(tmp_path)


def test_a_pickle_is_never_run(tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object))
    with zipfile.ZipFile(tmp_path / "model.ftk", "w") as file:
        file.writestr("header.json", '{"offset": {"$array": "0.npy"}}')
        file.writestr("0.npy", pickled.getvalue())
    with pytest.raises(UserError, match=r"damaged.*allow_pickle"):
        modelfile.load(tmp_path)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder, model = (
        tmp_path_factory.mktemp("stored"),
        dataclasses.replace(MODEL, examples=MODEL.examples[:30]),
    )
    modelfile.save(model, folder)
    (folder / program.FILE).write_bytes(program.pack(quantise(model)))
    return folder


@pytest.mark.parametrize(("kind", "digest"), [(modelfile, modelfile.fingerprint), (program, program.pack)])
@settings(max_examples=100)
@given(data=st.data(), byte=st.none() | st.integers(0, 255))
def test_a_damaged_file_is_refused_by_name_or_unchanged(stored, kind, digest, data, byte):
    content, folder = (stored / kind.FILE).read_bytes(), stored / "damaged"
    # A zip's directory, at its end, is the part that no checksum covers.
    at = len(content) - data.draw(st.integers(1, 22) | st.integers(1, 200) | st.integers(1, len(content)))
    folder.mkdir(exist_ok=True)
    (folder / kind.FILE).write_bytes(
        content[:at] + (b"" if byte is None else bytes([byte]) + content[at + 1 :])
    )
    try:
        assert digest(kind.load(folder)) == digest(kind.load(stored))
    except UserError as error:
        assert kind.FILE in str(error)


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
