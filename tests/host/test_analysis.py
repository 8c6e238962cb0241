"""The estimates, against published figures and exact ones."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from scipy import signal

from host import analyze
from host.analysis import geometry
from host.analysis.delay import embedding_delay, mutual_information
from host.analysis.spectrum import welch
from host.systems import SYSTEMS

NOISE = np.random.default_rng(0).normal(size=(10_000, 1))
TIME = np.arange(10_000.0)[:, None]


@cache
def observed(name):
    return SYSTEMS[name].trajectory(10_000, 5)[:, :1]


# Exponents are per sample. Dimensions are those of the Kaplan-Yorke formula.
@pytest.mark.parametrize(
    ("name", "lags", "dimension", "exponent"),
    [
        ("logistic-ergodic", {1}, 1.0, np.log(2)),
        ("logistic", {1}, 1.0, 0.354),
        ("henon", {2}, 1.26, 0.419),
        ("generalized-henon", {3}, 2.13, 0.277),
        ("lorenz", {3}, 2.06, 0.0905),
        ("liley", {3, 4}, 2.10, 0.094),
    ],
)
def test_one_channel_of_a_known_system_gives_its_invariants(name, lags, dimension, exponent):
    found = geometry(observed(name))
    assert all(estimate.trusted for estimate in vars(found).values())
    assert found.embedding.value in lags
    assert found.dimension.value == pytest.approx(dimension, rel=0.1)
    assert found.lyapunov.value == pytest.approx(exponent, rel=0.15)


def test_a_whole_state_needs_no_lags():
    assert geometry(SYSTEMS["henon"].trajectory(3000)).embedding.value == 1


def test_the_estimates_survive_gaps_offsets_and_a_12_bit_converter():
    counts = np.round(observed("lorenz") * 100) + 1e6
    counts[::700] = np.nan
    found = geometry(counts)
    assert found.dimension.trusted and found.dimension.value == pytest.approx(2.06, rel=0.1)
    assert found.lyapunov.trusted and found.lyapunov.value == pytest.approx(0.0905, rel=0.15)


def test_oversampling_scales_the_delay_and_the_exponent():
    found = geometry(signal.resample_poly(observed("lorenz"), 10, 1))
    assert 14 <= found.delay.value <= 22  # 0.14 to 0.22 time units
    assert found.lyapunov.value == pytest.approx(0.00905, rel=0.2)


@pytest.mark.parametrize(("tones", "dimension"), [([0.2137], 1), ([0.2137, 0.3459], 2)])
def test_tones_are_not_chaotic(tones, dimension):
    found = geometry(np.sin(TIME * tones).sum(axis=1, keepdims=True))
    assert found.dimension.value == pytest.approx(dimension, abs=0.15)
    assert found.lyapunov.trusted and found.lyapunov.value == 0


@pytest.mark.parametrize(
    "poles", [[1], [1, -0.9], [1, -1], [1, -1.9, 0.98]], ids=["white", "red", "walk", "ringing"]
)
def test_noise_is_never_taken_for_an_attractor(poles):
    found = geometry(signal.lfilter([1], poles, NOISE, axis=0))
    assert not (found.embedding.trusted or found.dimension.trusted or found.lyapunov.trusted)


@pytest.mark.parametrize(("rows", "noise"), [(10_000, 0.2), (400, 0), (8, 0)])
def test_a_noisy_or_short_recording_is_doubted(rows, noise):
    lorenz = observed("lorenz")
    found = geometry((lorenz + noise * lorenz.std() * NOISE)[:rows])
    assert not found.dimension.trusted and not found.lyapunov.trusted


def test_mutual_information_is_that_of_a_gaussian_pair():
    red = signal.lfilter([1], [1, -0.7], np.random.default_rng(1).normal(size=(50_000, 1)), axis=0)
    exact = -0.5 * np.log(1 - 0.49 ** np.arange(1, 4))
    assert mutual_information(red, 3)[1:] == pytest.approx(exact, rel=0.1)


def test_a_noisy_tones_delay_is_about_a_quarter_period():
    assert 8 <= embedding_delay(np.sin(TIME * 2 * np.pi / 41.3) + 0.1 * NOISE).value <= 12


def test_the_spectrum_is_scipys():
    values = np.sin(TIME * 0.4) + NOISE - NOISE.mean()
    frequencies, power = signal.welch(values[:, 0], 50, nperseg=1024, detrend=False)
    found = welch(values, dt=0.02)
    np.testing.assert_allclose(found.frequencies, frequencies)
    np.testing.assert_allclose(found.power[2:, 0], power[2:])
    assert found.peaks[0] == pytest.approx(0.4 / (2 * np.pi) * 50, abs=50 / 1024)


def test_oversampling_is_seen_through_noise_and_not_in_it():
    slow = signal.sosfilt(signal.butter(10, 0.1, output="sos"), NOISE, axis=0)
    assert welch(slow + 0.05 * NOISE[::-1]).oversampling == pytest.approx(10, rel=0.15)
    assert welch(NOISE).oversampling < 1.1


@pytest.fixture
def log(tmp_path):
    rows = [f"{2 * n},{x!r}" for n, x in enumerate(observed("henon")[:5000, 0].tolist())]
    (tmp_path / "log.csv").write_text("\n".join(["time (ms),x", *rows, ""]))
    return str(tmp_path / "log.csv")


def test_the_command_prints_one_json_object(log, capsys):
    assert analyze.main([log, "--json"]) == 0
    found, henon = json.loads(capsys.readouterr().out), observed("henon")
    assert (found["channels"], found["rows"], found["dt"]) == (["x"], 5000, 0.002)
    assert found["first"] + found["last"] == pytest.approx(henon[[0, 4999], 0], rel=1e-15)
    assert found["embedding"] == {"value": 2, "doubt": None}


def test_the_command_says_what_cannot_be_trusted(tmp_path, capsys):
    np.save(tmp_path / "noise.npy", NOISE[:2000])
    assert analyze.main([str(tmp_path / "noise.npy")]) == 0
    assert capsys.readouterr().out.count("not to be trusted") == 3


def test_bad_input_is_a_sentence_and_status_2(log, capsys):
    assert analyze.main([log, "--columns", "y"]) == analyze.main([log + ".gone"]) == 2
    assert "Its columns are 1 'time (ms)', 2 'x'." in capsys.readouterr().err


def test_help_loads_nothing_heavy():
    heavy = {"pandas", "scipy", "matplotlib", "torch"}
    code = f"import sys, host.analyze, host.report; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
