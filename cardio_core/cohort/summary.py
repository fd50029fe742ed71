"""Table 1, and the other summaries of a cohort by outcome."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import stats

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import outcome_names
from cardio_core.cohort.measurements import named_measurement
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.records import Array

_MOST_ROWS_CORRELATED = 20_000


@dataclass(frozen=True)
class Comparison:
    test: str
    p: float
    standardised: float


def p_text(p: float) -> str:
    return "–" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def p_words(p: float) -> str:
    """What follows "p" in a sentence."""
    return "< 0.001" if p < 0.001 else f"= {p_text(p)}"


def banded(variable: Variable, values: Array) -> tuple[Array, list[str]]:
    """Each row's group and the groups' names: a category's levels, or a measurement's quarters. Blanks come last."""
    blank = np.isnan(values)
    if not variable.usable:
        raise InputError(f'"{variable.label}" holds {variable.kind} values, which make no groups.')
    if variable.categorical:
        place, names = np.nan_to_num(values).astype(int), [level.label for level in variable.levels]
    else:
        quartiles = np.quantile(values[~blank], [0.25, 0.5, 0.75]) if not blank.all() else values[:0]
        is_age = getattr(named_measurement(variable), "key", "") == "age"
        rounded = {float(format(limit, ".3g" if abs(limit) < 1000 else ".0f")) for limit in quartiles}
        limits = [55.0, 65.0, 75.0] if is_age else sorted(rounded) or [0.0]
        middle = [f"{low:g} to under {high:g}" for low, high in pairwise(limits)]
        place, names = np.digitize(values, limits), [f"under {limits[0]:g}", *middle, f"{limits[-1]:g} or more"]
    return np.where(blank, len(names), place), [*names, "blank"]


def compare_measurement(values: Array, y: Array) -> Comparison:
    """Kruskal-Wallis, which for two groups is the Mann-Whitney test without a continuity correction."""
    groups = [values[y == one] for one in np.unique(y)]
    if len(groups) < 2 or np.ptp(values) == 0:
        return Comparison("", np.nan, np.nan)
    p = stats.kruskal(*groups).pvalue
    if len(groups) > 2:
        return Comparison("Kruskal-Wallis", p, np.nan)
    spread = np.sqrt(np.mean([group.var(ddof=1) if len(group) > 1 else 0 for group in groups]))
    return Comparison("Mann-Whitney", p, (groups[1].mean() - groups[0].mean()) / spread if spread else np.nan)


def compare_counts(counts: Array) -> Comparison:
    """`counts` has a row for each level and a column for each class."""
    counts = counts[np.ix_(counts.sum(axis=1) > 0, counts.sum(axis=0) > 0)]
    if min(counts.shape) < 2:
        return Comparison("", np.nan, np.nan)
    found = stats.chi2_contingency(counts, correction=False)
    test, p = "Chi-square", found.pvalue
    if found.expected_freq.min() < 5 and counts.shape == (2, 2):
        test, p = "Fisher's exact", stats.fisher_exact(counts).pvalue
    elif found.expected_freq.min() < 5:
        simulated = stats.MonteCarloMethod(n_resamples=1999, rng=0)
        test, p = "Chi-square, simulated", stats.chi2_contingency(counts, correction=False, method=simulated).pvalue
    if counts.shape[1] > 2:
        return Comparison(test, p, np.nan)
    first, second = (counts / counts.sum(axis=0))[1:].T
    spread = sum(np.diag(shares) - np.outer(shares, shares) for shares in (first, second)) / 2
    distance = np.sqrt((second - first) @ np.linalg.pinv(spread) @ (second - first))  # Yang and Dalton
    return Comparison(test, p, distance * (np.sign(second - first)[0] if len(first) == 1 else 1))


def counts_by_class(place: Array, y: Array, groups: int, classes: int) -> Array:
    return np.bincount(place.astype(int) * classes + y, minlength=groups * classes).reshape(groups, classes)


def table_one(cohort: Cohort, names: list[str] | None = None) -> pd.DataFrame:
    """Median (quartiles) or n (%) among the recorded values, overall and by outcome."""
    y, classes = cohort.classes[cohort.analysed].astype(int), outcome_names(cohort)
    sizes = np.bincount(y, minlength=len(classes))
    heads = [f"All (n = {len(y):,})", *(f"{name} (n = {size:,})" for name, size in zip(classes, sizes, strict=True))]
    rows: list[list[str]] = []
    for variable in cohort.state.predictors if names is None else map(cohort.state.variable, names):
        values = cohort.recorded(variable.name)
        known, blanks = ~np.isnan(values), np.isnan(cohort.values(variable.name)).sum()
        lines, comparison = (_category if variable.categorical else _measurement)(
            variable, values[known], y[known], len(classes)
        )
        difference = "–" if np.isnan(comparison.standardised) else f"{comparison.standardised:z.2f}"
        lines[0] += [f"{blanks:,}", p_text(comparison.p), comparison.test, difference]
        rows += [line + [""] * (len(lines[0]) - len(line)) for line in lines]
    return pd.DataFrame(rows, columns=["Variable", *heads, "Missing", "p", "Test", "Standardised difference"])


def _measurement(variable: Variable, values: Array, y: Array, classes: int) -> tuple[list[list[str]], Comparison]:
    lower, upper = np.quantile(values, [0.25, 0.75]) if len(values) else (0, 0)
    spread = upper - lower or (np.ptp(values) if len(values) else 0)
    spread = min(spread, 10 * lower) if lower > 0 else spread  # a skewed marker's lower quartile keeps a digit
    decimals = int(np.clip(1 - np.floor(np.log10(spread)), 0, 8)) if spread and (values % 1).any() else 0

    def cell(part: Array) -> str:
        quartiles = (f"{one:z,.{decimals}f}" for one in np.quantile(part, [0.25, 0.5, 0.75])) if len(part) else None
        return "{1} ({0} to {2})".format(*quartiles) if quartiles else "–"

    return [[variable.title, cell(values), *(cell(values[y == one]) for one in range(classes))]], compare_measurement(
        values, y
    )


def _category(variable: Variable, values: Array, y: Array, classes: int) -> tuple[list[list[str]], Comparison]:
    counts = counts_by_class(values, y, len(variable.levels), classes)
    shown = np.column_stack([counts.sum(axis=1), counts])
    lines = [
        [
            f"{variable.label}: {level.label}",
            *(f"{n:,} ({n / max(total, 1):.1%})" for n, total in zip(row, shown.sum(axis=0), strict=True)),
        ]
        for level, row in zip(variable.levels, shown, strict=True)
    ]
    comparison = compare_counts(counts)
    if [level.label for level in variable.levels] == ["no", "yes"]:
        return lines[1:], comparison
    # The difference stands on the first row, so with two levels it takes the first's sign.
    if len(recorded := np.flatnonzero(counts.sum(axis=1))) == 2:
        lines, comparison = [lines[at] for at in recorded], replace(comparison, standardised=-comparison.standardised)
    return lines or [[variable.label, *["–"] * (classes + 1)]], comparison


def correlations(cohort: Cohort, most: int = 30) -> tuple[list[Variable], Array]:
    """Spearman's correlations among the ordered predictors; of many, those with the strongest partners."""
    variables = [one for one in cohort.state.predictors if one.kind != "nominal"][:300]
    every = int(cohort.analysed.sum()) // _MOST_ROWS_CORRELATED + 1
    ranks = pd.DataFrame({at: cohort.recorded(one.name)[::every] for at, one in enumerate(variables)}).rank()
    matrix = ranks.corr(min_periods=10).to_numpy()
    kept = np.sort(
        np.argsort(-np.nan_to_num(np.abs(matrix - np.eye(len(matrix)))).max(axis=0, initial=0), kind="stable")[:most]
    )
    return [variables[at] for at in kept], matrix[np.ix_(kept, kept)]


def blank_map(cohort: Cohort, most: int = 40, stretches: int = 100) -> tuple[list[Variable], Array, Array]:
    """The predictors with most blanks, their share of blanks in each stretch of rows, and each stretch's first row."""
    rows = np.flatnonzero(cohort.analysed)
    starts = np.unique(np.linspace(0, len(rows), stretches, endpoint=False).astype(int))
    sizes = np.diff(np.r_[starts, len(rows)])
    shares = [
        (one, np.add.reduceat(np.isnan(cohort.values(one.name)), starts, dtype=int) / sizes)
        for one in cohort.state.predictors
    ]
    shares = sorted((item for item in shares if item[1].any()), key=lambda item: -item[1].mean())[:most]
    return [one for one, _ in shares], np.array([share for _, share in shares]), rows[starts] + 1
