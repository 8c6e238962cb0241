"""`import foretick`, and the pages that teach it."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foretick
from tests.hil.test_sense import HEATER, SINE, WAVE, heating
from tests.tools import ROOT, examples

HEATING = pd.DataFrame(heating(300), columns=["y", "u"])


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def heater():
    return foretick.Model(replace(HEATER, examples=heating(500)))


def test_importing_it_loads_no_heavy_library():
    code = "import sys, foretick; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert "foretick" in loaded and not {"torch", "pandas", "scipy", "matplotlib", "onnx"} & set(loaded)


def test_the_manuals_examples_run():
    exec("".join(examples("reference/python", "python")), made := {})
    assert Path("out/pump/c/src/pump.h").exists() and Path("out/pump/training.html").exists()
    trained, loaded = made["model"].scores, foretick.load("out/pump").scores
    assert (loaded.error, loaded.rms, loaded.baselines) == (trained.error, trained.rms, trained.baselines)


def test_every_kind_of_data_gives_the_same_model():
    values = 100 * WAVE[:, 0] + np.random.default_rng(0).normal(0, 1, len(WAVE))
    frame = pd.DataFrame({"level": values})
    frame.to_csv("tide.csv", index=False)
    kinds = values, values.tolist(), frame, frame.level, "tide.csv", [Path("tide.csv")]
    first, *others = (foretick.train(kind, horizon=3, model="linear") for kind in kinds)
    for other in others:
        np.testing.assert_allclose(other.forecast(values), first.forecast(values))
    assert others[-1].name == "tide" and [path.name for path in Path().iterdir()] == ["tide.csv"]


def test_a_forecast_continues_the_history_through_its_gaps():
    model, history = foretick.Model(SINE), WAVE[:100].copy()
    history[[50, 98, 99]] = np.nan
    for given in WAVE[:100], WAVE[98:100, 0].tolist(), history:
        np.testing.assert_allclose(model.forecast(given, 12), WAVE[100:112], atol=1e-9)


def test_a_history_in_another_unit_or_at_another_rate_is_refused():
    model = foretick.Model(SINE)
    with pytest.raises(foretick.UserError, match="in V, and the recording gives it in mV"):
        model.forecast({"level (mV)": WAVE[:, 0]})
    with pytest.raises(foretick.UserError, match=r"20 Hz.*50 Hz"):
        model.forecast(foretick.read(WAVE, period="50Hz"))


def test_a_plan_gives_the_targets_alone_and_columns_go_by_name(heater):
    past, future = HEATING[:200], HEATING[200:230]
    for history, inputs in (past.to_numpy(), future.u.to_numpy()), (past[["u", "y"]], future[["u"]]):
        np.testing.assert_allclose(heater.forecast(history, inputs=inputs), future[["y"]], atol=1e-9)
    assert heater.forecast(past, 300)[-1, 0] == pytest.approx(past.u.iloc[-1])  # the last input is held


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros(9),), r"shape \(rows, 2\), with a column for each of y, u, and has \(9,\)"),
        ((np.zeros((2, 9)),), r"shape \(rows, 2\).*has \(2, 9\)"),
        ((np.zeros((0, 2)),), "reads 1 rows of history, and was given 0"),
        (([["a", "b"]],), "real numbers"),
        (([[np.inf, 0]],), "finite"),
        (([[np.nan, np.nan]],), "every value of the history is missing"),
        ((HEATING, 0), "steps must be from 1"),
        ((HEATING, 2.5), "whole number"),
        ((HEATING, 5, np.zeros(4)), "a row for each of the 5 steps, and has 4"),
        ((HEATING, 5, np.zeros((5, 2))), r"inputs must have the shape \(rows, 1\)"),
    ],
)
def test_a_wrong_shape_is_refused_with_the_right_one(heater, arguments, cause):
    with pytest.raises(foretick.UserError, match=cause):
        heater.forecast(*arguments)


@pytest.mark.parametrize(
    "call", [foretick.read, foretick.train, lambda *a, **k: foretick.bench(None, *a, **k)]
)
def test_a_misspelt_keyword_is_named(call):
    with pytest.raises(TypeError, match="unexpected keyword argument 'horizn'"):
        call(WAVE, horizn=3)


def test_the_forecaster_gives_the_boards_bits_as_exported_and_resumes_from_a_checkpoint(heater):
    noisy = HEATING + np.random.default_rng(0).normal(0, [0.01, 0], HEATING.shape)
    heater.export("out", learner="rlms", bits=16)
    result = foretick.bench("out", noisy, horizon=4, intervals=True)
    assert result.passed and result.identity.learner.method == "rlms"

    forecaster = foretick.load("out").forecaster()
    for row in result.origins:
        if row == 150:
            forecaster.save(Path("state"))
            forecaster = heater.forecaster()
            assert forecaster.restore(Path("state"))
        assert forecaster.push(noisy.iloc[row][["u", "y"]]) == result.status[row]
        assert forecaster.forecast(4, noisy.u[row + 1 : row + 5]) == result.forecasts[row, :, 0].tolist()
        assert forecaster.anomaly == result.scores[row]


def test_a_learner_takes_numpys_numbers_and_refuses_a_batch_for_a_sample():
    forecaster = foretick.learner(limit=1023)
    for value in np.rint(1000 * WAVE[:500, 0]).astype(np.int16):
        forecaster.push(value)
    np.testing.assert_allclose(forecaster.forecast(3), 1000 * WAVE[500:503, 0], atol=10)
    for wrong, cause in ([1, 2], "has 1 values, not 2"), (np.zeros((3, 1)), r"\(3, 1\)"), ("high", "numbers"):
        with pytest.raises(ValueError, match=cause):
            forecaster.push(wrong)
