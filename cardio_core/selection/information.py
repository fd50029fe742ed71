"""Filters on tables of counts: chi-square, mutual information, mRMR and MIFS-U.

All the variables' tables are counted at once, since mRMR needs thousands and SciPy would take them one by one.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy
from scipy.stats import chi2

from cardio_core.records import Array
from cardio_core.selection.base import Search
from cardio_core.selection.cut import Ranking, descending

_BINS = 10


class Binned:
    """Each variable as a few codes: its own values, or ten equal bins over two standard deviations each way."""

    def __init__(self, X: Array, nominal: Array) -> None:
        self.codes = np.array([_codes(values, own) for values, own in zip(X.T, nominal, strict=True)])
        self.sizes = self.codes.max(axis=1) + 1
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._cells = self.codes + self._starts[:, None]

    def _counts(self, other: Array) -> tuple[Array, Array]:
        """Every variable's table against `other`, stacked, and the counts that independence would give."""
        size = other.max() + 1
        observed = np.bincount((self._cells * size + other).ravel(), minlength=self.sizes.sum() * size).reshape(
            -1, size
        )
        return observed, np.outer(observed.sum(axis=1), np.bincount(other) / len(other))

    def information(self, other: Array) -> Array:
        """In bits."""
        observed, expected = self._counts(other)
        return np.asarray(
            np.add.reduceat(xlogy(observed, observed / expected).sum(axis=1), self._starts) / len(other) / np.log(2)
        )

    def chi_square(self, other: Array) -> Array:
        observed, expected = self._counts(other)
        return np.asarray(np.add.reduceat(((observed - expected) ** 2 / expected).sum(axis=1), self._starts))


def _codes(values: Array, nominal: bool) -> Array:
    distinct, codes = np.unique(values, return_inverse=True)
    if nominal or len(distinct) <= _BINS:
        return codes
    low, high = max(values.mean() - 2 * values.std(), distinct[0]), min(values.mean() + 2 * values.std(), distinct[-1])
    return np.unique(np.digitize(distinct, np.linspace(low, high, _BINS + 1)[1:-1]), return_inverse=True)[1][codes]


class ChiSquare(Ranking):
    """By the test of independence. The score is the statistic with one degree of freedom that has the same p-value."""

    def rank(self, search: Search, needed: int) -> tuple[Array, Array]:
        binned = Binned(search.X, search.nominal)
        statistic, freedom = binned.chi_square(search.y), np.maximum(binned.sizes - 1, 1) * (search.classes - 1)
        chance = chi2.sf(statistic, freedom)
        return descending(np.where(chance > 1e-300, chi2.isf(np.maximum(chance, 1e-300), 1), statistic))


class MutualInformation(Ranking):
    """Less what chance alone would give, which otherwise favours variables with many bins."""

    def rank(self, search: Search, needed: int) -> tuple[Array, Array]:
        binned = Binned(search.X, search.nominal)
        by_chance = (binned.sizes - 1) * (search.classes - 1) / (2 * len(search.y) * np.log(2))
        return descending(binned.information(search.y) - by_chance)


def greedy(
    relevance: Array, overlap: Callable[[int], Array], merit: Callable[[Array, int], Array], needed: int
) -> tuple[Array, Array]:
    """Add the variable of most `merit`, given the summed `overlap` with those already chosen and their number."""
    order, scores, total = list[int](), np.zeros(len(relevance)), np.zeros(len(relevance))
    while len(order) < min(needed, len(relevance)):
        if order:
            total += overlap(order[-1])
        merits = np.array(merit(total, len(order)) if order else relevance)
        merits[order] = -np.inf
        order.append(int(merits.argmax()))
        scores[order[-1]] = merits[order[-1]]
    return np.array(order), scores


class Mrmr(Ranking):
    """Most relevance, least redundancy.

    Parameters
    ----------
    criterion
        "mid" and "miq" are the difference and the quotient of mutual informations. "fcq" divides the F statistic
        by the mean absolute correlation.
    """

    def __init__(
        self,
        *,
        criterion: str = "mid",
        cut: str = "count",
        count: int = 10,
        model: str = "logistic",
        folds: int = 3,
        random_state: int = 0,
    ) -> None:
        super().__init__(cut=cut, count=count, model=model, folds=folds, random_state=random_state)
        self.criterion = criterion

    def rank(self, search: Search, needed: int) -> tuple[Array, Array]:
        if self.criterion == "fcq":
            return _by_correlation(search, needed)
        binned = Binned(search.X, search.nominal)
        relevance = binned.information(search.y)

        def merit(total: Array, count: int) -> Array:
            return relevance - total / count if self.criterion == "mid" else relevance / np.maximum(total / count, 1e-6)

        return greedy(relevance, lambda chosen: binned.information(binned.codes[chosen]), merit, needed)


def _by_correlation(search: Search, needed: int) -> tuple[Array, Array]:
    Z, member = search.z_scores, np.eye(search.classes)[search.y]
    rows = len(Z)
    explained = np.minimum(((member.T @ Z) ** 2 / member.sum(axis=0)[:, None]).sum(axis=0) / (rows - 1), 1 - 1e-12)
    relevance = explained / (1 - explained) * (rows - search.classes) / (search.classes - 1)
    return greedy(
        relevance,
        lambda chosen: np.maximum(np.abs(Z[:, chosen] @ Z) / (rows - 1), 0.001),
        lambda total, count: relevance / (total / count),
        needed,
    )


class MifsU(Ranking):
    """Kwak and Choi's filter.

    Parameters
    ----------
    beta
        The weight of redundancy.
    second_pass
        If above 0, rank this many of the best again. In an available-case analysis each pass uses the patients who
        are complete for its variables, so the second has more of them; otherwise it repeats the first.
    """

    def __init__(
        self,
        *,
        beta: float = 1.0,
        second_pass: int = 0,
        cut: str = "count",
        count: int = 10,
        model: str = "logistic",
        folds: int = 3,
        random_state: int = 0,
    ) -> None:
        super().__init__(cut=cut, count=count, model=model, folds=folds, random_state=random_state)
        self.beta = beta
        self.second_pass = second_pass

    def rank(self, search: Search, needed: int) -> tuple[Array, Array]:
        order, scores = self._pass(search, search.columns, self.second_pass or needed)
        return self._pass(search, np.sort(order), needed) if self.second_pass else (order, scores)

    def _pass(self, search: Search, columns: Array, needed: int) -> tuple[Array, Array]:
        rows = search.complete_rows(columns)
        binned = Binned(search.X[np.ix_(rows, columns)], search.nominal[columns])
        relevance = binned.information(search.y[rows])

        def overlap(chosen: int) -> Array:
            shared = binned.information(binned.codes[chosen])  # with itself, that is its entropy
            return np.asarray(relevance[chosen] / max(shared[chosen], 1e-12) * shared)

        order, some = greedy(relevance, overlap, lambda total, _: relevance - self.beta * total, needed)
        return columns[order], np.bincount(columns, some, len(search.columns))
