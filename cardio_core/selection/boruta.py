"""Boruta: which variables beat shuffled copies of themselves more often than chance."""

from functools import partial
from itertools import chain

import numpy as np
from scipy.stats import binom

from cardio_core.events import Point
from cardio_core.models.forest import grow_forest
from cardio_core.models.xgboost import gain_shares
from cardio_core.records import Array
from cardio_core.selection.base import Search, Selector, abreast, forced_first

_FEWEST_SHADOWS = 5
_ROUNDS_AT_ONCE = 4
_TREES, _DEPTH, _BINS = 30, 5, 16


def decide(hits: Array, rounds: int, variables: int, alpha: float) -> Array:
    """1 for confirmed, -1 for rejected and 0 for undecided, by Bonferroni-corrected binomial tests."""
    confirmed, rejected = binom.sf(hits - 1, rounds, 0.5), binom.cdf(hits, rounds, 0.5)
    return np.asarray((variables * confirmed < alpha).astype(int) - (variables * rejected < alpha))


class Boruta(Selector):
    """A variable's score is the share of its rounds in which it beat the best shadow.

    Parameters
    ----------
    keep
        "confirmed"; "tentative", which adds the undecided; or "majority", those that won over half their rounds.
    """

    def __init__(
        self,
        *,
        keep: str = "confirmed",
        rounds: int = 99,
        alpha: float = 0.01,
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.keep = keep
        self.rounds = rounds
        self.alpha = alpha
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _select(self, search: Search) -> Array:
        size, number = len(search.columns), 0
        hits, played, totals, verdicts = np.zeros(size, int), np.zeros(size), np.zeros(size), np.zeros(size, int)
        while number < self.rounds and not verdicts.all():
            alive, numbers = (
                np.flatnonzero(verdicts >= 0),
                range(number, min(number + _ROUNDS_AT_ONCE, self.rounds)),
            )
            rounds = [map(partial(_round, search, alive), [one]) for one in numbers]
            for gains in chain.from_iterable(abreast(rounds, 1, self.n_jobs)):
                number += 1
                hits[alive] += gains[: len(alive)] > gains[len(alive) :].max()
                played[alive] += 1
                totals[alive] += gains[: len(alive)]
                verdicts = np.where(verdicts == 0, decide(hits, number, size, self.alpha), verdicts)
                left = int((verdicts >= 0).sum())
                search.report(
                    Point(stage="round", x=number, variables=left, score=left, metric="Variables not rejected")
                )
        self.scores_ = hits / played
        self.order_ = np.lexsort((-totals, -self.scores_, -verdicts))
        self.verdicts_ = [("tentative", "confirmed", "rejected")[verdict] for verdict in verdicts]
        kept = {"confirmed": verdicts > 0, "tentative": verdicts >= 0, "majority": self.scores_ > 0.5}[self.keep]
        # A model needs a variable, even where none beat chance.
        return np.flatnonzero(kept) if kept.any() else self.order_[:1]

    def _again(self, search: Search, count: int) -> Array:
        gains = _importances(search.X, search, search.seed, 4 * _TREES)
        return forced_first(np.argsort(-gains, kind="stable"), search.keep)[:count]


def _round(search: Search, alive: Array, number: int) -> Array:
    """The importances of the variables in play, then of their shadows."""
    rng = np.random.default_rng([search.seed, number])
    shadows = rng.permuted(search.X[:, np.resize(alive, max(len(alive), _FEWEST_SHADOWS))], axis=0)
    return _importances(np.hstack([search.X[:, alive], shadows]), search, search.seed + number, _TREES)


def _importances(X: Array, search: Search, seed: int, trees: int) -> Array:
    forest = grow_forest(X, search.outcomes, None, search.classes, trees, 5, _DEPTH, seed, _BINS)
    return gain_shares(forest, X.shape[1], "total_gain")
