"""A network's errors over runs of a record, and their derivatives, from simulate.c."""

import ctypes
from functools import cache
from pathlib import Path

import numpy as np

from export.compilers import host
from export.model import Floats, Ints, Monomials
from host.training.state.network import Network
from host.training.state.record import Record, Runs

SUM, TANH, PRODUCT = range(3)
BLOCK = 16  # as in simulate.c
STATE_LIMIT = 100.0  # in standard deviations: it keeps a run that diverges finite


@cache
def _library() -> ctypes.CDLL:
    flags = ["-O3", "-ffp-contract=fast", "-lm"]
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    if {"AVX2", "X86_V3"} & {*extensions.get("baseline", ()), *extensions.get("found", ())}:
        flags.append("-mcpu=x86_64_v3")
    return host.load([Path(__file__).with_name("simulate.c")], flags)


class Simulation:
    """For networks that differ from `network` only in their parameters.

    Errors are `(rows of the runs, targets)`, forecast less measurement, times `emphasis`.
    """

    def __init__(self, network: Network, record: Record, runs: Runs):
        self.network, self.runs = network, runs
        self.measured = ~np.isnan(record.targets[runs.rows])
        self.emphasis = self.measured.astype(float)
        self._inputs, self._targets = record.tapped(network.taps), record.targets
        self._nodes, self._sources, self._columns, self._weights = _graph(network)
        self._free = self._columns < len(network.parameters)
        self._width = (len(network.parameters) // BLOCK + 1) * BLOCK
        self._scratch = np.empty(4 * network.order * self._width)
        self._jacobian: Floats | None = None
        scaling = record.scaling
        self.bounds = np.outer([-STATE_LIMIT, STATE_LIMIT], np.ones(network.order))
        ranges = scaling.standardised(np.array([scaling.low, scaling.high]))
        self.bounds[:, : network.targets] = ranges[:, -network.targets :]

    def errors(self, parameters: Floats) -> Floats:
        return self._run(parameters)

    def derivatives(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The errors, and their Jacobian, which the next call overwrites."""
        if self._jacobian is None:
            self._jacobian = np.empty((self.emphasis.size, self._width))
        return self._run(parameters, jacobian=self._jacobian), self._jacobian[:, : len(parameters)]

    def trace(self) -> Floats:
        """For each row: the constant, what the network read, each layer's values, and the next state."""
        trace = np.empty((len(self.emphasis), 1 + self.network.reads + len(self._nodes)))
        self._run(self.network.parameters, trace=trace)
        return trace

    def _run(self, parameters: Floats, jacobian: Floats | None = None, trace: Floats | None = None) -> Floats:
        network, errors = self.network, np.empty(self.emphasis.shape)
        self._weights[self._free] = parameters[self._columns[self._free]]
        sizes = len(network.taps), network.order, network.targets, len(self._nodes), self._width
        graph = _struct(*sizes, self._nodes, self._sources, self._columns, self._weights, *self.bounds)
        results = _struct(self.emphasis, errors, jacobian, trace)
        table = np.ascontiguousarray(self.runs.table, np.int64)
        arguments = graph, self._inputs, self._targets, table, len(table), results, self._scratch
        _library().simulate(*(ctypes.c_void_p(word) for word in _struct(*arguments).tolist()))
        return errors


def _struct(*fields: int | np.ndarray | None) -> np.ndarray:
    """A C struct of 64-bit integers and pointers. The caller keeps the arrays alive."""
    words = [field.ctypes.data if isinstance(field, np.ndarray) else field or 0 for field in fields]
    return np.array(words, np.int64)


def _graph(network: Network) -> tuple[Ints, Ints, Ints, Floats]:
    """The nodes, and for each weight its source, its column in the Jacobian and its value."""
    nodes: list[tuple[int, int, int]] = []
    edges: list[tuple[int, int, float]] = []
    fixed = len(network.parameters)  # the spare column
    numbers = network.owned(np.arange(fixed))
    values = read = list(range(1, 1 + network.reads))
    for layer in network.layers:
        first = 1 + network.reads + len(nodes)
        if isinstance(layer, Monomials):
            values = values + list(range(first, first + len(layer.pairs)))
            nodes += [(PRODUCT, values[a], values[b]) for a, b in layer.pairs]
            continue
        last = layer is network.last
        sources = np.array([0, *read, *values] if last and values is not read else [0, *values])
        columns = np.full(layer.weight.shape, fixed)
        columns[layer.spread > 0] = numbers[layer]
        for output, (weight, column) in enumerate(zip(layer.weight, columns, strict=True)):
            used, start = (column < fixed) | (weight != 0), len(edges)
            edges += zip(sources[used].tolist(), column[used].tolist(), weight[used].tolist(), strict=True)
            if last:  # the state that the layer's change is added to
                edges.append((network.state_columns.start + output, fixed, 1.0))
            nodes.append((TANH if layer.activation else SUM, start, len(edges)))
        values = list(range(first, first + len(layer.weight)))
    table = np.array(edges).T
    return np.array(nodes, np.int64), table[0].astype(np.int64), table[1].astype(np.int64), table[2].copy()
