"""Exhibits about the patients."""

import numpy as np
import pandas as pd

from cardio_core.cohort import summary
from cardio_core.cohort.audit import Entry
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import outcome_names
from cardio_core.exhibits import Exhibit
from cardio_core.plots import charts
from cardio_core.plots import cohort as plots


def flow(cohort: Cohort) -> Exhibit:
    stages = cohort.flow()
    caption = f"{stages[-1].patients:,} of the file's {stages[0].patients:,} rows are analysed."
    return Exhibit("Flow of patients", caption, plots.flow_chart(stages))


def table_one(cohort: Cohort) -> Exhibit:
    caption = (
        "Median (quartiles) or n (%) among recorded values. "
        "The standardised difference is the event's group less the rest."
    )
    return Exhibit("Patients by outcome", caption, table=summary.table_one(cohort))


def findings(entries: list[Entry]) -> Exhibit:
    rows = [
        (entry.finding.severity.capitalize(), entry.finding.message, entry.action or "No change.") for entry in entries
    ]
    table = pd.DataFrame(rows, columns=["Weight", "Finding", "What was done"])
    return Exhibit("Checks of the data", "Worst first." if rows else "The checks found nothing.", table=table)


def outcome_counts(cohort: Cohort, by: str | None = None) -> Exhibit:
    y, classes = cohort.classes[cohort.analysed].astype(int), outcome_names(cohort)
    if by is None:
        counts = np.bincount(y, minlength=len(classes))
        labels = [f"{name} ({count / len(y):.1%})" for name, count in zip(classes, counts, strict=True)]
        caption = f"Always naming the largest class would be right for {counts.max() / len(y):.1%} of patients."
        return Exhibit("Outcomes", caption, charts.bars(labels, counts.tolist(), "Patients"))
    variable = cohort.state.variable(by)
    place, names = summary.banded(variable, cohort.values(by))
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
    variable, values = cohort.state.variable(name), cohort.values(name)
    y, classes, known = cohort.classes[cohort.analysed].astype(int), outcome_names(cohort), ~np.isnan(values)
    if variable.categorical:
        counts = summary.counts_by_class(values[known], y[known], len(variable.levels), len(classes))
        shares = dict(zip(classes, (counts / np.maximum(counts.sum(axis=0), 1)).T, strict=True))
        figure = charts.grouped_bars([level.label for level in variable.levels], shares, "Share of each outcome", ".0%")
    else:
        figure = plots.distributions(variable, values, y, classes)
    caption = f"The less the outcomes overlap, the more it tells. It is blank for {(~known).sum():,} patients."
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
    return Exhibit("Correlations", caption, charts.heatmap(matrix.round(2), labels, labels, limits=(-1, 1)))


def blanks(cohort: Cohort) -> Exhibit | None:
    variables, shares, first_rows = summary.blank_map(cohort)
    if not variables:
        return None
    caption = f"Darker stretches of the file have more blanks. {variables[0].label} has most ({shares[0].mean():.0%})."
    return Exhibit("Map of blanks", caption, plots.blanks(variables, shares, first_rows))
