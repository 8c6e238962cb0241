"""For a smooth system whose channels are its whole state: a learned vector field, integrated in one pass.

The chip does not run Runge-Kutta. It applies one polynomial several times, each for a fraction of a row,
since a shorter step needs a far lower degree for the same error.
"""

import math
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from export.errors import UserError
from export.model import Floats, Layer, Model
from host.training.design import Design, Window
from host.training.fitting import flow
from host.training.fitting.polynomial import Ranking, highest_degree
from host.training.history import History
from host.training.selection import CLEAN, Candidate, Selection

DEGREE, MOST_WEIGHTS = 3, 350  # of the field; with many channels, it takes a lower degree
FIELD_ROWS, STEP_ROWS = 1000, 3000  # to fit the field on, and the polynomial that stands for a step of it
PROMISING = 10.0  # times the least one-step error so far, which more terms have fitted to the noise

SUBSTEPS = (1, 2, 4)
STEP_TERMS = 250  # that the polynomial chooses from
SPREAD = 0.02  # of the range: how far beside the samples it has to hold too
FAITHFUL = 0.01  # its squared error, over the field's own
ROUNDING = 2.0**-64  # the square of what 32-bit words lose anyway
GROWTH = 1.15  # from one number of products to the next
COARSER = 100.0  # times the tolerance, for the next cheaper design


@dataclass(frozen=True)
class Flow(Design):
    degree: int
    slack: float = 1.0  # times the tolerance of the polynomial

    @property
    def kind(self) -> str:
        return "flow of a polynomial field"

    def fit(self, history: History) -> Model:
        field = self.field(history)
        tolerance = self.slack * max(FAITHFUL * field.error, ROUNDING)
        states, _ = history.scaled_pairs(self.window, STEP_ROWS)
        states = states + np.random.default_rng(0).normal(0, SPREAD, states.shape)
        for substeps in SUBSTEPS:
            layers, faithful = _step(field, states, substeps, tolerance)
            if faithful:
                break
        return history.model(self.window, layers * substeps)

    def smaller(self) -> "Flow | None":
        return replace(self, slack=self.slack * COARSER) if self.slack < COARSER**4 else None

    def field(self, history: History) -> flow.Field:
        key = replace(self, slack=1.0)
        if key not in history.memo:
            try:
                history.memo[key] = flow.fit(*history.scaled_pairs(self.window, FIELD_ROWS), self.degree)
            except np.linalg.LinAlgError:
                raise UserError("no polynomial field follows the signal.") from None
        return history.memo[key]


def search(selection: Selection) -> Candidate | None:
    history, window = selection.history, Window((0,))
    channels = len(history.signal.channels)
    degree = min(DEGREE, highest_degree(channels, MOST_WEIGHTS // channels))
    least = min((each.first_step for each in selection.candidates), default=math.inf)
    if history.signal.inputs or history.trending.any() or channels < 2 or degree < 2 or least > CLEAN:
        return None
    design = Flow(window, degree)
    variance = np.mean(history.scaling(window, precise=True).gain_in ** 2)
    try:
        promising = design.field(history).error / variance < PROMISING * least
    except UserError:
        return None
    return selection.confirmed(selection.enter(design), Flow) if promising else None


def _step(
    field: flow.Field, states: Floats, substeps: int, tolerance: float
) -> tuple[tuple[Layer, ...], bool]:
    """The fewest products that follow the field for a fraction of a row; and whether any number does."""
    following = field.advance(states, 1 / substeps)
    ranking = Ranking(states, following, highest_degree(states.shape[1], STEP_TERMS), ROUNDING / 100)
    products = 0
    while True:
        products = min(math.ceil(GROWTH * products + 1), ranking.products)
        layers = ranking.layers(products)
        misses = reduce(lambda values, layer: layer(values), layers, states) - following
        faithful = substeps**2 * np.mean(misses**2) < tolerance
        if faithful or products == ranking.products:
            return layers, bool(faithful)
