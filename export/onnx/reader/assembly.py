"""A model's fields, from a network and its layout."""

from dataclasses import replace
from typing import Any

import numpy as np

from export.model import Dense, Floats, Layer, scoring
from export.model.window import AHEAD
from export.onnx.reader import chain
from export.onnx.reader.affine import INPUT
from export.onnx.reader.foreign import Foreign
from export.onnx.reader.layout import WARMUP, Layout, Roles
from export.onnx.reader.network import Network

MARGIN = 1.25  # the model's range, over that of the recording and its forecasts
STATE_MARGIN = 1.5  # likewise for a state, which a long run may take further
STATE_RUNS, LONG_RUN = 100, 1000  # runs, and rows in each, that find a state's range. More cost time.
MOST_VALUES = 1 << 22  # in the windows that set the ranges, and in their layers
FEWEST_WINDOWS = 200  # that set the ranges, however large the network
SMALLEST_STATE = 1e-3  # the range of a state that never moves
SHARED_RANGE = 16  # times a channel's own range. Shared weights need one for all, and a wider costs bits.

Tap = tuple[int, int]


def fields(foreign: Foreign, layout: Layout, roles: Roles, examples: Floats, rows: Floats) -> dict[str, Any]:
    """A range that holds the `rows` and the forecasts from the `examples`, and the layers scaled to it."""
    network, channels, steps = foreign.network, len(roles.channels), len(layout.outputs)
    ends = scoring.origins(examples, layout.context, 1, max(MOST_VALUES // network.units, FEWEST_WINDOWS))
    *_, (samples, _) = layout.run(network, network.inputs, examples, ends)
    forecasts = layout.forecast(foreign, examples, ends)
    low = np.minimum(np.nanmin(rows, axis=0), forecasts.min(axis=(0, 1)))
    high = np.maximum(np.nanmax(rows, axis=0), forecasts.max(axis=(0, 1)))

    inputs = sorted(roles.inputs) if steps == 1 else []  # a pass of several steps can only hold them
    states = list(range(channels, channels + layout.states))  # their columns follow the channels'
    written = [*roles.without(inputs), *states]
    taken = [(lag, column) for lag, column in layout.taps.tolist()] + [(0, column) for column in states]
    held = [(0, column) for column in roles.without(inputs + layout.columns)]
    lags = tuple(dict.fromkeys(lag for lag, _ in taken + held if lag != AHEAD)) or (0,)
    usual = [(lag, column) for lag in lags for column in range(channels)] + [(AHEAD, c) for c in inputs]
    taps = usual if set(taken + held) == set(usual) else list(dict.fromkeys(taken + held))

    shared = channels > 1 and taps == usual and layout.columns == roles.columns and not inputs
    shared = shared and high.max() - low.min() < SHARED_RANGE * (high - low).min()
    shared = shared and _treats_channels_alike(network, layout, samples)
    if shared:
        low, high = np.full(channels, low.min()), np.full(channels, high.max())
        taps = usual = [(lag, 0) for lag in lags]
        written = [0]
    offset = (low + high) / 2
    scale = MARGIN / 2 * np.where(high > low, high - low, np.maximum(np.abs(low), 1))
    ranges = np.r_[offset, np.zeros(layout.states)], np.r_[scale, _state_scale(foreign, layout, examples)]
    layers, skip = _layers(network, layout, taken, taps, written, samples, *ranges)
    return {
        "lags": lags,
        "taps": None if taps == usual else np.array(taps, np.int64),
        "offset": offset,
        "scale": scale,
        "layers": tuple(layers),
        "skip": skip if skip.any() else None,
        "horizon": steps,
        "inputs": tuple(roles.channels[column] for column in inputs),
        "observed": tuple(roles.channels[column] for column in roles.without(inputs + roles.targets)),
        "shared": bool(shared),
        "states": layout.states,
        "warmup": WARMUP if layout.states else 0,
    }


def _layers(
    network: Network,
    layout: Layout,
    taken: list[Tap],
    taps: list[Tap],
    written: list[int],
    samples: Floats,
    offset: Floats,
    scale: Floats,
) -> tuple[list[Layer], Floats]:
    """From the scaled `taps` to the scaled columns that are `written`, and the linear path.

    The network has `taken` as its inputs. One that is no tap is 0, as is a state that starts afresh.
    """
    place = {tap: number for number, tap in enumerate(taps)}
    places, gains, shifts = np.zeros(network.inputs, int), np.zeros(network.inputs), np.zeros(network.inputs)
    for number, tap in enumerate(taken):
        if tap in place:
            places[number], gains[number], shifts[number] = place[tap], scale[tap[1]], offset[tap[1]]
    stage = chain.Stage(len(taps), INPUT + np.arange(network.inputs), places, gains, shifts)

    sources = np.full((len(layout.outputs), len(offset)), -1)
    sources[:, layout.columns] = layout.outputs
    sources[:, len(offset) - layout.states :] = np.arange(-layout.states, 0) + network.output.shape[0]
    outputs, columns = sources[:, written].ravel(), np.tile(written, len(sources))
    given = network.giving(np.where(outputs < 0, outputs.max(), outputs))
    (*layers, last), skip = chain.lower(given, stage, _stretched(samples, shifts, gains))

    # A channel that the network does not give repeats its newest sample.
    assert isinstance(last, Dense)
    gain = np.where(outputs < 0, 0, 1 / scale[columns])
    last = Dense(last.weight * gain[:, None], (last.bias - offset[columns]) * gain)
    skip = skip * gain[:, None]
    for row in np.flatnonzero(outputs < 0):
        skip[row, place[0, columns[row]]] = 1
    if not layers:  # one linear layer needs no path around it
        return [replace(last, weight=last.weight + skip)], np.zeros_like(skip)
    return [*layers, last], skip


def _treats_channels_alike(network: Network, layout: Layout, samples: Floats) -> bool:
    """Whether each channel's forecast is what the first's would be from that channel's samples alone."""
    samples, (lags, columns) = samples[:: len(samples) // 50 + 1], layout.taps.T
    expected, first = network(samples)[:, layout.outputs], np.flatnonzero(columns == 0)
    for column in layout.columns:
        alone, own = np.zeros_like(samples), np.flatnonzero(columns == column)
        alone[:, first[np.argsort(lags[first])]] = samples[:, own[np.argsort(lags[own])]]
        if not np.allclose(network(alone)[:, layout.outputs[:, 0]], expected[:, :, column], 1e-9, 0):
            return False
    return True


def _state_scale(foreign: Foreign, layout: Layout, examples: Floats) -> Floats:
    largest = np.full(layout.states, SMALLEST_STATE)
    if not layout.states:
        return largest
    for rows in WARMUP, LONG_RUN:
        ends = scoring.origins(examples, rows, 1, STATE_RUNS)
        for _, outputs in layout.run(foreign.network, foreign.network.inputs, examples, ends, rows):
            largest = np.maximum(largest, np.abs(outputs[:, -layout.states :]).max(axis=0, initial=0))
    return STATE_MARGIN * largest


def _stretched(samples: Floats, offset: Floats, scale: Floats) -> Floats:
    """With more that reach the ends of the model's range: the same ones enlarged, steady ones, and noise."""
    scaled = (samples - offset) / np.where(scale > 0, scale, 1)
    noise = np.random.default_rng(0).uniform(-1, 1, (200, len(offset)))
    steady = np.outer([-1, 0, 1], np.ones(len(offset)))
    return np.vstack([scaled, np.clip(MARGIN * scaled[::4], -1, 1), noise, steady]) * scale + offset
