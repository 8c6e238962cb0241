import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from export.errors import UserError
from export.model.scoring import windows
from host.training.history import Signal
from host.training.split import RecordingSplit, default_horizon
from tests.host.training.signals import noise


def divided(values, horizon):
    return RecordingSplit(Signal(("a",), horizon), values[:, None])


@given(st.integers(8, 3000), st.integers(1, 40), st.sampled_from([0, 0.003, 0.05, 0.3]))
def test_parts_follow_each_other_and_avoid_gaps_or_the_recording_is_refused(rows, horizon, missing):
    values = noise(rows)
    values[1:-1][np.random.default_rng(rows).random(rows - 2) < missing] = np.nan
    try:
        split = divided(values, horizon)
    except UserError as refusal:
        assert "too short" in str(refusal)
        assert missing or rows < 40 + 9 * horizon
        return
    validation, test = split.validation, split.test(split.depths[-1], 1.0)
    for fitted, part in ((split.training, validation), (split.before_test, test)):
        assert len(fitted.rows) <= part.origins[0] + 1
        assert np.isfinite(part.truth).all()
        assert np.isfinite(windows(values, part.origins, split.depths[-1])).all()
    assert validation.origins[-1] + horizon < len(split.before_test.rows)


def test_a_short_recording_is_told_the_longest_horizon_that_it_allows():
    with pytest.raises(UserError, match="too short for a horizon of 50: it has 200 rows") as refusal:
        divided(noise(200), 50)
    longest = int(re.search(r"--horizon (\d+)", str(refusal.value))[1])
    assert divided(noise(200), longest).validation.steps == longest
    with pytest.raises(UserError):
        divided(noise(200), longest + 1)


@pytest.mark.parametrize(("rows", "horizon"), [(5000, 16), (300, 8), (45, 1)])
def test_the_default_horizon_shrinks_with_the_recording(rows, horizon):
    assert default_horizon(noise(rows, 1)) == horizon
