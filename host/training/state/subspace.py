"""Linear starts, by predictor-based subspace identification, which is not misled by feedback.

A long autoregression forecasts the rows ahead. The directions in which those forecasts vary most are the
state, and a regression of each state on the one before gives the dynamics and the filter's gain.
"""

import numpy as np

from export.model import Floats
from host.training.state.network import Network, Sums
from host.training.state.record import Record

PAST = 30  # the autoregression's lags: more see through noise and slow modes, and need more rows
ROWS_PER_WEIGHT = 6  # fewer allow more lags on a short record, and a noisier fit
RIDGE = 1e-11  # keeps a regression solvable when signals are clean or constant
LINEAR_SPREAD = 2.0  # the prior of a linear weight, in typical changes of the state that it moves
RICCATI_STEPS = 100  # towards the steady Kalman gain; the fit refines it, so roughly is enough
LONGEST_DELAY = 200  # rows of dead time that are looked for
POLES = (0.0, 0.6, 0.9)  # of the filters that smooth an input then: more blur the start of its effect
FEEDBACK_SHARE = 0.1  # of an input's surprises that the targets must explain, for it to count as controlled
JUMP_SHARE = 0.1  # of the rows, with the largest surprises, that this test leaves out
LEAST_SURPRISE = 1e-4  # in standard deviations; smaller ones are rounding


class Subspace:
    """`delays` is each input's dead time in rows. `direct` lets an input act within its own row."""

    def __init__(self, record: Record, delays: tuple[int, ...], direct: bool, integrating: bool):
        self.integrating = integrating
        lags = [(delay - 1, delay) if direct or delay else (0,) for delay in delays]
        self.taps = tuple((lag, column) for column, each in enumerate(lags) for lag in each)
        inputs = record.tapped([(each[0], column) for column, each in enumerate(lags)])
        targets = interpolated(record.targets)
        if integrating:
            targets = np.diff(targets, axis=0, prepend=targets[:1])
        self.targets = count = targets.shape[1]
        past = _past(record, inputs.shape[1] + count)
        rows = rows_with_past(record, past + 1)
        newer = np.append(np.diff(rows) == 1, False)

        known = np.hstack([lagged(targets, rows - 1, past), lagged(inputs, rows, past)])
        weights = _regression(known - known.mean(axis=0), targets[rows] - targets[rows].mean(axis=0))
        ahead = _forecasts(known - known.mean(axis=0), weights, past)
        forecast = ahead[:, :count] + targets[rows].mean(axis=0)
        errors = targets[rows] - forecast

        # What the pass reads anyway need not be kept in the state.
        tapped = record.tapped(self.taps)[rows]
        kept = [place for place, (lag, column) in enumerate(self.taps) if lag == lags[column][0]]
        kept = [place for place in kept if len(lags[self.taps[place][1]]) > 1]
        given = np.hstack([tapped[:, kept] - tapped[:, kept].mean(axis=0), ahead[:, :count]])
        hidden = ahead - given @ _regression(given, ahead)
        directions = np.linalg.eigh(hidden.T @ hidden).eigenvectors[:, ::-1]
        hidden = hidden @ directions[:, : 8 + 2 * count]
        self._level = np.zeros_like(forecast) if integrating else forecast
        self._hidden = hidden / (hidden.std(axis=0) + RIDGE)
        self._forecast, self._errors, self._tapped = forecast, errors, tapped
        self._now = np.flatnonzero(newer)

    def network(self, states: int) -> Network:
        """With so many states beside the targets' own."""
        now, count, hidden = self._now, self.targets, self._hidden
        if self.integrating:  # the targets' changes are the first states
            deviation = self._forecast.std(axis=0) + RIDGE
            hidden = np.hstack([self._forecast / deviation, hidden])
        state = np.hstack([self._level, hidden[:, :states]])
        change = state[now + 1] - state[now]
        if self.integrating:
            change[:, :count] = self._forecast[now + 1] + self._errors[now]
        read = np.hstack([np.ones((len(now), 1)), self._tapped[now + 1], state[now], self._errors[now]])
        weight = _regression(read, change).T
        weight = _stabilised(weight, 1 + len(self.taps), change - read @ weight.T, self._errors[now])
        typical = np.sqrt(((read[:, :-count] @ weight[:, :-count].T) ** 2).mean(axis=0)) + RIDGE
        spread = LINEAR_SPREAD * np.outer(typical, np.ones(read.shape[1]))
        spread[:, -count:] = 1 / typical[:count].clip(max=1)
        spread[:count, -count:] = 1
        network = Network(self.taps, count, (Sums(weight, spread),), self.integrating)
        if self.integrating:
            spread[:, network.state_columns.start :][:, :count] = 0
        return network


def _stabilised(weight: Floats, first_state: int, residuals: Floats, errors: Floats) -> Floats:
    """With no growing mode, and the gain of a Kalman filter, which cannot diverge as a regression's can."""
    order, count = len(weight), errors.shape[1]
    dynamics = np.eye(order) + weight[:, first_state:-count]
    poles, modes = np.linalg.eig(dynamics)
    if np.abs(poles).max() > 1 + RIDGE:
        dynamics = (modes * (poles / np.abs(poles).clip(min=1) ** 2) @ np.linalg.pinv(modes)).real
    disturbances = residuals + errors @ weight[:, -count:].T
    process = disturbances.T @ disturbances / len(errors)
    noise = errors.T @ errors / len(errors) + RIDGE * np.eye(count)
    covariance = process
    for _ in range(RICCATI_STEPS):
        gain = dynamics @ covariance[:, :count] @ np.linalg.inv(covariance[:count, :count] + noise)
        filtered = dynamics - gain @ np.eye(count, order)
        covariance = filtered @ covariance @ filtered.T + gain @ noise @ gain.T + process
    return np.hstack([weight[:, :first_state], dynamics - np.eye(order), gain])


def dead_times(record: Record, direct: bool = True) -> tuple[int, ...]:
    """For each input, the delay at which it best adds, raw and smoothed, to the targets' own past.

    A controller's input gives away its own row's target, so unless inputs are `direct`, that row is not read.
    """
    from scipy.signal import lfilter  # slow to import

    targets, count = interpolated(record.targets), record.inputs.shape[1]
    longest = min(LONGEST_DELAY, max(end - start for start, end in record.stretches) // 8)
    past = _past(record, count + targets.shape[1])
    rows = rows_with_past(record, max(past, longest + 3))
    own = np.hstack([np.ones((len(rows), 1)), lagged(targets, rows - 1, past)])
    least = 0 if direct else 1
    delays = [least] * count
    for column in range(count):
        others = [lagged(record.inputs[:, [c]], rows - delays[c], 3) for c in range(count) if c != column]
        given = np.hstack([own, *others])
        smoothed = [lfilter([1 - pole], [1, -pole], record.inputs[:, [column]], axis=0) for pole in POLES]
        both = np.hstack([targets[rows], *(lagged(each, rows, longest + 1) for each in smoothed)])
        both -= given @ _regression(given, both)
        left, candidates = np.hsplit(both, [targets.shape[1]])
        costs = []
        for delay in range(least, longest + 1):
            few = candidates[:, delay :: longest + 1]
            costs.append(np.log(((left - few @ _regression(few, left)) ** 2).sum(axis=0) + RIDGE).sum())
        delays[column] = least + int(np.argmin(costs))
    return tuple(delays)


def under_feedback(record: Record) -> bool:
    """Whether the targets help to predict an input, beyond the inputs' own past: Granger's test."""
    record = record.excerpt(8000, 1000)
    count, targets = record.inputs.shape[1], interpolated(record.targets)
    if not count:
        return False
    past = _past(record, count + targets.shape[1])
    rows = rows_with_past(record, past + 1)
    own = np.hstack([np.ones((len(rows), 1)), lagged(record.inputs, rows - 1, past)])
    sizes = []
    for given in own, np.hstack([own, lagged(targets, rows, past)]):
        wanted, calm = record.inputs[rows], np.ones(len(rows), bool)
        for _ in range(3):  # a set-point's jumps would swamp the controller's answers to noise
            surprises = np.abs(wanted - given @ _regression(given[calm], wanted[calm]))
            calm = surprises.max(axis=1) <= np.quantile(surprises.max(axis=1), 1 - JUMP_SHARE)
        sizes.append(np.median(surprises, axis=0))
    return bool((sizes[1] < (1 - FEEDBACK_SHARE) * sizes[0] - LEAST_SURPRISE).any())


def interpolated(values: Floats) -> Floats:
    rows = np.arange(len(values))
    return np.column_stack(
        [np.interp(rows, rows[~np.isnan(each)], each[~np.isnan(each)]) for each in values.T]
    )


def _past(record: Record, channels: int) -> int:
    longest = max(end - start for start, end in record.stretches)
    return max(2, min(PAST, longest // 4, len(record) // (ROWS_PER_WEIGHT * channels)))


def rows_with_past(record: Record, past: int) -> np.ndarray:
    """The rows with so many before them in their stretch."""
    return np.concatenate([np.arange(start + past, end + 1) for start, end in record.stretches])


def lagged(values: Floats, rows: np.ndarray, lags: int) -> Floats:
    """Each of `rows` and the ones before it, newest first."""
    return values[rows[:, None] - np.arange(lags)].reshape(len(rows), -1)


def _regression(given: Floats, wanted: Floats) -> Floats:
    gram = given.T @ given
    return np.linalg.solve(gram + np.diag(RIDGE * gram.diagonal() + 1e-30), given.T @ wanted).astype(float)


def _forecasts(known: Floats, weights: Floats, past: int) -> Floats:
    """The autoregression's next `past` rows, with the inputs at their mean after the first."""
    count = weights.shape[1]
    split, size = past * count, len(weights)
    inputs = (size - split) // past
    shift = np.zeros((size, size))  # from one row's regressors to the next row's
    shift[:, :count] = weights
    shift[: split - count, count:split] = np.eye(split - count)
    shift[split : size - inputs, split + inputs :] = np.eye(size - split - inputs)
    blocks = [weights]
    for _ in range(past - 1):
        blocks.append(shift @ blocks[-1])
    return known @ np.hstack(blocks)
