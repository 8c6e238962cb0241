"""The rows and forecasts on which networks are fitted, and the score by which they are compared."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from host.training.state.fit import correlation_time, fit, fitted_error, held_out_error
from host.training.state.growth import units
from host.training.state.network import Network, Sums
from host.training.state.record import OVERLAP, Record
from host.training.state.stability import ringing

# The errors that each step of a fit takes in. More choose more surely, and take longer.
SEARCH_ERRORS, FINALIST_ERRORS, LAST_ERRORS = 6000, 20_000, 64_000
FREE_STEPS = 1000  # stand for a run without end: more weigh slow drift, and leave fewer runs to learn from
ROWS_PER_COLD_START = 200  # fewer teach the filter's start more surely, and take longer
CONTRAST = 10.0  # how much more a gain counts at one step than at a hundred or more
SIZE_PENALTY = 0.1  # a model twice as large must have 2^-0.1 of the squared error
RINGING_PENALTY = 0.5  # likewise one that rings twice as much
INTEGRATING_PENALTY = 0.1  # in score: of two that fit alike, the one that cannot drift is safer
FEW_MOVES = 14  # inputs that take so few independent values make a bend hard to tell from a slow mode


@dataclass(frozen=True, eq=False)
class Entry:
    network: Network
    score: float  # the logarithm of its held-out error, with its penalties
    kind: str = "tanh"  # of the units that it grows
    setbacks: int = 0
    line: int = -1  # shared by the models that grew from one start with one kind of unit; -1 if linear


class Trial:
    """An excerpt of a record, and the forecasts over it by which networks are fitted and judged."""

    def __init__(self, record: Record, steps: int, errors: int, extra: Record | None = None):
        rows = int(errors / np.sqrt(record.targets.shape[1]))  # more targets need more rows, and take longer
        self.record = record.excerpt(rows, max(FREE_STEPS, min(steps, rows // 2)))
        if extra:
            self.record += extra
        self.parts = [self.record.forecasts(steps, rows)]
        if steps > 1:
            self.parts.append(self.record.cold_starts(rows // ROWS_PER_COLD_START))
        # A short forecast's error is mostly noise that no model removes, so a small gain there means more.
        self.contrast = max(1, CONTRAST / np.sqrt(steps))

    @cached_property
    def moves(self) -> float:
        """How many independent values the inputs take."""
        inputs = np.vstack([self.record.inputs[start : end + 1] for start, end in self.record.stretches])
        varying = inputs[:, np.ptp(inputs, axis=0) > 0]
        independent = len(inputs) / correlation_time(varying - varying.mean(axis=0)).min(initial=len(inputs))
        return float(min(independent, 1 + np.count_nonzero(np.diff(inputs, axis=0).any(axis=1))))

    def fit(self, network: Network, iterations: int) -> Network:
        return fit(network, self.record, *self.parts, iterations=iterations)

    def entry(self, network: Network, held_out: bool = True) -> Entry:
        error = (held_out_error if held_out else fitted_error)(network, self.record, *self.parts)
        penalty = SIZE_PENALTY * np.log(len(network.parameters))
        penalty += RINGING_PENALTY * np.log(ringing(network, self.record))
        if network.integrating:
            penalty += INTEGRATING_PENALTY
        if units(network):
            penalty += (FEW_MOVES / self.moves) ** 2
        return Entry(network, float(np.nan_to_num(self.contrast * np.log(error) + penalty, nan=np.inf)))


def refined(network: Network, record: Record, steps: int, made: Record | None) -> Network:
    """Fitted to as much of the record as is worth the time. A free run is now as long as the record."""
    errors = min(max(OVERLAP * record.targets.size, SEARCH_ERRORS), LAST_ERRORS)
    trial = Trial(record, errors if steps == FREE_STEPS else steps, errors, made)
    network = trial.fit(network, 15)
    return network if steps > 1 else _with_quicker_gain(network, trial.record)


def _with_quicker_gain(network: Network, record: Record) -> Network:
    """With the same dynamics, and a gain that also suits a fresh start, which a one-step fit hardly sees."""
    spread = np.zeros_like(network.last.spread)
    spread[:, network.error_columns] = network.last.spread[:, network.error_columns]
    hidden = [
        replace(each, spread=0 * each.spread) if isinstance(each, Sums) else each
        for each in network.layers[:-1]
    ]
    gains_only = replace(network, layers=(*hidden, replace(network.last, spread=spread)))
    parts = record.forecasts(1, len(record)), record.cold_starts(SEARCH_ERRORS // ROWS_PER_COLD_START)
    parameters = network.parameters.copy()
    parameters[network.gains] = fit(gains_only, record, *parts, iterations=20).parameters
    return network.with_parameters(parameters)
