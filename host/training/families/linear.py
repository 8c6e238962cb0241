"""Linear autoregressions, with inputs too (ARX). Where errors grow with time, later rows count for less."""

from dataclasses import dataclass, replace

import numpy as np

from export.model import Dense, Floats, Model
from host.training.design import Design, Window
from host.training.fitting import shrinkage
from host.training.history import History
from host.training.selection import Candidate, Selection
from host.training.split import SHORT_WINDOW

MOST_EXAMPLES = 100_000
BATCH = 4096  # examples in memory at a time
RIDGE = 1e-11  # per example: just above the rounding error of the normal equations
OVERLAP = 0.5  # errors h steps ahead overlap, so that h ** OVERLAP examples count as one

FEW_LAGS = 6  # an autoregression of no more gains nothing from shrinking
PLENTY = 200  # nor does one with this many rows for each input
SHORT_DEPTHS = (1, 2, 4, 8, 16, 32, SHORT_WINDOW)
LONG_DEPTHS = (32, SHORT_WINDOW, 128, 192, 384, 768, 1024)
MOST_READS = 1024  # solving takes the cube of this
MOST_WRITES = 1024
HORIZONS, SEASONS = 8, 3  # that a seasonal signal's window spans, unless another is clearly better
PATIENCE = 2  # longer windows that may fail in a row
USUAL_RANK, RANKS = 16, (32, 16, 12, 10, 8, 6, 4, 3, 2, 1)
NEGLIGIBLE = 1.002  # times the error, for a lower rank


@dataclass(frozen=True)
class Linear(Design):
    shrunk: bool = False  # weights are drawn towards 0, so that a long window costs less in noise
    separate: bool = False  # each channel is forecast from its own past and the inputs alone
    rank: int | None = None  # the window is reduced to so many sums, and the forecast made from those

    @property
    def kind(self) -> str:
        words = ["shrunk linear" if self.shrunk else "linear"]
        if self.separate:
            words.append("by channel")
        if self.rank:
            words.append(f"of rank {self.rank}")
        return " ".join(words)

    def fit(self, history: History) -> Model:
        """A fit loses the rows of its first window, so a shrunk one keeps within a third of the rows."""
        window = self.window
        if self.shrunk:
            window = replace(window, lags=window.lags[: max(len(history.rows) // 3, 1)])
        layer = replace(self, window=window, rank=None).solve(history)
        if not self.rank:
            return history.rescaled(window, (layer,))
        _, mean, covariance = _moments(history, window)
        reads = layer.weight.shape[1]
        forecasts = layer.weight @ covariance[:reads, :reads] @ layer.weight.T  # their covariance
        axes = np.linalg.eigh(forecasts)[1][:, ::-1][:, : self.rank]
        sums = axes.T @ layer.weight
        return history.rescaled(window, (Dense(sums, -sums @ mean[:reads]), Dense(axes, mean[reads:])))

    def smaller(self) -> "Linear | None":
        window = self.window
        if window.steps > 1 or len(window.lags) == 1:
            return None  # fewer lags and lower ranks are tried anyway
        return replace(self, window=replace(window, lags=window.lags[: len(window.lags) * 3 // 4]))

    def solve(self, history: History) -> Dense:
        """The layer of full rank, in the units of `history.rows`."""
        if self not in history.memo:
            history.memo[self] = self._solve(history)
        return history.memo[self]

    def _solve(self, history: History) -> Dense:
        window, signal = self.window, history.signal
        count, mean, covariance = _moments(history, window)
        channels = 1 if window.shared else len(signal.channels)
        read = np.tile(np.arange(channels), len(window.lags))
        written = np.tile([0] if window.shared else signal.forecast_columns, window.steps)
        reads = len(read)
        # The ridge and the prior are the same for every channel, so each is first brought to the same size.
        sizes = np.sqrt(covariance.diagonal()[:reads].reshape(-1, channels).mean(axis=0).clip(min=0))
        gain = 1 / np.where(sizes > 1e-7, sizes, 1)[read]
        gram = covariance[:reads, :reads] * np.outer(gain, gain) + RIDGE * np.eye(reads)
        cross, variance = covariance[:reads, reads:] * gain[:, None], covariance.diagonal()[reads:]
        ages = np.repeat(window.lags, channels) + 1.0
        counts = count / np.repeat(np.arange(1, window.steps + 1), len(written) // window.steps) ** OVERLAP

        groups = [(np.full(reads, True), np.full(len(written), True))]
        if self.separate:
            known = ~np.isin(read, signal.forecast_columns)
            groups = [((read == column) | known, written == column) for column in signal.forecast_columns]
        weight = np.zeros(cross.shape)
        for inputs, outputs in groups:
            problem = gram[np.ix_(inputs, inputs)], cross[np.ix_(inputs, outputs)]
            if self.shrunk:
                solution = shrinkage.solve(*problem, variance[outputs], ages[inputs], counts[outputs])
            else:
                solution = np.linalg.solve(*problem)
            weight[np.ix_(inputs, outputs)] = solution
        weight = weight.T * gain
        return Dense(weight, mean[reads:] - weight @ mean[:reads])


def autoregression(history: History, depth: int, dead_times: tuple[int, ...] = ()) -> Linear:
    """The baseline: one step fed back, at the order that the small-sample Akaike criterion prefers."""
    most = max(min(depth - max((1, *dead_times)) + 1, SHORT_WINDOW), 1)
    channels, outputs = len(history.signal.channels), len(history.signal.forecast_columns)
    count, _, covariance = _moments(history, Window(tuple(range(most)), dead_times=dead_times))
    # With the newest lags first, one factorisation holds the residual of every order.
    factor = np.linalg.cholesky(covariance + RIDGE * np.eye(len(covariance)))[-outputs:]
    residual = np.cumsum(factor[:, ::-1] ** 2, axis=1)[:, ::-1][:, channels::channels][:, :most]
    weights = channels * np.arange(1, most + 1) + 1
    penalty = 2 * (weights + 1) / np.maximum(count - weights - 2, 1e-9)
    order = 1 + int(np.argmin(np.log(residual).mean(axis=0) + penalty))
    return Linear(Window(tuple(range(order)), dead_times=dead_times))


def search(selection: Selection) -> Candidate | None:
    """The usual autoregression, unless another linear model is clearly better, or suits a season."""
    history, deepest = selection.history, selection.split.depths[-1]
    channels = len(history.signal.channels)

    def fed_back(order: int) -> Linear:
        window = Window(tuple(range(order)), relative=selection.relative, dead_times=selection.dead_times)
        return Linear(window, shrunk=order * channels > FEW_LAGS)

    orders = [order for order in SHORT_DEPTHS if order * channels <= MOST_READS]
    orders = [order for order in orders if fed_back(order).window.depth <= deepest] or orders[:1]
    order = len(autoregression(history, deepest, selection.dead_times).window.lags)
    usual = replace(fed_back(order), shrunk=False)
    # Shrinking is right on average, which a short validation part is too noisy to confirm.
    if order > FEW_LAGS and len(history.rows) < PLENTY * order * channels:
        usual = fed_back(max(each for each in orders if each <= 4 * order))
    if not (standard := selection.enter(usual)):
        return None
    standard = selection.settle_level(standard)
    selection.relative = standard.design.window.relative

    leader = selection.improve(standard, map(fed_back, orders))
    if len(history.signal.forecast_columns) > 1:
        leader = selection.improve(leader, [leader.varied(separate=True)])
    as_good = leader.error <= standard.error and leader.model.weights <= standard.model.weights
    if not (selection.is_exact(leader) or as_good or selection.beats(leader, standard)):
        leader = standard
    if not history.signal.inputs and not selection.is_exact(leader):
        longer = _long_window(selection)
        if longer and (longer.merit < leader.merit if selection.season else selection.beats(longer, leader)):
            leader = _lowest_rank(selection, longer)
    return selection.confirmed(leader, Linear)


def _long_window(selection: Selection) -> Candidate | None:
    """Every step in one pass, from all channels or with weights that they share.

    A longer window gains more from the rows that are held out than validation can show, so a seasonal signal
    starts from one of several horizons. Any other has to be clearly better.
    """
    signal, season = selection.history.signal, selection.season
    wanted = max(HORIZONS * signal.horizon, SEASONS * season) if season else SHORT_WINDOW
    ladders = [_ladder(selection, shared) for shared in sorted({False, len(signal.channels) > 1})]
    usual = [min(each, key=lambda d: abs(np.log(d.window.depth / wanted))) for each in ladders if each]
    leader = selection.best(usual) or selection.best(each[0] for each in ladders if each)
    if not leader:
        return None
    start, failures = leader.design.window, 0
    for design in ladders[start.shared]:
        if design.window.depth >= start.depth // 4 and failures < PATIENCE:
            before, leader = leader, selection.challenge(leader, [design])
            failures = failures + 1 if leader is before and design.window.depth > start.depth else 0
    return selection.settle_level(leader)


def _ladder(selection: Selection, shared: bool) -> list[Linear]:
    signal = selection.history.signal
    width = 1 if shared else len(signal.channels)
    passes = -(-signal.horizon * width // MOST_WRITES)
    steps, deepest = -(-signal.horizon // passes), min(selection.split.depths[-1], MOST_READS // width)
    relative = bool(selection.history.wandering.any()) if shared else selection.relative
    designs = []
    for depth in (each for each in LONG_DEPTHS if each <= deepest):
        rank = USUAL_RANK if USUAL_RANK * (depth + steps) < depth * steps * width else None
        designs.append(Linear(Window(tuple(range(depth)), steps, relative, shared), shrunk=True, rank=rank))
    return designs


def _lowest_rank(selection: Selection, leader: Candidate) -> Candidate:
    """That loses next to nothing."""
    leader = selection.challenge(leader, [leader.varied(rank=None)])
    least = leader.error
    for rank in RANKS:
        lower = selection.enter(leader.varied(rank=rank)) if rank < leader.model.widths[1] else None
        if lower and lower.error > NEGLIGIBLE * least:
            break
        if lower and lower.instructions < leader.instructions:
            leader, least = lower, min(least, lower.error)
    return leader


def _moments(history: History, window: Window) -> tuple[int, Floats, Floats]:
    """The number of examples, and the mean and covariance of their inputs followed by their outputs."""
    if window in history.memo:
        return history.memo[window]
    repeats = len(history.signal.channels) if window.shared else 1
    rows = history.origins(window, MOST_EXAMPLES // repeats)
    trust = np.exp(-history.growth.mean() * rows)  # the inverse of the size of each example's error
    trust /= np.linalg.norm(trust) * np.sqrt(repeats)
    mean = products = np.zeros(())
    for batch in np.array_split(np.arange(len(rows)), 1 + len(rows) * repeats // BATCH):
        weights = np.repeat(trust[batch], repeats)
        examples = np.hstack(history.pairs(window, rows[batch]))
        examples *= weights[:, None]
        mean, products = mean + weights @ examples, products + examples.T @ examples
    history.memo[window] = len(rows) * repeats, mean, products - np.outer(mean, mean)
    return history.memo[window]
