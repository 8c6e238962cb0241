"""Small trained networks of the kinds that users bring, against onnxruntime."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from export import reference
from export.errors import UserError
from export.model import scoring
from export.onnx import reader
from export.quantise import quantise
from export.recording import read

FILES = Path(__file__).parent / "onnx_files"
ONE_CHANNEL = ["conv1d", "dlinear", "functions", "gelu", "gru", "leakyrelu", "lstm", "relu6", "silu"]
THREE_CHANNELS = ["three_in_one_out", "three_in_one_target_3steps"]


@pytest.mark.parametrize("name", ONE_CHANNEL + THREE_CHANNELS)
def test_the_integer_program_forecasts_as_onnxruntime_does(name):
    path, recording = (
        FILES / f"{name}.onnx",
        read(FILES / ("one.csv" if name in ONE_CHANNEL else "three.csv")),
    )
    model = reader.read(path, recording.channels, recording.values, targets=recording.channels[-1])
    windows = scoring.windows(recording.values, np.arange(11, 1400, 20), 12)
    session = onnxruntime.InferenceSession(path)
    feeds = ({session.get_inputs()[0].name: window[None].astype(np.float32)} for window in windows)
    expected = np.vstack([session.run(None, feed)[0] for feed in feeds])
    found = reference.forecast_values(quantise(model, 32), windows, expected.shape[1])
    np.testing.assert_allclose(found[:, :, -1], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("ahead10", "one", "give step 10"),
        ("raw_scaled_outside", "raw", "scaled values"),
        *((name, "three", "--targets 'temp'") for name in THREE_CHANNELS),
    ],
)
def test_a_network_that_would_be_misread_is_refused_with_the_cause(name, data, cause):
    recording = read(FILES / f"{data}.csv")
    with pytest.raises(UserError, match=cause):
        reader.read(FILES / f"{name}.onnx", recording.channels, recording.values)
