import numpy as np
import pytest

from export.model import scoring


def test_no_window_or_future_spans_a_gap():
    series = np.array([0, 1, 2, 3, np.nan, 5, 6, 7, 8, 9])[:, None]
    rows = scoring.origins(series, depth=2, horizon=2)
    assert rows.tolist() == [1, 6, 7]
    assert scoring.windows(series, rows, 2)[-1, :, 0].tolist() == [6, 7]
    assert scoring.futures(series, rows, 2)[-1, :, 0].tolist() == [8, 9]


def test_a_series_shorter_than_the_window_has_no_origins():
    assert scoring.origins(np.zeros((3, 1)), depth=5, horizon=1).size == 0


@pytest.mark.parametrize(("r2", "step"), [([0.9, 0.25, -0.75, 0.5], 2.25), ([-1.0], 0.5), ([0.9, 0.1], None)])
def test_the_horizon_is_interpolated_at_the_first_crossing(r2, step):
    assert scoring.crossing(np.array(r2)) == step
