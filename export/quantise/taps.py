"""What a model's chain reads on its examples, which is what its layers are fitted to."""

import numpy as np
from numpy.typing import NDArray

from export import reference
from export.errors import UserError
from export.model import Floats, Ints, Model, batches, scoring
from export.model.window import Arithmetic, Layout, Window
from export.program import Program, word_limit

FILTERED_ROWS = 60  # of each stretch that a model with states is run over, at least
FREE_ROWS = 20  # more of each, with no measurement


def examples(model: Model, program: Program, order: Ints, most: int) -> tuple[Ints, Floats]:
    """About `most` rows of the program's words, and the model's exact values for the same and some more.

    The further rows take the examples to the ends of the model's range. They only set the layers' ranges.
    """
    rows = scoring.origins(model.examples, model.context, 1, most=-(-most // model.repeats))
    if not rows.size:
        raise UserError(f"quantising needs {model.context + 1} rows of the signal without a gap.")
    if model.states:
        exact = _filtered(model, most)[:, order]
        words = np.rint(exact * word_limit(program.bits)).astype(np.int64)
    else:
        scaled = model.scaled(model.examples)
        held = reference.to_window(program, program.units.encode(model.examples))
        exact = _read(model, model.arithmetic, scaled, rows)[:, order]
        words = _read(program, reference.arithmetic(program), held, rows)
    return words, np.concatenate([exact, *_extremes(exact, program)])


def _read(layout: Layout, arithmetic: Arithmetic, series: NDArray, rows: Ints) -> NDArray:
    """A batch at a time, since whole windows may be much larger than their taps."""
    taps = []
    for batch in batches(len(rows), layout.depth * layout.width // 8 + 1):
        window = Window(layout, arithmetic, scoring.windows(series, rows[batch], layout.depth), 0)
        taps.append(window.taps(series[rows[batch] + 1]))
    return np.concatenate(taps)


def _filtered(model: Model, most: int) -> Floats:
    """The taps at every row of some stretches, from a reset on, so that they include the start's errors."""
    length = max(model.context, FILTERED_ROWS) + FREE_ROWS
    while not (ends := scoring.origins(model.examples, length, 0, most=most // length + 8)).size:
        length = length * 3 // 4
    stretches = scoring.windows(model.scaled(model.examples), ends, length)
    window, taps = Window(model, model.arithmetic, stretches[:, :1], length), []
    unmeasured = ~np.isin(model.channels, model.inputs)
    for row in range(1, length):
        sample = stretches[:, row]
        taps.append(window.taps(sample))
        window.measure(window.predict(sample)[:, 0], sample, unmeasured & (row >= length - FREE_ROWS))
    return np.concatenate(taps)


def _extremes(taps: Floats, program: Program) -> list[Floats]:
    """The examples stretched to fill the range and, where it has room for a drift, moved to either end."""
    columns, largest = program.read[:, 1], np.abs(taps).max(axis=0)
    is_channel = columns < len(program.channels)
    stretched = taps / np.where(is_channel, np.maximum(largest, 2.0**-10), 1)
    low, high = np.full(program.reads, -1.0), np.full(program.reads, 1.0)
    for column in set(columns[is_channel].tolist()) - set(program.columns(program.relative)):
        own = columns == column
        low[own], high[own] = taps[:, own].min(), taps[:, own].max()
    return [stretched, taps + 1 - high, taps - 1 - low] if (high - low < 1).any() else [stretched]
