"""Sparse polynomials, by forward selection and least squares."""

from math import comb

import numpy as np
from scipy.linalg import blas, solve_triangular

from export.model import Dense, Floats, Layer, Monomials


def highest_degree(inputs: int, terms: int) -> int:
    """At which so many inputs have no more than so many monomials."""
    degree = 1
    while comb(inputs + degree + 1, inputs) <= terms:
        degree += 1
    return degree


class Ranking:
    """Products of the inputs, the most useful first, so that the first few make the best small polynomial.

    A monomial is on offer once two values that multiply to it have been taken, which makes each cost one
    multiplication. A fit minimises the mean squared error plus `ridge * |weights|²`.
    """

    def __init__(self, inputs: Floats, targets: Floats, degree: int, ridge: float) -> None:
        count = self._inputs = inputs.shape[1]
        pool = Monomials.up_to(degree, count)
        self.products = len(pool.pairs)  # that there are to take
        self._factors: list[tuple[int, ...]] = [(i,) for i in range(count)]
        for a, b in pool.pairs.tolist():
            self._factors.append(tuple(sorted(self._factors[a] + self._factors[b])))
        self._terms = terms = len(self._factors)
        self._unoffered = {each: term for term, each in enumerate(self._factors)}

        # QR reduces the rows to a triangle that serves any subset of the terms. The normal equations would
        # square a condition number that is often over 10^9 already.
        table = np.concatenate([pool(inputs), targets], axis=1)
        self._means = table.mean(axis=0)
        table = (table - self._means) / np.sqrt(len(table))
        penalty = np.sqrt(ridge) * np.eye(terms, table.shape[1])
        # A column for each term and target: what the terms that were taken cannot explain of it.
        self._left = np.asfortranarray(np.linalg.qr(np.concatenate([table, penalty]), mode="r"))
        self._explained: list[Floats] = []  # a row for each term taken: its part in each column
        self._taken: list[int] = []
        self._pairs: list[tuple[int, int]] = []
        self._offers: dict[int, tuple[int, int]] = {}
        for term in range(count):
            self._take(term)

    def layers(self, products: int) -> tuple[Layer, ...]:
        """The polynomial of the inputs and the first `products`."""
        while len(self._pairs) < min(products, self.products):
            offers = list(self._offers)
            columns = self._left[:, offers]
            gains = np.sum((self._left[:, self._terms :].T @ columns) ** 2, axis=0)
            term = offers[int(np.argmax(gains / np.einsum("ij,ij->j", columns, columns)))]
            self._pairs.append(self._offers.pop(term))
            self._take(term)
        taken = self._taken[: self._inputs + products]
        explained = np.array(self._explained[: len(taken)])
        weight = solve_triangular(explained[:, taken], explained[:, self._terms :]).T
        readout = Dense(weight, self._means[self._terms :] - weight @ self._means[taken])
        return Monomials(np.array(self._pairs[:products], np.int64).reshape(-1, 2)), readout

    def _take(self, term: int) -> None:
        """One step of modified Gram-Schmidt."""
        direction = self._left[:, term] / np.linalg.norm(self._left[:, term])
        self._explained.append(direction @ self._left)
        blas.dger(-1, direction, self._explained[-1], a=self._left, overwrite_a=True)
        self._taken.append(term)
        for place, other in enumerate(self._taken):
            product = self._unoffered.pop(tuple(sorted(self._factors[term] + self._factors[other])), None)
            if product is not None:
                self._offers[product] = (place, len(self._taken) - 1)
