"""Variables as a table that a person can edit, save and upload again."""

import csv
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.directions import directions_of
from cardio_core.cohort.draft import Draft
from cardio_core.cohort.editing import answered, edited
from cardio_core.cohort.encoding import holds, is_numeric
from cardio_core.cohort.measurements import identify
from cardio_core.cohort.reading import ReadOptions, read_table
from cardio_core.cohort.spelling import CONTROL_CHARACTERS, as_number, as_text, folded, level_key
from cardio_core.cohort.steps import EditVariables
from cardio_core.cohort.steps.cells import POOLED
from cardio_core.cohort.variable import DIRECTIONS, KINDS, MOMENTS, ROLES, Level, Variable
from cardio_core.errors import InputError, counted, listing

FIELDS = ("label", "unit", "kind", "role", "known_at", "direction", "levels", "missing_codes", "low", "high")
_SYNONYMS = {"missing_code": "missing_codes", "name": "column", "variable": "column"}
_DEFUSED = re.compile(r"^'(?=[=+@-])")
_CHOICES = {"kind": KINDS, "role": ROLES, "known_at": MOMENTS, "direction": DIRECTIONS}
Entry = dict[str, str]


def variables_table(cohort: Cohort) -> pd.DataFrame:
    """A row for each variable, as it now is."""
    directions = directions_of(cohort.state)
    return pd.DataFrame([_entry(one.but(direction=directions[name])) for name, one in cohort.state.variables.items()])


def dictionary_of(cohort: Cohort) -> pd.DataFrame:
    """The variables and the user's answers. A role or a direction is written only if somebody set it."""
    table, answers = variables_table(cohort), dict[str, list[str]]()
    for step in cohort.steps:
        if step.finding and step.finding.columns and step.answer and not step.automatic:
            answers.setdefault(step.finding.columns[0], []).append(
                f"{_escaped(step.finding.topic)}={_escaped(step.answer)}"
            )
    table["role"] = table["role"].where([cohort.state.is_stated(name, "role") for name in table["column"]], "")
    table["direction"] = [variable.direction or "" for variable in cohort.state.variables.values()]
    return table.assign(answers=["; ".join(answers.get(name, ())) for name in table["column"]])


def _entry(variable: Variable) -> Entry:
    levels = (
        "|".join(map(_escaped, level.values)) + ("" if level.label == level.value else f"={_escaped(level.label)}")
        for level in variable.levels
        if level.value != POOLED
    )
    return {
        "column": variable.name,
        **{field: getattr(variable, field) for field in ("label", "unit", "kind", "role", "known_at", "direction")},
        "levels": "; ".join(levels),
        "missing_codes": "; ".join(map(_escaped, variable.missing_codes)),
        "low": "" if variable.low is None else as_text(variable.low),
        "high": "" if variable.high is None else as_text(variable.high),
    }


def _escaped(text: str) -> str:
    return re.sub(r"([\\;=|])", r"\\\1", text)


def _split(text: str, mark: str) -> list[str]:
    return [part.strip() for part in re.findall(rf"(?:\\.|[^\\{mark}])+", text) if part.strip()]


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _level(text: str) -> Level:
    values, *label = _split(text, "=") or [text]
    value, *merged = map(_unescaped, _split(values, "|") or [values])
    return Level(value=value, label=_unescaped("=".join(label)) or value, merged=tuple(merged))


def _levels(text: str, column: pd.Series) -> list[dict[str, Any]]:
    parts = _split(text, ";")
    if len(parts) == 1 and not holds(column, (_unescaped(text),)).any():
        parts = re.split(r",\s*(?=[^,=]+=)" if "=" in text else r",\s*", text)
    levels = [_level(part) for part in parts]
    if len({level.label for level in levels}) < len(levels):
        raise InputError(f'Two levels of "{column.name}" have the same label. To merge them, write "1|2=label".')
    return [level.model_dump(mode="json") for level in levels]


def _codes(text: str, column: pd.Series) -> list[str]:
    """Codes are parted by semicolons, or by commas or spaces unless the column holds what they would part."""
    codes = []
    for part in map(_unescaped, _split(text, ";")):
        whole = part.replace(",", ".") if is_numeric(column) else part
        if holds(column, (whole,)).any():
            codes.append(whole)
        else:
            codes += re.split(r"\s*,\s*|(?<=\d)\s+(?=-?\d)", part.strip(", "))
    if odd := [code for code in codes if is_numeric(column) and as_number(code) is None and re.search(r"\d", code)]:
        raise InputError(
            f'"{column.name}" holds numbers, and the missing code "{odd[0]}" is none. Write them as 999; -9.'
        )
    return codes


def _field(heading: str, text: str, column: pd.Series) -> Any:
    if heading in _CHOICES:
        for choice in _CHOICES[heading]:
            if re.sub("[ -]", "", choice) == re.sub("[ -]|risk$", "", folded(text)).replace("center", "centre"):
                return choice
        raise InputError(f'The {heading} of "{column.name}" is "{text}"; use one of {listing(_CHOICES[heading])}.')
    if heading == "levels":
        return _levels(text, column)
    if heading in {"low", "high"}:
        if text and as_number(text) is None:
            raise InputError(
                f'The plausible range of "{column.name}" must be numbers with a decimal point, not "{text}".'
            )
        return as_number(text)
    return text or (column.name if heading == "label" else "")


def _normalised(written: Mapping[str, Any]) -> Entry:
    entry = {}
    for heading, cell in written.items():
        key = folded(heading).replace(" ", "_")
        entry[_SYNONYMS.get(key, key)] = (
            "" if pd.isna(cell) else _DEFUSED.sub("", CONTROL_CHARACTERS.sub(" ", as_text(cell)).strip())
        )
    if "column" not in entry:
        raise InputError('A dictionary needs a "column" heading. Download this cohort\'s dictionary to see one.')
    # The shipped dictionaries give a role in place of a kind.
    if entry.get("kind") in ROLES:
        entry["role"] = entry.pop("kind")
    if entry.get("known_at") == "outcome":
        entry["known_at"] = "follow-up"
    return entry


def _check_typed(variable: Variable, fields: Mapping[str, Any], column: pd.Series) -> None:
    """Refuse a cell that would do nothing. A dictionary may hold such cells, since it serves other files too."""
    kind = fields.get("kind", variable.kind)
    if kind != "continuous" and any(fields.get(limit) is not None for limit in ("low", "high")):
        raise InputError(f'"{variable.label}" is no measurement, so it has no range. Use its missing codes.')
    if fields.get("levels") and not variable.but(kind=kind).categorical:
        raise InputError(f'"{variable.label}" has no levels. Make its kind ordinal or nominal first.')
    held = [value for level in variable.levels for value in level.values]
    for value in (one["value"] for one in fields.get("levels", ())):
        if held and value not in held and not holds(column, (value,)).any():
            raise InputError(
                f'"{variable.label}" holds {listing(held, 10)}, and never "{value}". '
                f'To name a level, write "{held[0]}=its name".'
            )


def edits_from(entries: Iterable[Mapping[str, Any]], state: Draft, clearing: bool = False) -> EditVariables:
    """The step that states what the entries say. An empty cell says nothing, unless it is `clearing` a table's."""
    changes = {}
    for entry in (one for one in map(_normalised, entries) if one["column"] in state.variables):
        variable, column = state.variables[entry["column"]], state.table[entry["column"]]
        given = {
            key: text for key, text in entry.items() if key in FIELDS and (text or (clearing and key not in _CHOICES))
        }
        fields = {key: _field(key, text, column) for key, text in given.items() if key != "missing_codes"}
        codes = _codes(given.get("missing_codes", ""), column)
        if clearing:
            _check_typed(variable, fields, column)
        if clearing and "missing_codes" in given:
            if gone := [code for code in variable.missing_codes if level_key(code) not in map(level_key, codes)]:
                fields["real_values"] = gone
        elif fields.keys() & {"kind", "levels"}:
            # The kind and levels were chosen with the audit's codes in force, so they need them.
            codes = [*variable.missing_codes, *codes]
        if codes:
            fields["add_codes"] = codes
        if fields.keys() & {"kind", "levels"} and variable.blank_means:
            fields["blank_means"] = variable.blank_means
        if fields:
            changes[variable.name] = fields
    return EditVariables(changes=changes)


@dataclass(frozen=True)
class Applied:
    """A cohort with a dictionary applied, and what that changed and skipped, in sentences.

    Some of its `answers` may be to questions that only an outcome raises.
    """

    cohort: Cohort
    answers: dict[str, str]
    remarks: list[str]


def apply_dictionary(cohort: Cohort, source: bytes | Path) -> Applied:
    frame = read_table(source, ReadOptions(as_text=True, header_row=1)).frame
    entries, state = [_normalised(row) for row in frame.to_dict("records")], cohort.editable
    if not any(entry["column"] in state.variables for entry in entries):
        raise InputError("The dictionary names none of this cohort's columns.")
    # Release 0.1.0 saved a role for every column, and "predictor" there was nobody's decision.
    if {*entries[0]} == {"column", *FIELDS} - {"direction"} and all(entry["role"] for entry in entries):
        entries = [entry | {"role": ""} if entry["role"] == "predictor" else entry for entry in entries]
    answers = {
        f"{entry['column']}:{_unescaped(topic)}": _unescaped(key)
        for entry in entries
        for topic, key, *_ in ((*_split(part, "="), "", "") for part in _split(entry.get("answers", ""), ";"))
    }
    result = answered(cohort, answers, strict=False)
    step = edits_from(entries, result.editable).but(summary="Applied a dictionary of variables")
    for name in (name for name, fields in step.changes.items() if fields.get("unit")):
        _check_unit(result, name, step.changes[name]["unit"])
    result = answered(edited(result, step), answers, strict=False)
    remarks = _differences(variables_table(cohort), variables_table(result)) or ["The dictionary changed nothing."]
    if strangers := [entry["column"] for entry in entries if entry["column"] not in state.variables]:
        remarks.append(
            f"Skipped {counted(len(strangers), 'row')} for columns that the file lacks: {listing(strangers)}."
        )
    if unknown := [heading for heading in entries[0] if heading not in {"column", "answers", *FIELDS}]:
        remarks.append(f"Skipped the dictionary's headings {listing(unknown)}.")
    return Applied(result, answers, remarks)


def _check_unit(cohort: Cohort, name: str, unit: str) -> None:
    """Refuse a unit in which a known measurement's values are not usual, if they are in another."""
    variable, median = cohort.editable.variables[name], cohort.median(name)
    fitting = identify(variable, median)
    if fitting and fitting.measurement.size_of(unit) and not identify(variable.but(unit=unit), median):
        raise InputError(
            f'The dictionary has "{name}" in {unit}, but its median of {median:.3g} fits {fitting.unit}. '
            "Correct or empty that cell of the dictionary, and any range beside it."
        )


def _differences(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    changed = {field: before["column"][before[field] != after[field]].tolist() for field in FIELDS}
    return [
        f"The dictionary changed the {field.replace('_', ' ')} of {listing(names)}."
        for field, names in changed.items()
        if names
    ]


def largest_changes(cohort: Cohort) -> list[str]:
    """What the dictionaries that were applied did to the most values, in sentences."""
    steps = [one for one in cohort.own_steps if isinstance(one, EditVariables) and "dictionary" in one.summary]
    names = {
        name
        for step in steps
        for name, fields in step.changes.items()
        if fields.keys() & {"add_codes", "prefilled", "low", "high"}
    }
    before, after = cohort.with_steps(()).state, cohort.editable
    counts = {
        after.variables[name].label: int(
            (np.isnan(after.encoded(name).values) & ~np.isnan(before.encoded(name).values)).sum()
        )
        for name in sorted(names & before.variables.keys())
        if after.variables[name].usable
    }
    most = sorted((item for item in counts.items() if item[1]), key=lambda item: -item[1])
    offered = {one.name for one in after.predictors}
    timed = (after.variables[name] for step in steps for name, fields in step.changes.items() if "known_at" in fields)
    later = [one.label for one in timed if one.role == "predictor" and one.usable and one.name not in offered]
    sentences = []
    if most:
        largest = ", ".join(f"{label} ({count:,})" for label, count in most[:6])
        total = counted(sum(counts.values()), "value")
        sentences.append(
            f"It takes {total} of {counted(len(most), 'variable')} as not recorded. Most are of {largest}."
        )
    return sentences + ([f"It leaves out {listing(later)}, as not known at {after.moment}."] if later else [])


def shipped_dictionary(name: str) -> list[Entry]:
    with (Path(__file__).parent / "dictionaries" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
