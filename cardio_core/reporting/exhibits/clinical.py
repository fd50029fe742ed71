"""Exhibits about whether risks are right, and what acting on them would do."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cardio_core.cohort.dataset import Target
from cardio_core.cohort.summary import p_words
from cardio_core.reporting.exhibits import Exhibit, of_class
from cardio_core.reporting.exhibits.performance import series_of
from cardio_core.reporting.plots import charts, style
from cardio_core.reporting.plots import performance as plots
from cardio_core.reporting.plots.performance import Series
from cardio_core.risk.card import Profile
from cardio_core.risk.model import RiskModel
from cardio_core.statistics.calibration import intercept, observed_over_expected, slope, smooth
from cardio_core.statistics.intervals import auc_estimate
from cardio_core.statistics.metrics import Evidence
from cardio_core.statistics.odds import OddsRatios
from cardio_core.statistics.subgroups import subgroups
from cardio_core.statistics.usefulness import (
    Group,
    Thresholds,
    agreement_groups,
    group_names,
    group_spans,
    groups_between,
)

# A benefit is claimed only at thresholds that this many patients reach.
_FEWEST_FLAGGED = 10


def calibration(
    evidence: Evidence, names: Sequence[str], event: int = 1, before: bool = False, scores: Sequence[Series] = ()
) -> list[Exhibit]:
    """With `before`, the first model is also shown as it was before recalibration."""
    series = [*series_of(evidence, names, event), *scores]
    if before:
        series.insert(
            1,
            Series(
                f"{series[0].label}, before recalibration",
                series[0].colour,
                evidence.predictions.sample(names[0], event, evidence.predictions.raw[names[0]]),
            ),
        )
    curves = [(one, smooth(one.sample)) for one in series]
    measures = (intercept, slope, observed_over_expected)
    rows = [
        (one.label, *(measure(one.sample).text(".2f") for measure in measures), curve.ici.text(".1%"))
        for one, curve in curves
    ]
    table = pd.DataFrame(rows, columns=["Model", "Intercept", "Slope", "Observed / expected", "ICI"])
    caption = (
        f"{of_class(evidence.predictions.target, event)}On the diagonal, risks match what happened. "
        f"{series[0].label} is off by {100 * curves[0][1].ici.value:.1f} points on average."
    )
    ideal = "Ideally 0, 1, 1 and 0%. The ICI is the mean gap between a risk and the rate observed at that risk."
    return [
        Exhibit("Calibration", caption, plots.calibration(curves)),
        Exhibit("Calibration in figures", ideal, table=table),
    ]


def class_calibration(evidence: Evidence, name: str) -> Exhibit:
    held = evidence.predictions
    samples = {label: held.sample(name, at) for at, label in enumerate(held.target.classes)}
    rows = [
        (label, one.expected, one.rate, slope(one).text(".2f")) for label, one in samples.items() if one.event.any()
    ]
    return Exhibit(
        "Calibration of each class",
        "Each class is set against all the others. A slope below 1 means that its probabilities are too extreme.",
        table=pd.DataFrame(rows, columns=["Class", "Mean predicted", "Observed", "Slope (95% CI)"]),
        formats={"Mean predicted": ".1%", "Observed": ".1%"},
    )


def decision_curves(series: Sequence[Series]) -> Exhibit:
    sample = series[0].sample
    own, grid = Thresholds(sample), np.arange(1, 91) / 100
    better = own.net_benefit(grid) > np.maximum(own.treat_all(grid), 0) + 1e-9
    better &= grid <= pd.Series(sample.risk).groupby(sample.patients).max().nlargest(_FEWEST_FLAGGED).min()
    runs = np.split(grid, np.flatnonzero(np.diff(better)) + 1)[int(not better[0]) :: 2]
    low, high = max(runs, key=len)[[0, -1]] if runs else (0, 0)
    span = f"at thresholds from {low:.0%} to {high:.0%}" if runs else "at no threshold"
    span = f"only at a threshold of {low:.0%}" if runs and low == high else span
    return Exhibit(
        "Decision curves",
        f"{series[0].label} had a higher net benefit than treating all or none {span}.",
        plots.decision_curves(series, high),
    )


def weighting(target: Target) -> str:
    """Why a rate is not its count of events over its patients, if it is not."""
    ways = ["allow for censoring"] if target.horizon else []
    ways += [f"are weighted to a population rate of {target.rates[1]:.1%}"] if target.prevalence_weighted else []
    return f"Observed rates {' and '.join(ways)}; counts are as seen." if ways else ""


def _groups_table(names: Sequence[str], groups: Sequence[Group]) -> pd.DataFrame:
    rows = [
        (name, f"{one.patients:,}", f"{one.events:,}", one.observed.text(".1%"))
        for name, one in zip(names, groups, strict=True)
    ]
    return pd.DataFrame(rows, columns=["Group", "Patients", "Events", "Observed rate"])


def risk_groups(evidence: Evidence, name: str, limits: Sequence[float], event: int = 1) -> list[Exhibit]:
    held = evidence.predictions.once
    sample = held.sample(name, event)
    names = [f"{word}: {span}" for word, span in zip(group_names(limits), group_spans(limits), strict=True)]
    thresholds, rows = Thresholds(sample), []
    for limit in limits:
        (caught, false), rate = np.array(thresholds.flagged(limit)), thresholds.rate
        counts, totals = (
            [caught, 1 - rate - false, caught, 1 - rate - false],
            [rate, 1 - rate, caught + false, 1 - caught - false],
        )
        rows.append(
            (
                f"{100 * limit:.6g}%",
                *(n / total if total > 1e-9 else np.nan for n, total in zip(counts, totals, strict=True)),
            )
        )
    measures = ["Sensitivity", "Specificity", "PPV", "NPV"]
    repeated = " Each patient counts the first time they were held out." if evidence.predictions.repeats > 1 else ""
    caption = (
        f"{of_class(held.target, event)}By held-out risk, with 95% CIs.{repeated} {weighting(held.target)}".strip()
    )
    return [
        Exhibit("Risk groups", caption, table=_groups_table(names, groups_between(sample, limits))),
        Exhibit(
            "Accuracy at each cut-off",
            f"{of_class(held.target, event)}For flagging a risk at or above the cut-off. "
            f"{weighting(held.target)}".strip(),
            table=pd.DataFrame(rows, columns=["Cut-off", *measures]),
            formats=dict.fromkeys(measures, ".1%"),
        ),
    ]


def two_models(evidence: Evidence, first: str, second: str) -> Exhibit:
    groups = agreement_groups(evidence.predictions, first, second)
    caption = f"{evidence.labels[first]} and {evidence.labels[second]} each flag patients on their own."
    return Exhibit("Two models together", caption, table=_groups_table([group.name for group in groups], groups))


def subgroup_exhibits(evidence: Evidence, name: str, columns: Sequence[str], event: int = 1) -> list[Exhibit]:
    groups = [group for column in columns for group in subgroups(evidence, name, column, event)]
    labels = [f"{one.variable}: {one.level}" for one in groups]
    target, overall = evidence.predictions.target, auc_estimate(evidence.predictions.ranking(name, event)).value
    counted = [f"{label} ({one.events:,}/{one.patients:,})" for label, one in zip(labels, groups, strict=True)]
    figure = charts.forest(counted, {"": [one.auc for one in groups]}, "AUC", overall, [style.colour_of(name)])
    rows = [
        (label, f"{one.patients:,}", f"{one.events:,}", one.auc.text(), one.observed_over_expected.text(".2f"))
        for label, one in zip(labels, groups, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["Subgroup", "Patients", "Events", "AUC", "Observed / expected"])
    caption = (
        f"{of_class(target, event)}Events and patients are in brackets, and the dotted line is all patients "
        f"({overall:.3f}). An AUC is lower within bands of a strong predictor."
    )
    return [
        Exhibit("AUC in subgroups", caption, figure),
        Exhibit(
            "Subgroups in figures",
            f"{of_class(target, event)}With 95% CIs. Above 1, risks in that group were too low. "
            f"{weighting(target)}".strip(),
            table=table,
        ),
    ]


def _steadiness(tests: dict[str, tuple[float, float]]) -> str:
    """The check of proportional hazards, at a level that allows for the number of variables."""
    drifting = [
        f"{label} {'grows' if way > 0 else 'fades'} with time (p {p_words(p)})"
        for label, (p, way) in tests.items()
        if p < 0.05 / len(tests)
    ]
    if not drifting:
        return " No effect changes clearly over follow-up, so one hazard ratio describes each."
    return f" The effect of {'; that of '.join(drifting)}. Such a hazard ratio is an average over follow-up."


def odds_exhibits(odds: OddsRatios, selected: bool, target: Target, event: int) -> list[Exhibit]:
    labels = [f"{row.variable.label}, {row.contrast}" for row in odds.rows]
    series = {"Crude": [row.crude for row in odds.rows], "Adjusted": [row.adjusted for row in odds.rows]}
    table = pd.DataFrame(
        {"Variable": labels}
        | {f"{kind} {odds.measure.lower()}": [one.text(".2f") for one in column] for kind, column in series.items()}
    )
    caption = of_class(target, event)
    caption += "From unpenalised regression, which is not the risk model. Each is adjusted for the others shown."
    caption += f" Missing values were imputed {odds.imputations} times, and pooled by Rubin's rules." * (
        odds.imputations > 1
    )
    if odds.capped:
        counts = ", ".join(f"{label} ({count:,})" for label, count in odds.capped.items())
        caption += f" Values very far from the rest were capped at the 1st or 99th percentile: {counts}."
    caption += " These variables were selected on the same patients, so the intervals are optimistic." * selected
    caption += " A dash cannot be estimated, as when a level or its reference has no events." * any(
        np.isnan(one.value) for column in series.values() for one in column
    )
    caption += _steadiness(odds.steady) if odds.steady else ""
    figure = charts.forest(labels, series, odds.measure, 1, [style.GREY, style.BLUE], log=True)
    return [
        Exhibit(f"{odds.measure}s", caption, figure),
        Exhibit(f"{odds.measure}s with 95% CIs", caption, table=table),
    ]


def _compared(old: Profile, new: Profile) -> tuple[str, str, float, float]:
    """Both in words, their difference, and its variance. Where a long tail sets the SD, by medians and quartiles."""
    both = old, new
    widths = [float(np.ptp(one.quartiles or 0)) / 1.349 for one in both]
    if all(widths) and any(one.spread > 2 * width for one, width in zip(both, widths, strict=True)):
        before, after = ("{:,.9g} ({:,.9g} to {:,.9g})".format(one.median, *one.quartiles) for one in both)
        return before, after, new.median - old.median, float(np.mean(np.square(widths)))
    before, after = (f"{one.mean:,.9g} ({float(f'{one.spread:.3g}'):,.9g})" for one in both)
    return before, after, new.mean - old.mean, (old.spread**2 + new.spread**2) / 2


def case_mix(model: RiskModel, profiles: dict[str, Profile]) -> Exhibit:
    rows = []
    for field in model.fields:
        old, new = model.profiles[field.name], profiles[field.name]
        if field.categorical:
            pairs = list(zip(field.levels, old.shares, new.shares, strict=True))[len(field.levels) == 2 :]
            lines = [
                (f"{field.label}: {level.label}", f"{a:.1%}", f"{b:.1%}", b - a, (a * (1 - a) + b * (1 - b)) / 2)
                for level, a, b in pairs
            ]
        else:
            lines = [(field.title, *_compared(old, new))]
        for label, before, after, gap, variance in lines:
            shift = gap / np.sqrt(variance) if variance and new.blank < 1 else np.nan
            rows.append((label, before, after if new.blank < 1 else "–", shift, old.blank, new.blank))
    table = pd.DataFrame(
        rows, columns=["Variable", "Training", "This file", "Standardised shift", "Missing in training", "Missing here"]
    )
    caption = (
        "Mean (SD) or share; if skewed, median (quartiles), with the SD that those imply. "
        f"{(table['Standardised shift'].abs() > 0.2).sum()} of {len(table)} differ by more than 0.2 SD."
    )
    return Exhibit(
        "Shift in case mix",
        caption,
        table=table,
        formats={"Standardised shift": "+.2f", "Missing in training": ".0%", "Missing here": ".0%"},
    )
