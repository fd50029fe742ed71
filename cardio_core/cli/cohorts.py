"""From command-line options to a cohort, and `cardio inspect`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cardio_core.cohort.audit import audit, with_safe_remedies
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dictionary import read_dictionary
from cardio_core.cohort.opening import choose_outcome, cohort_from
from cardio_core.cohort.reading import ReadOptions, file_content, read_table
from cardio_core.cohort.spelling import as_number
from cardio_core.cohort.steps import STEP_LIST, ChooseMoment, EditVariables, leave_out
from cardio_core.errors import InputError


def options(
    sheet: str | None, header_row: int | None, separator: str | None, decimal: str | None, encoding: str | None
) -> ReadOptions:
    return ReadOptions(sheet=sheet, header_row=header_row, separator=separator, decimal=decimal, encoding=encoding)


def define(
    file: Path,
    reading: ReadOptions,
    dictionary: Path | None,
    outcome: str | None,
    events: list[str],
    horizon: Mapping[str, Any] | None = None,
    steps: Path | None = None,
) -> Cohort:
    cohort = cohort_from(read_table(file, reading), file.name)
    if steps:
        cohort = cohort.with_steps(STEP_LIST.validate_json(file_content(steps)))
    if dictionary:
        cohort = cohort.then(read_dictionary(dictionary, cohort.state.variables))
    if outcome is None:
        return with_safe_remedies(cohort)
    if events or not steps or getattr(cohort.state.outcome, "column", None) != outcome:
        cohort = choose_outcome(cohort, outcome, events)
    assert cohort.state.outcome
    if changes := {name: value for name, value in (horizon or {}).items() if value is not None}:
        cohort = choose_outcome(
            cohort, cohort.state.outcome.but(**changes, **({"label": ""} if "events" in changes else {}))
        )
    return cohort


def adjusted(cohort: Cohort, drop: list[str], keep: list[str], moment: str | None) -> Cohort:
    outcome = cohort.state.outcome
    if outcome and outcome.column in (*drop, *keep):
        raise InputError(f'"{outcome.column}" is the outcome, so it can be neither dropped nor kept as a predictor.')
    cohort = cohort.then(ChooseMoment(moment=moment)) if moment else cohort
    kept = EditVariables(changes={name: {"role": "predictor", "known_at": "admission"} for name in keep})
    # An identifier that is dropped still keeps a patient's rows in one fold.
    dropped = [name for name in drop if cohort.state.variable(name).role != "id"]
    return cohort.then(*([leave_out(dropped)] if dropped else []), *([kept] if keep else []))


def inspection(cohort: Cohort) -> dict[str, Any]:
    state, variables = cohort.state, []
    predictors = {variable.name for variable in state.predictors}
    for variable in state.variables.values():
        values = state.encoded(variable.name).values
        recorded = values[~np.isnan(values)]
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
    findings = [entry.finding.model_dump() | {"action": entry.action} for entry in audit(cohort)]
    notes = [note.model_dump() for note in cohort.source.notes]
    return {
        "rows": len(cohort.cells),
        "analysed": int(cohort.analysed.sum()),
        "variables": variables,
        "findings": findings,
        "notes": notes,
    }


def print_inspection(cohort: Cohort, as_json: bool) -> None:
    found = inspection(cohort)
    if as_json:
        print(json.dumps(found, ensure_ascii=False))
        return
    print(f"{found['rows']:,} rows and {len(found['variables']):,} columns\n")
    print(f"{'Role':10}{'Kind':12}{'Blanks':>8}{'Median':>10}  Column")
    for one in found["variables"]:
        median = "" if one["median"] is None else f"{one['median']:.5g}"
        print(
            f"{one['role']:10}{one['kind']:12}{one['missing']:8,}{median:>10}  {one['name']}",
            *{one["label"]} - {one["name"]},
            sep=": ",
        )
    for note in cohort.source.notes:
        print(f"\n[read] {note.text}", end="")
    for finding in found["findings"]:
        print(f"\n[{finding['severity']}] {finding['message']} {finding['action']}", end="")
    print()
