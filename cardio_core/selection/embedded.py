"""Selectors that read a fitted model: RFE, gradient-boosting importance and the lasso."""

import threading

import numpy as np
from sklearn.linear_model import Lasso as LinearLasso
from sklearn.linear_model import LogisticRegression

from cardio_core.models.boosting import GradientBoosting
from cardio_core.outcomes.cox import PartialLikelihood
from cardio_core.outcomes.survival import LifeTable
from cardio_core.records import Array
from cardio_core.selection.base import Search, Selector, discrimination, mean_point
from cardio_core.selection.cut import Ranking, descending
from cardio_core.selection.ranker import Ranker, eliminate_in_strides

# liblinear has one random generator for the whole process.
_LIBLINEAR = threading.Lock()
_COX_ROUNDS = 5


class Rfe(Ranking):
    """Recursive elimination by XGBoost gain. A variable's score is the number of rounds that it outlasted."""

    def rank(self, search: Search, needed: int) -> tuple[Array, Array]:
        rounds = np.zeros(len(search.columns))
        for columns, _ in Ranker(search, "fast").eliminate(search.columns, search.keep):
            rounds[columns] += 1
        return descending(rounds)

    def _again(self, search: Search, count: int) -> Array:
        return eliminate_in_strides(search, "fast", (len(search.columns) + count) // 2, count)


class BoostingImportance(Ranking):
    def rank(self, search: Search, needed: int) -> tuple[Array, Array]:
        model = GradientBoosting(splits="exact", random_state=search.seed)
        return descending(model.fit(search.X, search.outcomes).feature_importances_)


class Lasso(Selector):
    """The variables with any weight, at the penalty that scores best. Several classes are each set against the rest."""

    def __init__(self, *, folds: int = 3, random_state: int = 0) -> None:
        self.folds = folds
        self.random_state = random_state

    def _select(self, search: Search) -> Array:
        X, splits = search.standardised(search.columns), search.folds(self.folds)
        member = np.eye(search.classes)[search.y]
        residuals = member - member.mean(axis=0)
        if (y := search.follow_up) is not None:
            residuals = y["status"] - LifeTable(y).cumulative_hazard(y["time"])
        empty = np.abs(X.T @ residuals).max() / len(X)  # the least penalty that keeps nothing
        tried = []
        for penalty in max(empty, 1e-6) * np.geomspace(0.8, 0.04, 10):
            sizes = self._sizes(search, X, penalty)
            scores = [
                discrimination(search.outcomes[test], X[test] @ _fit(search, X, train, penalty))
                for train, test in splits
            ]
            if count := int(np.count_nonzero(sizes)):
                point = mean_point("count", count, count, scores or [0.5], search.metric)
                search.report(point)
                tried.append((point, penalty, sizes))
        if not tried:
            self.penalty_ = 1.0
            return search.columns[:1]
        best, self.penalty_, sizes = max(tried, key=lambda trial: trial[0].score)
        search.report(best.but(chosen=True))
        self.order_, self.scores_ = descending(sizes)
        return np.flatnonzero(sizes)

    def _sizes(self, search: Search, X: Array, penalty: float) -> Array:
        weights = _fit(search, X, np.arange(len(X)), penalty)
        return np.bincount(search.owners(search.columns), np.abs(weights).max(axis=1))

    def _again(self, search: Search, count: int) -> Array:
        sizes = self._sizes(search, search.standardised(search.columns), self.penalty_)
        return descending(sizes)[0][: max(np.count_nonzero(sizes), 1)]


def _fit(search: Search, X: Array, rows: Array, penalty: float) -> Array:
    """Weights with a column for each class."""
    if search.follow_up is not None:
        return np.outer(_fit_cox(X[rows].astype(float), search.follow_up[rows], penalty), [0, 1])
    model = LogisticRegression(
        l1_ratio=1,
        C=1 / (penalty * len(rows)),
        solver="liblinear",
        intercept_scaling=20,
        tol=1e-3,
        random_state=search.seed,
    )
    weights = np.zeros((X.shape[1], search.classes))
    for one in range(search.classes == 2, search.classes):
        with _LIBLINEAR:
            weights[:, one] = model.fit(X[rows], search.y[rows] == one).coef_[0]
    return weights


def _fit_cox(X: Array, y: Array, penalty: float) -> Array:
    """Tibshirani's method: a weighted lasso on the working response, repeated."""
    likelihood, model = PartialLikelihood(y), LinearLasso(warm_start=True, tol=1e-3)
    scores = np.zeros(len(X))
    for _ in range(_COX_ROUNDS):
        likelihood.at(scores)
        weights = likelihood.expected() + 1e-6
        response = scores + likelihood.residuals() / weights
        scores = X @ model.set_params(alpha=penalty / weights.mean()).fit(X, response, sample_weight=weights).coef_
    return np.asarray(model.coef_)
