"""Which column supplies each input of the established scores."""

import re
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.derivations import condition_met
from cardio_core.cohort.encoding import encode
from cardio_core.cohort.measurements import MEASUREMENTS, Measured, bare_words, identify, named_measurement
from cardio_core.cohort.spelling import level_key, words_of
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.records import Array, Record
from cardio_core.scores import ITEMS, Score

_MEASUREMENTS = {measurement.key: measurement for measurement in MEASUREMENTS}
_KILLIP = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "1": 1, "2": 2, "3": 3, "4": 4}
_YES = {"yes", "current", "present"}


class ScoreColumn(Record):
    """A column, with its `unit` if it is a measurement, or the levels that mean `yes`."""

    column: str
    unit: str = ""
    yes: tuple[str, ...] = ()

    def fits(self, variable: Variable | None) -> bool:
        """It may have been confirmed before the variable was changed."""
        return (
            variable is not None
            and variable.role != "outcome"
            and variable.categorical != bool(self.unit)
            and {*self.yes} <= {one.value for one in variable.levels}
        )


def units_of(item: str) -> list[str]:
    return list(_MEASUREMENTS[item].units) if ITEMS[item].unit else []


def in_formula_unit(item: str, values: Array, unit: str) -> Array:
    """Impossible values become blank."""
    measured = Measured(_MEASUREMENTS[item], ITEMS[item].unit)
    values = values * measured.factor_from(unit)
    return np.where((values >= measured.possible[0]) & (values <= measured.possible[1]), values, np.nan)


def usual_yes(variable: Variable) -> tuple[str, ...]:
    """The levels that say yes in so many words. A 1 does only beside a 0: beside a 2, it may as well be no."""
    keys = {level.value: level_key(level.label) for level in variable.levels}
    return tuple(value for value, key in keys.items() if key in _YES or (key == "1" and {*keys.values()} == {"0", "1"}))


def _killip_classes(variable: Variable) -> Array:
    words = [[_KILLIP[word] for word in words_of(level.label).split() if word in _KILLIP] for level in variable.levels]
    unusual = [
        level.label.startswith("-") or len(found) != 1 for level, found in zip(variable.levels, words, strict=True)
    ]
    classes = np.array([np.nan if odd else found[0] for odd, found in zip(unusual, words, strict=True)])
    if "0" in {level.label for level in variable.levels} and 4 not in classes:
        classes[:] = np.nan  # 0 to 3, or a yes/no column
    return classes


def _usual_spelling(measured: Measured) -> str:
    """The catalogue's name for a column's unit, as "/min" is for "bpm"; its own if there is none."""
    return next((unit for unit in measured.measurement.units if measured.factor_from(unit) == 1), measured.unit)


def suggest_columns(variables: Iterable[Variable], median: Callable[[str], float]) -> dict[str, ScoreColumn]:
    """Columns whose names and values both fit. The user confirms them."""
    score_columns: dict[str, ScoreColumn] = {}
    for variable in variables:
        if (
            named_measurement(variable)
            and (found := identify(variable, median(variable.name)))
            and found.measurement.key in ITEMS
        ):
            score_columns.setdefault(
                found.measurement.key, ScoreColumn(column=variable.name, unit=_usual_spelling(found))
            )
        names = [bare_words(variable.label), bare_words(variable.name)]
        for key, item in ITEMS.items():
            if item.names and variable.categorical and any(re.fullmatch(item.names, name) for name in names):
                if key == "killip" and np.isfinite(_killip_classes(variable)).sum() > 1:
                    score_columns.setdefault(key, ScoreColumn(column=variable.name))
                elif key != "killip" and (yes := usual_yes(variable)):
                    score_columns.setdefault(key, ScoreColumn(column=variable.name, yes=yes))
    return score_columns


def suggest_for(cohort: Cohort) -> dict[str, ScoreColumn]:
    return suggest_columns(cohort.state.predictors, cohort.median)


def supplied(item: str, score_column: ScoreColumn, variable: Variable, table: pd.DataFrame) -> Array:
    """One input for each row, as the formulas take it."""
    if score_column.unit:
        encoded = encode(variable, table)
        return in_formula_unit(item, np.where(encoded.not_applicable, np.nan, encoded.values), score_column.unit)
    if item == "killip":
        return np.append(_killip_classes(variable), np.nan)[
            np.nan_to_num(encode(variable, table).values, nan=-1).astype(int)
        ]
    no, yes = ITEMS[item].sides
    return no + (yes - no) * condition_met(variable, score_column.yes, table)


def serves(score: Score, item: str, score_column: ScoreColumn) -> bool:
    """Whether a column is enough for a score: GRACE needs the pressure itself, and TIMI only whether it is low."""
    return bool(score_column.unit) or not ITEMS[item].unit or item in score.by_threshold


def _threshold_hint(item: str) -> str:
    return f' If it says "{ITEMS[item].threshold}", choose the levels that mean yes.' if ITEMS[item].threshold else ""


def check_supply(item: str, score_column: ScoreColumn, cohort: Cohort) -> None:
    """Refuse a column that cannot be what the score asks for."""
    variable = cohort.state.variable(score_column.column)
    cannot = f'"{variable.label}" cannot be "{ITEMS[item].label}"'
    if variable.role == "outcome":
        raise InputError(f"{cannot}: it is an outcome.")
    if ITEMS[item].unit and not (ITEMS[item].threshold and score_column.yes):
        if variable.kind != "continuous":
            raise InputError(f"{cannot}: it holds categories, not measurements." + _threshold_hint(item))
        if not score_column.unit or not (size := _MEASUREMENTS[item].size_of(score_column.unit)):
            raise InputError(f'Choose the unit of "{variable.label}".')
        (low, high), median = _MEASUREMENTS[item].typical, cohort.median(score_column.column)
        if not low <= median * size <= high:
            raise InputError(f"{cannot} in {score_column.unit}: its median is {median:g}.")
    elif item == "killip":
        if np.isfinite(_killip_classes(variable)).sum() < 2:
            raise InputError(f"{cannot}: its levels are not labelled 1 to 4, or I to IV.")
    elif not variable.categorical or not 0 < len(score_column.yes) < len(variable.levels):
        raise InputError(f'{cannot} until some, but not all, of its levels are chosen as "yes".')


def score_inputs(cohort: Cohort, score_columns: Mapping[str, ScoreColumn]) -> dict[str, Array]:
    for item, score_column in score_columns.items():
        check_supply(item, score_column, cohort)
    return {
        item: supplied(item, one, cohort.state.variables[one.column], cohort.state.table)
        for item, one in score_columns.items()
    }
