"""Unpenalised logistic and Cox regression, for calibration and for odds and hazard ratios.

A table of odds ratios takes up to 520 fits while the user waits. statsmodels' GLM, which the tests check this against,
takes five times as long for each, and nearly a second to import.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from cardio_core.outcomes.cox import PartialLikelihood
from cardio_core.outcomes.likelihood import Binomial
from cardio_core.outcomes.survival import EVENT, LifeTable, of_cause
from cardio_core.records import Array


@dataclass(frozen=True)
class Regression:
    coefficients: Array
    covariance: Array
    log_likelihood: float


def log_odds(risk: Array | float) -> Array:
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
    likelihood, X = Binomial(event, weights, offset), np.asfortranarray(X)  # long columns are quickest one by one
    coefficients, information = likelihood.maximise(X, 1e-8, np.zeros(X.shape[1]) if start is None else start)
    covariance = _covariance(information, lambda: X * likelihood.residuals()[:, None], patients, weights)
    return Regression(coefficients, covariance, likelihood.at(X @ coefficients))


def _covariance(information: Array, pulls: Callable[[], Array], patients: Array, weights: Array) -> Array:
    covariance = np.linalg.inv(information)
    if (weights == 1).all() and np.bincount(patients).max() == 1:
        return covariance
    by_patient = np.array([np.bincount(patients, column) for column in pulls().T])
    unbounded = np.diag(np.where(np.diag(covariance) > 1e4, 1e8, 0))
    return np.asarray(covariance @ (by_patient @ by_patient.T) @ covariance + unbounded)


def cox_regress(
    X: Array, y: Array, patients: Array, weights: Array | None = None, start: Array | None = None
) -> Regression:
    """Cox regression of the event's hazard, with Efron's ties. The covariance is as in `regress`."""
    likelihood, X = PartialLikelihood(y, weights), X - X.mean(axis=0)
    coefficients, information = likelihood.maximise(X, 1e-8, np.zeros(X.shape[1]) if start is None else start)
    covariance = _covariance(information, lambda: likelihood.score_residuals(X), patients, likelihood.weights)
    return Regression(coefficients, covariance, likelihood.at(X @ coefficients))


def proportional_hazards(
    X: Array, y: Array, fit: Regression, groups: Sequence[Sequence[int]]
) -> list[tuple[float, float]]:
    """For each group of columns, the p-value of a steady effect, and whether it grows (1) or fades (-1).

    This is Grambsch and Therneau's score test on the Kaplan-Meier scale of time, as R's `cox.zph` gives it.
    """
    likelihood, X = PartialLikelihood(y), X - X.mean(axis=0)
    likelihood.at(X @ fit.coefficients)
    times = y["time"][likelihood.event]
    scale = LifeTable(of_cause(y, EVENT)).incidence(np.nextafter(times, -1))
    scale -= scale.mean()
    trend = scale @ (X[likelihood.event] - likelihood.means(X))
    plain, mixed, squared = (likelihood.information(X, scale**power) for power in range(3))
    left = squared - mixed @ np.linalg.pinv(plain) @ mixed
    statistics = [trend[own] @ np.linalg.pinv(left[np.ix_(own, own)]) @ trend[own] for own in map(list, groups)]
    ways = [np.sign(trend[own] @ fit.coefficients[own]) for own in map(list, groups)]
    return [
        (float(chdtrc(len(own), value)), float(way)) for own, value, way in zip(groups, statistics, ways, strict=True)
    ]
