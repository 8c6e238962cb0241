"""The rows that a state model is fitted to, and the runs over them whose errors count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from export.model import Floats, Ints

LONGEST_GAP = 8  # missing inputs that are held; a longer hold would teach commands that were never given
SHORTEST_STRETCH = 16  # rows; a shorter one ends before the filter has settled
WARMUP = 50  # measured rows before the first forecast: more gives a truer state, and leaves fewer to score
WARMUP_SHARE = 60  # a short record gives no more than one in so many of its rows to that
MEMORY = 200  # measured rows before later forecasts: more suits slower plants, and takes longer
COLD_WARMUP, COLD_STEPS = 20, 15  # a shorter warm-up teaches a quicker filter, which lets more noise through
OVERLAP = 4  # forecasts that cover each row: more depend less on where they start, and take longer
CONTINUE = -1  # the start of a run whose filter goes on from the run before
SHORTEST_REST = 5  # rows at a log's start that can show it to be at rest
REST_SHARE, LONGEST_REST = 0.3, 500  # of the log's length, and in rows: a longer rest is believed more firmly
REST_DRIFT = 0.3  # standard deviations that a resting target may seem to drift over that time
RANGE_MARGIN = 3.0  # the model's range over the record's: room to extrapolate, against bits of precision
ATTRACTOR_MARGIN = 1.2  # the same with no input, where clipping is what keeps a polynomial near its data


@dataclass(frozen=True, eq=False)
class Runs:
    """Rows of `(start, scored, origin, stop)`, as `run` in simulate.c describes them."""

    table: Ints

    @cached_property
    def rows(self) -> Ints:
        """The row of the record that each error is about."""
        return np.concatenate([np.arange(scored, stop + 1) for _, scored, _, stop in self.table])

    def __add__(self, other: "Runs") -> "Runs":
        return Runs(np.vstack([self.table, other.table]))


@dataclass(frozen=True, eq=False)
class Scaling:
    """For each channel, inputs first: how it is standardised, and the model's range in its own units."""

    mean: Floats
    deviation: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, values: Floats, margin: float = RANGE_MARGIN) -> "Scaling":
        least, most = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        span = np.where(most > least, most - least, np.maximum(np.abs(most), 1))
        deviation = np.where(most > least, np.nanstd(values, axis=0), span)
        room = span * (margin - 1) / 2
        return cls(np.nanmean(values, axis=0), deviation, least - room, most + room)

    def standardised(self, values: Floats) -> Floats:
        return (values - self.mean) / self.deviation


@dataclass(frozen=True, eq=False)
class Record:
    """Standardised rows. Targets are NaN where they were not measured; inputs never are."""

    inputs: Floats  # (rows, inputs)
    targets: Floats  # (rows, targets)
    stretches: tuple[tuple[int, int], ...]  # the first and last row of each part that is unbroken in time
    scaling: Scaling
    beginnings: tuple[int, ...] = (0,)  # the rows before which the inputs are unknown

    @classmethod
    def of(cls, pieces: Sequence[Floats], inputs: int, scaling: Scaling | None = None) -> "Record":
        """Each piece is `(rows, channels)` in its own units, with the inputs first."""
        scaling = scaling or Scaling.of(np.concatenate(pieces), RANGE_MARGIN if inputs else ATTRACTOR_MARGIN)
        pieces = [_with_rest(piece, inputs, scaling) for piece in pieces]
        values = scaling.standardised(np.concatenate(pieces))
        stretches, first = [], 0
        for piece in pieces:
            stretches += [(first + start, first + end) for start, end in _unbroken(piece, inputs)]
            first += len(piece)
        beginnings = tuple(start for start, _ in stretches)
        return cls(
            _held(values[:, :inputs]), values[:, inputs:].copy(), tuple(stretches), scaling, beginnings
        )

    def __len__(self) -> int:
        return sum(end - start + 1 for start, end in self.stretches)

    def __add__(self, other: "Record") -> "Record":
        later = tuple((start + len(self.inputs), end + len(self.inputs)) for start, end in other.stretches)
        inputs, targets = np.vstack([self.inputs, other.inputs]), np.vstack([self.targets, other.targets])
        return Record(
            inputs,
            targets,
            self.stretches + later,
            self.scaling,
            self.beginnings + tuple(start for start, _ in later),
        )

    def tapped(self, taps: Sequence[tuple[int, int]]) -> Floats:
        """For the pass that forecasts each row, each `(lag, input)`. Lag -1 is that row itself."""
        rows = np.arange(len(self.inputs))
        tapped = np.zeros((len(rows), len(taps)))
        for place, (lag, column) in enumerate(taps):
            tapped[:, place] = self.inputs[np.maximum(rows - 1 - lag, self._earliest), column]
        return tapped

    def after_dead_time(self, rows: int) -> "Record":
        """Without the rows that answer inputs from before the log began."""
        starts = [
            self._measured_from(max(start, self._earliest[start] + rows)) for start, _ in self.stretches
        ]
        later = [(start, end) for start, (_, end) in zip(starts, self.stretches, strict=True)]
        return replace(
            self,
            stretches=tuple(each for each in later if np.diff(each) >= SHORTEST_STRETCH) or self.stretches,
        )

    def excerpt(self, rows: int, length: int) -> "Record":
        """About `rows` rows, in stretches of `length`: each as unlike those before as can be."""
        if len(self) <= rows:
            return self
        cuts = []
        for start, end in self.stretches:
            edges = np.linspace(start, end + 1, max((end + 1 - start) // length, 1) + 1).astype(int)
            cuts += [(self._measured_from(a), b - 1) for a, b in pairwise(edges)]
        cuts = [(start, end) for start, end in cuts if end - start >= SHORTEST_STRETCH]
        both = np.hstack([self.inputs, self.targets])
        parts = [both[start : end + 1] for start, end in cuts]
        traits = np.nan_to_num([[*np.nanmean(part, axis=0), *np.nanstd(part, axis=0)] for part in parts])
        distances = traits[:, both.shape[1] :].sum(axis=1)  # the liveliest comes first
        chosen: list[int] = []
        while sum(len(parts[each]) for each in chosen) < rows and len(chosen) < len(cuts):
            chosen.append(int(distances.argmax()))
            distances = np.minimum(distances, np.linalg.norm(traits - traits[chosen[-1]], axis=1))
            distances[chosen] = -1
        return replace(self, stretches=tuple(cuts[each] for each in sorted(chosen)))

    def forecasts(self, steps: int, errors: int) -> Runs:
        """Forecasts of `steps` rows. Each row is in one to `OVERLAP` of them, to make about `errors`."""
        table = []
        for start, end in self.stretches:
            first, length = (
                start + min(WARMUP, (end - start) // 4, len(self) // WARMUP_SHARE),
                min(steps, end - start),
            )
            if steps == 1:  # the filter's own forecasts
                table.append((start, first + 1, end, end))
                continue
            stride = min(max(length // OVERLAP, length * len(self) // errors, 1), length)
            for origin in range(first, end, stride):
                begin = start if origin == first else CONTINUE
                if origin > first and stride > MEMORY:  # starting afresh is quicker than going on
                    restart = self._measured_from(origin - MEMORY)
                    begin = restart if restart < origin - WARMUP else CONTINUE
                table.append((begin, origin + 1, origin, min(origin + steps, end)))
        return Runs(np.array(table))

    def filtered(self) -> Runs:
        """One step ahead of every row."""
        return Runs(np.array([(start, start + 1, end, end) for start, end in self.stretches]))

    def cold_starts(self, count: int, warmup: int = COLD_WARMUP) -> Runs:
        """About `count` short forecasts, each after only `warmup` rows."""
        stride = max(len(self) // count, warmup // 2)
        table = []
        for start, end in self.stretches:
            for begin in [start, *range(start + stride, end - warmup - 1, stride)]:
                origin = min(begin + warmup - 1, end - 1)
                if self._complete[begin]:
                    table.append((begin, origin + 1, origin, min(origin + COLD_STEPS, end)))
        return Runs(np.array(table))

    def restarted(self, table: Ints, warmup: int) -> Runs:
        """The same forecasts, each after at most `warmup` rows."""
        table = table.copy()
        for run in table:
            run[0] = min(self._measured_from(max(run[0], run[2] - warmup + 1)), run[2])
        return Runs(table)

    @cached_property
    def _earliest(self) -> Ints:
        """For each row, the first whose inputs lead up to it."""
        rows = np.zeros(len(self.inputs), np.int64)
        rows[list(self.beginnings)] = self.beginnings
        return np.maximum.accumulate(rows)

    @cached_property
    def _complete(self) -> np.ndarray:
        return np.count_nonzero(np.isnan(self.targets), axis=1) == 0

    def _measured_from(self, row: int) -> int:
        """The first row from `row` on that has every target, or the record's length."""
        later = self._complete[row:]
        return row + int(later.argmax()) if later.any() else len(self._complete)


def _with_rest(piece: Floats, inputs: int, scaling: Scaling) -> Floats:
    """A log that begins flat, with its inputs off, is taken to have rested so for a while before.

    That tells the plant's level with no input, which a short log cannot tell from its slowest mode.
    """
    if not inputs or len(piece) < SHORTEST_STRETCH:
        return piece
    off = (piece[:, :inputs] == piece[0, :inputs]).all(axis=1) & ~np.isnan(piece).any(axis=1)
    rest, added = piece[: off.argmin()], min(int(REST_SHARE * len(piece)), LONGEST_REST)
    lowest = (piece[0, :inputs] == 0) | (piece[0, :inputs] == np.fmin.reduce(piece[:, :inputs]))
    if not lowest.all() or not SHORTEST_REST <= len(rest) < added:
        return piece
    slope = np.polyfit(np.arange(len(rest)), rest / scaling.deviation, 1)[0]
    if np.abs(slope).max() * added > REST_DRIFT:
        return piece
    return np.vstack([np.tile(rest.mean(axis=0), (added, 1)), piece])


def _unbroken(piece: Floats, inputs: int) -> list[tuple[int, int]]:
    """A stretch starts at a complete row, and ends before a long gap in the inputs, or in everything."""
    known = ~np.isnan(piece)
    usable = np.flatnonzero(known[:, :inputs].all(axis=1) & known.any(axis=1))
    stretches = []
    for rows in np.split(usable, np.flatnonzero(np.diff(usable) > LONGEST_GAP + 1) + 1):
        complete = rows[known[rows].all(axis=1)]
        if len(complete) > 1 and complete[-1] - complete[0] >= SHORTEST_STRETCH:
            stretches.append((int(complete[0]), int(complete[-1])))
    return stretches


def _held(values: Floats) -> Floats:
    """A missing value repeats the one before, as it does on the chip."""
    rows = np.where(np.isnan(values), 0, np.arange(len(values))[:, None])
    return np.nan_to_num(np.take_along_axis(values, np.maximum.accumulate(rows), axis=0))
