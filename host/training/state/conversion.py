"""From a trained network to a `Model`, whose values all lie within ±1."""

import numpy as np

from export.model import Dense, Floats, Layer, Model
from host.training.state.growth import units
from host.training.state.network import Network, Sums
from host.training.state.record import RANGE_MARGIN, Record
from host.training.state.simulation import STATE_LIMIT, Simulation
from host.training.state.task import Task

EXAMPLE_ROWS = 4000  # that quantisation is fitted on: more take longer to export
LEAST_REACH = 1e-6  # the range of a state that never moves
WARMUPS = (10, 20, 50, 100, 200)  # rows, that are tried
SETTLED = 1.2  # a warm-up is long enough if its squared error is within this factor of the best


def to_model(network: Network, task: Task, record: Record) -> Model:
    scaling, inputs, count = record.scaling, len(task.inputs), network.targets
    low, high = scaling.standardised(np.array([scaling.low, scaling.high]))
    centre, half = (high + low) / 2, (high - low) / 2
    states = Simulation(network, record, record.filtered()).trace()[:, -network.order :]
    # A network may have learned to use the limit on its states as a saturation, so the model keeps that.
    reach = np.clip(RANGE_MARGIN * np.abs(states[:, count:]).max(axis=0), LEAST_REACH, STATE_LIMIT)
    state_half = np.append(half[inputs:], reach)
    state_centre = np.append(centre[inputs:], np.zeros(network.order - count))

    # The network's values from the model's. The last forecast is the window's newest row less its error.
    tapped = [column for _, column in network.taps]
    reading = np.diag([1, *half[tapped], *state_half, *half[inputs:]])
    reading[1 : network.state_columns.stop, 0] = [*centre[tapped], *state_centre]
    reading[network.state_columns][:count, network.error_columns] = -np.diag(half[inputs:])

    width = 1 + network.reads
    last = network.last.weight / state_half[:, None]
    linear = (network.last.weight[:, :width] + np.eye(width)[network.state_columns]) @ reading
    linear[:, 0] -= state_centre
    linear /= state_half[:, None]
    layers: list[Layer] = []
    for layer in network.layers[:-1]:
        if isinstance(layer, Sums):
            weight = layer.weight if layers else layer.weight @ reading
            layers.append(Dense(weight[:, 1:], weight[:, 0], layer.activation))
        else:
            layers.append(layer)

    channels, own = len(task.channels), np.argsort(task.columns)
    taps = [(lag, task.columns[column]) for lag, column in network.taps]
    taps += [(0, column) for column in [*task.columns[inputs:], *range(channels, channels + network.order)]]
    depth = max(lag for lag, _ in taps) + 1
    return Model(
        task.name,
        task.channels,
        lags=tuple(sorted({max(lag, 0) for lag, _ in taps})),
        offset=((scaling.high + scaling.low) / 2)[own],
        scale=((scaling.high - scaling.low) / 2)[own],
        layers=(*layers, Dense(last[:, width:] if layers else linear[:, 1:], linear[:, 0])),
        skip=linear[:, 1:] if layers else None,
        examples=_examples(record)[:, own],
        horizon=task.horizon,
        inputs=task.inputs,
        observed=task.observed,
        states=network.order - count,
        warmup=depth - 1 + _warmup(network, record),
        taps=np.array(taps, np.int64),
        free_run=task.free_run,
        notes={"kind": _kind(network)},
    )


def _kind(network: Network) -> str:
    if not network.taps:
        return "polynomial filter"
    label = f"{'integrating ' if network.integrating else ''}state space of order {network.order}"
    count, kind = units(network), network.sums[0].activation or "cubic"
    return f"{label}, {count} {kind} unit{'s' if count > 1 else ''}" if count else f"linear {label}"


def _warmup(network: Network, record: Record) -> int:
    """The fewest rows after which forecasts are about as good as they get."""
    longest = max(end - start for start, end in record.stretches)
    warmups = [rows for rows in WARMUPS if rows <= longest // 8] or [WARMUPS[0]]
    table = record.cold_starts(100, warmups[-1]).table
    errors = []
    for rows in warmups:
        runs = record.restarted(table, rows)
        errors.append((Simulation(network, record, runs).errors(network.parameters) ** 2).mean())
    return warmups[int(np.argmax(np.array(errors) <= SETTLED * min(errors)))]


def _examples(record: Record) -> Floats:
    values = np.hstack([record.inputs, record.targets]) * record.scaling.deviation + record.scaling.mean
    gap = np.full((1, values.shape[1]), np.nan)
    stretches = record.excerpt(EXAMPLE_ROWS, EXAMPLE_ROWS // 2).stretches
    return np.vstack([part for start, end in stretches for part in (values[start : end + 1], gap)][:-1])
