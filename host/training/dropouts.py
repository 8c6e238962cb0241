"""Finding short stretches where a sensor gave a fixed value in place of a reading."""

import numpy as np

from export.model import Floats
from export.model.scoring import origins
from host.training.growth import LAGS, MOST_ROWS, surprises

LONGEST = 0.05  # of the recording; a longer stretch is taken for part of the signal
ORDINARY = 0.98  # the quantile of the surprises that counts as their ordinary limit
ABRUPT = 3.0  # times that limit: about seven standard deviations of Gaussian noise
FEWEST = 40  # rows that it takes to tell what is ordinary
NAMED = 5  # dropouts that a remark lists


def without_dropouts(values: Floats, columns: list[int]) -> tuple[Floats, list[str]]:
    """`values` with a gap for each dropout in those columns, and a remark that names them."""
    found = sorted({span for column in columns for span in _dropouts(values[:, column])})
    if not found:
        return values, []
    values = values.copy()
    for start, stop in found:
        values[start:stop] = np.nan
    names = [f"{start:,}" if stop == start + 1 else f"{start:,} to {stop - 1:,}" for start, stop in found]
    listing = ", ".join(names[:NAMED])
    if len(found) > NAMED:
        listing += f" and {len(found) - NAMED:,} more stretches"
    return values, [
        f"Rows {listing} (counted from 0) were left out as dropouts: the signal jumps to a fixed value there."
    ]


def _dropouts(channel: Floats) -> list[tuple[int, int]]:
    """Each is a run of equal samples, or a lone 0, that the signal enters and leaves by a jump."""
    edges = np.r_[0, np.flatnonzero(channel[1:] != channel[:-1]) + 1, len(channel)]
    starts, stops = edges[:-1], edges[1:]
    lengths = stops - starts
    suspect = ((lengths > 1) | (channel[starts] == 0)) & (lengths <= LONGEST * len(channel))
    if not suspect.any() or np.median(np.repeat(lengths, lengths)) > LONGEST * len(channel):
        return []
    standardised = (channel - np.nanmean(channel)) / np.nanstd(channel)
    moving = np.where(np.repeat(suspect, lengths), np.nan, standardised)
    entering = _abruptness(standardised, moving)[starts]
    leaving = _abruptness(standardised[::-1], moving[::-1])[::-1][stops - 1]
    # Beside a gap or an end of the recording, one jump cannot be judged and the other decides.
    abrupt = suspect & (np.fmin(entering, leaving) > ABRUPT)
    return list(zip(starts[abrupt].tolist(), stops[abrupt].tolist(), strict=True))


def _abruptness(channel: Floats, moving: Floats) -> Floats:
    """How surprising each sample is, over the ordinary limit. `moving` has gaps for the suspect samples."""
    abruptness = np.full(len(channel), np.nan)
    rows = origins(channel[:, None], LAGS, 1)
    trusted = origins(moving[:, None], LAGS, 1, MOST_ROWS)
    if len(trusted) < max(FEWEST, min(len(rows), MOST_ROWS) / 2):  # a coarse sensor repeats itself often
        trusted = origins(channel[:, None], LAGS, 1, MOST_ROWS)
    if len(trusted) < FEWEST:
        return abruptness
    sizes = surprises(channel, trusted, rows)
    changes = np.abs(channel[trusted + 1] - channel[trusted])
    # A signal that mostly rests, such as a switch's, has no ordinary limit. No jump is smaller than a step.
    if (step := np.quantile(changes, ORDINARY)) > 0:
        abruptness[rows + 1] = sizes / max(
            np.quantile(surprises(channel, trusted, trusted), ORDINARY), step / 2
        )
    return abruptness
