"""Whatever a file holds, reading gives a usable recording or a sentence."""

import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from export import recording
from export.base import limits
from export.errors import UserError
from export.recording import files

ROWS = [f"{n % 7}.5,{n % 5}.25" for n in range(40)]
BAD = {
    "it is empty": " \n\n",
    "no rows of finite numbers": "x,y\n",
    "binary": bytes(range(256)) * 9,
    "too short: 8 complete rows .* it has 3": ["x,y", *ROWS[:3]],
    "constant": ["time,x", *(f"{n},2.5" for n in range(40))],
    "finite numbers": ["x", *["nan"] * 40],
    "no column of finite numbers": ["time,x", *(f"{n},nan" for n in range(40))],
    "'x' is inf at line 12": ["x,y", *ROWS[:10], "inf,1", *ROWS],
    "'y' is 1e.308 at line 42": ["x,y", *ROWS, "1,1e308"],
    "40 channels, and a model takes up to 32": [",".join([row] * 20) for row in ROWS],
    "number of columns": [",".join([row] * 600) for row in ROWS],
    "line 1 has over 50,000 characters": ",".join(ROWS * 200),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_by_name_and_cause(load, cause):
    with pytest.raises(UserError, match=rf"log\.csv: .*{cause}"):
        load(BAD[cause])


def test_one_row_too_many_is_refused_before_parsing(load, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 40)
    assert load(["Run 2", "ch1,ch2", *ROWS]).rows == 40
    with pytest.raises(UserError, match="more than the 40 rows"):
        load(["Run 2", "ch1,ch2", *ROWS, ROWS[0]])


def test_too_large_a_file_is_refused_unread(tmp_path):
    with (tmp_path / "log.csv").open("wb") as file:
        file.truncate(files.MOST_BYTES + 1)
    with pytest.raises(UserError, match="1 GiB"):
        recording.read(tmp_path / "log.csv")


SIGNS = [*",;\t |\"'#%:=.-/[]\n", " -> "]
NUMBERS = ["{n}", "{x}", "{n}.5", "1e999", "nan", "inf", "9" * 400, "٣"]
TIMES = ["10:00:{n:02}", "10:{n:02} PM", "2024-01-{n:02}", "{n}/1/24"]
WORDS = ["time", "a", " V", "year,month", "date", "Total"]
PIECES = st.sampled_from(SIGNS + 3 * NUMBERS + TIMES + WORDS)
LINES = st.lists(PIECES, max_size=7).map("".join)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(LINES, max_size=3), LINES, st.dictionaries(st.integers(0, 29), LINES, max_size=3), st.booleans()
)
@pytest.mark.filterwarnings("error")
def test_any_text_gives_a_recording_or_a_message(load, above, row, odd, ended):
    lines = [
        line.format(n=n, x=n * 37 % 11)
        for n, line in enumerate([*above, *(odd.get(n, row) for n in range(30))])
    ]
    with contextlib.suppress(UserError):
        found = load("\n".join(lines) + "\n" * ended)
        assert found.values.shape[1] == len(set(found.channels)) and found.rows >= 8
        assert np.isfinite(found.values[[0, -1]]).all() and not np.isinf(found.values).any()
        assert found.dt is None or 0 < found.dt < np.inf
