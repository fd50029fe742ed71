"""Variables as a table that a person can edit, save and upload again."""

import csv
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from cardio_core.cohort.reading import ReadOptions, read_table
from cardio_core.cohort.spelling import as_number, as_text, defused, folded
from cardio_core.cohort.steps import EditVariables
from cardio_core.cohort.variable import KINDS, MOMENTS, ROLES, Level, Variable
from cardio_core.errors import InputError, listing

HEADINGS = ("column", "label", "unit", "kind", "role", "known_at", "levels", "missing_codes", "low", "high")
_SYNONYMS = {"missing_code": "missing_codes", "name": "column", "variable": "column"}
_DEFUSED = re.compile(r"^'(?=[=+@-])")
_CHOICES = {"kind": KINDS, "role": ROLES, "known_at": MOMENTS}


def dictionary_of(variables: Iterable[Variable]) -> pd.DataFrame:
    return pd.DataFrame([_entry(variable) for variable in variables], columns=HEADINGS)


def _entry(variable: Variable) -> dict[str, str]:
    levels = (
        "|".join(map(_escaped, (level.value, *level.merged)))
        + ("" if level.label == level.value else f"={_escaped(level.label)}")
        for level in variable.levels
    )
    return {
        **{field: getattr(variable, field) for field in ("label", "unit", "kind", "role", "known_at")},
        "column": variable.name,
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


def _field(column: str, heading: str, text: str) -> Any:
    if heading in _CHOICES:
        for choice in _CHOICES[heading]:
            if choice.replace(" ", "") == folded(text).replace(" ", ""):
                return choice
        raise InputError(f'The {heading} of "{column}" is "{text}"; use one of {listing(_CHOICES[heading])}.')
    if heading == "levels":
        levels = [_level(part) for part in _split(text, ";")]
        if len({level.label for level in levels}) < len(levels):
            raise InputError(f'Two levels of "{column}" have the same label. To merge them, write "1|2=label".')
        return [level.model_dump() for level in levels]
    if heading == "missing_codes":
        return [_unescaped(code) for code in _split(text, ";")]
    if heading in {"low", "high"}:
        if text and as_number(text) is None:
            raise InputError(f'The plausible range of "{column}" must be numbers with a decimal point, not "{text}".')
        return as_number(text)
    return text or (column if heading == "label" else "")


def edits_from(
    entries: Iterable[Mapping[str, Any]], variables: Mapping[str, Variable], summary: str = ""
) -> EditVariables:
    """The step that makes the variables match a dictionary. Entries for other columns are passed over."""
    changes: dict[str, dict[str, Any]] = {}
    for written in entries:
        entry = {
            _SYNONYMS.get(key := folded(heading).replace(" ", "_"), key): ""
            if pd.isna(cell)
            else _DEFUSED.sub("", as_text(cell).strip())
            for heading, cell in written.items()
        }
        if "column" not in entry:
            raise InputError('A dictionary needs a "column" heading. Download this cohort\'s dictionary to see one.')
        name = entry.pop("column")
        if name not in variables:
            continue
        # The shipped dictionaries give a role in place of a kind.
        if entry.get("kind") in ROLES:
            entry["role"] = entry.pop("kind")
        if entry.get("known_at") == "outcome":
            entry["known_at"] = "follow-up"
        now = _entry(variables[name])
        fields = {
            heading: _field(name, heading, text)
            for heading, text in entry.items()
            if heading in now and text != now[heading] and (text or heading not in {*_CHOICES, "levels"})
        }
        if fields:
            # An unchanged kind is stated too, or new missing codes would have it guessed again.
            stated = (
                {"kind": _field(name, "kind", entry["kind"])} if entry.get("kind") and "missing_codes" in fields else {}
            )
            changes[name] = stated | fields
    return EditVariables(changes=changes, summary=summary)


def read_dictionary(source: bytes | Path, variables: Mapping[str, Variable]) -> EditVariables:
    entries = read_table(source, ReadOptions(as_text=True, header_row=1)).frame
    step = edits_from(entries.to_dict("records"), variables, "Applied a dictionary of variables")
    if not entries.isin([*variables, *map(defused, variables)]).any(axis=None):
        raise InputError("The dictionary names none of this cohort's columns.")
    return step


def shipped_dictionary(name: str) -> list[dict[str, str]]:
    with (Path(__file__).parent / "dictionaries" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
