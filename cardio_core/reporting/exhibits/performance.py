"""Exhibits about how well models tell patients apart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cardio_core.cohort.summary import p_text
from cardio_core.reporting.exhibits import Exhibit, left_out
from cardio_core.reporting.plots import charts, style
from cardio_core.reporting.plots import performance as plots
from cardio_core.reporting.plots.performance import Series
from cardio_core.scores.comparison import Comparator
from cardio_core.statistics.calibration import intercept, observed_over_expected, slope
from cardio_core.statistics.comparison import compare
from cardio_core.statistics.intervals import auc_estimate
from cardio_core.statistics.metrics import Evidence, assess, per_class
from cardio_core.statistics.optimism import MEASURES
from cardio_core.statistics.predictions import Predictions
from cardio_core.validation.results import RunSummary

# key: heading, format
METRICS = {
    "auc": ("AUC", ".3f"),
    "harrell_c": ("Harrell's C", ".3f"),
    "uno_c": ("Uno's C", ".3f"),
    "pr_auc": ("PR-AUC", ".3f"),
    "brier": ("Brier", ".4f"),
    "scaled_brier": ("Scaled Brier", ".1%"),
    "log_loss": ("Log loss", ".3f"),
    "sensitivity": ("Sensitivity", ".1%"),
    "specificity": ("Specificity", ".1%"),
    "precision": ("PPV", ".1%"),
    "npv": ("NPV", ".1%"),
    "f1": ("F1", ".3f"),
    "balanced_accuracy": ("Balanced accuracy", ".1%"),
    "mcc": ("Matthews", ".3f"),
    **{
        f"{how}_{key}": (f"{how.title()} {word}", ".1%")
        for how in ("macro", "weighted")
        for key, word in (("precision", "precision"), ("recall", "recall"), ("f1", "F1"))
    },
    "accuracy": ("Accuracy", ".1%"),
}
_HEADLINE = ("auc", "pr_auc", "brier", "log_loss", "sensitivity", "specificity", "precision", "npv", "f1", "accuracy")
_OVER_TIME = (
    "auc",
    "harrell_c",
    "uno_c",
    "brier",
    "scaled_brier",
    "log_loss",
    "sensitivity",
    "specificity",
    "precision",
    "npv",
)
_IN_A_PAPER = {*_OVER_TIME, "balanced_accuracy", "accuracy", "macro_f1"} - {"log_loss"}
_ALWAYS = {"Harrell's C", "Model", "AUC", "95% CI", "Patients", "Why it failed"}
_BRIEF = _ALWAYS | {"PR-AUC", "Brier", "Log loss", "Sensitivity", "Specificity", "Balanced accuracy", "Variables"}
_BRIEF_PAPERS = _ALWAYS | {
    "Accuracy",
    "Majority class",
    "Macro precision",
    "Macro recall",
    "Macro F1",
    "Fit (s)",
}
_CALIBRATION = {
    "Calibration slope": slope,
    "Calibration intercept": intercept,
    "Observed / expected": observed_over_expected,
}
_MOST_COMPARED = 30


def ranked(evidence: Evidence) -> list[str]:
    return sorted(evidence.labels, key=lambda name: -evidence.assessment.performance[name].metrics["auc"].value)


def shown_with(evidence: Evidence, name: str) -> list[str]:
    """The chosen model and as many of the best as one plot can hold."""
    return list(dict.fromkeys([name, *ranked(evidence)]))[:7]


def series_of(evidence: Evidence, names: Sequence[str], event: int = 1, ranking: bool = False) -> list[Series]:
    sample = evidence.predictions.ranking if ranking else evidence.predictions.sample
    return [Series(evidence.labels[name], style.colour_of(name), sample(name, event)) for name in names]


def score_series(comparators: Sequence[Comparator], risks: bool = False) -> list[Series]:
    samples = (
        (one.score.label, colour, one.risks if risks else one.ranks)
        for one, colour in zip(comparators, style.SERIES[6:], strict=False)
    )
    return [Series(label, colour, sample, is_score=True) for label, colour, sample in samples if sample]


def _keys(evidence: Evidence, papers: bool) -> list[str]:
    target, measured = evidence.predictions.target, next(iter(evidence.assessment.performance.values())).metrics
    keys = [key for key in METRICS if key in measured]
    if not target.kind.has_event:
        return keys
    if target.horizon:
        return [key for key in keys if key in _OVER_TIME]
    return [key for key in keys if key in _HEADLINE or (papers and not key.startswith("weighted"))]


def metrics_table(
    evidence: Evidence, summary: RunSummary | None = None, comparators: Sequence[Comparator] = (), brief: bool = False
) -> Exhibit:
    """A `brief` one fits the width of a printed page."""
    papers, rows = summary is not None and summary.recipe.decision == "most-likely", []
    for name in ranked(evidence):
        performance = evidence.assessment.performance[name]
        auc = performance.metrics["auc"]
        row: dict[str, object] = {
            "Model": evidence.labels[name],
            "AUC": auc.value,
            "95% CI": f"{auc.low:.3f} to {auc.high:.3f}",
        }
        row |= {METRICS[key][0]: performance.metrics[key].value for key in _keys(evidence, papers)}
        row |= {"Majority class": performance.majority, "Patients": performance.patients}
        rows.append(
            row | ({"Variables": len(summary.variables(name)), "Fit (s)": summary.fit_seconds(name)} if summary else {})
        )
    for one in comparators:
        rows.append(
            {
                "Model": one.score.label,
                "AUC": one.auc.value,
                "95% CI": f"{one.auc.low:.3f} to {one.auc.high:.3f}",
                "Patients": one.patients,
            }
        )
    if summary and summary.failures:
        rows += [
            {"Model": summary.cells[name].label, "Why it failed": reason} for name, reason in summary.failures.items()
        ]
    formats = dict(METRICS.values()) | {
        "Majority class": ".1%",
        "Patients": ",.0f",
        "Variables": ".0f",
        "Fit (s)": ".2f",
    }
    target, rule = evidence.predictions.target, _rule(evidence, papers)
    caption = f"From {evidence.design}. {rule}"
    table = pd.DataFrame(rows)
    if target.horizon:
        table = table.drop(columns="Majority class")
        caption = f"From {evidence.design}, at {target.horizon:g} days and allowing for censoring. {rule}"
    elif papers or not brief:
        caption += " Beside accuracy is that of always naming the majority class."
    if brief:
        table = table[[name for name in table if name in (_BRIEF_PAPERS if papers else _BRIEF)]]
        if table["Patients"].nunique() == 1:
            caption += f" Each scored {table.pop('Patients').max():,.0f} patients."
    title = "Performance in this file" if evidence.seen else "Performance in patients not trained on"
    return Exhibit(title, caption, table=table, formats=formats)


def _rule(evidence: Evidence, papers: bool) -> str:
    if papers:
        return "Each patient is assigned to their most likely class before calibration."
    if evidence.predictions.target.kind.has_event:
        return "Sensitivity and the like are for flagging a risk above the training patients' average."
    return "Each patient is assigned to the class whose risk most exceeds its training rate."


def performance_table(evidence: Evidence, names: Sequence[str], papers: bool = False) -> Exhibit:
    """A paper's: discrimination, accuracy and calibration, with intervals."""
    held, target = evidence.predictions, evidence.predictions.target
    keys = [
        key
        for key in _keys(evidence, False)
        if key in _IN_A_PAPER and not (key == "accuracy" and target.kind.has_event)
    ]
    columns = {}
    for name in names:
        metrics = evidence.assessment.performance[name].metrics
        own = {METRICS[key][0]: metrics[key].text(METRICS[key][1]) for key in keys}
        measures = _CALIBRATION.items() if target.kind.has_event else ()
        columns[evidence.labels[name]] = own | {title: one(held.sample(name)).text("z.2f") for title, one in measures}
    at = f", at {target.horizon:g} days and allowing for censoring" if target.horizon else ""
    weighted = f" Weighted to a population rate of {target.rates[1]:.1%}." if target.prevalence_weighted else ""
    caption = f"With 95% CIs, from {evidence.design}{at}.{weighted} {_rule(evidence, papers)}"
    return Exhibit("Performance", caption, table=pd.DataFrame(columns).reset_index(names="Measure"))


def optimism_table(summary: RunSummary, name: str) -> Exhibit:
    rows = [
        (MEASURES[key], *(format(value, "z.4f" if key == "brier" else "z.3f") for _, value in one))
        for key, one in summary.optimism[name].items()
    ]
    caption = (
        f"From {summary.recipe.validation.describe()}, with every step repeated in each. The correction is too small "
        "for a model that fits its own patients closely, as a forest does; out-of-bag figures err the other way."
    )
    table = pd.DataFrame(rows, columns=["Measure", "Apparent", "Optimism", "Corrected"])
    return Exhibit("Bootstrap correction for optimism", caption, table=table)


def class_curves(evidence: Evidence, name: str) -> Exhibit:
    held = evidence.predictions
    series = [
        Series(label, style.SERIES[at % len(style.SERIES)], held.ranking(name, at))
        for at, label in enumerate(held.target.classes)
        if (held.seen == at).any()
    ]
    return Exhibit("Discrimination", "ROC curves of each class against the rest.", plots.roc(series))


def intervals_table(evidence: Evidence, names: Sequence[str], papers: bool = False) -> Exhibit:
    keys = _keys(evidence, papers)
    table = pd.DataFrame({"Metric": [METRICS[key][0] for key in keys]})
    for name in names:
        table[evidence.labels[name]] = [
            evidence.assessment.performance[name].metrics[key].text(METRICS[key][1]) for key in keys
        ]
    return Exhibit(
        "Metrics with 95% intervals",
        "They are widened for models that vary between folds." if evidence.predictions.cross_validated else "",
        table=table,
    )


def by_horizon(predictions: Sequence[Predictions], name: str) -> Exhibit:
    rows = []
    for held in predictions:
        metrics, sample = assess(held, [name]).performance[name].metrics, held.sample(name)
        figures = [metrics[key].text(METRICS[key][1]) for key in ("auc", "scaled_brier")]
        rows.append(
            (f"{held.target.horizon:g}", f"{sample.rate:.1%}", *figures, observed_over_expected(sample).text(".2f"))
        )
    table = pd.DataFrame(rows, columns=["Days", "Observed risk", "AUC", "Scaled Brier", "Observed / expected"])
    return Exhibit("Performance at each time", "One model gives the risks at every time.", table=table)


def differences(evidence: Evidence, name: str) -> Exhibit:
    rows = []
    for other in [one for one in ranked(evidence) if one != name][:_MOST_COMPARED]:
        lead = compare(evidence.predictions, name, other)
        words = ("Worse" if lead.estimate.value > 0 else "Better") if lead.clear else "Cannot be told apart"
        rows.append((evidence.labels[other], words, lead.estimate.text("+z.3f"), p_text(lead.p), lead.patients))
    table = pd.DataFrame(rows, columns=["Other model", "The other is", "Lead in AUC", "p", "Patients"])
    caption = (
        f"On the same patients, {(table['The other is'] == 'Cannot be told apart').sum()} "
        f"of {len(rows)} cannot be told apart from it by AUC.{left_out(len(rows), len(evidence.labels) - 1, 'best')}"
    )
    return Exhibit(f"{evidence.labels[name]} against each other model", caption, table=table, formats={"Patients": ","})


def auc_forest(evidence: Evidence) -> Exhibit:
    names = ranked(evidence)[:_MOST_COMPARED]
    estimates = [evidence.assessment.performance[name].metrics["auc"] for name in names]
    figure = charts.forest(
        [evidence.labels[name] for name in names],
        {"": estimates},
        "AUC",
        0.5,
        [[style.colour_of(name) for name in names]],
    )
    return Exhibit(
        "AUC with its 95% interval",
        f"They run from {estimates[-1].value:.2f} to {estimates[0].value:.2f}; 0.5 is "
        f"chance.{left_out(len(names), len(evidence.labels), 'best')}",
        figure,
    )


def roc(series: Sequence[Series]) -> Exhibit:
    return Exhibit(
        "ROC curves", "The nearer a curve comes to the top left, the better it tells patients apart.", plots.roc(series)
    )


def precision_recall(series: Sequence[Series]) -> Exhibit:
    caption = (
        "Precision is the share of flagged patients who had the event; "
        f"flagging at random gives {series[0].sample.rate:.1%}."
    )
    return Exhibit("Precision and recall", caption, plots.precision_recall(series))


def confusion(evidence: Evidence, name: str) -> Exhibit:
    counts, classes = np.array(evidence.assessment.performance[name].confusion), evidence.predictions.target.classes
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    counts = np.diff(np.cumsum(counts).round(), prepend=0).reshape(counts.shape)  # so that estimates still add up
    texts = [[f"{count:,.0f}" for count in row] for row in counts]
    caption = f"{np.trace(counts):,.0f} of {counts.sum():,.0f} patients were put in their true class."
    if len(classes) == 2:
        caption = (
            f"It flags {counts[1, 1]:,.0f} of the {counts[1].sum():,.0f} "
            f"with the event, and {counts[0, 1]:,.0f} without it."
        )
    caption += " These counts are estimates that allow for censoring." if evidence.predictions.target.horizon else ""
    named = ("Not flagged", "Flagged") if len(classes) == 2 else classes
    return Exhibit(
        f"Confusion matrix: {evidence.labels[name]}",
        caption,
        charts.heatmap(shares, classes, named, texts, ("Model", "Truth")),
    )


def by_class(evidence: Evidence, name: str) -> Exhibit:
    counts, classes = np.array(evidence.assessment.performance[name].confusion), evidence.predictions.target.classes
    with np.errstate(all="ignore"):
        rates = dict(zip(("PPV", "Sensitivity", "F1"), per_class(counts), strict=True))
    aucs = [auc_estimate(evidence.predictions.ranking(name, at)).text() for at in range(len(classes))]
    table = pd.DataFrame({"Class": classes, "Patients": counts.sum(axis=1), "AUC": aucs, **rates})
    formats = dict.fromkeys(rates, ".1%") | {"Patients": ",.0f"}
    return Exhibit(
        f"Each class: {evidence.labels[name]}",
        "Each class is set against all the others.",
        table=table,
        formats=formats,
    )


def scores_table(evidence: Evidence, name: str, comparators: Sequence[Comparator], reasons: dict[str, str]) -> Exhibit:
    rows = []
    for one in comparators:
        words = (
            f"The {'model' if one.lead.estimate.value > 0 else 'score'} ranks better."
            if one.lead.clear
            else "Their AUCs cannot be told apart."
        )
        rows.append(
            (
                one.score.label,
                f"{one.patients:,} ({one.events:,})",
                one.auc.text(),
                one.lead.estimate.text("+z.3f"),
                words,
                one.score.built_for,
            )
        )
    rows += [(label, "–", "–", "–", reason, "–") for label, reason in reasons.items()]
    table = pd.DataFrame(
        rows, columns=["Score", "Patients (events)", "AUC", "Model's lead in AUC", "Verdict", "Built for"]
    )
    return Exhibit(
        "Established scores",
        f"Each is compared with {evidence.labels[name]} on the patients who have all its inputs.",
        table=table,
    )
