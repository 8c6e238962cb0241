"""Networks for signals with little noise, where second-order training makes a fit all but exact."""

from dataclasses import dataclass, replace

from export.model import Model
from host.training.budget import narrower
from host.training.design import Layered, Window
from host.training.fitting import converge
from host.training.history import History
from host.training.selection import Candidate, Selection, leading

MOST_ROWS = 16_000
JITTER = 2e-4  # of the inputs of a network that is fed back, where they are more than a state's worth
MOST_READS = 12
SCOUT, MEDIUM, LARGE = (12, 12), (20, 20), (32, 32, 32)
AMPLE = 15_000  # values to fit, from which the large network pays
# Many channels need many units, and wide layers converge far sooner with ELU than with tanh.
UNITS_A_CHANNEL, NARROWEST_ELU, WIDEST_ELU = 10, 40, 100
WIDEST = {1: 96, 2: 40, 3: 32}  # under a budget, by the number of layers
# The effort of each stage.
SCOUTING, FILLING, FINISHING, WIDE_FINISHING = 0.06, 0.3, 0.3, 1.8
# The last stage divides a scout's error by up to about this much, with few rows and with ample ones.
REACH, AMPLE_REACH = 30, 400


@dataclass(frozen=True)
class ConvergedNetwork(Layered):
    activation: str
    effort: float
    bits: int | None = None  # a word length to train for, where the options name none
    jittered: bool = True

    @property
    def kind(self) -> str:
        words = f" for {self.bits} bits" if self.bits else ""
        return f"{self.activation} {super().kind}, converged{words} (effort {self.effort:g})"

    def sketch(self, history: History) -> Model:
        sketch = history.sketch(self.window, self.hidden, self.activation, self.linear_path)
        return replace(sketch, bits=self.bits or history.signal.bits or 32)

    def smaller(self) -> "ConvergedNetwork | None":
        hidden = narrower(self.hidden)
        return replace(self, hidden=hidden) if self.resizable and min(hidden) else None

    def fit(self, history: History) -> Model:
        bits = self.bits or history.signal.bits
        layers, skip, curve = converge.fit(
            *history.scaled_pairs(self.window, MOST_ROWS),
            self.hidden,
            self.activation,
            bits or 32,
            self.seed,
            self.effort,
            JITTER if self.jittered and len(self.window.lags) > 1 else 0,
            self.linear_path,
        )
        model = history.model(self.window, layers, skip)
        return replace(model, bits=bits, notes={"learning_curve": {"training": curve}})


def search(selection: Selection, to_beat: float) -> Candidate | None:
    """Small networks find the window. A larger one follows if it could get its error below `to_beat`."""
    history, options = selection.history, selection.options
    channels = len(history.signal.channels)
    ample = len(history.rows) * len(history.signal.forecast_columns) >= AMPLE
    windows = _windows(selection)
    finished = ConvergedNetwork(windows[0], MEDIUM, options.seed, "tanh", FINISHING)
    finished = replace(finished, jittered=not selection.split.attractor)
    if options.hidden:
        finished = replace(finished, hidden=options.hidden, resizable=False, effort=1 if ample else FINISHING)
    elif ample and channels * UNITS_A_CHANNEL >= NARROWEST_ELU:
        hidden = (min(channels * UNITS_A_CHANNEL, WIDEST_ELU),) * 3
        finished = replace(finished, hidden=hidden, activation="elu", effort=WIDE_FINISHING)
    elif ample:
        finished = replace(finished, hidden=LARGE, effort=1)
    if finished.resizable and not selection.fits(finished):
        return selection.confirmed(_within_budget(selection, windows), ConvergedNetwork)

    scout = None
    if len(windows) > 1 or options.family == "auto":
        first = replace(finished, hidden=SCOUT, activation="tanh", effort=SCOUTING, resizable=True)
        scout = selection.best(replace(first, window=window) for window in windows)
        if not scout or scout.error > (AMPLE_REACH if ample else REACH) * to_beat:
            return None
        finished = replace(finished, window=scout.design.window)
    if options.hidden or not selection.is_exact(scout):
        scout = leading(None if options.hidden else scout, selection.enter(finished))
    return selection.confirmed(scout, ConvergedNetwork)


def _windows(selection: Selection) -> list[Window]:
    """The embedding on which a polynomial did best, then the shortest and the longest."""
    channels = len(selection.history.signal.channels)
    windows = [each for each in selection.embeddings if len(each.lags) * channels <= MOST_READS]
    windows = windows or selection.embeddings[:1]
    tried = leading(*(each for each in selection.candidates if each.design.window in windows))
    known = [tried.design.window] if tried else windows[:: max(len(windows) // 3, 1)]
    shortest = windows[:1] if channels > 1 else []
    return list(dict.fromkeys([*known, *shortest, max(windows, key=lambda window: len(window.lags))]))


def _within_budget(selection: Selection, windows: list[Window]) -> Candidate | None:
    """The widest networks of one, two and three layers that fit, at each word length."""
    options = selection.options
    word_lengths = [None] if options.bits else [None, 16]

    def filled(window: Window, bits: int | None, layers: int, effort: float) -> ConvergedNetwork | None:
        design = ConvergedNetwork(window, SCOUT, options.seed, "tanh", effort, bits, linear_path=False)
        design = replace(design, jittered=not selection.split.attractor)
        return selection.filled(design, layers, WIDEST[layers])

    if len(windows) > 1:
        scout = selection.best(filled(each, word_lengths[-1], 1, SCOUTING) for each in windows)
        windows = [scout.design.window] if scout else windows
    return selection.best(
        filled(windows[0], bits, layers, FILLING) for bits in word_lengths for layers in WIDEST
    )
