"""Arrays, DataFrames, folders and lists of them, as one recording."""

import argparse

import numpy as np
import pandas as pd
import pytest

from export.errors import UserError
from export.recording import Recording, gather, options

VALUES = np.round(np.sin(np.arange(80).reshape(40, 2)), 3)


def save(path, dt=0.5, names=("u", "y"), values=VALUES):
    frame = pd.DataFrame(values, columns=list(names))
    frame.insert(0, "time (s)", np.arange(len(values)) * dt)
    frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    "form", [np.array, np.ndarray.tolist, pd.DataFrame, lambda x: Recording(("a", "b"), x)]
)
def test_data_in_memory_keeps_its_values(form):
    np.testing.assert_array_equal(gather(form(VALUES)).values, VALUES)


def test_an_array_keeps_its_rows_and_has_no_time_column():
    ramp = np.column_stack([[np.nan, 1, 2, 3], [7, 7, 7, 7]])
    np.testing.assert_array_equal(gather(ramp).values, [[np.nan, np.nan], [1, 7], [2, 7], [3, 7]])
    np.testing.assert_array_equal(gather(ramp, partial=True).values, ramp)
    np.testing.assert_array_equal(gather(ramp, expected=["column2", "column1"], partial=True).values, ramp)


def test_a_data_frames_index_gives_the_period_and_the_gaps():
    index = pd.date_range("2024-01-01", periods=41, freq="10min").delete(20)
    recording = gather(pd.DataFrame(VALUES, index, ["U (mV)", "y"]))
    assert (recording.channels, recording.dt, recording.units) == (("U (mV)", "y"), 600, ("mV", None))
    assert np.flatnonzero(np.isnan(recording.values[:, 0])).tolist() == [20]


def test_a_folders_recordings_are_joined_by_name_with_a_gap_between(tmp_path):
    held = np.column_stack([np.ones(40), VALUES[:, 1]])
    save(tmp_path / "a.csv", values=held)
    save(tmp_path / "b.csv", names=("Y", "U"), values=VALUES[:, ::-1])
    (tmp_path / "README.txt").write_text("Two runs.")
    recording = gather(tmp_path)
    assert (recording.channels, recording.starts, recording.dt) == (("u", "y"), (0, 41), 0.5)
    np.testing.assert_array_equal(recording.values, np.vstack([held, [np.nan, np.nan], VALUES]))
    assert gather(recording).starts == (0, 41)


def test_recordings_that_differ_are_not_joined(tmp_path):
    first = save(tmp_path / "a.csv")
    with pytest.raises(UserError, match=r"a\.csv has a sample every 0\.5 s, and .*b\.csv every 2 s"):
        gather([first, save(tmp_path / "b.csv", dt=2)])
    with pytest.raises(UserError, match="--columns"):
        gather([first, save(tmp_path / "b.csv", names=("u", "z"))])
    volts, millivolts = (save(tmp_path / f"{u}.csv", names=(f"u ({u})", "y")) for u in ("V", "mV"))
    with pytest.raises(UserError, match="in V and in mV"):
        gather([volts, millivolts], "u")


def test_a_models_channels_are_never_swapped(tmp_path):
    with pytest.raises(UserError, match="'y' would be taken for the model's 'u'"):
        gather(save(tmp_path / "a.csv"), "y,u", expected=("u", "y"))


def test_labels_are_no_channel(tmp_path):
    marks = np.arange(40) // 30
    path = save(tmp_path / "a.csv", names=("y", "fault"), values=np.column_stack([VALUES[:, 0], marks]))
    recording = gather([path, path], labels="fault")
    assert recording.channels == ("y",)
    np.testing.assert_array_equal(recording.labels, np.r_[marks, 0, marks])


def test_a_long_format_row_is_abnormal_if_any_of_its_series_is(load):
    lines = [
        f"{n},{name},{value},{int(name == 'b' and n >= 30)}"
        for n, row in enumerate(VALUES)
        for name, value in zip("ab", row, strict=True)
    ]
    recording = load(["time,sensor,value,fault", *lines], labels="fault")
    assert recording.channels == ("a", "b")
    np.testing.assert_allclose(recording.values, VALUES)
    np.testing.assert_array_equal(recording.labels, np.arange(40) // 30)


@pytest.mark.parametrize("period", ["0.02", ".02", "20ms", "50Hz", "0.05 kHz"])
def test_the_commands_options_are_the_keywords(period):
    options.add(parser := argparse.ArgumentParser())
    recording = gather(VALUES, **options.given(parser.parse_args(["--period", period, "--columns", "2"])))
    assert (recording.channels, recording.dt) == (("column2",), 0.02)


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(UserError, match="one length"):
        gather({"a": [1, 2, 3], "b": [1, 2]})
