"""A bench must test what was exported, on a signal that suits it, and say what it scored."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from export import bundle, modelfile
from export.__main__ import main as export
from export.choices import Choices
from export.model import Dense, Model
from hil.__main__ import main
from hil.bench.signal import overlaps

STEP = 0.3
WAVE = np.sin(STEP * np.arange(600))[:, None]
# A sine obeys x[n+1] = 2·cos(ω)·x[n] - x[n-1].
SINE = Model(
    "sine",
    ("level",),
    (0, 1),
    np.zeros(1),
    np.array([1.5]),
    (Dense(np.array([[2 * np.cos(STEP), -1]]), np.zeros(1)),),
    examples=WAVE[:300],
    dt=0.05,
    notes={"units": ["V"]},
)
# A heater: y[n] = 0.9·y[n-1] + 0.1·u[n].
HEATER = Model(
    "heater",
    ("y", "u"),
    (0,),
    np.zeros(2),
    np.array([1.5, 1.5]),
    (Dense(np.array([[0.9, 0, 0.1]]), np.zeros(1)),),
    examples=np.zeros((0, 2)),
    inputs=("u",),
    bits=32,
)


def heating(rows):
    power = np.repeat(np.random.default_rng(0).uniform(-1, 1, rows // 10), 10)
    return np.column_stack([np.convolve(power, 0.1 * 0.9 ** np.arange(rows))[:rows], power])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    modelfile.save(SINE, Path("sine"))
    modelfile.save(replace(HEATER, examples=heating(500)), Path("heater"))
    log(WAVE[300:])


def log(values, heading="level", period=0.05, **more):
    columns = {"time (s)": np.round(period * np.arange(len(values)), 6), heading: np.ravel(values)}
    pd.DataFrame(columns | more).to_csv("log.csv", index=False)


@pytest.fixture
def bench(capsys):
    """Gives the status, the JSON if there is any, and the errors."""

    def run(options):
        capsys.readouterr()
        status = main(f"{options} --data log.csv --json --no-report".split())
        out, errors = capsys.readouterr()
        return status, out and json.loads(out), errors

    return run


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"period": 0.02}, "every 0.05 s (20 Hz), and the recording has one every 0.02 s (50 Hz)"),
        ({"heading": "level (mV)"}, "takes 'level' in V, and the recording gives it in mV. Convert"),
    ],
)
def test_another_period_or_unit_is_refused(bench, changes, cause):
    log(WAVE, **changes)
    status, _, errors = bench("sine")
    assert status == 2 and cause in errors


def test_the_way_out_of_a_wrong_period_works(bench):
    log(WAVE[300:], period=0.02)
    assert bench("sine --time none --period 0.05")[0] == 0


def test_swapped_channels_are_refused(bench):
    pd.DataFrame(heating(100), columns=["y", "u"]).to_csv("log.csv", index=False)
    status, _, errors = bench("heater --columns u,y")
    assert status == 2 and "order: y, u" in errors


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (1000 * WAVE, "outside the model's range"),
        (1 + 1e-3 * np.sin(np.arange(600) / 50), "first step of level"),
    ],
)
def test_a_run_that_makes_no_sense_fails_with_its_outputs_written_unless_faults_are_meant(
    bench, values, cause
):
    log(values)
    status, figures, errors = bench("sine --learner off --save f.csv")
    assert (status, figures["passed"], figures["mismatches"]) == (1, False, 0) and cause in errors
    assert len(pd.read_csv("f.csv")) == 600
    assert bench("sine --learner off --alarms a.csv")[0] == 0


def test_a_score_on_the_rows_of_training_is_called_so(bench):
    log(WAVE)
    assert bench("sine")[1]["trained_on"]
    assert not bench("sine --score-from 300")[1]["trained_on"]


def test_idle_stretches_are_no_sign_of_a_common_recording():
    first, second = np.random.default_rng(0).integers(0, 4, (2, 5000, 1)).astype(float)
    first[100:200] = second[300:400] = 0
    assert not overlaps(first, second) and overlaps(first, first[4000:4050])


def test_a_coarse_signal_that_repeats_itself_is_no_sign_of_one_either():
    noise = np.random.default_rng(0).normal(0, 0.2, 6000)
    ramps = np.rint(np.abs(np.arange(6000) % 70 - 35) + noise)[:, None]
    assert not overlaps(ramps[4000:], ramps[:4000]) and overlaps(ramps, ramps[:4000])


def test_the_bench_runs_the_learner_and_the_board_that_were_exported_and_a_retrain_keeps_them(bench):
    assert (
        export(
            [
                "sine",
                "--name",
                "pump",
                "--learner",
                "rlms",
                "--centers",
                "5",
                "--bits",
                "32",
                "--board",
                "microbit",
            ]
        )
        == 0
    )
    retrained = replace(SINE, scale=np.array([2.0]))
    assert "Kept from the last export: --name pump --bits 32" in str(bundle.save(retrained, Path("sine")))
    assert "ftk_rlms" in Path("sine/c/src/pump_learner.h").read_text()
    assert bundle.load(Path("sine")).program.bits == 32

    _, figures, _ = bench("sine")
    assert (figures["board"], figures["learner"]["method"], figures["learner"]["centers"]) == (
        "microbit",
        "rlms",
        5,
    )
    _, figures, _ = bench("sine --learner adaptive --board stm32f4")
    assert (figures["board"], figures["learner"]["method"]) == ("stm32f4", "adaptive")
    assert figures["learner"]["centers"] != 5


def test_a_new_choice_displaces_only_those_that_it_contradicts():
    earlier = Choices("pump", None, "two-limbs", "uno", "rlms", 5)
    assert Choices(bits=16, learner="adaptive").over(earlier) == Choices("pump", 16, None, "uno", "adaptive")
    assert Choices(learner="rlms", delay=2).over(earlier) == replace(earlier, delay=2)


def test_an_interrupted_retrain_fails_the_bench_until_the_export_is_renewed(bench, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    assert export(["sine", "--name", "pump"]) == 0
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(bundle, "publish", interrupt)
        bundle.save(replace(SINE, scale=np.array([2.0])), Path("sine"))
    status, _, errors = bench("sine")
    assert status == 2 and "Run `python -m export sine`" in errors
    assert export(["sine"]) == 0 and bench("sine")[0] == 0
    assert Path("sine/c/src/pump.h").exists()
    assert export(["sine", "--afresh"]) == 0 and not Path("sine/c/src/pump.h").exists()


def test_a_forecast_uses_the_files_inputs_and_stops_at_its_end(bench):
    series = heating(200)
    pd.DataFrame(series, columns=["y", "u"]).to_csv("log.csv", index=False)
    for options, last in ("", 194), ("--samples 100", 99):
        status, figures, _ = bench(f"heater --learner off --horizon 5 --save f.csv {options}")
        saved = pd.read_csv("f.csv")
        assert (status, list(saved), saved["sample"].max()) == (0, ["sample", "step", "y"], last)
        np.testing.assert_allclose(saved.y, series[saved["sample"] + saved.step, 0], atol=1e-5)
        assert list(figures["rms"]) == ["y"] and figures["rms"]["y"] < 1e-5


def test_a_run_with_nothing_to_score_says_so(bench):
    status, figures, errors = bench("sine --samples 5 --horizon 10")
    assert status == 0 and figures["r2"][0] is None and "No forecast is followed by enough" in errors


def test_a_free_run_keeps_the_targets_from_the_board_and_scores_against_them(bench):
    series = heating(200)
    pd.DataFrame({"y": series[:, 0] + 0.25 * (np.arange(200) >= 50), "u": series[:, 1]}).to_csv(
        "log.csv", index=False
    )
    _, figures, _ = bench("heater --free-run 50 --save f.csv")
    np.testing.assert_allclose(pd.read_csv("f.csv").y[49:], series[50:, 0], atol=1e-4)
    assert (figures["mismatches"], figures["missing"]) == (0, 150)
    assert figures["rms"]["y"] == pytest.approx(0.25, abs=1e-4)


def test_a_learner_alone_learns_a_plant_from_its_inputs(bench):
    pd.DataFrame(heating(600), columns=["y", "u"]).to_csv("log.csv", index=False)
    status, figures, _ = bench("--inputs u --horizon 10")
    assert (status, figures["targets"]) == (0, ["y"]) and figures["r2"][-1] > 0.99


def test_intervals_and_alarms_come_from_the_board_and_labels_are_no_channel(bench):
    rows = np.arange(3000)
    fault = rows >= 2800
    log(np.sin(STEP * rows) + np.random.default_rng(0).normal(0, np.where(fault, 0.3, 0.01)), fault=fault * 1)
    status, figures, _ = bench("--labels fault --alarms a.csv --save f.csv --intervals --horizon 2")
    alarms, saved = pd.read_csv("a.csv"), pd.read_csv("f.csv")
    assert status == 0 and list(saved) == ["sample", "step", "level", "level_low", "level_high"]
    assert list(alarms) == ["sample", "score", "alarm"] and alarms["sample"].tolist() == rows.tolist()
    first = alarms.alarm[2800:].idxmax()
    assert 2800 <= first < 2820 and alarms.alarm[first] and alarms.alarm[500:2800].mean() < 0.05
    assert (figures["alarms"]["faults"], figures["alarms"]["found"], figures["alarms"]["delay"]) == (
        1,
        1,
        first - 2800,
    )

    scored = saved[saved["sample"].between(1500, 2997)]
    truth = pd.read_csv("log.csv").level.to_numpy()[scored["sample"] + scored.step]
    inside = np.mean((scored.level_low <= truth) & (truth <= scored.level_high))
    assert figures["coverage"] == pytest.approx(inside, abs=1e-3) and 0.75 < inside < 0.97
