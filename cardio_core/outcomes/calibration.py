"""From a model's scores to probabilities.

scikit-learn's calibrator cannot average over the draws of a patient's blanks, as the likelihood here does.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from cardio_core.outcomes.cox import PartialLikelihood
from cardio_core.outcomes.survival import LifeTable, censored_at, longest_supported, of_cause
from cardio_core.records import Array, Floats, Record

# With few events the slope is noisy; a weak prior keeps its logarithm within about this of 0.
_SLOPE_SPREAD = 0.7
# Days, then quarters, half years and years. A baseline is kept at these, so it shows no patient's own date.
_GRID = np.r_[0, 1, 2, 3, 5, 7, 10, 14, 21, 30, 45, 60, 90, 180, 365.25 * np.r_[0.75:3:0.25, 3:10:0.5, 10:100]] // 1


def mean_over_draws(values: Array, counts: Array) -> Array:
    return np.asarray(np.add.reduceat(values, np.cumsum(counts) - counts, axis=0) / counts[:, None])


def _softmax(scores: Array) -> Array:
    """Over the first axis: with one row for each class, NumPy is several times faster than along short rows."""
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


class Calibration(Record):
    """softmax(slope * scores + intercepts); for a yes/no outcome that is Platt's scaling."""

    slope: float
    intercepts: Floats

    def after(self, earlier: Self | None) -> Self:
        """One calibration that does what the two do in turn."""
        if earlier is None:
            return self
        return self.but(slope=self.slope * earlier.slope, intercepts=self.slope * earlier.intercepts + self.intercepts)

    def raised(self, by: Array) -> Self:
        """With each class's log odds against the first raised."""
        return self.but(intercepts=self.intercepts + np.r_[0, by])

    @classmethod
    def identity(cls, classes: int) -> Self:
        return cls(slope=1.0, intercepts=np.zeros(classes))

    def risks(self, scores: Array, counts: Array) -> Array:
        """Each patient's mean risk over their draws."""
        if not len(counts):
            return scores
        return mean_over_draws(
            _softmax(self.slope * np.ascontiguousarray(scores.T) + self.intercepts[:, None]).T, counts
        )

    @classmethod
    def fit(cls, scores: Array, counts: Array, y: Array, weights: Array, fit_slope: bool = True) -> Self:
        """Maximise the likelihood of held-out outcomes under the mean risk."""
        from scipy.optimize import minimize

        classes, centre = scores.shape[1], scores.mean(axis=0)
        centred = np.ascontiguousarray((scores - centre).T)
        owner = np.repeat(np.arange(len(y)), counts)
        truth = np.arange(classes)[:, None] == y[owner]
        prior = np.log(np.bincount(y, weights, classes) + 0.1)

        def loss(point: Array) -> tuple[float, Array]:
            slope = np.exp(point[0])
            risks = _softmax(slope * centred + point[1:, None])
            right = (risks * truth).sum(axis=0) + 1e-300
            total = np.bincount(owner, right)
            pull = (risks - truth) * (right * (weights / total)[owner])
            value = -weights @ np.log(total / counts) + point[0] ** 2 / (2 * _SLOPE_SPREAD**2)
            gradient = np.r_[slope * (pull * centred).sum() + point[0] / _SLOPE_SPREAD**2, pull.sum(axis=1)]
            return value / len(y), gradient / len(y)

        start = np.r_[-np.log(max(centred.std(), 1.0)) * fit_slope, prior - prior.mean()]
        best = minimize(
            loss, start, jac=True, method="L-BFGS-B", bounds=[(-6, 4) if fit_slope else (0, 0), *[(-40, 40)] * classes]
        ).x
        return cls(slope=np.exp(best[0]), intercepts=best[1:] - np.exp(best[0]) * centre)


def time_grid(y: Array, horizon: float) -> Array:
    """The days at which curves are kept, as far as follow-up supports them."""
    return np.union1d(_GRID[longest_supported(y) >= _GRID], [horizon])


class Hazards(Record):
    """Proportional hazards: each cause's is its baseline times exp(slope * score). Risks are given at the `horizon`.

    `baselines` has a row of cumulative hazards at `days` for each cause. Between those days a hazard is constant.
    """

    slopes: Floats
    days: Floats
    baselines: Floats
    horizon: float

    @model_validator(mode="after")
    def _risk_never_falls(self) -> Self:
        if self.baselines.shape != (len(self.slopes), len(self.days)) or (np.diff(self.baselines) < 0).any():
            raise ValueError("the baseline hazards do not rise over their days")
        return self

    def risks(self, scores: Array, counts: Array) -> Array:
        risk = self.curves(scores, counts, [self.horizon])[:, 0, 0]
        return np.column_stack([1 - risk, risk])

    def raised(self, by: Array) -> Self:
        """With the event's log hazard raised."""
        return self.but(baselines=np.vstack([self.baselines[:1] * np.exp(by), self.baselines[1:]]))

    def curves(self, scores: Array, counts: Array, days: Sequence[float] | Array) -> Array:
        """Each patient's mean cumulative incidence over their draws. The axes are patient, day and cause."""
        relative = np.exp(np.clip(self.slopes * scores[:, 1:], -30, 30)).T
        # One cause needs no steps, since its risk depends only on the cumulative hazard.
        steps = np.union1d(self.days[self.days < max(days)] if len(relative) > 1 else [], days)
        hazards = np.diff([np.interp(steps, self.days, baseline) for baseline in self.baselines], prepend=0)
        free, incidence, kept = np.ones(len(scores)), np.zeros(relative.shape), {}
        for day, hazard in zip(steps, hazards.T, strict=True):
            own = relative * hazard[:, None]
            total = np.maximum(own.sum(axis=0), 1e-300)
            leaving = -free * np.expm1(-total)
            incidence, free = incidence + leaving * own / total, free - leaving
            if day in days:
                kept[day] = mean_over_draws(incidence.T, counts)
        return np.stack([kept[day] for day in days], axis=1)

    @classmethod
    def fit(cls, scores: Array, counts: Array, y: Array, weights: Array, horizon: float, held_out: bool = True) -> Self:
        """Each slope by the partial likelihood up to the horizon, and then the baseline.

        Scores that were not `held_out` flatter any slope, so theirs is relative to the slope over all follow-up.
        """
        slopes = []
        for cause, score in enumerate(scores.T[1:], 1):
            own = of_cause(y, cause)
            mean = mean_over_draws(score[:, None], counts)[:, 0]
            overall = 1 if held_out else _hazard_slope(mean, own, weights, np.inf)
            slopes.append(_hazard_slope(mean, own, weights, horizon) / overall)
        return cls.with_slopes(slopes, scores, counts, y, weights, horizon)

    @classmethod
    def with_slopes(
        cls, slopes: Sequence[float], scores: Array, counts: Array, y: Array, weights: Array, horizon: float
    ) -> Self:
        """The baselines that go with given slopes."""
        days, baselines = time_grid(y, horizon), []
        for cause, slope in enumerate(slopes, 1):
            relative = mean_over_draws(np.exp(np.clip(slope * scores[:, [cause]], -30, 30)), counts)[:, 0]
            table, hazards = LifeTable(of_cause(y, cause), weights), LifeTable(y, weights * relative)
            # Breslow's step would be too small where many leave at once, as when times are whole years.
            leaving = np.clip((hazards.events + hazards.competing) / hazards.at_risk, 1e-12, 0.999)
            steps = table.events / hazards.at_risk * -np.log1p(-leaving) / leaving
            baselines.append(np.r_[0, np.cumsum(steps)][np.searchsorted(table.times, days, "right")])
        return cls(slopes=slopes, days=days, baselines=baselines, horizon=horizon)


def levelled(calibration: Calibration | Hazards, scores: Array, rates: Array) -> Calibration | Hazards:
    """The calibration at the level where patients with these `scores`, one each, have these mean risks."""
    from scipy.optimize import least_squares

    def gaps(by: Array) -> Array:
        means = calibration.raised(by).risks(scores, np.ones(len(scores), dtype=int)).mean(axis=0)
        return np.asarray(np.log((means + 1e-9) / (rates + 1e-9)))

    return calibration.raised(least_squares(gaps, np.zeros(len(rates) - 1), bounds=(-5, 5)).x)


def _hazard_slope(score: Array, y: Array, weights: Array, horizon: float) -> float:
    from scipy.optimize import minimize_scalar

    y = censored_at(y, horizon)
    if not y["status"].any():
        return 1.0
    likelihood = PartialLikelihood(y, weights)

    def loss(log_slope: float) -> float:
        return log_slope**2 / (2 * _SLOPE_SPREAD**2) - likelihood.at(np.exp(log_slope) * score)

    return float(np.exp(minimize_scalar(loss, bounds=(-6, 4), method="bounded", options={"xatol": 1e-3}).x))
