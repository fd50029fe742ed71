"""The Euclidean filters of Collazo and others, reconstructed from their text; docs/methods.md has the formulas."""

from itertools import combinations

import numpy as np

from cardio_core.errors import InputError
from cardio_core.records import Array
from cardio_core.selection.base import Search
from cardio_core.selection.cut import Ranking

_NUMBERS_AT_ONCE = 500_000


class Disagreement(Ranking):
    """The summed squared distance, in one variable, between patients of different classes. Low ranks first."""

    inverse = False

    def rank(self, search: Search, needed: int) -> tuple[Array, Array]:
        rows = search.complete_rows(search.columns)
        Z, y = search.z_scores[rows], search.y[rows]
        varies = np.ptp(Z, axis=0) > 0
        Z = Z[:, varies] / Z[:, varies].std(axis=0, ddof=1)
        scores = np.zeros(len(varies))
        scores[varies] = sum(
            self.between(Z[y == first], Z[y == second]) for first, second in combinations(range(search.classes), 2)
        )
        order = np.lexsort((-scores if self.inverse else scores, ~varies))
        return order, scores / (scores.max() or 1)

    def between(self, first: Array, second: Array) -> Array:
        apart = (first.mean(axis=0) - second.mean(axis=0)) ** 2
        return np.asarray(len(first) * len(second) * (first.var(axis=0) + second.var(axis=0) + apart))


class Czcl(Disagreement):
    """How close patients of different classes come once a variable is left out. Low ranks first."""

    def between(self, first: Array, second: Array) -> Array:
        if first.shape[1] < 2:
            raise InputError("The CZCL filter needs at least two variables.")
        total = np.zeros(first.shape[1])
        for part in np.array_split(second, min(len(second), first.size * len(second) // _NUMBERS_AT_ONCE + 1)):
            squares = ((part[:, None] - first) ** 2).reshape(-1, first.shape[1])
            without = squares.sum(axis=1, keepdims=True) - squares
            # A pair that differs in one variable alone would divide by zero.
            total += (2 / np.sqrt(without[without.min(axis=1) >= 1e-12])).sum(axis=0)
        return total


class InverseDisagreement(Disagreement):
    inverse = True


class InverseCzcl(Czcl):
    inverse = True
