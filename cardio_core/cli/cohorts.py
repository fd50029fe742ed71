"""From command-line options to a cohort, and `cardio inspect`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cardio_core.cli.findings import finding_lines, options_for
from cardio_core.cli.output import emit, say
from cardio_core.cohort.audit import audit
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import outcome_sentence
from cardio_core.cohort.dictionary import apply_dictionary
from cardio_core.cohort.editing import (
    answered,
    choose_outcome,
    edited,
    keeping,
    require_event,
    skipped_corrections,
    with_saved_steps,
)
from cardio_core.cohort.opening import cohort_from
from cardio_core.cohort.outcome import Outcome
from cardio_core.cohort.reading import ReadOptions, file_content, read_table
from cardio_core.cohort.spelling import as_number
from cardio_core.cohort.steps import ChooseMoment, leave_out
from cardio_core.errors import InputError, UnsettledError


def options(
    sheet: str | None, header_row: int | None, separator: str | None, decimal: str | None, encoding: str | None
) -> ReadOptions:
    return ReadOptions(sheet=sheet, header_row=header_row, separator=separator, decimal=decimal, encoding=encoding)


@dataclass(frozen=True)
class Definition:
    """The options that make a cohort of a file. `horizon` holds fields of the outcome."""

    outcome: str | None
    events: list[str]
    answers: list[str]
    keep: list[str]
    dictionary: Path | None
    steps: Path | None
    drop: list[str] = field(default_factory=list)
    moment: str | None = None
    horizon: Mapping[str, Any] = field(default_factory=dict)

    def cohort(self, file: Path, reading: ReadOptions) -> Cohort:
        if self.outcome in (*self.drop, *self.keep):
            raise InputError(f'"{self.outcome}" is the outcome, so it can be neither dropped nor kept as a predictor.')
        cohort = cohort_from(read_table(file, reading), file.name)
        cohort = with_saved_steps(cohort, file_content(self.steps)) if self.steps else edited(cohort)
        say(*skipped_corrections(cohort))
        answers = dict(map(_answer, self.answers))
        # An answer may settle the outcome's own codes, and the outcome raises questions that others answer.
        cohort = answered(cohort, answers, strict=False)
        if self.dictionary:
            applied = apply_dictionary(cohort, self.dictionary)
            say(*applied.remarks)
            cohort, answers = applied.cohort, applied.answers | answers
        # An identifier that is dropped still keeps a patient's rows in one fold, and a centre still defines them.
        dropped = [name for name in self.drop if cohort.state.variable(name).role not in {"id", "centre"}]
        steps = [leave_out(dropped) if dropped else None, keeping(self.keep) if self.keep else None]
        cohort = edited(cohort, *filter(None, [*steps, ChooseMoment(moment=self.moment) if self.moment else None]))
        changes = {name: value for name, value in self.horizon.items() if value is not None}
        if self.outcome is not None and self.events and "follow_up" in changes:
            cohort = choose_outcome(cohort, Outcome(column=self.outcome, events=self.events, **changes))
        elif self.outcome is not None:
            cohort = answered(choose_outcome(cohort, self.outcome, self.events), answers, strict=False)
            cohort = _with_changes(cohort, changes)
        return answered(answered(cohort, answers, strict=False), dict(map(_answer, self.answers)))


def _with_changes(cohort: Cohort, changes: Mapping[str, Any]) -> Cohort:
    assert cohort.state.outcome
    if "follow_up" in changes and not cohort.state.outcome.events:
        raise UnsettledError("A time to an event needs the value that is the event.", "--event VALUE")
    if "events" not in changes:
        require_event(cohort)
    label = {"label": ""} if "events" in changes else {}
    return choose_outcome(cohort, cohort.state.outcome.but(**changes, **label)) if changes else cohort


def _answer(text: str) -> tuple[str, str]:
    question, _, answer = text.rpartition("=")
    if not (question and answer):
        raise InputError(f'Write an answer as COLUMN:QUESTION=ANSWER, such as lvef:55=real, not "{text}".')
    return question, answer


def inspection(cohort: Cohort) -> dict[str, Any]:
    state, variables = cohort.state, []
    predictors = {variable.name for variable in state.predictors}
    for variable in state.variables.values():
        values = state.encoded(variable.name).values
        recorded = values[~np.isnan(values) & ~state.not_applicable(variable.name)]
        if variable.categorical:
            recorded = np.array([as_number(level.value) for level in variable.levels], dtype=float)[
                recorded.astype(int)
            ]
        variables.append(
            {
                "name": variable.name,
                "label": variable.label,
                "unit": variable.unit,
                "kind": variable.kind,
                "role": "excluded"
                if variable.role == "predictor" and variable.name not in predictors
                else variable.role,
                "levels": [level.label for level in variable.levels],
                "missing": int(np.isnan(values).sum()),
                "median": float(np.median(recorded))
                if len(recorded) and variable.usable and not np.isnan(recorded).any()
                else None,
            }
        )
    findings = [
        question.finding.model_dump()
        | {
            "action": question.action,
            "question": question.finding.name,
            "open": question.open,
            "answers": [choice.key for choice in question.alternatives],
            "options": options_for(question),
        }
        for question in audit(cohort)
    ]
    notes = [note.model_dump() for note in cohort.source.notes]
    return {
        "rows": len(cohort.cells),
        "analysed": int(cohort.analysed.sum()),
        "outcome": outcome_sentence(cohort) if state.outcome else None,
        "variables": variables,
        "findings": findings,
        "notes": notes,
    }


def print_inspection(cohort: Cohort, as_json: bool) -> None:
    found = inspection(cohort)
    if as_json:
        emit(json.dumps(found, ensure_ascii=False))
        return
    lines = [f"{found['rows']:,} rows and {len(found['variables']):,} columns", found["outcome"] or "", ""]
    lines.append(f"{'Role':10}{'Kind':12}{'Blanks':>8}{'Median':>10}  Column")
    for one in found["variables"]:
        median = "" if one["median"] is None else f"{one['median']:.5g}"
        name = ": ".join(dict.fromkeys((one["name"], one["label"])))
        lines.append(f"{one['role']:10}{one['kind']:12}{one['missing']:8,}{median:>10}  {name}")
    emit(*lines, "", *finding_lines(cohort))
