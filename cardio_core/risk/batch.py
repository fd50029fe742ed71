"""Risks for every row of a file."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cardio_core.cohort.encoding import encode
from cardio_core.cohort.reading.table import unique_names
from cardio_core.cohort.variable import distinct_labels
from cardio_core.errors import counted, listing
from cardio_core.predictors import Predictor
from cardio_core.preprocessing.copula import distinct_patterns
from cardio_core.records import Array
from cardio_core.risk.card import ModelCard
from cardio_core.risk.mapping import mapped_frame, require_settled
from cardio_core.risk.other_file import Match, OtherFile
from cardio_core.risk.patient import outside_training

_TAKEN_AS_UNKNOWN = ("unseen level", "not a number", "impossible value")


@dataclass(frozen=True)
class Batch:
    """`notes` are for each row, and `remarks` for the whole file. `values` are each field's, encoded."""

    model: ModelCard
    file: OtherFile
    identifiers: pd.DataFrame
    values: dict[str, Array]
    X: Array
    risks: Array
    notes: Array
    remarks: list[str]

    def _results(self) -> pd.DataFrame:
        """With several classes, `risk` is that of any class but the most common."""
        target = self.model.target
        risk = self.risks[:, 1] if target.kind.has_event else 1 - self.risks[:, np.argmax(target.rates)]
        by_class = target.kind.risk_columns("risk", self.risks, target.classes)
        return pd.DataFrame({"risk": risk} | by_class | {"note": self.notes})

    def table(self) -> pd.DataFrame:
        """Each row's place in the file, its risk and note, and its IDs."""
        return side_by_side(pd.DataFrame({"row": self.file.cohort.row_numbers}), self._results(), self.identifiers)

    def whole_file(self) -> pd.DataFrame:
        """The file's own cells, with the risks added."""
        table = self.file.table
        return side_by_side(pd.DataFrame({name: table.as_written(name) for name in table.frame}), self._results())


def side_by_side(*tables: pd.DataFrame) -> pd.DataFrame:
    """Tables of the same rows as one. A later column whose name is taken gets a number."""
    joined = pd.concat([table for table in tables if table.shape[1]], axis=1)
    return joined.set_axis(unique_names(list(joined.columns)), axis=1)


def score_file(model: ModelCard, predictor: Predictor, file: OtherFile, matches: Mapping[str, Match]) -> Batch:
    require_settled(matches)
    frame, variables = mapped_frame(file, matches)
    inputs = model.inputs.but(
        variables=model.inputs.variables | {one.name: variables[one.name] for one in model.fields}
    )
    X = inputs.matrix(frame)
    risks, labels = predictor.risks(X), distinct_labels(model.fields)
    remarks = [note.text for note in file.table.notes if note.count and not note.column]
    used = {match.column for match in matches.values()}
    remarks += [note.without_cells for note in file.table.notes if note.column in used and not note.lost]
    if absent := [field.name for field in model.fields if not matches[field.name].column]:
        remarks.append(f"Not in the file, so unknown for every patient: {listing(absent, 100)}.")
    remarks += [remark for match in matches.values() for remark in match.remarks]
    values: dict[str, Array] = {}
    flags: dict[tuple[str, str], Array] = {}
    for field in model.fields:
        encoded, label = encode(variables[field.name], frame), labels[field.name]
        values[field.name] = encoded.values
        problems = matches[field.name].flags | {
            "unseen level": encoded.unreadable,
            "impossible value": encoded.implausible,
        }
        explained = np.any([problems.get(problem, encoded.coded & False) for problem in _TAKEN_AS_UNKNOWN], axis=0)
        for problem, rows in problems.items():
            if rows.any():
                ending = ", taken as unknown." if problem in _TAKEN_AS_UNKNOWN else "."
                remarks.append(f"{label}: {problem}, in {counted(int(rows.sum()), 'row')}{ending}")
        problems["outside the training range"] = outside_training(model, field, encoded.values)
        problems["blank"] = np.isnan(encoded.values) & ~explained
        flags |= {(problem, label): rows for problem, rows in problems.items() if rows.any()}
    notes, empty = _notes(flags, len(X)), np.isnan(X).all(axis=1)
    needs_all = model.recipe.preprocessing.needs_every_value
    if (unscored := np.isnan(X).any(axis=1) if needs_all else empty).any():
        reason = "this model needs every field" if needs_all else "the row has no usable value"
        risks[unscored] = np.nan
        notes[unscored] = f"No risk: {reason}. " + notes[unscored]
        remarks.append(f"No risk for {counted(int(unscored.sum()), 'row')}: {reason}.")
    identifiers = file.identifiers({match.column for match in matches.values()})
    return Batch(model, file, identifiers, values, X, risks, notes, remarks)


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
