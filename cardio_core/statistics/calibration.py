"""Calibration: whether risks match what happened."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from cardio_core.outcomes import OutcomeKind
from cardio_core.outcomes.survival import follow_up
from cardio_core.predictors.additive import Curve
from cardio_core.records import Array
from cardio_core.statistics.intervals import Estimate, Z, log_scale_interval, normal
from cardio_core.statistics.predictions import Sample
from cardio_core.statistics.regression import cox_regress, log_odds, regress


@dataclass(frozen=True)
class Smooth:
    """The observed rate at each `risk`, with its band. `ici` is the mean distance between the two."""

    risk: Array
    observed: Array
    low: Array
    high: Array
    ici: Estimate


def account(kind: OutcomeKind) -> str:
    if not kind.has_event:
        return "Each class's calibration was assessed by its mean probability and the slope from logistic regression."
    family = "Cox" if kind.causes == 1 else "logistic"
    return (
        f"Calibration was assessed by observed/expected, the intercept, the slope from {family} regression, and a "
        "restricted cubic spline of the predicted log odds, and clinical usefulness by net benefit."
    )


def observed_over_expected(sample: Sample) -> Estimate:
    ratio = sample.rate / sample.expected
    observed = sample.weights * (sample.event - sample.rate) / sample.weights.sum()
    expected = sample.case_weights * (sample.risk - sample.expected) / sample.case_weights.sum()
    return log_scale_interval(ratio, sample.variance(observed, -ratio * expected) / sample.expected**2)


def _estimate(sample: Sample, columns: Array, offset: Array | float, inflation: float) -> Estimate:
    fit = regress(columns, sample.event, sample.patients, sample.weights, offset)
    variance = fit.covariance[-1, -1] * inflation
    return normal(fit.coefficients[-1], variance) if variance < 1e3 else Estimate(value=np.nan)


def intercept(sample: Sample) -> Estimate:
    """With the slope held at 1. Below 0, risks are too high."""
    return _estimate(sample, np.ones((len(sample.risk), 1)), log_odds(sample.risk), 1)


def slope(sample: Sample) -> Estimate:
    """Below 1, risks are too extreme. For one hazard it is from Cox regression up to the horizon."""
    if sample.kind.causes == 1:
        hazards = np.log(-np.log1p(-np.clip(sample.risk, 1e-9, 1 - 1e-9)))
        until = follow_up(sample.event, sample.outcomes["time"])
        fit = cox_regress(hazards[:, None], until, sample.patients, sample.case_weights)
        variance = fit.covariance[0, 0] * sample.inflation
        return normal(fit.coefficients[0], variance) if variance < 1e3 else Estimate(value=np.nan)
    return _estimate(sample, np.column_stack([np.ones(len(sample.risk)), log_odds(sample.risk)]), 0, sample.inflation)


def smooth(sample: Sample) -> Smooth:
    """A logistic regression on a restricted cubic spline of the log odds, with more knots for more events."""
    scores, events = log_odds(sample.risk), min(sample.event.sum(), (~sample.event).sum())
    knots = np.unique(np.quantile(scores, (0.1, 0.5, 0.9) if events < 100 else (0.05, 0.35, 0.65, 0.95)))

    def columns(values: Array) -> Array:
        bends = [Curve(column=0, knots=knots.tolist()).of(values)] if len(knots) > 2 and events >= 20 else []
        return np.column_stack([np.ones(len(values)), values, *bends])

    fit = regress(columns(scores), sample.event, sample.patients, sample.weights)
    covariance = fit.covariance * sample.inflation
    typical = np.quantile(sample.risk, (np.arange(500) + 0.5) / 500, weights=sample.case_weights, method="inverted_cdf")
    grid = np.unique(np.r_[typical[2:-2:15], np.linspace(typical[2], typical[-3], 50)])
    at = columns(log_odds(grid))
    centre, reach = at @ fit.coefficients, Z * np.sqrt(np.maximum(((at @ covariance) * at).sum(axis=1), 0))
    at = columns(log_odds(typical))
    observed = expit(at @ fit.coefficients)
    others = np.random.default_rng(0).multivariate_normal(fit.coefficients, covariance, 400, check_valid="ignore")
    # The index is off by no more than the curve is, on average, from the true one.
    error, ici = (
        np.quantile(np.abs(expit(others @ at.T) - observed).mean(axis=1), 0.95),
        np.abs(observed - typical).mean(),
    )
    index = Estimate(value=ici, low=max(ici - error, 0), high=min(ici + error, 1))
    return Smooth(grid, expit(centre), expit(centre - reach), expit(centre + reach), index)


def figures(sample: Sample) -> dict[str, Estimate]:
    """Every measure of calibration, by name."""
    return {one.__name__: one(sample) for one in (intercept, slope, observed_over_expected)} | {
        "ici": smooth(sample).ici
    }
