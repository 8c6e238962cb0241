"""The bench, through its command and its API."""

import csv
import dataclasses
import json
from xml.etree import ElementTree

import numpy as np
import pytest

from device import boards
from device.foretick.forecaster import MISSING, SATURATED
from export import cost, modelfile, reference
from export.bundle import load_program
from export.errors import UserError
from export.model import Dense
from export.quantise import quantise
from hil import bench
from hil.__main__ import main
from hil.bench import stream
from hil.emulators import start
from hil.emulators.server import Server
from hil.firmware import Firmware, Learner, fit
from tests.hil.twin import Twin
from tests.models import random_model, waves
from tests.tools import need

# Two sines, each of which obeys x[n+1] = 2·cos(ω)·x[n] - x[n-1].
STEPS = np.array([0.3, 0.7])
MODEL = dataclasses.replace(
    random_model(2, (), lags=(0, 1), name="server", bits=32),
    channels=("=cmd()", 'a,"b'),
    offset=np.zeros(2),
    scale=np.full(2, 12.0),
    layers=(Dense(np.hstack([np.diag(2 * np.cos(STEPS)), -np.eye(2)]), np.zeros(2)),),
    examples=9 * np.sin(np.arange(1500)[:, None] * STEPS),
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder: a model, and a recording with its channels swapped and another between them."""
    monkeypatch.chdir(tmp_path)
    modelfile.save(MODEL, tmp_path / "my modèl")
    with open("log.csv", "w", newline="") as file:
        rows = [[b, a * b, a] for a, b in MODEL.examples[:300].tolist()]
        csv.writer(file).writerows([['a,"b', "other", "=cmd()"], *rows])
    return tmp_path / "my modèl"


def test_the_command_saves_the_boards_forecasts_and_reports_its_costs(folder, capsys):
    options = "--data log.csv --learner off --horizon 3 --every 7 --samples 100 --save f.csv --json"
    assert main([str(folder), *options.split()]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["samples"], figures["mismatches"], figures["instructions_per_update"]) == (100, 0, None)
    assert 8 < figures["instructions_per_pass"] < 1000 < figures["ram_bytes"] < figures["flash_bytes"]

    with open("f.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["sample", "step", "'=cmd()", 'a,"b']
    table = np.array(rows, float).reshape(-1, 3, 4)
    assert table[2, :, :2].tolist() == [[14, 1], [14, 2], [14, 3]] and len(table) == 15
    program, window = load_program(folder), MODEL.examples[None, 12:15]
    assert (
        table[2, :, 2:] == program.units.decode(reference.forecast(program, program.units.encode(window), 3))
    ).all()
    assert (folder / "bench.png").read_bytes().startswith(b"\x89PNG") and (folder / "bench.html").exists()


def test_one_corrupt_weight_in_the_image_fails_the_bench(folder, tmp_path, capsys):
    program = load_program(folder)
    image = Firmware("stm32f4", 2, program).build()
    weight = int(program.last.weight.flat[np.abs(program.last.weight).argmax()])
    content, size = image.bin.read_bytes(), program.bits // 8
    needle = weight.to_bytes(size, "little", signed=True)
    assert content.count(needle) == 1
    address = image.board.flash_origin + content.index(needle)
    image = image.patched(
        address, (weight ^ 1 << program.bits - 8).to_bytes(size, "little", signed=True), tmp_path
    )

    with start(image) as board, Server(board) as server:
        options = f"--data log.csv --port {server.url} --json --junit j.xml --no-report"
        assert main([str(folder), *options.split()]) == 1
    out, errors = capsys.readouterr()
    assert json.loads(out)["mismatches"] > 100 and ", step 1, channel =cmd(): the board gave" in errors
    assert "differ" in ElementTree.parse("j.xml").find(".//testcase[@name='bit-exact']/failure").get(
        "message"
    )


def test_thresholds_decide_the_exit_status_and_the_junit_cases(folder, capsys):
    run = "--system logistic --learner rlms --board microbit --samples 2000 --no-report --junit j.xml"
    assert main(f"{run} --min-r2 0.5 --max-nmse -10 --max-latency 5000".split()) == 0
    assert "PASS" in capsys.readouterr().out
    assert main(f"{run} --min-r2 1 --max-nmse -200 --max-latency 5".split()) == 1
    failed = {case.get("name") for case in ElementTree.parse("j.xml").iter("testcase") if len(case)}
    assert failed == {"min-r2", "max-nmse", "max-latency"}


def test_a_line_that_fails_gives_status_1_and_a_junit_failure(folder, capsys):
    assert main(["--system", "logistic", "--port", "loop://", "--timeout", "0.2", "--junit", "j.xml"]) == 1
    assert "echoes" in capsys.readouterr().err and ElementTree.parse("j.xml").find(".//failure") is not None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give one signal"),
        ("--system nope", "no system called 'nope'"),
        ("--system logistic --learner off", "nothing forecasts"),
        ("DIR --system lorenz", 'takes the channels =cmd(), a,"b, and lorenz has x1, x2, x3'),
        ("DIR --system henon --learner off --lags 3", "--learner is off"),
        ("--data log.csv --save log.csv", "would overwrite the recording"),
        ("--data log.csv --port x --emulator qemu", "for an emulated board"),
        ("--system logistic --samples 200000 --horizon 1000", "the limit is 100,000,000"),
        ("--system logistic --board uno --centers 100", "bytes of RAM"),
        ("DIR --system lorenz --samples 20000000", "takes the channels"),  # without integrating it first
        ("--data log.csv --score-from 300", "nothing to score"),
        ("--data log.csv --free-run 300", "nothing to score"),
        ("--data log.csv --labels fault", "no column 'fault'"),
        ("--system henon --labels fault", "--labels is for reading a recording"),
        ("DIR --data log.csv --inputs 1", "--inputs is for a learner alone"),
        ("--data log.csv --inputs 1,2,3", "leaves none to forecast"),
        ("--data log.csv --save f --junit f", "would overwrite f, which --save writes"),
        ("--data log.csv --report .", "is a folder"),
        ("--data log.csv --report plot.png", "names an HTML file"),
        ("--data log.csv --junit log.csv/j.xml", "log.csv is not a folder"),
        ("nowhere --system logistic", "holds no model"),
    ],
)
def test_bad_usage_gets_status_2_and_its_cause(folder, capsys, options, cause):
    assert main([str(folder) if word == "DIR" else word for word in options.split()]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "name", "content"),
    [
        ("--save mine.csv", "mine.csv", "time,volts\n0,1\n"),
        ("--save live.csv", "live.csv", "sample,step,x,x_low,x_high,x_seen,score,anomaly,overruns\n0,1,2\n"),
        ("--junit pom.xml", "pom.xml", '<?xml version="1.0"?>\n<project/>'),
        ("--report index.html", "index.html", "<!DOCTYPE html><title>Training: laser · Foretick</title>"),
        ("--report plot.html", "plot.png", "a picture"),
        ("--report bench.html", "bench.png", "a picture"),
        ("--alarms mine.csv", "mine.csv", "sample,score\n0,1\n"),
    ],
)
def test_a_file_that_no_bench_wrote_is_kept(folder, capsys, options, name, content):
    (file := folder.parent / name).write_text(content, "utf-8")
    assert main(["--data", "log.csv", *options.split()]) == 2
    assert name in capsys.readouterr().err and file.read_text("utf-8") == content


def test_a_bench_replaces_its_own_files_and_leaves_no_stale_picture(folder, capsys):
    options = ["--data", "log.csv", "--save", "f.csv", "--junit", "j.xml", "--report", "r.html"]
    for samples, pictured in (("40", True), ("1", False)):
        assert main([*options, "--samples", samples]) == 0
        assert len((folder.parent / "f.csv").read_text().splitlines()) == 1 + int(samples)
        assert (folder.parent / "r.png").exists() == ("r.png" in capsys.readouterr().err) == pictured
    (folder.parent / "r.png").write_text("mine")
    assert main([*options, "--samples", "40"]) == 0 and (folder.parent / "r.png").read_text() == "mine"


def test_gaps_and_wild_samples_are_flagged_and_left_out_of_the_score():
    series = MODEL.examples[:300].copy()
    series[[0, 40, 41]], series[90, 1], series[200] = np.nan, np.nan, 1e30
    result = bench.run(series, quantise(MODEL), horizon=4)
    assert result.mismatches == 0 and np.isfinite(result.r2).all()
    assert np.flatnonzero(result.status & MISSING).tolist() == [0, 40, 41, 90]
    assert np.flatnonzero(result.status & SATURATED).tolist() == [200]


def test_a_whole_samples_cost_does_not_depend_on_how_often_it_is_asked_for():
    program, series = quantise(MODEL), MODEL.examples[:100]
    one, ten, sparse = (
        bench.run(series, program, horizon=h, every=k).cost for h, k in [(1, 1), (10, 1), (10, 7)]
    )
    assert ten.instructions_per_sample == pytest.approx(sparse.instructions_per_sample, rel=0.02)
    assert one.instructions_per_sample > one.instructions_per_update > 1000
    assert ten.instructions_per_sample > one.instructions_per_sample + 8 * one.instructions_per_pass
    # Unicorn's timer takes a clock an instruction, and also sees the few of the server's own.
    assert 0.98 < one.microseconds_per_sample * 168 / one.instructions_per_sample < 1.1


@pytest.mark.parametrize("board", ["stm32f4", "microbit"])
def test_a_pass_counts_every_channel_and_the_scaling_of_a_relative_window(board):
    program = quantise(random_model(2, (), range(100), shared=True, relative=("x1", "x2")))
    counted = bench.run(waves(150, 2), program, "off", board=board).cost
    estimate = cost.estimate(program, boards.load(board).core)
    assert counted.instructions_per_pass == pytest.approx(estimate.instructions, rel=0.2)


def test_accuracy_is_that_of_the_forecasts_against_the_rows_that_follow():
    repeat = dataclasses.replace(random_model(1, ()), layers=(Dense(np.eye(1), np.zeros(1)),))
    series = repeat.offset + repeat.scale / 2 * np.sin(np.arange(1002) * np.pi / 4)[:, None]
    result = bench.run(series, quantise(repeat), "off", horizon=2)
    # Repeating a sine's last value errs by 2 (1 - cos φ) times its variance.
    assert result.r2 == pytest.approx([2 * np.cos(np.pi / 4) - 1, -1], abs=2e-3)
    power = series.var() / np.mean(series**2)
    assert result.nmse_db[1] == pytest.approx(10 * np.log10(2 * power), abs=0.02)


def test_later_samples_never_change_an_earlier_forecast():
    series = waves(400, 1)
    other = np.concatenate([series[:200], 9 * series[200:][::-1]])
    first, second = (bench.run(each, port=Twin().port).forecasts for each in (series, other))
    assert (first[:200] == second[:200]).all() and (first[200:] != second[200:]).any()


def test_a_board_that_has_run_before_starts_afresh():
    port = Twin().port
    first, second = (bench.run(waves(100, 1), port=port) for _ in range(2))
    assert second.mismatches == 0 and (first.forecasts == second.forecasts).all()


@pytest.mark.parametrize("series", [np.zeros((0, 1)), np.full((9, 1), np.nan), np.array([1, np.inf])])
def test_a_series_with_nothing_to_send_is_refused(series):
    with pytest.raises(UserError, match="finite numbers"):
        bench.run(series)


def test_the_default_learner_gives_way_where_the_model_leaves_no_room(caplog):
    need("avr-gcc")
    for lag in range(80, 400, 10):  # until the window leaves too little RAM for the smallest learner
        program = quantise(random_model(1, (4,), lags=(0, lag)), 16)
        try:
            Learner("rlms").settings("uno", 1, program)
        except UserError:
            break
    assert fit("uno", 1, program).learner is None
    assert "using --learner off" in caplog.text


def test_a_run_that_boards_share_gives_the_forecasts_of_one(monkeypatch):
    monkeypatch.setattr(stream, "SHARED_STEPS", 0)
    shared, options = [], {"learner": "rlms", "horizon": 70, "every": 3}
    for cores in 1, 3:
        monkeypatch.setattr(stream.os, "cpu_count", lambda cores=cores: cores)
        shared.append(bench.run(waves(200, 1), **options, progress=(done := []).append))
    assert shared[1].mismatches == 0 and (shared[0].forecasts == shared[1].forecasts).all()
    assert done[-1] == 1
