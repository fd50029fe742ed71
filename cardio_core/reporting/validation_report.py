"""The report of a frozen model on other patients."""

from cardio_core.errors import counted
from cardio_core.reporting.document import Document, Section, filled, numbered, paragraph
from cardio_core.reporting.exhibits import centres, clinical
from cardio_core.reporting.exhibits.verdict import verdict
from cardio_core.reporting.findings import Findings
from cardio_core.reporting.tripod import cover_note
from cardio_core.risk.external import MODEL, External
from cardio_core.statistics import calibration, metrics
from cardio_core.statistics.centres import ACCOUNT as POOLING
from cardio_core.statistics.centres import Centres, by_centre, likely_centre
from cardio_core.validation.analysis import Analysis


def external_centres(external: External, analysis: Analysis) -> Centres | None:
    """By the chosen column or else by the file's own centre, if it has one."""
    held, cohort = external.evidence.predictions, external.evidence.cohort
    column = analysis.centre or (likely_centre(cohort) if held.target.kind.has_event else None)
    return by_centre(held, MODEL, cohort, column) if column else None


def external_document(external: External, analysis: Analysis) -> Document:
    model, evidence, held = external.model, external.evidence, external.evidence.predictions
    analysis = analysis.but(cut_offs=analysis.cut_offs or model.cut_offs)
    findings = Findings(evidence, MODEL, analysis, model.target.rates[analysis.event])
    mix, found = clinical.case_mix(model, external.profiles), external_centres(external, analysis)
    judged = [findings.table, findings.figure, *filter(None, [findings.decisions])]
    numbers, patients = numbered([mix, *judged]), counted(len(held.y), "patient")
    applied = f"{model.label}, developed on {model.origin.cohort}, was applied unchanged to {patients}."
    results = paragraph(findings.discrimination(), findings.calibration())
    analysed = [
        metrics.account(held),
        calibration.account(held.target.kind),
        POOLING if found and found.pooled else "",
    ]
    paper = [
        Section(
            "Abstract",
            [
                f'Aim: To validate a model that predicts "{model.target.name}".',
                paragraph(f"Methods: {applied}", external.warning),
                paragraph(f"Results: {results}", *(centres.sentences(found)[:1] if found else ())),
            ],
        ),
        Section("Methods", [paragraph(applied, *external.remarks), paragraph(*analysed)]),
        Section("Results"),
        Section("Patients", [f"{numbers[mix]} compares these patients with the training patients."], [mix], minor=True),
        Section(
            "Performance",
            [
                paragraph(
                    results, findings.against_scores(), f"See {numbers[findings.table]} and {numbers[findings.figure]}."
                )
            ],
            judged,
            minor=True,
        ),
        *([Section("Centres", [paragraph(*centres.sentences(found))], minor=True)] if found else []),
    ]
    supplement = filled(findings.supplement(found))
    kind = "performance in patients whom the model had seen" if evidence.seen else "external validation"
    notes = [paragraph(*verdict(evidence, MODEL)), *(f"{label}: {why}" for label, why in findings.unscored.items())]
    note = cover_note(notes, [], [one.title for one in (*paper, *supplement)], development=False)
    return Document(f"{model.target.name}: {kind}", evidence.cohort.source.name, paper, supplement, note)
