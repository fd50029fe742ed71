"""Ridge logistic regression, and its counterpart for a time to an event, ridge Cox regression."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LogisticRegression

from cardio_core.models.base import Classifier
from cardio_core.outcomes.cox import PartialLikelihood
from cardio_core.outcomes.survival import is_timed
from cardio_core.predictors.additive import Additive
from cardio_core.records import Array

_NEWTON_UP_TO = 300
_PENALTIES = (0.1, 1e5)
_MOST_ROUNDS = 8
_DEGREES_OF_FREEDOM = 3


class RidgeLogistic(Classifier):
    """Logistic regression with a squared penalty on its weights.

    Parameters
    ----------
    penalty
        1 / C in scikit-learn's terms. With 0 it is set by MacKay's evidence approximation, which takes a few
        fits where cross-validation would take dozens.
    """

    def __init__(self, *, penalty: float = 0.0, random_state: int = 0) -> None:
        self.penalty = penalty
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Additive:
        return fit_ridge(X, y, weights, self.penalty)


def fit_ridge(X: Array, y: Array, weights: Array | None, penalty: float, heavy_tails: bool = False) -> Additive:
    """With `heavy_tails`, the learnt prior is Student's t, which shrinks weak columns more and strong ones less."""
    X = X.astype(float) if X.size < 5e6 else X
    if is_timed(y):
        model: Any = _Cox(y, weights)
    else:
        small = X.shape[1] * y.max() <= _NEWTON_UP_TO
        model = LogisticRegression(solver="newton-cholesky" if small else "lbfgs", warm_start=True, max_iter=300)
    # A column's own prior is given by scaling it, since scikit-learn has one penalty for all.
    learnt, scales, scaled = penalty or float(X.shape[1]), np.ones(X.shape[1]), X
    for rounds_left in reversed(range(1 if penalty else _MOST_ROUNDS)):
        model.C = 1 / learnt
        with config_context(skip_parameter_validation=True, assume_finite=True):  # the caller has checked
            model.fit(scaled, y, sample_weight=weights)
        if not rounds_left:
            break
        squares = model.coef_**2
        determined = model.determined_ if is_timed(y) else _determined(model, scaled, weights, learnt)
        previous, learnt = learnt, float(np.clip(determined.sum() / max(squares.sum(), 1e-12), *_PENALTIES))
        change = np.ones(1)
        if heavy_tails:
            expected = scales**2 * (learnt * squares + 1 - determined).sum(axis=0)
            change = np.sqrt((_DEGREES_OF_FREEDOM + expected) / (_DEGREES_OF_FREEDOM + len(squares))) / scales
        if np.abs(np.log([learnt / previous, *change**2])).max() < 0.15:
            break
        if heavy_tails:
            scales, model.coef_ = scales * change, model.coef_ / change
            scaled = X * scales.astype(X.dtype)
    return Additive(weights=(model.coef_ * scales).T, intercepts=model.intercept_)


def _determined(model: LogisticRegression, X: Array, weights: Array | None, penalty: float) -> Array:
    """For each weight, from 0 to 1, how far the data and not the penalty determine it."""
    every = len(X) // 20_000 + 1
    X, weights = X[::every], np.full(len(X), float(every))[::every] * (1 if weights is None else weights[::every])
    risks, shares = model.predict_proba(X)[:, -len(model.coef_) :], []
    for curvature in (risks * (1 - risks) * weights[:, None]).T:
        scaled = (X - curvature @ X / curvature.sum()) * np.sqrt(curvature)[:, None]
        ridge = penalty * np.eye(min(X.shape))
        if len(X) > X.shape[1]:
            shares.append(1 - penalty * np.diag(np.linalg.inv(scaled.T @ scaled + ridge)))
        else:
            shares.append((scaled * np.linalg.solve(scaled @ scaled.T + ridge, scaled)).sum(axis=0))
    return np.array(shares)


class _Cox:
    """Ridge Cox regression, with as much of `LogisticRegression` as `fit_ridge` uses."""

    C: float
    intercept_ = np.zeros(1)

    def __init__(self, y: Array, weights: Array | None) -> None:
        self._likelihood = PartialLikelihood(y, weights)
        self.coef_ = np.empty(0)

    def fit(self, X: Array, y: Array, sample_weight: Array | None) -> None:
        start = self.coef_[0] if len(self.coef_) else np.zeros(X.shape[1])
        # With more columns than rows, the weights lie in the span of the rows.
        axes = np.linalg.svd(X, full_matrices=False)[2].T if X.shape[1] > len(X) else np.eye(X.shape[1])
        columns = X @ axes if X.shape[1] > len(X) else X
        weights, information = self._likelihood.maximise(columns, 1 / self.C, start @ axes, tolerance=1e-3)
        self.coef_ = (axes @ weights)[None]
        self.determined_ = ((axes - axes @ np.linalg.inv(information) / self.C) * axes).sum(axis=1)[None]
