"""A filter for noisy dynamics with no input: a polynomial map, behind a gain that depends on the state.

    corrected = measured + gain(measured) @ limited(errors)
    forecasts = polynomial(corrected)

Errors grow fastest along directions that change over an attractor, so a constant gain does much less.
Limiting the errors keeps the corrected row near the measured one, so the filter always recovers. Where the
channels are too few to fix the state, it also holds their earlier corrected values.
"""

from dataclasses import dataclass
from math import comb

import numpy as np

from export.model import Floats, Monomials
from host.training.job import Progress
from host.training.state import flow
from host.training.state.fit import fit, held_out_error
from host.training.state.network import Network, Sums
from host.training.state.record import Record
from host.training.state.subspace import lagged, rows_with_past

ERRORS = 45_000  # that each step of a fit takes in: more average out more noise, and take longer
MOST_DIMENSIONS = 5  # channels times lags
MOST_TERMS = 170  # of the map: more fit a faster flow, and cost their square in time
ROWS_PER_TERM = 15  # fewer allow a larger map on a short record, which then fits more noise
DEGREE_COST, LAG_COST = 0.05, 0.3  # what each must take off the logarithm of a plain regression's error
GAIN_TERMS = 20  # of each entry of the gain: more follow the attractor closer, and fit more noise
FIRST_GAIN = 0.7
TERM_SPREAD = 0.5  # the prior of a term's weight falls by this with each degree
FLOW_GAIN_SPREAD = 0.2  # and that of an equation's gain, which has no errors of a map to make up for
ERROR_LIMIT = 6.0  # in a plain regression's RMS errors: a lower limit recovers sooner, and distorts more
# The state goes through the same tanh as the errors, at a gentle slope. A map makes up for what little that
# bends it, and a gentler slope would cost the chip bits. An equation cannot, but it never runs on the chip.
MAP_SLOPE, FLOW_SLOPE = 0.05, 0.001
FLOW_DEGREES = (2, 3)


@dataclass(frozen=True)
class Form:
    channels: int
    lags: int
    limit: float  # of an error

    @property
    def size(self) -> int:
        return self.channels * self.lags

    @property
    def order(self) -> int:
        """A model keeps its errors only if it has a state of its own."""
        return max(self.size, self.channels + 1)

    def correction(
        self, slope: float, prior: float = TERM_SPREAD, gain: Floats | None = None
    ) -> list[Sums | Monomials]:
        """The layers that give the corrected state. `gain` is that of a correction at another slope."""
        count, size, first_error = self.channels, self.size, 1 + self.order
        squashed = np.zeros((size + count, first_error + count))
        squashed[:size, 1 : 1 + size] = slope * np.eye(size)
        squashed[:count, first_error:] = slope * np.eye(count)
        squashed[size:, first_error:] = np.eye(count) / self.limit
        products, degrees = self._products()
        if gain is None:
            gain = (FIRST_GAIN - 1) * np.eye(size, len(degrees)) * (np.arange(len(degrees)) < count)
        weight = np.hstack([np.zeros((size, 1)), np.eye(size) / slope, gain * self.limit / slope**degrees])
        spread = np.zeros_like(weight)
        spread[:, 1 + size :] = self.limit * prior * (prior / slope) ** degrees
        return [Sums.fixed(squashed, "tanh"), products, Sums(weight, spread)]

    def gain(self, network: Network, slope: float) -> Floats:
        return network.sums[1].weight[:, 1 + self.size :] / self.limit * slope ** self._products()[1]

    def network(self, layers: list[Sums | Monomials], weight: Floats, spread: Floats | float) -> Network:
        """`weight` gives the forecasts from 1 and what `layers` give, the corrected state first."""
        count, size, order = self.channels, self.size, self.order
        first = 1 + order + count
        weights, spreads = np.zeros((2, order, first + weight.shape[1] - 1))
        own = np.r_[0, first : weights.shape[1]]
        weights[:, 1 : 1 + order] = -np.eye(order)  # the map gives the next state, not its change
        weights[:count, own], spreads[:count, own] = weight, spread
        weights[count:size, first : first + size - count] = np.eye(size - count)
        return Network((), count, (*layers, Sums(weights, spreads)))

    def _products(self) -> tuple[Monomials, Floats]:
        """Each error times each monomial of the state. Degrees are the monomial's, the bare errors' first."""
        count, size = self.channels, self.size
        pairs: list[tuple[int, int]] = []
        degrees, degree = [0] * count, 1
        newest = [(size + error, 0) for error in range(count)]  # a term, and the lowest value it may take on
        while comb(size + degree, degree) <= GAIN_TERMS and degree <= 3:
            factors = [(term, value) for term, lowest in newest for value in range(lowest, size)]
            newest = [(size + len(degrees) + place, value) for place, (_, value) in enumerate(factors)]
            pairs += factors
            degrees += [degree] * len(factors)
            degree += 1
        return Monomials(np.array(pairs, np.int64)), np.array(degrees, float)


def filter_for(record: Record, progress: Progress) -> Network | None:
    """None if the signal has too many channels, or no polynomial forecasts it better than a linear map."""
    count = record.targets.shape[1]
    record = record.excerpt(ERRORS // count, 1000)
    shapes = [
        (lags, degree) for lags in range(1, MOST_DIMENSIONS // count + 1) for degree in _degrees(record, lags)
    ]
    maps = {shape: _regression(*_steps(record, shape[0]), shape[1]) for shape in shapes}
    costs = {
        (lags, d): np.log(error) + LAG_COST * lags + DEGREE_COST * d for (lags, d), (_, error) in maps.items()
    }
    lags, degree = min(costs, key=costs.__getitem__, default=(1, 1))
    if degree == 1:
        return None

    progress("a filter for noisy dynamics", 0)
    weight, error = maps[lags, degree]
    form, runs = Form(count, lags, ERROR_LIMIT * error**0.5), record.forecasts(1, ERRORS)
    terms = Monomials.up_to(degree, form.size)
    spread = 2 * np.append(1, terms(np.full((1, form.size), TERM_SPREAD)))
    mapped = fit(
        form.network([*form.correction(MAP_SLOPE), terms], weight, spread), record, runs, iterations=8
    )
    if lags == 1 and count > 1:
        progress("a differential equation for noisy dynamics", 0.5)
        error = held_out_error(mapped, record, runs)
        for degree in FLOW_DEGREES:
            layers = form.correction(FLOW_SLOPE, FLOW_GAIN_SPREAD) + flow.layers(*_steps(record, 1), degree)
            equation = form.network(layers, np.eye(count, 1 + count, 1), 0)
            equation = fit(equation, record, runs, iterations=15, tolerance=1e-4)
            if held_out_error(equation, record, runs) < error:
                return _as_map(equation, form, record)
    return mapped


def _as_map(equation: Network, form: Form, record: Record) -> Network:
    """The same filter, with the polynomial nearest to the equation's step, which costs a chip less."""
    before = _steps(record, 1)[0]
    after = before
    for layer in equation.layers[3:-1]:
        after = layer(after)
    terms = Monomials.up_to(max(_degrees(record, 1)), form.size)
    weight = _regression(np.tanh(MAP_SLOPE * before) / MAP_SLOPE, after, max(_degrees(record, 1)))[0]
    correction = form.correction(MAP_SLOPE, gain=form.gain(equation, FLOW_SLOPE))
    return form.network([*correction, terms], weight, 0)


def _degrees(record: Record, lags: int) -> list[int]:
    most = min(MOST_TERMS, len(record) // ROWS_PER_TERM)
    return [degree for degree in range(1, 9) if comb(lags * record.targets.shape[1] + degree, degree) <= most]


def _steps(record: Record, lags: int) -> tuple[Floats, Floats]:
    """The measured rows, and the `lags` rows before each."""
    rows = rows_with_past(record, lags)
    before, after = lagged(record.targets, rows - 1, lags), record.targets[rows]
    complete = ~np.isnan(np.hstack([before, after])).any(axis=1)
    return before[complete], after[complete]


def _regression(before: Floats, after: Floats, degree: int) -> tuple[Floats, float]:
    """A polynomial's weights, and its squared error by generalised cross-validation."""
    terms = np.hstack([np.ones((len(before), 1)), Monomials.up_to(degree, before.shape[1])(before)])
    gram = terms.T @ terms
    weight = np.linalg.solve(gram + np.diag(1e-12 * gram.diagonal() + 1e-12), terms.T @ after)
    error = ((terms @ weight - after) ** 2).mean() / (1 - len(gram) / len(terms)) ** 2
    return weight.T, float(error) + 1e-30
