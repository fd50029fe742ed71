"""Whether markers add to a base: nested regressions on all patients, with a spline for each measurement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc, fdtrc

from cardio_core.cohort.dataset import Dataset
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.outcomes.survival import EVENT
from cardio_core.predictors.additive import Curve
from cardio_core.preprocessing import Preprocessing
from cardio_core.preprocessing.encoding import Term
from cardio_core.records import Array, Record
from cardio_core.statistics.intervals import Estimate
from cardio_core.statistics.odds import completions, contrasts_of, fit_outcome, pooled_ratio
from cardio_core.statistics.regression import Regression

# The events that each of the base's coefficients needs, to be fitted with splines and to be fitted at all.
_EVENTS_FOR_SPLINES, _EVENTS_FOR_LINES = 10, 5
# With more repeated rows than this, a likelihood would overstate the evidence.
_ROWS_A_PATIENT = 1.02
_ADJUSTMENTS = {
    "splines": "with restricted cubic splines for its measurements",
    "lines": "with its measurements as straight lines",
    "summary": "which had too many variables for the events, and so entered as its cross-validated linear predictor "
    "and as its ridge prediction of each marker",
}


class Marker(Record):
    """One marker's adjusted `ratios` by contrast. A measurement also has a `curve` of ratios against its median."""

    name: str
    ratios: dict[str, Estimate]
    values: tuple[float, ...] = ()
    curve: tuple[Estimate, ...] = ()
    p_non_linear: float = np.nan


class MarkerTests(Record):
    """The test of all markers together. Where patients have several rows it is a `robust` Wald test."""

    statistic: float
    degrees: int
    p: float
    robust: bool
    imputations: int
    adjustment: str
    markers: tuple[Marker, ...]

    @property
    def name(self) -> str:
        return "robust Wald test" if self.robust else "likelihood-ratio test"

    def account(self, timed: bool) -> str:
        splines = any(not np.isnan(one.p_non_linear) for one in self.markers)
        return (
            f"Unpenalised {'Cox' if timed else 'logistic'} regressions without and with the markers were compared by a "
            f"{self.name}, adjusting for the base, {_ADJUSTMENTS[self.adjustment]}."
            + (" A measured marker was a restricted cubic spline with three knots." if splines else "")
            + (
                f" Missing values of the base were imputed {self.imputations} times, and tests pooled by the D2 method."
                if self.imputations > 1
                else ""
            )
        )


@dataclass(frozen=True)
class _Coding:
    """A variable's columns: an indicator for each level but the first, or a line and perhaps its bend."""

    levels: Array | None
    term: Term
    curve: Curve | None

    @classmethod
    def of(cls, variable: Variable, values: Array, choices: Preprocessing, bends: bool) -> Self:
        known = values[~np.isnan(values)].astype(float)
        if variable.categorical:
            return cls(np.unique(known)[1:], Term(), None)
        term = Term.fit(variable, values, choices)
        knots = np.unique(np.quantile(term.encoded(known), [0.1, 0.5, 0.9]))
        return cls(None, term, Curve(column=0, knots=knots.tolist()) if bends and len(knots) == 3 else None)

    def __call__(self, values: Array) -> Array:
        if self.levels is not None:
            return np.asarray(values[:, None] == self.levels, dtype=float)
        line = self.term.encoded(values.astype(float))
        return np.column_stack([line, self.curve.of(line)]) if self.curve else line[:, None]


def pooled_test(statistics: Array, degrees: int) -> float:
    """The p-value of one chi-square from each imputation, by Li, Meng, Raghunathan and Rubin's D2."""
    count, statistics = len(statistics), np.maximum(statistics, 0)
    increase = (1 + 1 / count) * np.sqrt(statistics).var(ddof=1) if count > 1 else 0.0
    if increase < 1e-12:
        return float(chdtrc(degrees, statistics.mean()))
    ratio = (statistics.mean() / degrees - (count + 1) / (count - 1) * increase) / (1 + increase)
    return float(fdtrc(degrees, degrees ** (-3 / count) * (count - 1) * (1 + 1 / increase) ** 2, max(ratio, 0)))


def marker_tests(data: Dataset, names: Sequence[str], choices: Preprocessing, scores: Array) -> MarkerTests:
    """The markers in `names`, which have no blanks, against the other variables, whose held-out `scores` are given."""
    variables, places = data.inputs.predictors, [data.inputs.names.index(name) for name in names]
    codings = [_Coding.of(variables[at], data.X[:, at], choices, bends=True) for at in places]
    blocks = [coding(data.X[:, at]) for coding, at in zip(codings, places, strict=True)]
    markers, others = np.hstack(blocks), [at for at in range(len(variables)) if at not in places]
    own = np.split(np.arange(-markers.shape[1], 0), np.cumsum([block.shape[1] for block in blocks])[:-1])
    events = int((data.y["status"] == EVENT).sum() if data.target.horizon else np.bincount(data.y).min())
    if markers.shape[1] > events / 2:
        raise InputError(f"{events} events are too few to test {markers.shape[1]} coefficients of markers.")
    adjustment, base_codings = _adjustment(data, others, choices, events)
    tested = [np.concatenate(own), *(block[1:] for block, coding in zip(own, codings, strict=True) if coding.curve)]
    robust, fits, statistics = len(data.y) > _ROWS_A_PATIENT * len(np.unique(data.patients)), list[Regression](), []
    for X in completions(data, 0):
        base = np.hstack([coding(X[:, at]) for coding, at in zip(base_codings, others, strict=True)])
        columns = np.hstack([_summarised(base, markers, scores) if adjustment == "summary" else base, markers])
        fits.append(full := fit_outcome(columns, data, 1, fits[-1] if fits else None))
        if robust:
            wald = ((full.coefficients[at], full.covariance[np.ix_(at, at)]) for at in tested)
            statistics.append([point @ np.linalg.solve(covariance, point) for point, covariance in wald])
        else:
            nested = (fit_outcome(np.delete(columns, at, axis=1), data, 1, None) for at in tested)
            statistics.append([2 * (full.log_likelihood - one.log_likelihood) for one in nested])
    overall, *bends = np.transpose(statistics)

    def ratios(block: Array, differences: Array) -> list[Estimate]:
        logs = np.array([differences @ fit.coefficients[block] for fit in fits])
        variances = np.array(
            [((differences @ fit.covariance[np.ix_(block, block)]) * differences).sum(1) for fit in fits]
        )
        return [
            pooled_ratio(np.where(own < 1e3, log, np.nan), own) for log, own in zip(logs.T, variances.T, strict=True)
        ]

    found = []
    for at, coding, block in zip(places, codings, own, strict=True):
        contrasts, values = contrasts_of(variables[at], data.X[:, at]), data.X[:, at].astype(float)
        higher, lower = np.transpose(list(contrasts.values()))
        marker = Marker(
            name=variables[at].name,
            ratios=dict(zip(contrasts, ratios(block, coding(higher) - coding(lower)), strict=True)),
        )
        if not variables[at].categorical:
            low, high = coding.term.encoded(np.quantile(values, [0.025, 0.975]))
            grid = coding.term.decoded(np.linspace(low, high, 40))
            curve = ratios(block, coding(grid) - coding(np.median(values, keepdims=True)))
            p = pooled_test(bends.pop(0), 1) if coding.curve else np.nan
            marker = marker.but(values=grid.tolist(), curve=curve, p_non_linear=p)
        found.append(marker)
    return MarkerTests(
        statistic=max(overall.mean(), 0),
        degrees=markers.shape[1],
        p=pooled_test(overall, markers.shape[1]),
        robust=robust,
        imputations=len(fits),
        adjustment=adjustment,
        markers=found,
    )


def _adjustment(data: Dataset, places: list[int], choices: Preprocessing, events: int) -> tuple[str, list[_Coding]]:
    """The richest coding of the base that the events allow. With more coefficients the test would reject too often."""
    for adjustment, needed in (("splines", _EVENTS_FOR_SPLINES), ("lines", _EVENTS_FOR_LINES)):
        codings = [
            _Coding.of(data.inputs.predictors[at], data.X[:, at], choices, adjustment == "splines") for at in places
        ]
        if sum(coding(np.ones(1)).shape[1] for coding in codings) <= max(events / needed, 2):
            return adjustment, codings
    return "summary", codings


def _summarised(base: Array, markers: Array, scores: Array) -> Array:
    """Adjusting for what the base says of the markers, as well as of the outcome, forgives the errors of each."""
    base = (base - base.mean(axis=0)) / np.maximum(base.std(axis=0), 1e-9)
    fitted = base @ np.linalg.solve(base.T @ base + base.shape[1] * np.eye(base.shape[1]), base.T @ markers)
    return np.column_stack([scores, fitted])
