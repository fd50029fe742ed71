"""From a column of cells to the numbers a model sees. Training, validation and scoring all pass through here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cardio_core.cohort.spelling import as_number, level_key
from cardio_core.cohort.variable import Variable
from cardio_core.records import Array


@dataclass(frozen=True)
class Encoded:
    """A measurement's values or a category's level numbers, with NaN for unknown, and why cells became unknown.

    Where a measurement is `not_applicable`, its value is a stand-in.
    """

    values: Array
    coded: Array
    implausible: Array
    unreadable: Array
    not_applicable: Array


def is_numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))


def numbers_in(column: pd.Series) -> Array:
    return np.array(pd.to_numeric(column, errors="coerce"), dtype=float)


def holds(column: pd.Series, values: tuple[str, ...]) -> Array:
    """Which cells hold one of the values, however they are spelt."""
    if not values:
        return np.zeros(len(column), dtype=bool)
    if is_numeric(column):
        return np.isin(column.to_numpy(), [number for value in values if (number := as_number(value)) is not None])
    keys = {level_key(value) for value in values}
    return column.isin([cell for cell in column.dropna().unique() if level_key(cell) in keys]).to_numpy()


def level_numbers(variable: Variable) -> dict[str, int]:
    """Each spelling of a level, as a key, with the level's position. A value wins over a label that looks the same."""
    labels = [level_key(level.label) for level in variable.levels]
    by_label = {label: number for number, label in enumerate(labels) if labels.count(label) == 1}
    return by_label | {level_key(value): at for at, level in enumerate(variable.levels) for value in level.values}


def encode(variable: Variable, table: pd.DataFrame) -> Encoded:
    column = table[variable.name]
    filled = column.notna().to_numpy()
    coded = holds(column, variable.missing_codes)
    if variable.prefilled and all(name in table for name in variable.prefilled):
        coded = coded | np.all([numbers_in(table[name]) == value for name, value in variable.prefilled.items()], axis=0)
    implausible = not_applicable = np.zeros(len(column), dtype=bool)
    if variable.kind == "continuous":
        values = numbers_in(column)
        values[np.isinf(values)] = np.nan
        unreadable = filled & np.isnan(values) & ~coded
        if variable.not_applicable is not None:
            not_applicable = values == variable.not_applicable
        implausible = _correct_measurements(variable, values) & ~coded
    else:
        values = _positions(variable, column)
        unreadable = filled & np.isnan(values) & ~coded
    values[coded | implausible] = np.nan
    return Encoded(values, coded, implausible, unreadable, not_applicable)


def _positions(variable: Variable, column: pd.Series) -> Array:
    codes, cells = pd.factorize(column)
    if not variable.usable:
        return np.where(codes < 0, np.nan, codes)
    known = level_numbers(variable)
    blank = np.nan if variable.blank_means is None else known.get(level_key(variable.blank_means), np.nan)
    return np.array([*(known.get(level_key(cell), np.nan) for cell in cells), blank], dtype=float)[codes]


def _correct_measurements(variable: Variable, values: Array) -> Array:
    """Convert stray units in place, and return which values are still implausible."""
    written = values.copy()
    for fix in variable.unit_fixes:
        values[(written >= fix.low) & (written <= fix.high)] *= fix.factor
    if variable.not_applicable is not None:
        values[written == variable.not_applicable] = variable.stand_in
    low = -np.inf if variable.low is None else variable.low
    high = np.inf if variable.high is None else variable.high
    return (values < low) | (values > high)
