"""Each kind of file, and small logs that imitate public ones. Their expected values are model-labelled."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from export.errors import UserError
from export.recording import files, read

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
REFUSED = {"two-rates-a.csv": "--period", "edges-a.csv": "--period", "hex-a.log": "0x041A"}
VALUES = np.round(np.sin(np.arange(100).reshape(50, 2)), 3)
FRAME = pd.DataFrame(
    {"time": pd.date_range("2024-01-01", periods=50, freq="2s"), "a": VALUES[:, 0], "b": VALUES[:, 1]}
)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_log_gives_its_expected_samples(name):
    expected = EXPECTED[name]
    if name in REFUSED:
        with pytest.raises(UserError, match=REFUSED[name]):
            read(CASES / name)
        if REFUSED[name] != "--period":
            return
    recording = read(CASES / name, expected["columns"], period=expected["dt"] if name in REFUSED else None)
    samples = np.flatnonzero(~np.isnan(recording.values[:, 0]))
    assert recording.dt == (expected["dt"] and pytest.approx(expected["dt"], rel=0.005))
    assert np.count_nonzero(np.diff(samples) > 1) == expected["gaps"]
    assert recording.values[0].tolist() == expected["first"]
    if name != "two-rates-a.csv":  # there the minutely rows add an hourly one
        assert (recording.rows, recording.values[-1].tolist()) == (expected["rows"], expected["last"])


WRITERS = {
    "a.parquet": FRAME.to_parquet,
    "indexed.parquet": FRAME.set_index("time").to_parquet,
    **{f"a.csv.{end}": lambda path: FRAME.to_csv(path, index=False) for end in ("gz", "bz2", "xz", "zip")},
    **{
        f"{orient}.json": lambda path, orient=orient: FRAME.to_json(path, orient=orient, date_format="iso")
        for orient in ("records", "columns", "split", "table")
    },
    "index.json": lambda path: FRAME.set_index("time").to_json(path, orient="index", date_format="iso"),
    "lines.json": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
    "nested.json": lambda path: path.write_text(json.dumps({"hourly": FRAME.astype(str).to_dict("list")})),
    "vectors.mat": lambda path: savemat(path, {"a": VALUES[:, 0], "b": VALUES[:, 1:], "fs": 0.5}),
    "struct.mat": lambda path: savemat(
        path, {"log": {"t": np.arange(50) * 2, "a": VALUES[:, 0], "b": VALUES[:, 1]}}
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_container_gives_the_same_recording(tmp_path, name):
    WRITERS[name](tmp_path / name)
    recording = read(tmp_path / name)
    assert (recording.channels, recording.dt) == (("a", "b"), 2)
    np.testing.assert_array_equal(recording.values, VALUES)


@pytest.mark.parametrize(
    "name", ["gzip-a.csv.gz", "workbook-a.xlsx", "matlab-a.mat", "a.parquet", "a.zip", "json-array-a.json"]
)
def test_a_damaged_container_is_refused(load, name):
    with pytest.raises(UserError, match=r"damaged|not valid JSON"):
        load((CASES / name).read_bytes()[:300] if name in EXPECTED else b"1,2\n" * 20, name=name)


def test_a_sheet_or_a_variable_is_picked_by_name(tmp_path):
    savemat(tmp_path / "a.mat", {"long": VALUES, "short": VALUES[:40, 0]})
    assert "short" in read(tmp_path / "a.mat").remarks[0]
    assert read(tmp_path / "a.mat", sheet="short").rows == 40
    assert read(CASES / "workbook-a.xlsx", sheet="log").rows == 60
    with pytest.raises(UserError, match="--sheet: 'Log'"):
        read(CASES / "workbook-a.xlsx", sheet="other")


def test_an_archive_may_not_unpack_past_the_limit(monkeypatch):
    monkeypatch.setattr(files, "MOST_BYTES", 600)
    with pytest.raises(UserError, match="larger than"):
        read(CASES / "gzip-a.csv.gz")
