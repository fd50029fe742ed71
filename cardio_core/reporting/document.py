"""What a report says, in order. It holds summaries, and no patient's row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from cardio_core.errors import InputError
from cardio_core.recipe import selection_label
from cardio_core.reporting.exhibits import (
    Exhibit,
    clinical,
    cohort,
    experiment,
    explanation,
    performance,
    selection,
    survival,
)
from cardio_core.reporting.exhibits import model as model_exhibits
from cardio_core.reporting.exhibits.verdict import verdict
from cardio_core.reporting.methods import intervals, methods
from cardio_core.reporting.take_away import TakeAway
from cardio_core.reporting.tripod import checklist
from cardio_core.risk.card import BIASED, DISCLAIMER
from cardio_core.risk.explanation import explain_cohort
from cardio_core.risk.external import MODEL, External
from cardio_core.risk.model import RiskModel
from cardio_core.scores.comparison import comparators
from cardio_core.scores.mapping import ScoreColumn
from cardio_core.statistics.metrics import Evidence
from cardio_core.statistics.odds import odds_ratios, ratio_name
from cardio_core.statistics.sample_size import sample_size
from cardio_core.statistics.subgroups import usual_subgroups
from cardio_core.validation.results import LeakageCheck

if TYPE_CHECKING:  # it loads scikit-learn, which a validation does without
    from cardio_core.validation.run import Run

_MOST_ODDS_RATIOS = 25


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: list[str] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    listing: str = ""
    files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: list[Section]
    disclaimer: str = DISCLAIMER

    def numbered(self) -> dict[Exhibit, str]:
        """ "Table 1", "Figure 1" and so on."""
        exhibits = [exhibit for section in self.sections for exhibit in section.exhibits]
        kinds = {
            "Table": [one for one in exhibits if one.figure is None],
            "Figure": [one for one in exhibits if one.figure is not None],
        }
        return {exhibit: f"{kind} {number}" for kind, own in kinds.items() for number, exhibit in enumerate(own, 1)}


def run_document(
    run: "Run",
    name: str,
    take_away: TakeAway,
    score_columns: Mapping[str, ScoreColumn] | None = None,
    leakage: LeakageCheck | None = None,
) -> Document:
    """For the run's candidate `name`. `score_columns` are the confirmed inputs of the established scores."""
    model, files = take_away.chosen, take_away.files()[0]
    summary, evidence, source = run.summary, run.evidence, run.cohort.source
    size = sample_size(run.data, summary.recipe.listed_variables)
    steps = [f"{run.cohort.for_export(step.describe())}." for step in run.cohort.own_steps]
    tables = [cohort.flow(run.cohort), cohort.table_one(run.cohort), cohort.findings(run.cohort)]
    if summary.target.horizon:
        tables.insert(2, survival.over_time(run.cohort))
    judged = list(_judged(evidence, name, score_columns or {}, model, before=summary.cells[name].sampler != "none"))
    judged[0].exhibits.insert(0, performance.metrics_table(evidence, summary, brief=True))
    judged[0].exhibits.append(experiment.class_counts(summary, name))
    if len(times := evidence.predictions.times) > 1:
        judged[0].exhibits.append(
            performance.by_horizon([evidence.predictions.of(name).at(days) for days in times], name)
        )
    sections = [
        Section(
            "Summary", [" ".join(verdict(evidence, name)), *([BIASED] if summary.target.dropped_the_censored else [])]
        ),
        Section("Methods", [*methods(summary, evidence, model), f"{size.sentence} {size.advice}".strip()]),
        Section("Patients", [" ".join([source.credit, *steps]).strip()], tables),
        Section("Selection", exhibits=list(_selection(run))),
        *judged,
        Section("Experiment", exhibits=experiment.grid_exhibits(summary) if summary.recipe.is_experiment else []),
        Section("Leakage", exhibits=experiment.leakage(leakage) if leakage else []),
        _odds(run, name, model),
        Section(
            "Model",
            model_exhibits.disputes(summary, run.cohort.state.variables),
            list(_explanations(run, name, model)),
        ),
        Section("At the bedside", [take_away.note] if files else [], _for_the_bedside(take_away, files), files=files),
        Section(
            "Recipe",
            ["Saved as a .toml file, this reruns the analysis on the same cohort."],
            listing=summary.recipe.to_toml(),
        ),
    ]
    origin = f"{source.name}{', simulated patients' * source.simulated} · run on {summary.created:%Y-%m-%d}"
    return _finished(f"Risk model: {summary.target.name}", origin, sections, development=True)


def external_document(external: External, score_columns: Mapping[str, ScoreColumn] | None = None) -> Document:
    model, evidence = external.model, external.evidence
    applied = (
        f"{model.label}, developed on {model.origin.cohort}, was applied unchanged "
        f"to {len(evidence.predictions.y):,} patients. {intervals(evidence.predictions.target)}"
    )
    sections = [
        Section("Summary", [*filter(None, [external.warning]), " ".join(verdict(evidence, MODEL))]),
        Section("Methods", [applied, *external.remarks]),
        Section("Patients", exhibits=[clinical.case_mix(model, external.profiles)]),
        *_judged(evidence, MODEL, score_columns or {}, model),
    ]
    return _finished(
        f"External validation: {model.target.name}", evidence.cohort.source.name, sections, development=False
    )


def _finished(title: str, subtitle: str, sections: list[Section], development: bool) -> Document:
    sections = [section for section in sections if any(section.paragraphs) or section.exhibits]
    return Document(
        title,
        subtitle,
        [*sections, Section("Checklist", exhibits=[checklist([one.title for one in sections], development)])],
    )


def _for_the_bedside(take_away: TakeAway, files: Mapping[str, str]) -> list[Exhibit]:
    exhibits = [model_exhibits.nomogram(take_away.additive)] if "nomogram.svg" in files else []
    return exhibits + (model_exhibits.point_tables(take_away.points) if "points.html" in files else [])


def _selection(run: "Run") -> Iterator[Exhibit]:
    final, variables = run.summary.final, run.cohort.state.variables
    for selected in (one for one in final.selections if one.selection != "list"):
        own = [*selection.curves(final.points, selected.selection), selection.ranking(selected, variables)]
        for one in (*own, selection.stability(run.summary, selected, variables)):
            yield Exhibit(
                f"{selection_label(selected.selection)}: {one.title.lower()}", one.caption, one.figure, one.table
            )
    if len(final.selections) > 1:
        yield selection.selection_times(run.summary)


def _judged(
    evidence: Evidence, name: str, score_columns: Mapping[str, ScoreColumn], model: RiskModel, before: bool = False
) -> Iterator[Section]:
    binary, shown = evidence.predictions.target.kind.has_event, performance.shown_with(evidence, name)
    exhibits = [performance.intervals_table(evidence, shown[:1], papers=True)]
    exhibits += [performance.differences(evidence, name)] if len(shown) > 1 else []
    if not binary:
        yield Section(
            "Performance",
            exhibits=[*exhibits, performance.by_class(evidence, name), performance.confusion(evidence, name)],
        )
        return
    scores, reasons = comparators(evidence, name, score_columns)
    series, ranking = performance.series_of(evidence, shown), performance.series_of(evidence, shown, ranking=True)
    exhibits += [performance.scores_table(evidence, name, scores, reasons)] if score_columns else []
    exhibits += [performance.roc([*ranking, *performance.score_series(scores)]), performance.precision_recall(ranking)]
    yield Section("Performance", exhibits=[*exhibits, performance.confusion(evidence, name)])
    yield Section("Calibration", exhibits=clinical.calibration(evidence, [name], before=before))
    curves = clinical.decision_curves([*series, *performance.score_series(scores, risks=True)])
    groups = [clinical.risk_groups(evidence, name, average=model.target.rates[1])]
    if evidence.predictions.target.horizon:
        groups.append(survival.risk_groups_over_time(evidence, name, model.target.rates[1]))
    yield Section("Usefulness", exhibits=[curves, *groups])
    if columns := usual_subgroups(evidence.cohort):
        yield Section("Subgroups", exhibits=clinical.subgroup_exhibits(evidence, name, columns))


def _odds(run: "Run", name: str, model: RiskModel) -> Section:
    title = f"{ratio_name(model.target)}s"
    if not model.target.kind.has_event:
        return Section(title)
    names = list(model.importance)[:_MOST_ODDS_RATIOS]
    selected = run.summary.cells[name].selector not in {"none", "list"} or len(names) < len(model.importance)
    try:
        return Section(title, exhibits=clinical.odds_exhibits(odds_ratios(run.cohort, names), selected))
    except InputError as error:
        return Section(title, [str(error)])


def _explanations(run: "Run", name: str, model: RiskModel) -> Iterator[Exhibit]:
    variables, cell = model.inputs.variables, run.summary.cells[name]
    rows = [(one.title, one.kind, ", ".join(level.label for level in one.levels), one.known_at) for one in model.fields]
    table = pd.DataFrame(rows, columns=["Field", "Kind", "Levels", "Known at"])
    yield Exhibit(f"What {model.label} asks for", "Most important first.", table=table)
    yield from model_exhibits.curves(model, list(model.importance)[: model_exhibits.MOST_CURVES])
    yield from model_exhibits.equation_tables(model)
    if model.gains:
        yield explanation.gains(model.gains, variables)
    for other in (run.summary.cells[one] for one in run.predictions.risks):
        if (
            other.model in {"random-forest", "gradient-boosting"}
            and other.but(name=name, label=cell.label, model=cell.model) == cell
            and (shares := run.summary.gains(other.name))
        ):
            label = f"{other.label}, averaged over the folds"
            yield explanation.gains(shares, run.cohort.state.variables, label, other.model)
    # Dots for real patients would put their values in the report.
    yield from explanation.shap_summary(
        explain_cohort(model, model.predictor),
        1,
        "made-up patients" if model.target.kind.has_event else f'made-up patients (class "{model.target.classes[1]}")',
    )
