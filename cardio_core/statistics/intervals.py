"""Estimates with 95% intervals. Patients, not rows, are the units that vary."""

import numpy as np
from scipy.special import stdtrit

from cardio_core.outcomes import OutcomeKind
from cardio_core.outcomes.ranks import judged_classes, placements
from cardio_core.records import Array, Record
from cardio_core.statistics.predictions import Sample

Z = 1.959964


class Estimate(Record):
    value: float
    low: float = np.nan
    high: float = np.nan

    @property
    def variance(self) -> float:
        """What a symmetric interval implies."""
        return ((self.high - self.value) / Z) ** 2

    def text(self, form: str = ".3f", prefix: str = "") -> str:
        if np.isnan(self.value):
            return "–"
        return f"{self.value:{form}}" + (
            "" if np.isnan(self.low) else f" ({prefix}{self.low:{form}} to {self.high:{form}})"
        )


def normal(value: float, variance: float) -> Estimate:
    return Estimate(value=value, low=value - Z * np.sqrt(variance), high=value + Z * np.sqrt(variance))


def log_scale_interval(value: float, variance: float) -> Estimate:
    """A 95% interval for a positive estimate, symmetric on the log scale."""
    factor = np.exp(min(Z * np.sqrt(variance) / value, 50)) if value > 0 else np.nan
    return Estimate(value=value, low=value / factor, high=value * factor)


def wilson_interval(share: float, variance: float, count: float) -> Estimate:
    """Wilson's interval at the sample size that the variance implies, or at `count` where nothing varied.

    That size is no whole number, which SciPy's `binomtest` would need.
    """
    if np.isnan(share):
        return Estimate(value=share)
    share = float(np.clip(share, 0, 1))
    size = share * (1 - share) / variance if variance > 1e-14 and 0 < share < 1 else max(count, 1)
    centre, reach = share + Z**2 / (2 * size), Z * np.sqrt((share * (1 - share) + Z**2 / (4 * size)) / size)
    low, high = np.clip(np.array([centre - reach, centre + reach]) / (1 + Z**2 / size), 0, 1)
    return Estimate(value=share, low=min(low, share), high=max(high, share))


def variance_of(influence: Array, patients: Array) -> float:
    """From each row's influence on an estimate; the rows of one patient move together."""
    return float((np.bincount(patients, influence) ** 2).sum())


def auc_influence(event: Array, score: Array, weights: Array | None = None) -> tuple[float, Array]:
    """The AUC, and each row's influence on it. Without weights, their squares sum to DeLong's variance."""
    influence, weights = np.zeros(len(event)), np.ones(len(event)) if weights is None else weights
    if not (weights[event].any() and weights[~event].any()):
        return np.nan, influence
    for rows, placed in zip((event, ~event), placements(event, score, weights), strict=True):
        value, count = np.average(placed, weights=weights[rows]), int(np.count_nonzero(weights[rows]))
        influence[rows] = weights[rows] / weights[rows].sum() * (placed - value) * np.sqrt(count / max(count - 1, 1))
    return float(value), influence


def mean_auc_influence(y: Array, risks: Array, kind: OutcomeKind) -> tuple[float, Array]:
    """The same for the event, or averaged over each class against the rest."""
    seen, weights = kind.strata(y), kind.censoring_weights(y)
    values, influences = zip(
        *(auc_influence(seen == one, risks[:, one], weights) for one in judged_classes(seen, risks)), strict=True
    )
    return float(np.mean(values)), kind.with_censoring(np.mean(influences, axis=0), y)


def auc_interval(value: float, variance: float, fewest: float) -> Estimate:
    """The variance rests on the `fewest` patients of a class, so the interval reaches as far as Student's t does."""
    return wilson_interval(value, variance * (stdtrit(max(fewest - 1, 1), 0.975) / Z) ** 2, fewest)


def auc_estimate(sample: Sample) -> Estimate:
    value, influence = auc_influence(sample.event, sample.risk, sample.weights)
    fewest = min(len(np.unique(sample.patients[rows])) for rows in (sample.event, ~sample.event))
    return auc_interval(value, sample.variance(influence) * sample.inflation, fewest)


def rate_estimate(sample: Sample) -> Estimate:
    if np.isnan(sample.rate):
        return Estimate(value=np.nan)
    influence = sample.weights * (sample.event - sample.rate) / sample.weights.sum()
    return wilson_interval(sample.rate, sample.variance(influence), len(np.unique(sample.patients)))
