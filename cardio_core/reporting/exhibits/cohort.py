"""Exhibits about the patients."""

import numpy as np
import pandas as pd

from cardio_core.cohort import summary
from cardio_core.cohort.audit import audit
from cardio_core.cohort.audit.leaks import treatments, treatments_sentence
from cardio_core.cohort.audit.questions import by_kind
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import outcome_names
from cardio_core.cohort.variable import Variable
from cardio_core.errors import counted, listing
from cardio_core.reporting.exhibits import Exhibit, left_out
from cardio_core.reporting.plots import charts
from cardio_core.reporting.plots import cohort as plots

_MOST_OF_A_KIND, _MOST_STEPS = 6, 40


def flow(cohort: Cohort) -> Exhibit:
    stages = cohort.flow()
    caption = f"{stages[-1].patients:,} of the file's {stages[0].patients:,} rows are analysed."
    stages += [stages[0].but(reason="No exclusion applied", removed=0)] if len(stages) == 1 else []
    return Exhibit("Flow of patients", caption, plots.flow_chart(stages))


def table_one(cohort: Cohort, names: list[str] | None = None, title: str = "Patients by outcome") -> Exhibit:
    table = summary.table_one(cohort, names)
    tests = [test for test in table.pop("Test").unique() if test]
    caption = f"Median (quartiles) or n (%) among recorded values. Tests: {'; '.join(tests) or 'none'}."
    if (table["Standardised difference"].isin(["", "–"])).all():
        del table["Standardised difference"]
    else:
        caption += (
            " The standardised difference is the event's group less the rest, and has no sign with over two levels."
        )
    if cohort.state.outcome and cohort.state.outcome.follow_up:
        caption += " Groups are by status at the end of follow-up, whatever its length."
    return Exhibit(title, caption, table=table)


def preparation(cohort: Cohort) -> str:
    """Every step that changed the patients or their values."""
    steps = [step for step in cohort.steps if step.active and not step.only_describes]
    shown = list(dict.fromkeys(f"{cohort.for_export(step.describe())}." for step in steps))
    more = f" There were {len(shown) - _MOST_STEPS} more steps." if len(shown) > _MOST_STEPS else ""
    return f"The file was prepared in these steps. {' '.join(shown[:_MOST_STEPS])}{more}" if shown else ""


def findings(cohort: Cohort, predictors: list[Variable]) -> Exhibit:
    """Many findings of one kind share a row. A message stored by format 1 may quote a cell, so it is not shown."""
    rows = []
    if given := [one.label for one in treatments(predictors)]:
        message = f"{treatments_sentence(given, len(given))} A predictor must be known by {cohort.state.moment}."
        rows.append(("Check", message, "They were offered as predictors."))
    for questions in by_kind(audit(cohort)):
        shown = 1 if len(questions) > _MOST_OF_A_KIND else len(questions)
        others = [cohort.state.variables[one.finding.columns[0]].label for one in questions[shown:]]
        for question in questions[:shown]:
            quotable = question.taken is None or question.taken.answer
            message = question.finding.message if quotable else "Found when the study was made."
            message += f" The same goes for {listing(others, len(others))}." if others else ""
            action = cohort.for_export(question.action or "No change.")
            rows.append((question.finding.severity.capitalize(), cohort.in_labels(message), action))
    table = pd.DataFrame(rows, columns=["Weight", "Finding", "What was done"])
    return Exhibit("Checks of the data", "Open questions first." if rows else "The checks found nothing.", table=table)


def outcome_counts(cohort: Cohort, by: str | None = None) -> Exhibit:
    y, classes = cohort.classes[cohort.analysed].astype(int), outcome_names(cohort)
    if by is None:
        counts = np.bincount(y, minlength=len(classes))
        labels = [f"{name} ({count / len(y):.1%})" for name, count in zip(classes, counts, strict=True)]
        caption = f"Always naming the largest class would be right for {counts.max() / len(y):.1%} of patients."
        return Exhibit("Outcomes", caption, charts.bars(labels, counts.tolist(), "Patients"))
    variable = cohort.state.variable(by)
    place, names = summary.banded(variable, cohort.recorded(by))
    counts = summary.counts_by_class(place, y, len(names), len(classes))
    present = np.flatnonzero(counts.sum(axis=1))
    series = {name: counts[present, at] for at, name in enumerate(classes)}
    groups, caption = [names[at] for at in present], "Patients with each outcome."
    if len(classes) == 2:
        rates = counts[present, 1] / counts[present].sum(axis=1)
        caption = (
            f'The event rate runs from {rates.min():.1%} ("{groups[rates.argmin()]}") '
            f'to {rates.max():.1%} ("{groups[rates.argmax()]}").'
        )
    return Exhibit(f"Outcomes by {variable.label}", caption, charts.grouped_bars(groups, series, "Patients"))


def distribution(cohort: Cohort, name: str) -> Exhibit:
    variable, values = cohort.state.variable(name), cohort.recorded(name)
    y, classes, known = cohort.classes[cohort.analysed].astype(int), outcome_names(cohort), ~np.isnan(values)
    if variable.categorical:
        counts = summary.counts_by_class(values[known], y[known], len(variable.levels), len(classes))
        shares = dict(zip(classes, (counts / np.maximum(counts.sum(axis=0), 1)).T, strict=True))
        figure = charts.grouped_bars([level.label for level in variable.levels], shares, "Share of each outcome", ".0%")
    else:
        figure = plots.distributions(variable, values, y, classes)
    absent = "blank or not applicable" if cohort.state.stand_ins_behind(name) else "blank"
    count = counted(int((~known).sum()), "patient")
    caption = f"The less the outcomes overlap, the more it tells. It is {absent} for {count}."
    return Exhibit(f"{variable.label} within each outcome", caption, figure)


def correlations(cohort: Cohort) -> Exhibit | None:
    variables, matrix = summary.correlations(cohort)
    if len(variables) < 2:
        return None
    labels = [variable.label for variable in variables]
    first, second = np.unravel_index(np.nan_to_num(np.abs(matrix - np.eye(len(matrix)))).argmax(), matrix.shape)
    caption = (
        f"Spearman's correlations. The closest pair is {labels[first]} "
        f"and {labels[second]} ({matrix[first, second]:.2f})."
    )
    caption += left_out(
        len(variables), sum(one.kind != "nominal" for one in cohort.state.predictors), "most correlated"
    )
    return Exhibit("Correlations", caption, charts.heatmap(matrix.round(2), labels, labels, limits=(-1, 1)))


def blanks(cohort: Cohort) -> Exhibit | None:
    variables, shares, first_rows = summary.blank_map(cohort)
    if not variables:
        return None
    caption = f"Darker stretches of the file have more blanks. {variables[0].label} has most ({shares[0].mean():.0%})."
    with_blanks = sum(bool(np.isnan(cohort.values(one.name)).any()) for one in cohort.state.predictors)
    return Exhibit(
        "Map of blanks",
        caption + left_out(len(variables), with_blanks, "blankest"),
        plots.blanks(variables, shares, first_rows),
    )
