"""Unpenalised logistic regression, for calibration and odds ratios.

A table of odds ratios takes up to 520 fits while the user waits. statsmodels' GLM, which the tests check this against,
takes five times as long for each, and nearly a second to import.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from cardio_core.records import Array


@dataclass(frozen=True)
class Regression:
    coefficients: Array
    covariance: Array


def log_odds(risk: Array) -> Array:
    risk = np.clip(risk, 1e-9, 1 - 1e-9)
    return np.asarray(np.log(risk / (1 - risk)))


def regress(
    X: Array,
    event: Array,
    patients: Array,
    weights: Array | None = None,
    offset: Array | float = 0.0,
    start: Array | None = None,
) -> Regression:
    """With weights or repeated patients the covariance is a sandwich. What cannot be estimated gets a huge variance."""
    weights = np.ones(len(X)) if weights is None else weights
    coefficients, ridge = np.zeros(X.shape[1]) if start is None else start.copy(), 1e-8 * np.eye(X.shape[1])

    def loss(point: Array) -> tuple[float, Array]:
        scores = X @ point + offset
        return weights @ (np.logaddexp(0, scores) - event * scores) + point @ ridge @ point / 2, scores

    lowest, scores = loss(coefficients)
    for _ in range(100):
        risk = expit(scores)
        information = X.T @ (X * (weights * risk * (1 - risk))[:, None]) + ridge
        gradient = X.T @ (weights * (event - risk)) - ridge @ coefficients
        step = np.linalg.solve(information, gradient)
        if step @ gradient < 1e-9:  # the likelihood settles even where a coefficient runs off
            coefficients += step
            break
        while (trial := loss(coefficients + step))[0] > lowest:  # a full step from far away can overshoot
            step /= 2
        coefficients, (lowest, scores) = coefficients + step, trial
    covariance = np.linalg.inv(information)
    if (weights != 1).any() or np.bincount(patients).max() > 1:
        pulls = np.array([np.bincount(patients, column * weights * (event - risk)) for column in X.T])
        unbounded = np.diag(np.where(np.diag(covariance) > 1e4, 1e8, 0))
        covariance = covariance @ (pulls @ pulls.T) @ covariance + unbounded
    return Regression(coefficients, covariance)
