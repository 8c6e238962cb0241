"""Networks for signals with little noise, where second-order training makes a fit all but exact."""

from dataclasses import dataclass, replace

import numpy as np

from export.model import Dense, Model
from host.training.budget import narrower
from host.training.design import Layered, Window
from host.training.families.linear import Linear
from host.training.fitting import converge
from host.training.history import History
from host.training.selection import LOW_NOISE, Candidate, Selection, leading

MOST_ROWS = 16_000
JITTER = 2e-4  # of the inputs of a network that is fed back, where they are more than a state's worth
MOST_READS = 12
PILOT, SMALL, MEDIUM, LARGE = (12, 12), (10, 10, 10), (20, 20), (32, 32, 32)
ENOUGH, AMPLE = 1500, 6000  # rows, from which the medium and the large network pay
NONLINEAR = 0.5  # of a linear model's one-step error: a pilot that leaves more has only noise to fit
# Many channels need many units, and wide layers converge far sooner with ELU than with tanh.
UNITS_A_CHANNEL, NARROWEST_ELU, WIDEST_ELU = 10, 40, 100
WIDEST = {1: 96, 2: 40, 3: 32}  # under a budget, by the number of layers
# The effort of each stage.
PILOT_EFFORT, FILLING, FINISHING = 0.06, 0.3, 0.3
REFIT_SHARE = 0.5  # of the effort, for a fit that goes on from one on fewer rows
WIDE_EFFORT = 1.8  # times as much for the ELU network, of which a round moves only some weights
# The last stage divides a pilot's error by up to about this much, with few rows and with ample ones.
REACH, AMPLE_REACH = 30, 400


@dataclass(frozen=True)
class ConvergedNetwork(Layered):
    activation: str
    effort: float
    bits: int | None = None  # a word length to train for, where the options name none
    jittered: bool = True
    prior: float = converge.WEAK_PRIOR

    @property
    def kind(self) -> str:
        words = f" for {self.bits} bits" if self.bits else ""
        training = f"effort {self.effort:g}, prior {self.prior:g}"
        return f"{self.activation} {super().kind}, converged{words} ({training})"

    def sketch(self, history: History) -> Model:
        sketch = history.sketch(self.window, self.hidden, self.activation, self.linear_path)
        return replace(sketch, bits=self.bits or history.signal.bits or 32)

    def smaller(self) -> "ConvergedNetwork | None":
        hidden = narrower(self.hidden)
        return replace(self, hidden=hidden) if self.resizable and min(hidden) else None

    def fit(self, history: History) -> Model:
        """A fit on more rows goes on from the one before, which was validated."""
        bits = self.bits or history.signal.bits
        earlier = history.earlier.memo.get(self) if history.earlier else None
        layers, skip, curve = converge.fit(
            *history.scaled_pairs(self.window, MOST_ROWS),
            self.hidden,
            self.activation,
            bits or 32,
            self.seed,
            self.effort * REFIT_SHARE if earlier else self.effort,
            JITTER if self.jittered and len(self.window.lags) > 1 else 0,
            self.linear_path,
            self.prior,
            _hidden_layers(earlier, history, self.window) if earlier else (),
        )
        model = history.memo[self] = history.model(self.window, layers, skip)
        return replace(model, bits=bits, notes={"learning_curve": {"training": curve}})


def _hidden_layers(model: Model, history: History, window: Window) -> list[Dense]:
    """Those of `model`, for inputs in the range that `history` gives them."""
    first, *others = [layer for layer in model.layers[:-1] if isinstance(layer, Dense)]
    scaling, columns = history.scaling(window, precise=True), history.taps(window)[:, 1]
    gain = scaling.scale / model.scale
    shift = np.where(history.relative(window), 0, (scaling.offset - model.offset) / model.scale)
    return [Dense(first.weight * gain[columns], first.bias + first.weight @ shift[columns]), *others]


def search(selection: Selection, to_beat: float) -> Candidate | None:
    """Small networks find the window. A larger one follows if it could get its error below `to_beat`."""
    options, windows = selection.options, _windows(selection)
    is_system = selection.split.attractor is not None
    finished, reach = _largest(selection, windows[0])
    pilot = None
    if len(windows) > 1 or options.family == "auto" or not is_system:
        first = replace(finished, hidden=PILOT, activation="tanh", effort=PILOT_EFFORT, resizable=True)
        if not selection.fits(first):
            word_length = options.bits or 16
            first = (
                selection.filled(replace(first, bits=word_length, linear_path=False), 1, max(PILOT)) or first
            )
        pilot = selection.best(replace(first, window=each, prior=converge.STRONG_PRIOR) for each in windows)
        if not pilot or not (is_system or _is_nonlinear(selection, pilot)):
            return None
        pilot = selection.improve(pilot, [pilot.varied(prior=converge.WEAK_PRIOR)])
        finished = replace(finished, window=pilot.design.window, prior=pilot.varied().prior)
    if finished.resizable and not selection.fits(finished):
        return selection.confirmed(leading(pilot, _within_budget(selection, finished)), ConvergedNetwork)
    if pilot and pilot.error > reach * to_beat:
        return None
    if options.hidden:
        return selection.enter(finished)
    leader = pilot if selection.is_exact(pilot) else leading(pilot, selection.enter(finished))
    return selection.confirmed(leader, ConvergedNetwork)


def _largest(selection: Selection, window: Window) -> tuple[ConvergedNetwork, float]:
    """The network that the rows can settle, and by how much it may divide a pilot's error."""
    history, options = selection.history, selection.options
    channels, is_system = len(history.signal.forecast_columns), selection.split.attractor is not None
    design = ConvergedNetwork(window, MEDIUM, options.seed, "tanh", FINISHING, jittered=not is_system)
    ample, effort = len(history.rows) >= AMPLE, 1 if is_system else FINISHING  # a recording is fitted thrice
    if options.hidden:
        design = replace(design, hidden=options.hidden, resizable=False, effort=effort)
    elif ample and channels * UNITS_A_CHANNEL >= NARROWEST_ELU:
        hidden = (min(channels * UNITS_A_CHANNEL, WIDEST_ELU),) * 3
        design = replace(design, hidden=hidden, activation="elu", effort=WIDE_EFFORT * effort)
    elif ample:
        design = replace(design, hidden=LARGE, effort=effort)
    elif len(history.rows) < ENOUGH:
        design = replace(design, hidden=SMALL)
    return design, AMPLE_REACH if ample else REACH


def _is_nonlinear(selection: Selection, pilot: Candidate) -> bool:
    """A smooth signal has a small one-step error too, but one that a linear model leaves as well."""
    linear = Linear(pilot.design.window).fit(selection.history)
    return pilot.first_step < min(LOW_NOISE, NONLINEAR * selection.first_step(linear))


def _windows(selection: Selection) -> list[Window]:
    """The embedding on which a polynomial did best, then the shortest and the longest."""
    channels = len(selection.history.signal.channels)
    windows = [each for each in selection.embeddings if len(each.lags) * channels <= MOST_READS]
    windows = windows or selection.embeddings[:1]
    tried = leading(*(each for each in selection.candidates if each.design.window in windows))
    known = [tried.design.window] if tried else windows[:: max(len(windows) // 3, 1)]
    shortest = windows[:1] if channels > 1 else []
    return list(dict.fromkeys([*known, *shortest, max(windows, key=lambda window: len(window.lags))]))


def _within_budget(selection: Selection, design: ConvergedNetwork) -> Candidate | None:
    """The widest networks of one to three layers that fit, at each word length. The best trains longer."""
    design = replace(design, activation="tanh", effort=FILLING, linear_path=False)
    word_lengths = [None] if selection.options.bits else [None, 16]
    shapes = [(replace(design, bits=bits), *size) for bits in word_lengths for size in WIDEST.items()]
    leader = selection.best(selection.filled(*shape) for shape in shapes)
    return leader and selection.improve(leader, [leader.varied(effort=1)])
