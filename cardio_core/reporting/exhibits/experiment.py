"""Exhibits that set a run's cells, or several runs, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cardio_core.cohort.cohort import Cohort
from cardio_core.errors import listing
from cardio_core.events import FoldAuc
from cardio_core.models import MODELS
from cardio_core.outcomes import OutcomeKind
from cardio_core.recipe import Recipe
from cardio_core.reporting.exhibits import Exhibit, left_out
from cardio_core.reporting.exhibits.performance import METRICS
from cardio_core.reporting.plots import charts, style
from cardio_core.sampling import SAMPLERS
from cardio_core.validation.results import Figures, LeakageCheck, RunSummary

_LEAST_LEAK = 0.01
_MOST_LEAKS_DRAWN = 24

_AS_ON_RECIPE = {"force_in": '"Always include"', "force_out": '"Never include"'}


def grid(recipe: Recipe, kind: OutcomeKind, values: Mapping[str, float]) -> pd.DataFrame:
    """A column for each model, and a row for each way of selecting and sampling."""
    cells: dict[str, dict[str, float]] = {}
    for cell in (cell for cell in recipe.cells if not MODELS[cell.model].projected):
        cells.setdefault(cell.labelled(kind).label.partition(" · ")[0], {})[
            cell.label.partition(" · ")[2] or "This recipe"
        ] = values.get(cell.name, np.nan)
    return pd.DataFrame(cells)


def _heatmap(table: pd.DataFrame, form: str) -> object:
    shades = table.to_numpy()
    limits = (np.nanmin(shades), np.nanmax(shades) + 1e-9) if np.isfinite(shades).any() else (0, 1)
    texts = [["" if np.isnan(value) else format(value, form) for value in row] for row in shades]
    return charts.heatmap((shades - limits[0]) / (limits[1] - limits[0]), list(table.index), list(table.columns), texts)


def live(recipe: Recipe, kind: OutcomeKind, scored: Sequence[FoldAuc]) -> list[Exhibit]:
    by_name: dict[str, dict[int, float]] = {}
    for event in scored:
        by_name.setdefault(event.candidate, {})[event.fold] = event.auc
    means = {name: float(np.mean(list(folds.values()))) for name, folds in by_name.items()}
    rows = [
        (cell.labelled(kind).label, means.get(cell.name, np.nan), len(by_name.get(cell.name, ())))
        for cell in recipe.suited_to(kind).candidates()
    ]
    caption = "Mean held-out AUC of the folds finished so far."
    table = Exhibit(
        "Results so far", caption, table=pd.DataFrame(rows, columns=["Model", "AUC", "Folds"]), formats={"AUC": ".3f"}
    )
    return (
        [Exhibit("The grid so far", caption, _heatmap(grid(recipe, kind, means), ".3f")), table]
        if recipe.is_experiment
        else [table]
    )


def grid_exhibits(summary: RunSummary, key: str = "auc") -> list[Exhibit]:
    (title, form), performance = METRICS[key], summary.assessment.performance
    table = grid(
        summary.recipe, summary.target.kind, {name: one.metrics[key].value for name, one in performance.items()}
    )
    times = grid(summary.recipe, summary.target.kind, {name: summary.fit_seconds(name) for name in performance})
    colours = [style.colour_of(model) for model in summary.recipe.models if not MODELS[model].projected]

    def bars(values: pd.DataFrame, label: str, form: str) -> object:
        return charts.grouped_bars(
            list(values.index), {str(name): one.to_numpy() for name, one in values.items()}, label, form, colours
        )

    caption = "Every cell was validated on the same folds."
    return [
        Exhibit(f"{title} of each cell", f"{caption} Darker is higher.", _heatmap(table, form)),
        Exhibit(f"{title} by model", caption, bars(table, title, form)),
        Exhibit("Time to fit", "Mean seconds for one fit on one processor.", bars(times, "Seconds", "")),
    ]


def class_counts(summary: RunSummary, name: str) -> Exhibit:
    def counts(values: Sequence[int]) -> str:
        return " / ".join(f"{value:,}" for value in values)

    rows = [
        (label, counts(f.training), counts(f.fits[name].classes), counts(f.held_out))
        for label, f in zip(summary.fold_labels, summary.folds[:50], strict=False)
    ]
    table = pd.DataFrame(rows, columns=["Split", "Training", "After sampling", "Held out"])
    caption = (
        f"Counts of {' / '.join(summary.target.classes)}, with {SAMPLERS[summary.cells[name].sampler].label}. "
        f"Held-out rows are never sampled.{left_out(len(rows), len(summary.folds))}"
    )
    if summary.recipe.validation.scheme == "bootstrap":
        caption += " Each patient is scored in at most three of the resamples that left them out."
    return Exhibit("Classes in each split", caption, table=table)


def runs_side_by_side(summaries: Mapping[str, RunSummary], share_folds: bool) -> Exhibit:
    rows = [
        (
            title,
            one.target.name,
            one.cells[name].label,
            performance.patients,
            *(performance.metrics[key].text(METRICS[key][1]) for key in ("auc", "log_loss")),
        )
        for title, one in summaries.items()
        for name, performance in one.assessment.performance.items()
    ]
    table = pd.DataFrame(rows, columns=["Run", "Outcome", "Model", "Patients", "AUC", "Log loss"])
    same = share_folds and table["Patients"].nunique() == 1
    return Exhibit(
        "Runs side by side",
        "They share their patients and folds." if same else "They differ in their patients or folds.",
        table=table,
    )


def how_runs_differ(first: RunSummary, second: RunSummary, cohort: Cohort) -> str:
    def flat(fields: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in fields.items():
            found |= flat(value, f"{prefix}{key} ") if isinstance(value, dict) else {prefix + key: value}
        return found

    def words(value: object) -> str:
        if isinstance(value, tuple):
            return listing(value, 12) or "none"
        return "the default" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    before, after = (flat(one.recipe.model_dump(exclude={"description"})) for one in (first, second))
    changed = [
        f"{_AS_ON_RECIPE.get(key) or key.removeprefix('settings ').removeprefix('preprocessing ').replace('_', ' ')} "
        "from "
        f"{words(before.get(key))} to {words(after.get(key))}"
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    for verb, own, other in (("gained", second, first), ("lost", first, second)):
        if names := [name for name in own.candidates if name not in other.candidates]:
            changed.append(f"the candidate variables {verb} {listing(names, 12)}")
    data = " Their cohorts' steps differ." if first.fingerprint != second.fingerprint else ""
    return cohort.in_labels(f"What changed: {'; '.join(changed)}." if changed else "Their recipes are the same.") + data


def leakage_verdict(check: LeakageCheck) -> str:
    """The most that leaking adds to an AUC, with the real outcomes and with shuffled ones."""

    def effect(honest: dict[str, Figures], leaky: dict[str, Figures]) -> str:
        gains = {label: leaky[label].auc - honest[label].auc for label in honest if label in leaky}
        flattered = {label: gain for label, gain in gains.items() if gain >= _LEAST_LEAK}
        if not flattered:
            return f"raises no AUC by as much as {_LEAST_LEAK}"
        label = max(flattered, key=flattered.__getitem__)
        return f"raises the AUC most for {label}, from {honest[label].auc:.2f} to {leaky[label].auc:.2f}"

    return (
        f"Selecting and sampling before the split {effect(check.honest, check.leaky)}. With outcomes shuffled there "
        "is nothing to find, so an honest AUC differs from 0.5 only by chance; leaking then "
        f"{effect(check.honest_shuffled, check.leaky_shuffled)}."
    )


def leakage(check: LeakageCheck) -> list[Exhibit]:
    parts = {
        "Honest": check.honest,
        "Before the split": check.leaky,
        "Honest, shuffled": check.honest_shuffled,
        "Before the split, shuffled": check.leaky_shuffled,
    }
    labels = list(check.honest)
    aucs, accuracies = (
        {title: [getattr(part.get(label), key, np.nan) for label in labels] for title, part in parts.items()}
        for key in ("auc", "accuracy")
    )
    caption = f"{leakage_verdict(check)} These figures are before calibration."

    def table(title: str, caption: str, figures: dict[str, list[float]], form: str) -> Exhibit:
        return Exhibit(
            title, caption, table=pd.DataFrame({"Model": labels} | figures), formats=dict.fromkeys(parts, form)
        )

    worst = np.argsort(-np.nan_to_num(np.subtract(aucs["Before the split"], aucs["Honest"])), kind="stable")
    drawn = np.sort(worst[:_MOST_LEAKS_DRAWN])
    caption += left_out(len(drawn), len(labels), "most flattered")
    figure = charts.grouped_bars(
        [labels[at] for at in drawn],
        {key: np.take(own, drawn) for key, own in aucs.items()},
        "AUC",
        colours=(style.BLUE, style.RED, style.SKY, style.ORANGE),
    )
    return [
        Exhibit("Leakage check", caption, figure),
        table("Leakage check: AUC", "The figures of the chart.", aucs, ".3f"),
        table("Leakage check: accuracy", "Each patient is put in their most likely class.", accuracies, ".1%"),
    ]
