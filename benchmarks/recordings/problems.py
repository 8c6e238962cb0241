"""The measured series, and how any series is divided into rows to train on and rows to forecast from."""

from collections.abc import Iterator
from pathlib import Path

from export.model import Floats, Ints
from export.model.scoring import origins
from export.recording import read

HORIZONS = {
    "santafe_laser": 25,
    "sunspots_monthly": 24,
    "ecg_mitbih_100": 18,
    "tide_gauge": 24,
    "santafe_b_respiration": 8,
}
CLEAR_ROWS = 64  # with no gap, before each origin


def measured(folder: Path) -> Iterator[tuple[str, Floats, int]]:
    """Each one's name, `(rows, channels)` and horizon."""
    return ((name, read(folder / f"{name}.csv").values, horizon) for name, horizon in HORIZONS.items())


def training_rows(values: Floats) -> int:
    return len(values) * 7 // 10


def test_origins(values: Floats, first: int, horizon: int) -> Ints:
    rows = origins(values, CLEAR_ROWS, horizon)
    return rows[rows >= first]
