"""Networks for noisy signals, held back by weight decay."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from export.model import Dense, Floats, Model
from host.training.design import Layered, Window, spread_lags
from host.training.families.linear import Linear
from host.training.fitting import soap
from host.training.history import History
from host.training.selection import Candidate, Selection

# Weight decay and iterations. The less a network is held back, the longer it has to train.
REGIMES = ((1.5, 400), (0.6, 400), (0.2, 700), (0.06, 2000), (0.02, 5000))
STRONGEST, STRONG, MODERATE, WEAK, WEAKEST = range(len(REGIMES))
SHORTEST_REFIT, REFIT_SHARE = 700, 0.4  # the iterations of a fit that starts from one on fewer rows
AMPLE = 15_000  # rows, from which the longest training can pay
FADING = 8  # the age, if the horizon is shorter, at which an input counts half
MOST_VALUES = 30_000_000  # in the examples that are held in memory

LAGS, MOST_READS, MOST_WRITES = 36, 192, 512
DEPTHS = (1, 2, 4, 8, 16, 24, 48, 64, 128, 192, 384)
USUAL, DEEPER = (32, 32), (32, 32, 32)
SMALLER, LARGER = ((24, 24), (16, 16), (8,)), (DEEPER, (64, 64))
PASSES = (10, 5, 3, 1)  # of a forecast, that a network which is fed back tries to do with
WIDE_PATH = 6000  # weights: a larger linear path would take most of the time, so the search starts without it
HOPEFUL = 1.03  # times the error to beat: from there, the later stages can still get below it
# The benefit of the doubt that a cheaper network gets, in margins. Feeding back multiplies the cost,
# while what a network does not read, it can never make up for.
PASSES_MARGIN, UNITS_MARGIN, READS_MARGIN = 2, 0, -1
TRADES = 2  # rounds of giving up one thing for another, under a budget


@dataclass(frozen=True)
class Network(Layered):
    regime: int = MODERATE

    @property
    def kind(self) -> str:
        return f"{super().kind}, decay {REGIMES[self.regime][0]:g}"

    def sketch(self, history: History) -> Model:
        return history.sketch(self.window, self.hidden, "elu", self.linear_path)

    def smaller(self) -> "Network | None":
        """Cut whichever is largest: the hidden layers, the window or the steps."""
        window, width = self.window, max(self.hidden) if self.resizable else 0
        if width > max(2, len(window.lags), window.steps):
            return replace(self, hidden=tuple(max(2, size * 3 // 4) for size in self.hidden))
        if window.steps > 1 and window.steps >= len(window.lags):
            return replace(self, window=replace(window, steps=window.steps // 2))
        if len(window.lags) > 1:
            lags = spread_lags((max(window.lags) + 1) * 3 // 4, len(window.lags) * 3 // 4)
            return replace(self, window=replace(window, lags=lags))
        return None

    def fit(self, history: History) -> Model:
        """With a linear path, the network starts from the linear model and learns what that leaves."""
        window = self.window
        width = (len(window.lags) + window.steps) * len(history.signal.channels)
        inputs, targets = history.pairs(window, history.origins(window, MOST_VALUES // width))
        start = Dense(np.zeros((targets.shape[1], inputs.shape[1])), targets.mean(axis=0))
        if self.linear_path:
            start = Linear(window, shrunk=True).solve(history)
        residuals = targets - start(inputs)
        size = max(float(np.sqrt(np.mean(residuals**2))), 1e-12)
        gain, centre = self._view(history, inputs)
        decay, iterations = REGIMES[self.regime]
        decay /= history.share  # a prior counts for more against fewer rows
        earlier = history.earlier.memo.get(self) if history.earlier else None
        if earlier:
            iterations = min(iterations, max(SHORTEST_REFIT, round(REFIT_SHARE * iterations)))
        examples = (inputs - centre) * gain, residuals / size
        weights, errors = soap.fit(
            *examples, self.hidden, self.linear_path, decay, iterations, self.seed, earlier
        )
        first, *middle, last = history.memo[self] = weights

        units, weight = self.hidden[-1], first[:, :-1] * gain
        bias, skip = start.bias + size * last[:, -1], None
        if self.linear_path:
            correction = size * last[:, units:-1] * gain
            bias, skip = bias - correction @ centre, start.weight + correction
        layers = (
            Dense(weight, first[:, -1] - weight @ centre, "elu"),
            *(Dense(matrix[:, :-1], matrix[:, -1], "elu") for matrix in middle),
            Dense(size * last[:, :units], bias),
        )
        curve = [[n * iterations // len(errors), error * size**2] for n, error in enumerate(errors, 1)]
        return replace(history.rescaled(window, layers, skip), notes={"learning_curve": {"training": curve}})

    def _view(self, history: History, inputs: Floats) -> tuple[Floats, Floats]:
        """The gain and the centre that make the inputs of like size, and fading with age.

        Weight decay then costs old lags more than new ones, so a window that is too long does little harm.
        """
        lags, seen = np.array(self.window.lags), inputs[:: 1 + len(inputs) // 10_000]
        deviation = np.sqrt(seen.var(axis=0).reshape(len(lags), -1).mean(axis=0))
        fading = 1 / (1 + lags / max(history.signal.horizon, FADING))
        fading /= np.sqrt(np.mean(fading**2))
        return np.outer(fading, 1 / np.where(deviation > 1e-9, deviation, 1)).ravel(), seen.mean(axis=0)


def search(selection: Selection, to_beat: float) -> Candidate | None:
    """Each choice is settled in turn. The slow ones wait until the error is below `to_beat`."""
    history, options, signal = selection.history, selection.options, selection.history.signal
    count = min(LAGS, MOST_READS // len(signal.channels))
    room = selection.split.depths[-1] + 1 - max((1, *selection.dead_times))
    windows = [spread_lags(depth, count) for depth in DEPTHS if depth <= max(room, 1)]
    usual = min(windows, key=lambda lags: abs(max(lags) - max(3 * signal.horizon, 24)))
    passes = signal.horizon if signal.inputs else -(-signal.horizon * len(signal.channels) // MOST_WRITES)
    steps = -(-signal.horizon // passes)
    window = Window(usual, steps, selection.relative, dead_times=selection.dead_times)

    first = Network(window, options.hidden or USUAL, options.seed, resizable=not options.hidden)
    if len(usual) * steps * len(signal.channels) * len(signal.forecast_columns) > WIDE_PATH:
        first = replace(first, linear_path=False)
    if not (leader := selection.enter(first)):
        return None
    squeezed = leader.design != first
    leader = selection.settle_level(leader)
    leader = selection.improve(leader, [leader.varied(regime=STRONG)])
    if leader.varied().regime == STRONG:
        leader = selection.improve(leader, [leader.varied(regime=STRONGEST)])
    fewer_steps = sorted({-(-steps // parts) for parts in (3, 5, steps)} - {steps}, reverse=True)
    leader = selection.challenge(leader, [leader.varied(steps=count) for count in fewer_steps[-2:]])
    if squeezed:
        for _ in range(TRADES):
            leader = selection.improve(leader, _trades(selection, leader.varied(), count, steps))
    else:
        place = windows.index(usual)
        others = [lags for at, lags in enumerate(windows) if at - place in (-4, -2, 2, 4)]
        leader = selection.challenge(leader, [leader.varied(lags=lags) for lags in others])
    leader = selection.improve(leader, [leader.varied(linear_path=True)])
    if leader.error < HOPEFUL * to_beat:
        if leader.varied().regime == MODERATE:
            leader = selection.improve(leader, [leader.varied(regime=WEAK)])
        leader = _economical(selection, leader, steps, resize=first.resizable and not squeezed)
        if leader.varied().regime == WEAK and len(history.rows) >= AMPLE:
            leader = selection.challenge(leader, [leader.varied(regime=WEAKEST)])
    return selection.confirmed(leader, Network)


def _economical(selection: Selection, leader: Candidate, most_steps: int, resize: bool) -> Candidate:
    """Give up what does not earn its instructions: passes, the linear path, units and lags."""
    window = leader.design.window
    leader = _fewest_passes(selection, leader, most_steps, resize)
    leader = selection.economise(leader, [leader.varied(linear_path=False)], READS_MARGIN)
    if resize:
        before = leader
        leader = selection.economise(
            leader, [leader.varied(hidden=hidden) for hidden in SMALLER], UNITS_MARGIN
        )
        if leader is before and leader.varied().regime >= WEAK:
            leader = selection.challenge(leader, [leader.varied(hidden=hidden) for hidden in LARGER])
    counts = [len(window.lags) * thirds // 3 for thirds in (2, 1)]
    fewer = [spread_lags(max(window.lags) + 1, count) for count in counts if count > 1]
    return selection.economise(leader, [leader.varied(lags=lags) for lags in fewer], READS_MARGIN)


def _fewest_passes(selection: Selection, leader: Candidate, most_steps: int, resize: bool) -> Candidate:
    """More steps a pass are harder to fit, but another layer costs far less than the passes that it saves."""

    def beyond(reached: Candidate, **changes: object) -> Candidate:
        counts = sorted({-(-most_steps // passes) for passes in PASSES})
        designs = [leader.varied(steps=n, **changes) for n in counts if n > reached.design.window.steps]
        return selection.economise(leader, designs, PASSES_MARGIN)

    plain = beyond(leader)
    deeper = beyond(plain, hidden=DEEPER) if resize and leader.varied().regime >= WEAK else plain
    return deeper if deeper.instructions < plain.instructions else plain


def _trades(
    selection: Selection, design: Network, most_lags: int, most_steps: int
) -> Iterator[Network | None]:
    """Its neighbours in lags, window and steps, each with all the units that the budget then leaves."""
    window = design.window
    count, depth = len(window.lags), max(window.lags) + 1
    deepest = selection.split.depths[-1] - (window.depth - depth)
    shapes = [(depth, count), (depth, count * 2 // 3), (depth, count * 3 // 2 + 1)]
    shapes += [(count, count), (depth // 2, count), (depth * 3, count)]
    windows = [
        replace(window, lags=spread_lags(min(rows, deepest), min(lags, most_lags)))
        for rows, lags in shapes
        if rows and lags
    ]
    windows += [
        replace(window, steps=n) for n in (window.steps // 2, window.steps * 2) if 0 < n <= most_steps
    ]
    for neighbour in (replace(design, window=each) for each in windows):
        yield selection.filled(neighbour, len(design.hidden), max(USUAL)) if design.resizable else neighbour
