"""The order in which designs are tried. Each choice is settled in turn, starting from the best so far."""

from math import comb, inf

from export.errors import UserError
from host import analysis
from host.training.job import Options
from host.training.network import paper_hidden
from host.training.recorded.clean import ConvergedNetwork, Polynomial
from host.training.recorded.contest import Contest, Trial
from host.training.recorded.design import spread_lags
from host.training.recorded.linear import BASELINE_ORDER, Linear
from host.training.recorded.noisy import REGIMES, Network

LINEAR_INPUTS = 1024
LINEAR_WEIGHTS = 30_000  # of a linear model that gives several steps a pass
NETWORK_LAGS, NETWORK_INPUTS, NETWORK_OUTPUTS = 36, 192, 128
NETWORK_DEPTHS = (1, 2, 4, 8, 16, 24, 48, 64, 128, 192, 384)
SIZES = ((8,), (16, 16), (32, 32), (64, 64))
CONVERGED_OUTPUTS = 4
POLYNOMIAL_TERMS = 500
# Lags, and the rows between them. A noise-free flow that is sampled finely needs them apart.
EMBEDDINGS = ((1, 1), (2, 1), (3, 1), (4, 1), (6, 1), (8, 1), (12, 1), (4, 3), (7, 3), (6, 6))
AMPLE = 20_000  # rows, from which the longest training can pay
EXACT = 1e-9  # an error that is not worth improving


def choose(contest: Contest, options: Options, autoregression: Linear) -> Trial:
    """The best design of the family that `options` asks for."""
    if options.family == "auto":
        chosen = _any_family(contest, options, autoregression)
    elif options.family == "linear":
        chosen = _linear(contest, autoregression)
    elif options.family == "poly":
        chosen = _polynomial(contest)
    elif options.family == "paper":
        chosen = _paper(contest, options)
    else:
        chosen = _network(contest, options)
        chosen = chosen and _converged(contest, options, chosen)
    if not chosen:
        raise contest.refusal or UserError(
            "the recording has too many channels, or too few rows, for a polynomial. Use --model auto."
        )
    return chosen


def _any_family(contest: Contest, options: Options, autoregression: Linear) -> Trial | None:
    """The linear model, unless another is clearly better: on new rows, it is the least likely to surprise."""
    linear = _linear(contest, autoregression)
    if not linear or linear.error < EXACT:
        return linear
    contest.done = 0.1
    rivals = [linear]
    if not contest.split.test.history.drifting.any():  # a polynomial goes wild outside the range that it saw
        rivals += filter(None, [_polynomial(contest)])
    if rivals[-1].error > EXACT:
        rivals += filter(None, [_network(contest, options, linear.error)])
    best = min(rivals, key=lambda trial: trial.merit)
    if contest.beats(best, linear):
        return _converged(contest, options, best)
    return linear


def _linear(contest: Contest, autoregression: Linear) -> Trial | None:
    split, channels = contest.split, len(contest.split.recording.channels)
    if not (standard := contest.best([autoregression])):
        return None
    orders = [depth for depth in split.depths if depth <= max(BASELINE_ORDER, LINEAR_INPUTS // channels)]
    leader = contest.improve(standard, (Linear(tuple(range(order)), 1) for order in orders))
    if split.test.history.drifting.any():
        leader = contest.improve(leader, [leader.varied(differenced=True)])
    if channels > 1:
        leader = contest.improve(leader, [leader.varied(separate=True)])
    if leader.model.weights * split.horizon <= LINEAR_WEIGHTS:
        leader = contest.improve(leader, [leader.varied(steps=split.horizon)])
    return leader if leader.error < EXACT or contest.beats(leader, standard) else standard


def _polynomial(contest: Contest) -> Trial | None:
    split, channels = contest.split, len(contest.split.recording.channels)
    most = min(POLYNOMIAL_TERMS, len(split.validation[0].history.rows) // 5)

    def degrees(lags: tuple[int, ...]) -> list[int]:
        return [d for d in range(2, 11) if comb(len(lags) * channels + d, d) <= most]

    windows = [lags for lags in _embeddings(contest) if degrees(lags)]
    starts = [contest.best([Polynomial(lags, 1, degrees(lags)[:2][-1])]) for lags in windows]
    leaders = sorted(filter(None, starts), key=lambda trial: trial.merit)[:3]
    leaders = [contest.climb(leader, "degree", degrees(leader.design.lags)) for leader in leaders]
    return min(leaders, key=lambda trial: trial.merit, default=None)


def _network(contest: Contest, options: Options, to_beat: float = inf) -> Trial | None:
    """The costlier designs are tried only if the first ones get the error below `to_beat`."""
    split, channels = contest.split, len(contest.split.recording.channels)
    count = min(NETWORK_LAGS, NETWORK_INPUTS // channels)
    windows = [spread_lags(depth, count) for depth in NETWORK_DEPTHS if depth in split.depths]
    usual = min(windows, key=lambda lags: abs(max(lags) - max(3 * split.horizon, 24)))
    passes = -(-split.horizon * channels // NETWORK_OUTPUTS)
    steps, drifting = -(-split.horizon // passes), bool(split.test.history.drifting.any())
    hidden, resizable = options.hidden or (32, 32), not options.hidden

    contest.done = 0.15
    first = Network(usual, steps, hidden, options.seed, differenced=drifting, resizable=resizable)
    if not (leader := contest.best([first])):
        return None
    leader = contest.climb(leader, "regime", range(2))
    leader = contest.challenge(leader, [leader.varied(steps=-(-steps // 4)), leader.varied(steps=1)])
    leader = contest.challenge(leader, [leader.varied(differenced=False)])
    contest.done = 0.3
    others = windows[windows.index(usual) % 2 :: 2]
    leader = contest.challenge(leader, [leader.varied(lags=lags) for lags in others])
    if leader.error >= to_beat:
        return leader
    contest.done = 0.45
    leader = contest.climb(leader, "regime", range(len(REGIMES) - 1))
    contest.done = 0.55
    if resizable:
        leader = contest.climb(leader, "hidden", SIZES, sum)
    contest.done = 0.65
    if len(split.values) > AMPLE and leader.design == leader.varied(regime=len(REGIMES) - 2):
        leader = contest.challenge(leader, [leader.varied(regime=len(REGIMES) - 1)])
    return leader


def _converged(contest: Contest, options: Options, leader: Trial) -> Trial:
    """Where there is next to no noise, second-order training takes a network orders of magnitude further."""
    if not any(trial.clean for trial in contest.trials) or leader.error < EXACT:
        return leader
    contest.done, channels = 0.7, len(contest.split.recording.channels)
    windows = [lags for lags in _embeddings(contest) if len(lags) * channels <= max(12, channels)]
    small = options.hidden or (12, 12)
    # A fit that is exact on the attractor can be unstable beside it. Feeding it back less often tames that.
    steps = min(contest.split.horizon, max(1, CONVERGED_OUTPUTS // channels))
    scouts = (ConvergedNetwork(lags, steps, small, "tanh", options.seed, 0.04) for lags in windows)
    if not (scout := contest.best(scouts)):
        return leader
    shapes = ((scout.design.lags, steps), (scout.design.lags, 1), (max(windows, key=len), steps))
    hidden = options.hidden or (20, 20)
    larger = (scout.varied(lags=lags, steps=count, hidden=hidden, effort=0.3) for lags, count in shapes)
    return contest.improve(leader, [scout.design, *larger])


def _paper(contest: Contest, options: Options) -> Trial | None:
    """The paper's network: its inputs are the delay embedding, and it has a layer for each dimension."""
    split = contest.split
    found = analysis.geometry(split.recording.values[: len(split.test.history.rows)])
    delay, count = found.delay.value, found.embedding.value
    estimates = {
        "delay": found.delay,
        "embedding dimension": found.embedding,
        "attractor's dimension": found.dimension,
    }
    for what, estimate in estimates.items():
        if estimate.doubt:
            contest.remarks.append(
                f"The {what}, which sizes the paper's network, is in doubt: {estimate.doubt}."
            )
    lags = tuple(range(0, min(delay * count, split.depths[-1]), delay))
    inputs = len(lags) * len(split.recording.channels)
    hidden = options.hidden or paper_hidden(inputs, found.dimension.value or 1)
    contest.done = 0.2
    first = Network(lags, 1, hidden, options.seed, linear_path=False, resizable=False)
    if not (leader := contest.best([first])):
        return None
    leader = contest.climb(leader, "regime", range(len(REGIMES) - 1))
    contest.done = 0.6
    converged = ConvergedNetwork(lags, 1, hidden, "elu", options.seed, 0.5)
    return contest.improve(leader, [converged]) if leader.clean else leader


def _embeddings(contest: Contest) -> list[tuple[int, ...]]:
    windows = (tuple(range(0, count * delay, delay)) for count, delay in EMBEDDINGS)
    return [lags for lags in windows if max(lags) < contest.split.depths[-1]]
