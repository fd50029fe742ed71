"""Crude and adjusted odds or hazard ratios, with blanks filled many times and pooled by Rubin's rules."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import Dataset, Target, dataset_of
from cardio_core.cohort.derivations import level_positions
from cardio_core.cohort.measurements import identify
from cardio_core.cohort.variable import Variable, distinct_labels
from cardio_core.errors import InputError, listing
from cardio_core.records import Array
from cardio_core.statistics.intervals import Estimate
from cardio_core.statistics.regression import Regression, cox_regress, log_odds, proportional_hazards, regress

_MOST_TERMS = 150
# A value is wild if it lies outside the middle 98% by this many times their range.
_WILD = 5


@dataclass(frozen=True)
class OddsRatio:
    variable: Variable
    contrast: str
    crude: Estimate
    adjusted: Estimate


@dataclass(frozen=True)
class OddsRatios:
    """`capped` counts, by label, the values that were pulled in for lying very far from the rest.

    Hazard ratios have `steady`: by label, the median p-value of proportional hazards, and which way the effect drifts.
    """

    measure: str
    rows: list[OddsRatio]
    imputations: int
    capped: dict[str, int]
    steady: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class _Term:
    column: int
    contrast: str
    level: int | None = None
    step: float = 1.0

    def values(self, X: Array) -> Array:
        column = X[:, self.column].astype(float)
        return (column - column.mean()) / self.step if self.level is None else (column == self.level).astype(float)


def usual_step(values: Array) -> float:
    """The power of ten nearest below the spread: 10 years, 10 mmHg, 1 mmol/L."""
    middle = np.clip(values, *np.nanquantile(values, [0.01, 0.99]))
    return float(10 ** np.floor(np.log10(max(float(np.nanstd(middle) or np.nanstd(values)), 1e-12) * 1.5)))


def _without_wild_values(data: Dataset) -> tuple[Dataset, dict[str, int]]:
    """One slipped decimal point would otherwise decide a slope."""
    X, capped = data.X.copy(), {}
    labels = distinct_labels(data.inputs.predictors)
    for variable, values in zip(data.inputs.predictors, X.T, strict=True):
        low, high = np.nanquantile(values, [0.01, 0.99])
        wild = (values < low - _WILD * (high - low)) | (values > high + _WILD * (high - low))
        if not variable.categorical and high > low and wild.any():
            values[wild], capped[labels[variable.name]] = np.clip(values[wild], low, high), int(wild.sum())
    return replace(data, X=X), capped


def usual_reference(variable: Variable, values: Array) -> int:
    counts = np.bincount(values[~np.isnan(values)].astype(int))
    return int(counts.argmax() if variable.kind == "nominal" else np.flatnonzero(counts)[0])


def contrasts_of(variable: Variable, values: Array) -> dict[str, tuple[float, float]]:
    """In words, the two values to compare: each level and the usual reference, or the upper and lower quartiles."""
    values = values[~np.isnan(values)].astype(float)
    if variable.categorical:
        reference = float(usual_reference(variable, values))
        others = (level for level in np.unique(values).tolist() if level != reference)
        return {f"{variable.describe(one)} vs {variable.describe(reference)}": (one, reference) for one in others}
    rounded = (
        [float(f"{one:.3g}") for one in np.quantile(values, [share, 1 - share])] for share in (0.25, 0.05, 0.005)
    )
    low, high = next((pair for pair in rounded if pair[0] < pair[1]), np.percentile(values, [0, 100]))
    return {f"{high:g} vs {variable.describe(low)}": (high, low)}


def odds_ratios(
    cohort: Cohort,
    names: Sequence[str],
    steps: Mapping[str, float] | None = None,
    references: Mapping[str, str] | None = None,
    event: int = 1,
    seed: int = 0,
    equal_steps: Collection[str] = (),
) -> OddsRatios:
    """Each of `names` alone, and adjusted for the others; per `steps` of a measurement, against `references` levels.

    A graded variable in `equal_steps` has one ratio for each step up, unless it was given a reference.
    """
    data = dataset_of(cohort, without=tuple(one.name for one in cohort.state.predictors if one.name not in names))
    if absent := [name for name in names if name not in data.inputs.names]:
        raise InputError(f"{listing(absent)} is not a predictor that varies in this cohort.")
    terms = list(_terms(data, steps or {}, references or {}, equal_steps))
    data, capped = _without_wild_values(data)
    if len(terms) > _MOST_TERMS:
        raise InputError(f"That is {len(terms)} odds ratios, and the limit is {_MOST_TERMS}. Choose fewer variables.")
    groups = [[at for at, term in enumerate(terms) if term.column == column] for column in range(data.X.shape[1])]
    fits, crude, adjusted = [], dict[int, Regression](), None
    tests = []
    for X in completions(data, seed):
        columns = np.column_stack([term.values(X) for term in terms])
        for at, group in enumerate(groups):
            if at not in crude or np.isnan(data.X[:, at]).any():
                crude[at] = fit_outcome(columns[:, group], data, event, crude.get(at))
        adjusted, spans = fit_outcome(columns, data, event, adjusted), np.ptp(columns, axis=0)
        fits.append(
            [
                _finite(zip(crude.values(), map(len, groups), strict=True), spans),
                _finite([(adjusted, len(terms))], spans),
            ]
        )
        if data.target.horizon:
            tests.append(proportional_hazards(columns, data.y, adjusted, groups))
    stacked: Array = np.array(fits)
    predictors = data.inputs.predictors
    rows = [
        OddsRatio(
            predictors[term.column], term.contrast, *(pooled_ratio(*stacked[:, kind, :, at].T) for kind in range(2))
        )
        for at, term in enumerate(terms)
    ]
    labels = distinct_labels(predictors).values()
    steady = dict(zip(labels, map(tuple, np.median(tests, axis=0).tolist()), strict=True)) if tests else {}
    rows.sort(key=lambda row: list(names).index(row.variable.name))
    return OddsRatios(ratio_name(data.target), rows, len(fits), capped, steady)


def ratio_name(target: Target) -> str:
    if target.outcome.competing:
        return "Cause-specific hazard ratio"
    return "Hazard ratio" if target.outcome.follow_up else "Odds ratio"


def _terms(
    data: Dataset, steps: Mapping[str, float], references: Mapping[str, str], equal_steps: Collection[str]
) -> Iterator[_Term]:
    for at, variable in enumerate(data.inputs.predictors):
        values = data.X[:, at]
        if not variable.categorical:
            step = steps.get(variable.name, usual_step(values))
            if not step > 0:
                raise InputError(f'The unit for "{variable.label}" must be above 0.')
            known = identify(variable, float(np.nanmedian(values)))
            unit = variable.unit or (known.unit if known else "")
            yield _Term(at, f"per {step:g} {unit}".strip(), step=step)
            continue
        given = references.get(variable.name)
        if variable.name in equal_steps and not given:
            yield _Term(at, "per level")
            continue
        reference = level_positions(variable, [given])[0] if given else usual_reference(variable, values)
        for level in np.unique(values[~np.isnan(values)]).astype(int):
            if level != reference:
                yield _Term(at, f"{variable.levels[level].label} vs {variable.levels[reference].label}", level)


def completions(data: Dataset, seed: int) -> Iterator[Array]:
    """The variables with their blanks filled, once for each imputation."""
    if not np.isnan(data.X).any():
        yield data.X
        return
    from cardio_core.preprocessing.transformers import Imputer  # scikit-learn is slow to import

    rng = np.random.default_rng(seed)
    for _ in range(20 if len(data.y) < 20_000 else 5):
        # Each learns from a resample, so that doubt about the imputation model counts too.
        rows = np.concatenate(
            [
                rng.choice(np.flatnonzero(data.strata == one), count)
                for one, count in enumerate(np.bincount(data.strata))
            ]
        )
        imputer = Imputer(data.inputs.predictors, kind=data.target.kind).fit(data.X[rows], data.y[rows])
        yield imputer.transform_given(data.X, data.y, rng)


def fit_outcome(columns: Array, data: Dataset, event: int, before: Regression | None) -> Regression:
    """Logistic or Cox regression. The fit `before` is a near start, unless it ran off towards infinity."""
    start = before.coefficients if before and (np.diag(before.covariance) < 100).all() else None
    if data.target.horizon:
        return cox_regress(columns, data.y, data.patients, start=start)
    start = np.r_[log_odds(np.mean(data.y == event)), np.zeros(columns.shape[1])] if start is None else start
    return regress(np.column_stack([np.ones(len(columns)), columns]), data.y == event, data.patients, start=start)


def _finite(fits: Iterable[tuple[Regression, int]], spans: Array) -> Array:
    """The terms' coefficients and variances. A level in which all or none had the event has no finite ratio."""
    coefficients, variances = np.hstack(
        [np.array([fit.coefficients, np.diag(fit.covariance)])[:, -count:] for fit, count in fits]
    )
    return np.array([np.where(variances * spans**2 < 1e4, coefficients, np.nan), variances])


def pooled(estimates: Array, variances: Array) -> Estimate:
    """Rubin's rules."""
    count = len(estimates)
    between = (1 + 1 / count) * estimates.var(ddof=1) if count > 1 else 0.0
    total = variances.mean() + between
    reach = stdtrit((count - 1) * (total / between) ** 2 if between > 1e-12 * total else 1e12, 0.975) * np.sqrt(total)
    return Estimate(value=estimates.mean(), low=estimates.mean() - reach, high=estimates.mean() + reach)


def pooled_ratio(estimates: Array, variances: Array) -> Estimate:
    logs = pooled(estimates, variances)
    value, low, high = np.exp(np.clip([logs.value, logs.low, logs.high], -50, 50))
    return Estimate(value=value, low=low, high=high)
