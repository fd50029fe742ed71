"""Random-effects meta-analysis. statsmodels has neither REML nor a prediction interval."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, stdtrit

from cardio_core.records import Array
from cardio_core.statistics.intervals import Estimate


@dataclass(frozen=True)
class RandomEffects:
    """The `mean` over studies, and the same value with the interval for a `new` one.

    `between` is the variance between studies, `beyond_chance` is I², and `p` is that of Cochran's Q.
    """

    mean: Estimate
    new: Estimate
    between: float
    beyond_chance: float
    p: float
    count: int


def random_effects(values: Array, variances: Array) -> RandomEffects:
    """For at least three estimates."""
    count = len(values)

    def fit(between: float) -> tuple[Array, float, float]:
        weights = 1 / (variances + between)
        mean = float(np.average(values, weights=weights))
        return weights, mean, float(weights @ (values - mean) ** 2)

    def deviance(between: float) -> float:
        weights, _, squares = fit(between)
        return float(squares + np.log(weights.sum()) - np.log(weights).sum())

    found = minimize_scalar(deviance, bounds=(0, 4 * values.var() + 1e-9), method="bounded", options={"xatol": 1e-9})
    between = min(0.0, float(found.x), key=deviance)
    weights, mean, squares = fit(between)
    variance = max(squares / (count - 1), 1) / weights.sum()
    fixed, _, q = fit(0)
    typical = (count - 1) * fixed.sum() / (fixed.sum() ** 2 - fixed @ fixed)

    def interval(variance: float) -> Estimate:
        reach = stdtrit(count - 1, 0.975) * np.sqrt(variance)
        return Estimate(value=mean, low=mean - reach, high=mean + reach)

    return RandomEffects(
        mean=interval(variance),
        new=interval(variance + between),
        between=between,
        beyond_chance=between / (between + typical),
        p=float(chdtrc(count - 1, q)),
        count=count,
    )
