"""Linear and polynomial maps, by least squares."""

from math import comb

import numpy as np

from export.model import Dense, Floats, Layer, Monomials

MOST_DEGREE = 14
MOST_TERMS = 1000  # to choose from


def fit(inputs: Floats, targets: Floats, degree: int, ridge: float) -> tuple[Layer, ...]:
    """Every monomial up to `degree`. It minimises the mean squared error plus `ridge * |weights|²`."""
    monomials = Monomials.up_to(degree, inputs.shape[1])
    regression = _Regression(monomials(inputs), targets, ridge)
    return _layers(monomials, regression.solve(list(range(regression.terms))))


class Ranking:
    """Products of the inputs, the most useful first, so that the first few make the best small polynomial.

    This is forward selection. A monomial is on offer once two values that multiply to it have been taken,
    which makes each cost one multiplication.
    """

    def __init__(self, inputs: Floats, targets: Floats, ridge: float) -> None:
        count = self._inputs = inputs.shape[1]
        degree = max(d for d in range(1, MOST_DEGREE + 1) if comb(count + d, d) <= max(MOST_TERMS, count + 1))
        pool = Monomials.up_to(degree, count)
        self._regression = _Regression(pool(inputs), targets, ridge)
        self._taken: list[int] = []
        self._pairs: list[tuple[int, int]] = []

        factors: list[tuple[int, ...]] = [(i,) for i in range(count)]
        for a, b in pool.pairs.tolist():
            factors.append(tuple(sorted(factors[a] + factors[b])))
        term_of = {each: term for term, each in enumerate(factors)}
        left = self._regression.triangle.T.copy()  # of each term and target, what those taken cannot explain
        missed = left[len(factors) :]
        offers: dict[int, tuple[int, int]] = {}

        def take(term: int) -> None:
            direction = left[term] / np.linalg.norm(left[term])
            left[:] -= np.outer(left @ direction, direction)
            self._taken.append(term)
            for place, other in enumerate(self._taken):
                product = term_of.pop(tuple(sorted(factors[term] + factors[other])), None)
                if product is not None:
                    offers[product] = (place, len(self._taken) - 1)

        for term in range(count):
            take(term)
        while offers:
            columns = left[list(offers)]
            gains = np.sum((columns @ missed.T) ** 2, axis=1) / np.sum(columns**2, axis=1)
            term = list(offers)[int(gains.argmax())]
            self._pairs.append(offers.pop(term))
            take(term)

    def __len__(self) -> int:
        return len(self._pairs)

    def layers(self, products: int) -> tuple[Layer, ...]:
        """The polynomial of the inputs and the first `products`."""
        monomials = Monomials(np.array(self._pairs[:products], np.int64).reshape(-1, 2))
        return _layers(monomials, self._regression.solve(self._taken[: self._inputs + products]))


class _Regression:
    """A ridge regression, reduced by QR to a triangle that serves any subset of its terms.

    The normal equations would square a condition number that is often over 10^9 already.
    """

    def __init__(self, values: Floats, targets: Floats, ridge: float) -> None:
        self.terms = values.shape[1]
        table = np.concatenate([values, targets], axis=1)
        self._means = table.mean(axis=0)
        penalty = np.sqrt(ridge) * np.eye(self.terms, table.shape[1])
        rows = np.concatenate([(table - self._means) / np.sqrt(len(table)), penalty])
        self.triangle: Floats = np.asarray(np.linalg.qr(rows, mode="r"))

    def solve(self, terms: list[int]) -> Dense:
        q, r = np.linalg.qr(self.triangle[:, terms])
        weight = np.linalg.solve(r, q.T @ self.triangle[:, self.terms :]).T
        return Dense(weight, self._means[self.terms :] - weight @ self._means[terms])


def _layers(monomials: Monomials, readout: Dense) -> tuple[Layer, ...]:
    return (monomials, readout) if len(monomials.pairs) else (readout,)
