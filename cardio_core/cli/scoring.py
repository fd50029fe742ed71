"""`cardio predict` and `cardio validate`."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cardio_core.cli.established import ScoreWishes, summary_of
from cardio_core.cli.output import ResultsFolder, emit, plain_json, say
from cardio_core.cohort.reading import ReadOptions, read_table
from cardio_core.cohort.spelling import as_number
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.reporting.spreadsheets import csv_text
from cardio_core.risk.batch import score_file
from cardio_core.risk.card import BIASED
from cardio_core.risk.mapping import match_file
from cardio_core.risk.model import RiskModel
from cardio_core.risk.other_file import ColumnMap, OtherFile


@dataclass(frozen=True)
class Wishes:
    maps: list[str]
    unknown: list[str]
    levels: list[str]
    units: list[str]
    factors: list[str]

    def mapping(self, fields: list[Variable]) -> dict[str, ColumnMap]:
        by_name = {field.name: field for field in fields}
        said: dict[str, dict[str, Any]] = {name: {"unknown": True} for name in self.unknown}
        for name, column in (_split(wish, "=", by_name) for wish in self.maps):
            said.setdefault(name, {})["column"] = column
        for name, rest in (_split(wish, ":", by_name) for wish in self.levels):
            value, mark, level = rest.rpartition("=")
            if not mark:
                raise InputError(f'Write a level as FIELD:VALUE=LEVEL, not "{name}:{rest}".')
            said.setdefault(name, {}).setdefault("levels", {})[value] = level
        for name, unit in (_split(wish, "=", by_name) for wish in self.units):
            if by_name[name].categorical:
                raise InputError(f'"{name}" is a category, and has no unit.')
            said.setdefault(name, {})["unit"] = unit
        for name, text in (_split(wish, "=", by_name) for wish in self.factors):
            if not (factor := as_number(text)) or by_name[name].categorical:
                raise InputError(f'"{name}" cannot be multiplied by "{text}".')
            said.setdefault(name, {})["factor"] = factor
        return {name: ColumnMap(**own) for name, own in said.items()}


def _split(wish: str, mark: str, fields: Iterable[str]) -> tuple[str, str]:
    """A field's own name may hold the mark."""
    for name in sorted(fields, key=len, reverse=True):
        if wish.startswith(name + mark):
            return name, wish.removeprefix(name + mark)
    raise InputError(
        f'"{wish}" must start with one of the model\'s fields and "{mark}". They are: {", ".join(fields)}.'
    )


def predict(path: Path, days: float | None, file: Path, reading: ReadOptions, wishes: Wishes) -> None:
    model, other = RiskModel.load(path).at(days), OtherFile(read_table(file, reading))
    batch = score_file(
        model, model.predictor, other, match_file(model, other, model.fields, wishes.mapping(model.fields))
    )
    say(
        *batch.remarks,
        f"Risks are of {model.target.name}." if model.target.outcome.days else "",
        ""
        if model.target.kind.has_event
        else f'"risk" is the probability of any class but "{model.target.commonest}", which was the most common.',
        BIASED if model.target.dropped_the_censored else "",
    )
    emit(csv_text(batch.table()).removesuffix("\n"))


def validate(
    path: Path,
    days: float | None,
    file: Path,
    reading: ReadOptions,
    wishes: Wishes,
    scores: ScoreWishes,
    choices: dict[str, Any],
    out: ResultsFolder,
    rate: float | None,
    update: str | None,
) -> None:
    from cardio_core.cli.analyses import analysis_from, centres_summary
    from cardio_core.reporting.exhibits.centres import sentences
    from cardio_core.reporting.exhibits.verdict import verdict
    from cardio_core.reporting.html import report_html
    from cardio_core.reporting.validation_report import external_centres, external_document
    from cardio_core.risk.external import MODEL, needed_fields, validate_model
    from cardio_core.statistics import calibration

    if update not in {None, "intercept", "slope"}:
        raise InputError('--update takes "intercept" or "slope".')
    model, table = RiskModel.load(path).at(days), read_table(file, reading)
    external = validate_model(model, table, file.name, wishes.mapping(needed_fields(model)), rate)
    evidence = external.evidence
    analysis = analysis_from(None, choices, [], scores, evidence.cohort, model.target.kind.has_event)
    centres = external_centres(external, analysis)
    figures = calibration.figures(evidence.predictions.sample(MODEL)) if model.target.kind.has_event else {}
    performance = evidence.assessment.performance[MODEL]
    summary = plain_json(performance.but(metrics=performance.metrics | figures)) | summary_of(
        evidence, MODEL, analysis.score_columns
    )
    summary |= centres_summary(centres)
    summary |= {"outcome": model.target.name, "repeated_share": external.repeated_share, "remarks": external.remarks}
    files: dict[str, bytes | str] = {
        "predictions.csv": csv_text(external.table()),
        "summary.json": json.dumps(summary, ensure_ascii=False, indent=1),
        "report.html": report_html(external_document(external, analysis)),
    }
    if update:
        files["updated.cardio"] = external.updated(slope=update == "slope").export()
    out.write(files)
    say(*external.remarks, external.warning)
    emit(*verdict(evidence, MODEL), *(sentences(centres) if centres else ()))
