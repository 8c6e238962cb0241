import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from export.errors import UserError
from export.model import Dense, Monomials
from export.onnx import writer
from export.onnx.writer import to_onnx
from tests.models import LAYOUTS, laid_out, random_model

SHAPES = {
    "paper": {},
    "lagged": {"channels": 2, "lags": (0, 6, 3), "steps": 4, "activation": "tanh", "skip": True},
    "relu": {"channels": 1, "hidden": (7,), "activation": "relu"},
    "sigmoid": {"hidden": (5, 4), "activation": "sigmoid"},
    "linear": {"channels": 1, "hidden": (), "lags": range(20)},
    "polynomial": {"hidden": (), "degree": 5},
}


def evaluate(content, windows):
    """By the onnx package's own evaluator, which shares no code with onnxruntime."""
    return ReferenceEvaluator(onnx.load_from_string(content)).run(["forecast"], {"window": windows})[0]


def windows_around(model, reach):
    shape = (50, model.depth, len(model.channels))
    return model.offset + model.scale * np.random.default_rng(1).uniform(-reach, reach, shape)


@pytest.mark.parametrize("shape", SHAPES)
def test_file_forecasts_in_the_signals_units_and_saturates_like_the_model(shape):
    model = random_model(**SHAPES[shape])
    windows = windows_around(model, 1.5)
    found = evaluate(to_onnx(model), windows.astype(np.float32))
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, model.forecast(windows, model.steps), atol=1e-3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_that_is_fed_back_filters_and_forecasts_like_the_model(layout):
    model = laid_out(layout)
    file, rows = ReferenceEvaluator(onnx.load_from_string(to_onnx(model))), model.examples[None, :40]
    inputs, past = rows[:, :, model.input_columns].astype(np.float32), 30
    seen = np.repeat(rows[:, :1], model.depth, axis=1)
    state = np.zeros((1, model.depth, model.states + len(model.forecast_columns) + 1), np.float32)
    while (row := seen.shape[1] - model.depth + 1) < 40:
        window = seen[:, -model.depth :].astype(np.float32)
        forecast, *rest = file.run(None, {"window": window, "inputs": inputs[:, row, None], "state": state})
        state = rest[0] if rest else state
        seen = np.concatenate([seen, rows[:, row, None] if row < past else forecast], axis=1)
    expected = model.forecast(rows[:, :past], 10, inputs[:, past:])
    np.testing.assert_allclose(seen[:, model.depth - 1 + past :][:, :10], expected, atol=2e-3)


def test_monomials_may_follow_a_dense_layer():
    model, rng = random_model(hidden=()), np.random.default_rng(0)
    first, last = (
        Dense(rng.normal(0, 0.3, (2, 3)), np.zeros(2)),
        Dense(rng.normal(0, 0.2, (3, 9)), np.zeros(3)),
    )
    model = replace(model, layers=(first, Monomials.up_to(3, 2), last))
    windows = windows_around(model, 1)
    found = evaluate(to_onnx(model), windows.astype(np.float32))
    np.testing.assert_allclose(found, model.forecast(windows, 1), atol=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("shift", "gain"), [(1e9, 1), (0, 1e60), (0, 1e-60)])
def test_a_signal_that_float32_cannot_hold_gets_float64(shape, shift, gain):
    model = random_model(**SHAPES[shape])
    model = replace(
        model,
        offset=model.offset * gain + shift,
        scale=model.scale * gain,
        examples=model.examples * gain + shift,
    )
    windows = windows_around(model, 1)
    found = evaluate(to_onnx(model), windows)
    np.testing.assert_allclose(found, model.forecast(windows, model.steps), atol=1e-5 * gain, rtol=0)


def test_versions_are_pinned_and_names_stay_text():
    model = random_model(channels=1, name="a*/b")
    file = onnx.load_from_string(to_onnx(replace(model, channels=("<script>é",))))
    assert (file.ir_version, [(o.domain, o.version) for o in file.opset_import]) == (7, [("", 13)])
    description = json.loads(file.metadata_props[0].value)
    assert (description["name"], description["channels"]) == ("a*/b", ["<script>é"])


def test_a_file_that_disagrees_with_the_model_is_refused(monkeypatch):
    write = writer._write
    monkeypatch.setattr(writer, "_write", lambda _, precision: write(random_model(seed=1), precision))
    with pytest.raises(UserError, match="onnxruntime differs"):
        to_onnx(random_model())
