"""The report of a run: its paper, and the sections of its supplement."""

from collections.abc import Iterator

from cardio_core.cohort.dataset import follow_up_sentence
from cardio_core.errors import InputError, counted
from cardio_core.recipe import REFERENCE, selection_label
from cardio_core.reporting.analysed import Analysed, in_series
from cardio_core.reporting.cover_note import run_cover_note
from cardio_core.reporting.document import Document, Numbers, Section, exhibits_of, filled, numbered, paragraph
from cardio_core.reporting.exhibits import (
    Exhibit,
    added_value,
    centres,
    clinical,
    cohort,
    experiment,
    explanation,
    performance,
    selection,
    survival,
)
from cardio_core.reporting.exhibits import model as model_exhibits
from cardio_core.reporting.findings import CI, Findings
from cardio_core.reporting.methods import methods, model_in_words, other_models, records_in_words
from cardio_core.risk.card import BIASED
from cardio_core.statistics.comparison import compare
from cardio_core.statistics.odds import ratio_name
from cardio_core.statistics.subgroups import usual_subgroups

_MOST_IN_TABLE_ONE = 20
_REFITTED = "Both were fitted afresh in the patients with every marker, so neither need match the run's own figures."


def run_document(analysed: Analysed) -> Document:
    run, evidence, model, source = analysed.run, analysed.evidence, analysed.model, analysed.run.cohort.source
    target, files = evidence.predictions.target, analysed.take_away.written[0]
    average, others = target.rates[analysed.analysis.event], [REFERENCE] * evidence.has_reference(analysed.name)
    findings = Findings(
        evidence, analysed.name, analysed.analysis, average, others, run.summary.recipe.decision == "most-likely"
    )
    candidates = list(run.summary.candidates)
    main = candidates
    if len(candidates) > _MOST_IN_TABLE_ONE:
        wanted = {
            *usual_subgroups(run.cohort),
            *list(model.importance)[:_MOST_IN_TABLE_ONE],
            *analysed.analysis.markers,
        }
        main = [name for name in candidates if name in wanted]
    patients = [cohort.flow(run.patients), cohort.table_one(run.patients, main)]
    is_drawn = "nomogram.svg" in files and analysed.take_away.additive is model
    picture = model_exhibits.nomogram(model) if is_drawn else _curves(analysed)
    itself = [
        model_exhibits.predictors_table(
            model.at(target.horizon), run.patients, analysed.explanation, analysed.analysis.event
        ),
        picture,
    ]
    judged = [findings.table, findings.figure, *filter(None, [findings.decisions])]
    supplement = filled(_supplement(analysed, findings, files, whole_table=main != candidates, has_nomogram=is_drawn))
    numbers = numbered([*patients, *judged, *itself]) | numbered(exhibits_of(supplement), "S")

    def see(title: str) -> str:
        own = [numbers[one] for section in supplement if section.title == title for one in section.exhibits]
        return f"See {in_series(own)}." if own else ""

    added, found = analysed.added_value, analysed.centres
    results = [
        Section("Patients", [_patients(analysed, patients, numbers)], patients, minor=True),
        Section("Performance", _performance(analysed, findings, numbers), judged, minor=True),
        Section("The model", [paragraph(_model(analysed, itself, numbers), see("The equation"))], itself, minor=True),
        Section("Added value", [paragraph(added_sentence(analysed), see("Added value"))] if added else [], minor=True),
        Section("Centres", [paragraph(*centres.sentences(found), see("Centres"))] if found else [], minor=True),
    ]
    paper = [
        Section("Abstract", _abstract(analysed, findings)),
        Section("Methods"),
        *(Section(title, [text], minor=True) for title, text in methods(analysed).items()),
        Section("Results"),
        *filled(results),
    ]
    return Document(
        title=f"{target.name}: development and internal validation of a prediction model",
        subtitle=f"{source.name}{', simulated patients' if source.simulated else ''} · run on "
        f"{run.summary.created:%Y-%m-%d}",
        paper=paper,
        supplement=supplement,
        cover_note=run_cover_note(analysed, [one.title for one in (*paper, *supplement)]),
        files=files | {"recipe.toml": run.summary.recipe.to_toml(), "analysis.json": analysed.analysis.to_json()},
    )


def _curves(analysed: Analysed) -> Exhibit:
    model = analysed.model.at(analysed.analysis.days)
    names = [
        one.name
        for at in analysed.explanation.by_size(analysed.analysis.event)
        if (one := analysed.explanation.variables[at])
    ]
    return model_exhibits.curves(model, names[: model_exhibits.MOST_CURVES], analysed.analysis.event)


def added_sentence(analysed: Analysed) -> str:
    added = analysed.added_value
    return added_value.sentence(added.markers, added.base, added.tests, added.changes) if added else ""


def _optimism(analysed: Analysed) -> str:
    found = analysed.run.summary.optimism.get(analysed.name, {})
    if "auc" not in found or analysed.evidence is not analysed.run.evidence:
        return ""
    slope = f", and the calibration slope {found['slope'].corrected:.2f}" if "slope" in found else ""
    return (
        f"The apparent AUC was {found['auc'].apparent:.3f}. Corrected for optimism it was "
        f"{found['auc'].corrected:.3f}{slope}."
    )


def _outcomes(analysed: Analysed) -> str:
    data, target = analysed.run.data, analysed.evidence.predictions.target
    seen, records = target.kind.strata(data.y), records_in_words(data)
    if not target.kind.has_event:
        sizes = [
            f'"{name}" in {(seen == at).sum():,} ({(seen == at).mean():.1%})' for at, name in enumerate(target.classes)
        ]
        return f"Among {records}, the class was {in_series(sizes)}."
    if not target.horizon:
        return f"Of {records}, {seen.sum():,} ({seen.mean():.1%}) had the event."
    return (
        f"Of {records}, {(data.y['status'] == 1).sum():,} had the event during follow-up, {seen.sum():,} of them "
        f"within {target.horizon:g} days."
    )


def _scored(analysed: Analysed) -> str:
    scored, total = analysed.evidence.assessment.performance[analysed.name].patients, len(analysed.run.data.y)
    return f"Performance is for the {scored:,} of {total:,} who were held out and scored." if scored != total else ""


def _abstract(analysed: Analysed, findings: Findings) -> list[str]:
    summary, evidence, model = analysed.run.summary, analysed.evidence, analysed.model
    target, found = evidence.predictions.target, analysed.centres
    auc = evidence.assessment.performance[analysed.name].metrics["auc"]
    conclusion = "ranked patients better than chance on internal validation, and has yet to be validated externally"
    if not auc.low > 0.5:
        conclusion = (
            "ranked patients in reverse" if auc.high < 0.5 else "could not be shown to rank patients better than chance"
        )
    return [
        f'Aim: To develop and internally validate a model that predicts "{target.name}" from variables known at '
        f"{target.moment}.",
        paragraph(
            f"Methods: We analysed {records_in_words(analysed.run.data)} and "
            f"{counted(len(summary.candidates), 'candidate variable')}. The model was {model_in_words(analysed)}. "
            f"Performance was estimated by {evidence.design}.",
            BIASED if target.dropped_the_censored else "",
        ),
        paragraph(
            f"Results: {_outcomes(analysed)} The model used {counted(len(model.inputs.names), 'variable')}.",
            _scored(analysed),
            findings.discrimination(),
            findings.calibration(),
            _optimism(analysed),
            added_sentence(analysed),
            *(centres.sentences(found)[:1] if found else ()),
        ),
        f"Conclusion: The model {conclusion}.",
    ]


def _patients(analysed: Analysed, exhibits: list[Exhibit], numbers: Numbers) -> str:
    run, (flow, table) = analysed.run, exhibits
    return paragraph(
        _outcomes(analysed),
        follow_up_sentence(run.patients, analysed.analysis.days) if run.summary.target.horizon else "",
        f"{numbers[flow]} shows their selection, and {numbers[table]} their characteristics.",
    )


def _performance(analysed: Analysed, findings: Findings, numbers: Numbers) -> list[str]:
    evidence, name = analysed.evidence, analysed.name
    held, assessment, against = evidence.predictions, evidence.assessment, ""
    if evidence.has_reference(name):
        lead = compare(held, name, REFERENCE).estimate.text("+z.3f", CI)
        against = f"Its AUC less that of ridge regression on all variables was {lead}."
    picked = assessment.corrected if name == assessment.best else None
    return [
        paragraph(
            _scored(analysed),
            findings.discrimination(),
            f"Corrected for its being the best of several models, it was {picked.value:.3f}." if picked else "",
            findings.calibration(),
            _optimism(analysed),
            against,
            f"See {numbers[findings.table]} and {numbers[findings.figure]}.",
        ),
        paragraph(
            findings.against_scores(),
            f"{findings.decisions.caption.removesuffix('.')} ({numbers[findings.decisions]})."
            if findings.decisions
            else "",
        ),
    ]


def _model(analysed: Analysed, exhibits: list[Exhibit], numbers: Numbers) -> str:
    shap, summary, (table, picture) = analysed.explanation, analysed.run.summary, exhibits
    leading = [shap.labels[at] for at in shap.by_size(analysed.analysis.event) if shap.variables[at]][:3]
    target = summary.target
    moved = "the risk" if target.kind.has_event else f'the probability of "{target.classes[analysed.analysis.event]}"'
    return paragraph(
        f"The model used {counted(len(analysed.model.inputs.names), 'variable')} ({numbers[table]}, "
        f"{numbers[picture]}).",
        f"{in_series(leading)} moved {moved} most.",
        *model_exhibits.disputes(summary, analysed.name, analysed.run.cohort.state.variables),
    )


def _supplement(
    analysed: Analysed, findings: Findings, files: dict[str, str], whole_table: bool, has_nomogram: bool
) -> Iterator[Section]:
    run, evidence, name, model = analysed.run, analysed.evidence, analysed.name, analysed.model
    summary, variables, cell = run.summary, run.cohort.state.variables, run.summary.cells[name]
    described = (
        [cohort.table_one(run.patients, list(summary.candidates), "All candidate variables")] if whole_table else []
    )
    described += [survival.over_time(run.patients)] if summary.target.horizon else []
    yield Section("The cohort", [run.cohort.source.credit, cohort.preparation(run.cohort)], described)
    yield Section("Selection of variables", exhibits=list(_selection(analysed)))
    compared = [performance.metrics_table(evidence, summary, brief=True)]
    compared += [performance.differences(evidence, name)] if len(evidence.labels) > 2 else []
    compared += experiment.grid_exhibits(summary)[:1] if summary.recipe.is_experiment else []
    yield Section("All models", [other_models(analysed)], compared if len(summary.recipe.cells) > 1 else [])
    if cell.sampler != "none":
        before = clinical.calibration(evidence, [name], before=True) if findings.has_event else []
        yield Section("Sampling", exhibits=[experiment.class_counts(summary, name), *before])
    if name in summary.optimism:
        yield Section("Optimism", exhibits=[performance.optimism_table(summary, name)])
    if len(times := run.predictions.times) > 1:
        yield Section(
            "Other times", exhibits=[performance.by_horizon([run.predictions.of(name).at(one) for one in times], name)]
        )
    yield from findings.supplement(analysed.centres)
    if analysed.added_value:
        yield Section("Added value", exhibits=added_exhibits(analysed))
    yield _ratios(analysed)
    shape = [_curves(analysed)] if has_nomogram else []
    shape += [explanation.gains(shares, variables, cell.label, cell.model)] if (shares := summary.gains(name)) else []
    yield Section("The model's shape", exhibits=shape)
    yield Section("The equation", exhibits=model_exhibits.equation_tables(model))
    bedside = (
        [model_exhibits.nomogram(analysed.take_away.additive)] if "nomogram.svg" in files and not has_nomogram else []
    )
    bedside += model_exhibits.point_tables(analysed.take_away.points) if "points.html" in files else []
    yield Section("At the bedside", [analysed.take_away.note] if files else [], bedside)
    yield Section("Leakage", exhibits=experiment.leakage(analysed.leakage) if analysed.leakage else [])


def added_exhibits(analysed: Analysed) -> list[Exhibit]:
    added, held = analysed.added_value, analysed.evidence.predictions
    assert added
    variables, weighting = analysed.run.cohort.state.variables, clinical.weighting(held.target)
    return [
        *added_value.marker_exhibits(added.tests, variables, ratio_name(held.target), added.base),
        added_value.changes_table(
            added.changes, "Performance without and with the markers", "Without", "With", f"{_REFITTED} {weighting}"
        ),
        added_value.reclassification(added.changes, held),
    ]


def _selection(analysed: Analysed) -> Iterator[Exhibit]:
    """The chosen model's or, in an experiment, every selector's."""
    summary, variables = analysed.run.summary, analysed.run.cohort.state.variables
    for selected in summary.final.selections:
        wanted = summary.recipe.is_experiment or selected.selection == summary.cells[analysed.name].selection
        if wanted and selected.selection != "list":
            for one in (
                *selection.curves(summary.final.points, selected.selection),
                selection.stability(summary, selected, variables),
            ):
                yield Exhibit(
                    f"{selection_label(selected.selection)}: {one.title.lower()}", one.caption, one.figure, one.table
                )


def _ratios(analysed: Analysed) -> Section:
    title = f"{ratio_name(analysed.run.summary.target)}s"
    if not analysed.ratio_variables:
        return Section(title)
    try:
        target, event = analysed.run.summary.target, analysed.analysis.event
        _, table = clinical.odds_exhibits(analysed.ratios, analysed.ratios_are_selected, target, event)
        return Section(title, exhibits=[table])
    except InputError as error:
        return Section(title, [f"None were estimated. {error}"])
