"""Selectors that search for nothing: a variance threshold, a clinician's list, and two rankings combined."""

import numpy as np

from cardio_core.errors import InputError, not_found
from cardio_core.records import Array
from cardio_core.selection import SELECTORS
from cardio_core.selection.base import Search, Selector
from cardio_core.selection.cut import descending


class Variance(Selector):
    """Keeps variables whose variance, in their own units, is above `threshold`."""

    def __init__(self, *, threshold: float = 0.2, random_state: int = 0) -> None:
        self.threshold = threshold
        self.random_state = random_state

    def _select(self, search: Search) -> Array:
        self.order_, self.scores_ = descending(search.X.var(axis=0, dtype=float))
        if self.scores_.max() <= self.threshold:
            raise InputError(f"No variable has a variance above {self.threshold:g}. Lower the threshold.")
        return np.flatnonzero(self.scores_ > self.threshold)

    def _again(self, search: Search, count: int) -> Array:
        return np.flatnonzero(self.support_)  # the outcome had no say in the choice


class Listed(Selector):
    """Keeps the `variables` that were named beforehand."""

    def __init__(self, *, variables: tuple[str, ...] = (), random_state: int = 0) -> None:
        self.variables = variables
        self.random_state = random_state

    def _select(self, search: Search) -> Array:
        if not self.variables and not search.keep:
            raise InputError("The list of variables is empty.")
        if unknown := [name for name in self.variables if name not in search.names]:
            raise not_found("predictor", unknown[0], search.names)
        return np.array([search.names.index(name) for name in self.variables], dtype=int)


class Combined(Selector):
    """The top `count` of two rankings: those in "either", or those in "both". The score is the mean rank."""

    def __init__(
        self,
        *,
        first: str = "disagreement",
        second: str = "inverse-disagreement",
        count: int = 3,
        keep: str = "either",
        random_state: int = 0,
    ) -> None:
        self.first = first
        self.second = second
        self.count = count
        self.keep = keep
        self.random_state = random_state

    def _select(self, search: Search) -> Array:
        self.scores_, chosen, both = self._combine(search)
        self.order_ = np.lexsort((self.scores_, ~chosen))
        words = {
            (True, True): "both",
            (True, False): "first only",
            (False, True): "second only",
            (False, False): "neither",
        }
        self.verdicts_ = [words[first, second] for first, second in both.T.tolist()]
        if not chosen.any():
            raise InputError(
                f"The two rankings share none of their top {self.count}. Take more, or keep those in either."
            )
        return np.flatnonzero(chosen)

    def _combine(self, search: Search) -> tuple[Array, Array, Array]:
        ranks = np.full((2, len(search.columns)), len(search.columns))
        for row, name in zip(ranks, (self.first, self.second), strict=True):
            order, _ = SELECTORS[name].build(search.seed).rank(search, max(self.count, 25))
            row[order] = np.arange(1, len(order) + 1)
        top = ranks <= self.count
        return ranks.mean(axis=0), top.sum(axis=0) >= (1 if self.keep == "either" else 2), top

    def _again(self, search: Search, count: int) -> Array:
        ranks, chosen, _ = self._combine(search)
        return np.lexsort((ranks, ~chosen))[:count]
