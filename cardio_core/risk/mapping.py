"""Which column of another file supplies each of a model's fields, and how its levels and units are converted."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

import numpy as np
import pandas as pd

from cardio_core.cohort.encoding import encode, level_numbers, numbers_in
from cardio_core.cohort.measurements import Measured, same_unit
from cardio_core.cohort.public import recognise
from cardio_core.cohort.reading import Table
from cardio_core.cohort.spelling import as_text, folded, level_key
from cardio_core.cohort.variable import MOST_LEVELS, Variable
from cardio_core.errors import UnmappedError, not_found
from cardio_core.records import Record
from cardio_core.risk.model import RiskModel

_YES_AND_NO = {"1": "yes", "0": "no", "yes": "1", "no": "0"}


class ColumnMap(Record):
    """Without a `column` the field is unknown. Values are multiplied by `factor`, or renamed by `levels`."""

    column: str | None
    factor: float = 1.0
    levels: dict[str, str] = {}  # noqa: RUF012


def column_of(field: Variable, mapping: Mapping[str, ColumnMap]) -> str | None:
    return mapping[field.name].column if field.name in mapping else None


def suggest_mapping(
    model: RiskModel, table: Table, fields: Iterable[Variable], given: Mapping[str, str | None] | None = None
) -> dict[str, ColumnMap]:
    """The fields that the file names, apart from case and spacing, and those in `given`. Nothing is guessed."""
    recognise(table)
    columns, mapping, given, fields = list(table.frame.columns), {}, given or {}, list(fields)
    by_folded, names = {folded(name): name for name in reversed(columns)}, [field.name for field in fields]
    for name, column in given.items():
        if name not in names:
            raise not_found("field of this model called", name, names)
        if column is not None and column not in columns:
            raise not_found("column", column, columns)
    for field in fields:
        spellings = (field.name, *(one for one in (field.title, field.label) if one not in model.origin.columns))
        found = (
            field.name
            if field.name in columns
            else next((by_folded[key] for one in spellings if (key := folded(one)) in by_folded), None)
        )
        if field.name in given or found:
            mapping[field.name] = map_column(model, field, table, given.get(field.name, found))
    return mapping


def map_column(model: RiskModel, field: Variable, table: Table, column: str | None) -> ColumnMap:
    if column is None:
        return ColumnMap(column=None)
    if field.categorical:
        return ColumnMap(column=column, levels=_levels(field, table, column))
    measured = model.measured(field.name)
    return ColumnMap(column=column, factor=_factor(field, measured, table, column) if measured else 1.0)


def file_levels(table: Table, column: str) -> list[str]:
    return sorted(as_text(cell) for cell in table.frame[column].dropna().unique()[: MOST_LEVELS + 1])


def _levels(field: Variable, table: Table, column: str) -> dict[str, str]:
    known, cells = level_numbers(field), file_levels(table, column)
    # A file's own value labels say more than its codes: there 1 may be "yes" and 2 "no".
    labelled = {cell: level_key(label) for cell, label in table.value_labels.get(column, {}).items()}
    by_label = {level_key(level.label): at for at, level in enumerate(field.levels)}
    if len(labelled) > 1 and all(labelled[cell] in by_label for cell in cells if cell in labelled):
        return {cell: field.levels[by_label[labelled[cell]]].value for cell in cells if cell in labelled}
    keys = {cell: level_key(cell) for cell in cells}
    if len(field.levels) == 2 and any({*keys.values()} <= pair for pair in ({"0", "1"}, {"no", "yes"})):
        swapped = {cell: _YES_AND_NO[key] for cell, key in keys.items() if key not in known}
        if {"0", "1"} <= known.keys() or {"no", "yes"} <= known.keys():
            return {cell: field.levels[known[key]].value for cell, key in swapped.items() if key in known}
    return {}


def _factor(field: Variable, measured: Measured, table: Table, column: str) -> float:
    """Another unit is taken only if the file states it, or if most values are impossible in the model's."""
    units, stated = measured.measurement.units, table.units.get(column, "")
    if named := [unit for unit in units if same_unit(unit, stated)]:
        return measured.factor_from(named[0])
    values = encode(field.but(name=column, low=None, high=None), table.frame).values
    if not len(values := values[~np.isnan(values)]):
        return 1.0
    (low, high), median = measured.measurement.typical, float(np.median(values))
    fitting = [unit for unit, size in units.items() if low <= median * size <= high]
    impossible = not measured.possible[0] <= median <= measured.possible[1]
    return measured.factor_from(fitting[0]) if fitting and impossible else 1.0


def require_all(model: RiskModel, table: Table, fields: Iterable[Variable], mapping: Mapping[str, ColumnMap]) -> None:
    """A field may be absent only if no other column of the file could be it under another name."""
    absent = [field for field in fields if field.name not in mapping]
    used = {one.column for one in mapping.values()} | set(model.origin.columns)
    spare = {folded(name): name for name in table.frame.columns if name not in used}
    if absent and (spare or not model.allows_unknown or not mapping):
        close = ((field, get_close_matches(folded(field.name), spare, n=1)) for field in absent[:30])
        named = ", ".join(
            f'"{field.name}"' + (f' (is it "{spare[like[0]]}"?)' if like else "") for field, like in close
        )
        raise UnmappedError(f"The file has no column {named}.")


def mapped_frame(table: Table, fields: Iterable[Variable], mapping: Mapping[str, ColumnMap]) -> pd.DataFrame:
    """The file's columns, with each field under the model's name and in its units."""
    frame = table.frame.copy(deep=False)
    for field in fields:
        one = mapping.get(field.name)
        if one is None or one.column is None:
            frame[field.name] = np.nan
            continue
        cells = table.frame[one.column]
        own = field.but(name=one.column, missing_codes=table.missing_codes.get(one.column, ()), prefilled={})
        cells = cells.mask(encode(own, table.frame).coded)
        if one.levels:
            cells = cells.map({cell: one.levels.get(as_text(cell), as_text(cell)) for cell in cells.dropna().unique()})
        frame[field.name] = cells if one.factor == 1 else numbers_in(cells) * one.factor
    return frame


def mapped_inputs(model: RiskModel, frame: pd.DataFrame, mapping: Mapping[str, ColumnMap]) -> np.ndarray:
    """In a column that is not there, an empty cell stands for no level."""
    absent = [field for field in model.fields if field.blank_means and not column_of(field, mapping)]
    variables = model.inputs.variables | {field.name: field.but(blank_means=None) for field in absent}
    return model.inputs.but(variables=variables).matrix(frame)
