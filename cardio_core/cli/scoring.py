"""`cardio predict` and `cardio validate`."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from cardio_core.cli.established import ScoreWishes, summary_of
from cardio_core.cli.output import plain_json, say, write_files
from cardio_core.cohort.derivations import level_positions
from cardio_core.cohort.reading import ReadOptions, Table, read_table
from cardio_core.cohort.spelling import as_number
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.report.spreadsheets import csv_text
from cardio_core.risk.batch import score_table
from cardio_core.risk.mapping import ColumnMap, suggest_mapping
from cardio_core.risk.model import RiskModel


@dataclass(frozen=True)
class Wishes:
    maps: list[str]
    unknown: list[str]
    levels: list[str]
    factors: list[str]

    def mapping(self, model: RiskModel, table: Table, fields: list[Variable]) -> dict[str, ColumnMap]:
        by_name = {field.name: field for field in fields}
        given = dict(_split(wish, "=", by_name) for wish in self.maps)
        mapping = suggest_mapping(model, table, fields, given | dict.fromkeys(self.unknown))
        for name, rest in (_split(wish, ":", mapping) for wish in self.levels):
            value, _, level = rest.rpartition("=")
            meant = by_name[name].levels[level_positions(by_name[name], [level])[0]].value
            mapping[name] = mapping[name].but(levels=mapping[name].levels | {value: meant})
        for name, text in (_split(wish, "=", mapping) for wish in self.factors):
            if not (factor := as_number(text)) or by_name[name].categorical:
                raise InputError(f'"{name}" cannot be multiplied by "{text}".')
            mapping[name] = mapping[name].but(factor=factor)
        return mapping


def _split(wish: str, mark: str, fields: dict[str, Variable] | dict[str, ColumnMap]) -> tuple[str, str]:
    """A field's own name may hold the mark."""
    for name in sorted(fields, key=len, reverse=True):
        if wish.startswith(name + mark):
            return name, wish.removeprefix(name + mark)
    raise InputError(
        f'"{wish}" must start with one of the model\'s fields and "{mark}". They are: {", ".join(fields)}.'
    )


def predict(path: Path, file: Path, reading: ReadOptions, wishes: Wishes) -> None:
    model, table = RiskModel.load(path), read_table(file, reading)
    batch = score_table(model, table, wishes.mapping(model, table, model.fields))
    say(*batch.remarks)
    sys.stdout.write(csv_text(batch.table()))


def validate(
    path: Path,
    file: Path,
    reading: ReadOptions,
    wishes: Wishes,
    scores: ScoreWishes,
    out: Path,
    rate: float | None,
    update: str | None,
) -> None:
    from cardio_core.evaluation import reliability
    from cardio_core.exhibits.verdict import verdict
    from cardio_core.report.document import external_document
    from cardio_core.report.html import report_html
    from cardio_core.risk.external import MODEL, needed_fields, validate_model
    from cardio_core.risk.model_file import export_model

    if update not in {None, "intercept", "slope"}:
        raise InputError('--update takes "intercept" or "slope".')
    model, table = RiskModel.load(path), read_table(file, reading)
    external = validate_model(model, table, file.name, wishes.mapping(model, table, needed_fields(model)), rate)
    evidence, figures = external.evidence, {}
    supplies = scores.supplies(evidence.cohort, model.target.binary)
    if model.target.binary:
        sample = evidence.predictions.sample(MODEL)
        figures = {
            one.__name__: one(sample)
            for one in (reliability.intercept, reliability.slope, reliability.observed_over_expected)
        }
        figures["ici"] = reliability.smooth(sample).ici
    performance = evidence.assessment.performance[MODEL]
    summary = plain_json(performance.but(metrics=performance.metrics | figures)) | summary_of(evidence, MODEL, supplies)
    summary |= {"outcome": model.target.name, "repeated_share": external.repeated_share, "remarks": external.remarks}
    files: dict[str, bytes | str] = {
        "predictions.csv": csv_text(evidence.predictions.table().drop(columns="fold")),
        "summary.json": json.dumps(summary, ensure_ascii=False, indent=1),
        "report.html": report_html(external_document(external, supplies)),
    }
    write_files(
        out, files | ({"updated.cardio": export_model(external.updated(slope=update == "slope"))} if update else {})
    )
    say(*external.remarks, external.warning)
    print(*verdict(evidence, MODEL), sep="\n")
