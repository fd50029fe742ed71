"""Penalised likelihood under linear inequalities, which scikit-learn and statsmodels do not fit."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from cardio_core.outcomes.likelihood import Likelihood
from cardio_core.records import Array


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


def newton_step(likelihood: Likelihood, X: Array, start: Array, penalties: Array, constraints: Array) -> Step:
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
