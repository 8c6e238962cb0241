"""Dividing a recording in time: rows to fit on, later rows to choose by, and the last rows to score on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from export import reference
from export.base import limits
from export.errors import UserError
from export.model import Floats, Ints, Model
from export.program import Program
from export.recording import Recording
from export.scoring import futures, origins, windows
from host.training.recorded.history import History, thinned
from host.training.recorded.linear import BASELINE_ORDER

SHARE = 0.15  # of the recording, in the test part and in each validation part
FEWEST = 40  # forecasts that a recording must allow, and no fewer than 8 per step of the horizon
DEPTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, limits.DEPTH)


@dataclass(frozen=True, eq=False)
class Part:
    """The forecasts made at `origins`, by a model that was fitted on `history`."""

    history: History
    values: Floats  # the whole recording
    origins: Ints
    horizon: int

    @cached_property
    def truth(self) -> Floats:
        return futures(self.values, self.origins, self.horizon)

    def forecasts(self, model: Model) -> Floats:
        return np.concatenate([model.forecast(batch, self.horizon) for batch in self._windows(model.depth)])

    def chip_forecasts(self, program: Program) -> Floats:
        batches = self._windows(program.depth)
        return np.concatenate([reference.forecast_values(program, b, self.horizon) for b in batches])

    def _windows(self, depth: int) -> Iterator[Floats]:
        for rows in np.array_split(self.origins, 1 + len(self.origins) // 256):
            yield windows(self.values, rows, depth)


class Split:
    """A test part, after one validation part or, where that would be too short to trust, two or three.

    Every model forecasts from the same origins, so `depths` holds only windows that most have room for.
    """

    def __init__(self, recording: Recording, horizon: int | None, bits: int | None) -> None:
        self.recording, self.values, self._bits = recording, recording.values, bits
        self.horizon = horizon = horizon or _default_horizon(self.values)
        usable = origins(self.values, 1, horizon)
        if len(usable) < _fewest(horizon):
            raise _too_short(self.values, horizon)

        folds = 1 if len(usable) > 12_000 else 2 if len(usable) > 3000 else 3
        ends = [round(len(usable) * (1 - SHARE * part)) for part in range(folds + 1, -1, -1)]
        stretches = np.split(usable, ends[:-1])
        # A part's last forecasts go, where they would reach into the next part.
        stretches = [rows[rows + horizon <= later[0]] for rows, later in pairwise(stretches)] + stretches[-1:]
        self.depths = [depth for depth in DEPTHS if depth == 1 or self._has_room(stretches, depth)]

        clear = origins(self.values, self.depths[-1], horizon)
        most = int(np.clip(400_000 // (horizon * len(recording.channels)), 200, 5000))
        *self.validation, self.test = (
            Part(self.history(rows[0] + 1), self.values, thinned(rows[np.isin(rows, clear)], most), horizon)
            for rows in stretches[1:]
        )
        seen = self.values[: len(self.test.history.rows)]
        if not (np.nanmax(seen, axis=0) > np.nanmin(seen, axis=0)).any():
            raise UserError(
                f"the signal is constant for its first {len(seen):,} rows, and the rest is kept to score on. "
                "Cut off the idle start, or record more."
            )

    @property
    def independent(self) -> int:
        """Roughly how many of the validation forecasts share no row with one another."""
        return sum(len(np.unique(part.origins // self.horizon)) for part in self.validation)

    def history(self, end: int | None = None) -> History:
        return History(self.recording, end, self.horizon, self._bits)

    def losses(self, errors: Floats) -> Floats:
        """`(origins, horizon, channels)` errors, squared, over the variance, and averaged over channels."""
        return np.mean((errors / self.test.history.deviation) ** 2, axis=2)

    def _has_room(self, stretches: list[Ints], depth: int) -> bool:
        """Whether a window leaves half of each stretch usable, and enough examples to fit on."""
        clear = origins(self.values, depth, self.horizon)
        kept = [np.isin(rows, clear) for rows in stretches]
        enough = depth / 2 if depth <= BASELINE_ORDER else 2 * depth  # a shrunk model does with few
        return kept[0].sum() >= enough and all(part.mean() >= 0.5 for part in kept)


def _fewest(horizon: int) -> int:
    return max(FEWEST, 8 * horizon)


def _default_horizon(values: Floats) -> int:
    """16 steps, or fewer if the recording is short or its gaps are close together."""
    rows = len(origins(values, 1, 0))
    return next((h for h in (16, 8, 4, 2) if len(origins(values, h, h)) >= max(30 * h, rows / 4)), 1)


def _too_short(values: Floats, horizon: int) -> UserError:
    longest = max((h for h in range(1, horizon) if len(origins(values, 1, h)) >= _fewest(h)), default=0)
    way_out = f"Record more, or use --horizon {longest}." if longest else "Record more."
    if np.isnan(values).any():
        found = f"{len(origins(values, 1, horizon)):,} stretches of {horizon + 1} rows without a gap"
        need = _fewest(horizon)
    else:
        found, need = f"{len(values):,} rows", _fewest(horizon) + horizon
    return UserError(
        f"the recording is too short for a horizon of {horizon}: it has {found} and needs {need:,}. {way_out}"
    )
