"""Penalised likelihood under linear inequalities, which scikit-learn and statsmodels do not fit."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from scipy.special import expit

from cardio_core.outcomes.cox import PartialLikelihood
from cardio_core.records import Array


class Binomial:
    """The logistic likelihood, with the methods of `PartialLikelihood`. An outcome may be a probability."""

    def __init__(self, y: Array, weights: Array) -> None:
        self._y = y
        self._weights = weights

    def at(self, scores: Array) -> float:
        self._risks = expit(scores)
        return float(self._weights @ (self._y * scores - np.logaddexp(0, scores)))

    def residuals(self) -> Array:
        return np.asarray(self._weights * (self._y - self._risks))

    def information(self, X: Array) -> Array:
        scaled = X * np.sqrt(self._weights * self._risks * (1 - self._risks))[:, None]
        return np.asarray(scaled.T @ scaled)


class Step(NamedTuple):
    """The `coefficients` after a step, where the step would have gone `unconstrained`, and their `covariance`."""

    coefficients: Array
    unconstrained: Array
    covariance: Array


def nearest_allowed(point: Array, covariance: Array, constraints: Array) -> Array:
    """The point nearest in Mahalanobis distance at which `constraints @ point` is not negative."""
    if (constraints @ point >= 0).all():
        return point
    root = np.linalg.cholesky(covariance)
    pushes = nnls(root.T @ constraints.T, -solve_triangular(root, point, lower=True), maxiter=100 * len(constraints))[0]
    return np.asarray(point + covariance @ constraints.T @ pushes)


def newton_step(
    likelihood: Binomial | PartialLikelihood, X: Array, start: Array, penalties: Array, constraints: Array
) -> Step:
    """One step from an allowed `start`, under a ridge penalty for each coefficient. It is halved until it gains."""

    def value(point: Array) -> float:
        return likelihood.at(X @ point) - float(penalties @ point**2) / 2

    before = value(start)
    covariance = np.linalg.inv(likelihood.information(X) + np.diag(penalties))
    unconstrained = start + covariance @ (X.T @ likelihood.residuals() - penalties * start)
    step = nearest_allowed(unconstrained, covariance, constraints) - start
    while value(start + step) < before and np.abs(step).max() > 1e-9:
        step /= 2
    return Step(start + step, unconstrained, covariance)
