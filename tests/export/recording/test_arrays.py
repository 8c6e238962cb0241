""".npy and .wav files."""

import io
import wave

import numpy as np
import pytest

from export.errors import UserError

VALUES = np.round(1000 * np.sin(np.arange(200).reshape(100, 2)))


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def wav(array):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((2, 2, 8000, 0, "NONE", ""))
        writer.writeframes(array.astype("<i2").tobytes())
    return file.getvalue()


@pytest.mark.parametrize(
    "array",
    [
        VALUES,
        VALUES.T,
        VALUES.astype(">i2"),
        np.column_stack([np.arange(100) / 4, VALUES]),
        np.rec.fromarrays(VALUES.T),
    ],
)
def test_an_array_is_read_in_any_layout(load, array):
    np.testing.assert_array_equal(load(npy(array), name="log.NPY").values, VALUES)


def test_a_wav_file_gives_its_counts_and_its_rate(load):
    ramp = np.column_stack([np.arange(100), VALUES[:, 0]])
    recording = load(wav(ramp), name="log.wav")
    assert recording.dt == 1 / 8000
    np.testing.assert_array_equal(recording.values, ramp)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.npy", b"", "damaged"),
        ("a.npy", npy(VALUES)[:-9], "cut off"),
        ("a.npy", npy(np.array([print], object)), "not a .npy file of numbers"),
        ("a.npy", npy(VALUES + 1j), "complex128"),
        ("a.npy", npy(VALUES.reshape(10, 10, 2)), r"shape \(10, 10, 2\)"),
        ("a.npy", npy(np.full(100, np.nan)), "finite"),
        ("a.npy", npy(np.r_[VALUES[:, 0], np.inf]), "inf at row 101"),
        ("a.wav", wav(VALUES)[:-100], "cut off"),
        ("a.wav", wav(VALUES)[:30], "cut off"),
        ("a.wav", wav(0 * VALUES), "constant"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_array_is_refused(load, name, content, cause):
    with pytest.raises(UserError, match=cause):
        load(content, name=name)
