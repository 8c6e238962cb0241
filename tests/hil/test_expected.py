"""What a board should answer: the host's C, and at first the independent Python."""

import numpy as np
import pytest

from export.learner import choose, native
from export.program.units import LARGEST, NO_SAMPLE
from export.quantise import quantise
from hil.bench import expected
from hil.device import Outputs
from tests.models import laid_out


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(
    ("layout", "method"), [(None, "adaptive"), ("sparse", "rlms"), ("driven", "adaptive")]
)
def test_the_hosts_c_and_python_give_the_same_run(layout, method, compact, monkeypatch):
    program = layout and quantise(model := laid_out(layout))
    circle = 0.8 * np.sin(np.arange(330)[:, None] / 2 + [0, 1, 2])
    samples = (
        program.units.encode(model.offset + model.scale * circle) if layout else (circle * 300).astype(int)
    )
    samples[[0, 200, 201]], samples[250, -1], samples[300] = NO_SAMPLE, NO_SAMPLE, LARGEST
    run = samples, program, choose(method, 3, program=program, inputs=2, centers=3), 6, 4, True, compact
    monkeypatch.setattr(expected, "ORACLE_ROWS", 0)
    in_c = expected.outputs(*run)
    monkeypatch.setattr(expected, "ORACLE_ROWS", len(samples))
    assert expected.compare(in_c, expected.outputs(*run), 4, "abc") == (0, None)


def test_a_fault_that_the_hosts_c_shares_with_the_board_is_found(monkeypatch):
    samples, learner = np.arange(400)[:, None] % 7, choose("rlms", 1)
    board = native.Forecaster(None, learner).run(samples)
    board.forecasts[:] += 1
    outputs = Outputs(board.status, board.scores, board.forecasts.copy())
    monkeypatch.setattr(native.Forecaster, "run", lambda *_: board)
    assert (
        expected.compare(outputs, expected.outputs(samples, None, learner, 1, 1), 1, "a")[0]
        == expected.ORACLE_ROWS
    )


def test_a_long_forecast_is_checked_by_python_once_the_learner_has_learned(monkeypatch):
    samples, learner = np.arange(400)[:, None] % 7, choose("rlms", 1)
    board = native.Forecaster(None, learner).run(samples, 200)
    board.forecasts[299, 199] += 1
    outputs = Outputs(board.status, board.scores, board.forecasts.copy())
    monkeypatch.setattr(native.Forecaster, "run", lambda *_: board)
    count, first = expected.compare(outputs, expected.outputs(samples, None, learner, 200, 1), 1, "a")
    assert count == 1 and first.startswith("sample 299, step 200")


def test_the_first_difference_is_the_earliest_in_any_field():
    right = Outputs(np.zeros(9, int), np.zeros(9, int), np.zeros((3, 2, 2), int))
    wrong = Outputs(right.status, (np.arange(9) == 7) * 5, right.forecasts.copy())
    wrong.forecasts[2, 1, 0] = 4
    first = "sample 6, step 2, channel a: the board gave 4 and the reference 0"
    assert expected.compare(wrong, right, 3, "ab") == (2, first)
