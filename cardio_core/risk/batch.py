"""Risks for every row of a file."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cardio_core.cohort.encoding import encode
from cardio_core.cohort.reading import Table
from cardio_core.errors import listing
from cardio_core.preprocessing.blanks import distinct_patterns
from cardio_core.records import Array
from cardio_core.risk.bedside import outside_training
from cardio_core.risk.mapping import ColumnMap, column_of, mapped_frame, mapped_inputs, require_all, suggest_mapping
from cardio_core.risk.model import RiskModel


@dataclass(frozen=True)
class Batch:
    """`notes` are for each row, and `remarks` for the whole file. `frame` is the file as the model read it."""

    model: RiskModel
    frame: pd.DataFrame
    X: Array
    risks: Array
    notes: Array
    remarks: list[str]

    def table(self) -> pd.DataFrame:
        """With several classes, `risk` is that of any class but the most common."""
        target = self.model.target
        risk = self.risks[:, 1] if target.binary else 1 - self.risks[:, np.argmax(target.rates)]
        classes = (
            {}
            if target.binary
            else {f"risk: {name}": one for name, one in zip(target.classes, self.risks.T, strict=True)}
        )
        return pd.DataFrame({"row": np.arange(1, len(risk) + 1), "risk": risk, **classes, "note": self.notes})


def score_table(model: RiskModel, table: Table, mapping: Mapping[str, ColumnMap] | None = None) -> Batch:
    mapping = suggest_mapping(model, table, model.fields) if mapping is None else mapping
    require_all(model, table, model.fields, mapping)
    frame = mapped_frame(table, model.fields, mapping)
    X = mapped_inputs(model, frame, mapping)
    risks = model.risks(X)
    flags = _flags(model, table, frame, mapping)
    remarks = [note.text for note in table.notes if note.count and not note.column]  # skipped rows are not numbered
    if model.recipe.preprocessing.blanks.endswith("-cases"):
        flags["no risk", "this model needs every field"] = blank = np.isnan(X).any(axis=1)
        risks[blank] = np.nan
    if absent := [field.name for field in model.fields if not column_of(field, mapping)]:
        remarks.append(f"Not in the file, so unknown for every patient: {listing(absent, 100)}.")
    labels = _distinct_labels(model)
    for field in model.fields:
        if (one := mapping.get(field.name)) and one.factor != 1:
            remarks.append(
                f'"{one.column}" was multiplied by {one.factor:.4g} to give {field.unit or "the training unit"}.'
            )
        for problem in ("unseen level", "not a number", "impossible value"):
            if (key := (problem, labels[field.name])) in flags:
                remarks.append(f"{key[1]}: {problem} in {flags[key].sum():,} rows, taken as unknown.")
    return Batch(model, frame, X, risks, _notes(flags, len(X)), remarks)


def _distinct_labels(model: RiskModel) -> dict[str, str]:
    uses = Counter(field.label for field in model.fields)
    return {one.name: one.label if uses[one.label] == 1 else f"{one.label} ({one.name})" for one in model.fields}


def _flags(
    model: RiskModel, table: Table, frame: pd.DataFrame, mapping: Mapping[str, ColumnMap]
) -> dict[tuple[str, str], Array]:
    flags, labels = {}, _distinct_labels(model)
    for field in model.fields:
        encoded, column, label = encode(field, frame), column_of(field, mapping), labels[field.name]
        unreadable = encoded.unreadable | frame.index.isin(table.unreadable.get(str(column), ()))
        flags["unseen level" if field.categorical else "not a number", label] = unreadable
        flags["impossible value", label] = encoded.implausible
        flags["outside the training range", label] = outside_training(model, field, encoded.values)
        flags["blank", label] = (np.isnan(encoded.values) | (column is None)) & ~unreadable & ~encoded.implausible
    return {key: rows for key, rows in flags.items() if rows.any()}


def _notes(flags: dict[tuple[str, str], Array], rows: int) -> Array:
    """Each pattern of problems is put into words once."""
    if not flags:
        return np.full(rows, "", dtype=object)
    keys, matrix = list(flags), np.column_stack(list(flags.values()))
    first, pattern = distinct_patterns(matrix)
    notes = []
    for row in matrix[first]:
        by_problem: dict[str, list[str]] = {}
        for at in np.flatnonzero(row):
            by_problem.setdefault(keys[at][0], []).append(keys[at][1])
        notes.append(
            " ".join(f"{problem.capitalize()}: {', '.join(labels)}." for problem, labels in by_problem.items())
        )
    return np.array(notes, dtype=object)[pattern]
