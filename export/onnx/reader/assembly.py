"""A model's fields, from a network and its layout."""

from typing import Any

import numpy as np

from export import scoring
from export.model import Dense, Floats, Ints
from export.onnx.reader import chain
from export.onnx.reader.affine import INPUT
from export.onnx.reader.foreign import Foreign
from export.onnx.reader.layout import WARMUP, Layout, Roles
from export.window import AHEAD

MARGIN = 1.25  # the model's range, over that of the recording and its forecasts
STATE_MARGIN = 1.5  # likewise for a state, which a long run may take further
LONG_RUN = 1000  # rows over which a state's range is found
MOST_VALUES = 1 << 22  # in the windows that set the ranges, and in their layers


def fields(foreign: Foreign, layout: Layout, roles: Roles, examples: Floats, rows: Floats) -> dict[str, Any]:
    """A range that holds the `rows` and the forecasts from the `examples`, and the layers scaled to it."""
    network, channels, steps = foreign.network, len(roles.channels), len(layout.outputs)
    ends = scoring.origins(examples, layout.context, 1, max(MOST_VALUES // network.units, 200))
    *_, (samples, _) = layout.run(network, network.inputs, examples, ends)
    forecasts = layout.forecast(foreign, examples, ends)
    low = np.minimum(np.nanmin(rows, axis=0), forecasts.min(axis=(0, 1)))
    high = np.maximum(np.nanmax(rows, axis=0), forecasts.max(axis=(0, 1)))
    # By the columns of the window, where the states follow the channels.
    offset = np.r_[(low + high) / 2, np.zeros(layout.states)]
    scale = MARGIN / 2 * np.where(high > low, high - low, np.maximum(np.abs(low), 1))
    scale = np.r_[scale, _state_scale(foreign, layout, examples)]

    inputs = sorted(roles.inputs) if steps == 1 else []  # a pass of several steps can only hold them
    states = list(range(channels, channels + layout.states))
    written = [*roles.without(inputs), *states]
    taken = [*map(tuple, layout.taps.tolist()), *((0, column) for column in states)]
    held = [column for column in written if column not in layout.columns and column < channels]
    lags = tuple(dict.fromkeys([*(lag for lag, _ in taken if lag != AHEAD), *([0] if held else [])])) or (0,)
    usual = [(lag, column) for lag in lags for column in range(channels)] + [(AHEAD, c) for c in inputs]
    taps = list(dict.fromkeys([*taken, *((0, column) for column in held)]))
    taps = usual if set(taps) == set(usual) else taps

    columns = np.array([column for _, column in taken])
    place = {tap: number for number, tap in enumerate(taps)}
    zeros = (0, network.inputs - len(taken))  # a state that starts afresh on each window
    places, gains, shifts = (
        np.pad(x, zeros) for x in (np.array([place[tap] for tap in taken]), scale[columns], offset[columns])
    )
    stage = chain.Stage(len(taps), INPUT + np.arange(network.inputs), places, gains, shifts)
    sources = np.zeros((steps, len(offset)), int)
    sources[:, layout.columns] = layout.outputs
    sources[:, states] = network.output.shape[0] - layout.states + np.arange(layout.states)
    layers, skip = chain.lower(
        network.giving(sources[:, [c if c not in held else layout.columns[0] for c in written]].ravel()),
        stage,
        _stretched(samples, stage.shift, stage.gain),
    )

    # The outputs are scaled, and a channel that the network does not give repeats its newest sample.
    last, outputs = layers[-1], np.tile(written, steps)
    assert isinstance(last, Dense)
    gain = np.where(np.isin(outputs, held), 0, 1 / scale[outputs])
    weight, bias, skip = (
        last.weight * gain[:, None],
        (last.bias - offset[outputs]) * gain,
        skip * gain[:, None],
    )
    for row in np.flatnonzero(np.isin(outputs, held)):
        skip[row, place[0, outputs[row]]] = 1
    if len(layers) == 1:
        weight, skip = weight + skip, 0 * skip
    return {
        "lags": lags,
        "taps": None if taps == usual else np.array(taps, np.int64),
        "offset": offset[:channels],
        "scale": scale[:channels],
        "layers": (*layers[:-1], Dense(weight, bias)),
        "skip": skip if skip.any() else None,
        "horizon": steps,
        "inputs": tuple(roles.channels[column] for column in inputs),
        "observed": tuple(roles.channels[column] for column in roles.without(inputs + roles.targets)),
        "states": layout.states,
        "warmup": WARMUP if layout.states else 0,
    }


def _state_scale(foreign: Foreign, layout: Layout, examples: Floats) -> Floats:
    reach = np.full(layout.states, 1e-3)
    for rows in (WARMUP, LONG_RUN) if layout.states else ():
        ends: Ints = scoring.origins(examples, rows, 1, 100)
        for _, outputs in layout.run(foreign.network, foreign.network.inputs, examples, ends, rows):
            reach = np.maximum(reach, np.abs(outputs[:, -layout.states :]).max(axis=0, initial=0))
    return STATE_MARGIN * reach


def _stretched(samples: Floats, offset: Floats, scale: Floats) -> Floats:
    """With more that reach the ends of the model's range: the same ones enlarged, steady ones, and noise."""
    scaled = (samples - offset) / np.where(scale > 0, scale, 1)
    noise = np.random.default_rng(0).uniform(-1, 1, (200, len(offset)))
    steady = np.outer([-1, 0, 1], np.ones(len(offset)))
    return np.vstack([scaled, np.clip(MARGIN * scaled[::4], -1, 1), noise, steady]) * scale + offset
