"""Sparse polynomials of a few lags, with inputs too (polynomial NARX)."""

import math
from dataclasses import dataclass, replace

from export.model import Model
from host.training.budget import largest
from host.training.design import Design, Window, counted
from host.training.fitting.polynomial import Ranking, highest_degree
from host.training.history import History
from host.training.selection import LOW_NOISE, Candidate, Selection, leading

MOST_DEGREE = 14
# Monomials to choose from, and rows to fit on: to tell which window is best, and then for the best windows.
FEW_TERMS, MANY_TERMS = 170, 1000
FEW_ROWS, MANY_ROWS = 2000, 10_000
ROWS_A_TERM = 1.2  # of those on offer; far fewer are taken
RIDGE = {16: 1e-9, 32: 1e-17}  # large weights that cancel would amplify the rounding of such words
# With noise, a ridge of such a share of the one-step error lets more terms in before they go wild.
DAMPINGS, DAMPED = (1e-5, 1e-3), 1e-11
FINALISTS = 2  # windows that get many terms
COARSE, FINE = 2.0, 1.3  # from one number of products to the next
PATIENCE = 2  # numbers of products that may fail in a row
PROBE, NONLINEAR = 30, 0.25  # with more noise, so many products must leave this share of a linear error


@dataclass(frozen=True)
class Polynomial(Design):
    products: int
    degree: int  # the highest on offer
    rows: int  # the most to fit on
    bits: int | None = None  # a word length to fit for, where the options name none
    ridge: float = 0.0

    @property
    def kind(self) -> str:
        return f"polynomial of {counted(self.products, 'product')}"

    def fit(self, history: History) -> Model:
        bits = self.bits or history.signal.bits
        model = history.model(self.window, self.ranking(history).layers(self.products))
        return replace(model, bits=bits)

    def ranking(self, history: History) -> Ranking:
        key = replace(self, products=0)
        if key not in history.memo:
            ridge = max(RIDGE[self.bits or history.signal.bits or 32], self.ridge)
            history.memo[key] = Ranking(*history.scaled_pairs(self.window, self.rows), self.degree, ridge)
        return history.memo[key]


def search(selection: Selection) -> Candidate | None:
    linear = min((each.first_step for each in selection.candidates), default=math.inf)
    leader = _search(selection, None, linear)
    if selection.budget.limited and selection.refusals and not selection.options.bits:
        leader = leading(leader, _search(selection, 16, linear))  # shorter words leave room for more terms
    return selection.confirmed(leader, Polynomial)


def _search(selection: Selection, bits: int | None, linear: float) -> Candidate | None:
    history = selection.history

    def design(window: Window, terms: int, rows: int) -> Polynomial:
        reads = len(window.lags) * len(history.signal.channels)
        terms = min(terms, int(len(history.origins(window, MANY_ROWS)) / ROWS_A_TERM))
        return Polynomial(window, 1, min(highest_degree(reads, terms), MOST_DEGREE), rows, bits)

    pilots, asked = [], selection.options.family == "poly"
    for window in selection.embeddings:
        first = design(window, FEW_TERMS, FEW_ROWS)
        if first.degree < 2:
            first = replace(first, degree=min(design(window, MANY_TERMS // 3, FEW_ROWS).degree, 2))
        if first.degree < 2 or not (asked or _promising(selection, first, linear)):
            continue
        if pilot := _grown(selection, first, COARSE):
            pilots.append(pilot)
            if selection.is_exact(pilot):
                return pilot
    finalists = sorted(pilots, key=lambda pilot: pilot.merit)[:FINALISTS]
    larger = [each.design.window for each in finalists if each.first_step < LOW_NOISE or asked]
    leader = leading(*pilots, *(_grown(selection, design(w, MANY_TERMS, MANY_ROWS), FINE) for w in larger))
    if not leader or not larger or leader.first_step < DAMPED:
        return leader
    damped = [leader.varied(ridge=share * leader.first_step) for share in DAMPINGS]
    return leading(leader, *(_grown(selection, each, COARSE, max(each.products // 2, 1)) for each in damped))


def _promising(selection: Selection, design: Polynomial, linear: float) -> bool:
    """A polynomial goes wild beyond the range that it saw, so on a noisy signal it has to gain a lot."""
    if linear < LOW_NOISE:
        return True
    model = replace(design, products=PROBE).fit(selection.history)
    return selection.first_step(model) < NONLINEAR * linear


def _grown(selection: Selection, design: Polynomial, factor: float, products: int = 0) -> Candidate | None:
    """Ever more products, for as long as they pay and fit."""
    available = design.ranking(selection.history).products

    def entered(products: int) -> Candidate | None:
        return selection.enter(replace(design, products=products))

    leader, failures = None, 0
    while products < available and failures < PATIENCE and not selection.is_exact(leader):
        fitting, products = products, min(math.ceil(factor * products + 0.5 * (products < 4)), available)
        if not (candidate := entered(products)):
            most = largest(range(fitting, products), entered)
            return leading(leader, entered(most) if most else None)
        leader = leading(leader, candidate)
        # The first few products often make a fed-back model worse before more make it better.
        failures = 0 if leader is candidate or products < 8 else failures + 1
    return leader
