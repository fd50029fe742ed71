"""A first guess at each column's kind and levels, from its values."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cardio_core.cohort.encoding import holds, is_numeric, numbers_in
from cardio_core.cohort.spelling import as_number, as_text, level_key, words_of
from cardio_core.cohort.variable import MOST_LEVELS, Kind, Level, Variable
from cardio_core.errors import InputError

_MOST_ORDINAL_LEVELS = 10
_MOST_GUESSED_LEVELS = 60
_SCALES = (
    ("0", "i", "ii", "iii", "iv", "v", "vi"),
    ("none", "normal", "trivial", "mild", "moderate", "severe"),
    ("low", "medium", "intermediate", "high"),
)
_DATE = re.compile(
    r"(\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ]?[a-z]{3,9}[- ]?\d{2,4}"
    r"|[a-z]{3,9}\.? \d\d?,? \d{4})([ t]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_UNIT_IN_NAME = re.compile(r"(.+?)\s*(?:\[([^\]]{1,14})\]|\(([^)]*/[^)]*|%|mm ?Hg|years?|kg|cm|mm?|ms|bpm|days)\))")
_SEX = re.compile(r"\b(sex|gender)\b|性别")


def infer_variable(
    column: pd.Series,
    label: str = "",
    unit: str = "",
    value_labels: Mapping[str, str] | None = None,
    missing_codes: tuple[str, ...] = (),
) -> Variable:
    name = str(column.name)
    label = label or name
    if not unit and (named := _UNIT_IN_NAME.fullmatch(label)):
        label, unit = named[1], named[2] or named[3]
    levels = tuple(Level(value=value, label=text) for value, text in (value_labels or {}).items())
    variable = Variable(name=name, label=label, unit=unit, kind="text", levels=levels, missing_codes=missing_codes)
    kind = guess_kind(variable, column)
    variable = fit_levels(variable.but(kind=kind), column)
    return variable if variable.usable else variable.but(role="excluded")


def guess_kind(variable: Variable, column: pd.Series) -> Kind:
    cells = _recorded(variable, column)
    if is_numeric(column):
        if len(cells) <= 2:
            return "binary"
        if len(cells) <= MOST_LEVELS and {as_text(cell) for cell in cells} <= {v.value for v in variable.levels}:
            return "nominal"
        whole = bool(np.all(cells == np.round(cells)))
        return "ordinal" if whole and len(cells) <= _MOST_ORDINAL_LEVELS and np.abs(cells).max() <= 12 else "continuous"
    if len(cells) and np.mean([bool(_DATE.fullmatch(cell)) for cell in cells[:200]]) > 0.8:
        return "date"
    if len(cells) <= 2:
        return "binary"
    if len(cells) > min(_MOST_GUESSED_LEVELS, max(column.count() / 2, 6)):
        return "text"
    return "ordinal" if _scale_of([level_key(cell) for cell in cells]) else "nominal"


def fit_levels(variable: Variable, column: pd.Series) -> Variable:
    """Make the levels cover the recorded values, keeping the labels and order that are already set."""
    if not variable.categorical:
        if variable.kind == "continuous" and column.count() and np.isnan(numbers_in(column)).all():
            raise InputError(f'"{variable.label}" holds words, so it cannot be a measurement. Choose "nominal".')
        return variable.but(levels=())
    cells = _recorded(variable, column)
    if len(cells) > MOST_LEVELS:
        raise InputError(
            f'"{variable.label}" has {len(cells):,} different values, and a category takes at most {MOST_LEVELS}.'
        )
    found = {level_key(cell): as_text(cell) for cell in cells}
    if variable.blank_means is not None:
        found.setdefault(level_key(variable.blank_means), variable.blank_means)
    kept = [v for v in variable.levels if any(level_key(value) in found for value in (v.value, *v.merged))]
    covered = {level_key(value) for level in kept for value in (level.value, *level.merged)}
    # 0 and 1 read as no and yes, except for sex, where only the file's owner knows.
    flag = set(found) == {"0", "1"} and not _SEX.search(words_of(f"{variable.name} {variable.label}"))
    labels = {"0": "no", "1": "yes"} if flag else {}
    added = [Level(value=value, label=labels.get(key, value)) for key, value in found.items() if key not in covered]
    levels = _in_order([*kept, *added]) if added else kept
    if variable.kind == "binary" and len(levels) > 2:
        raise InputError(f'"{variable.label}" has {len(levels)} different values, so it cannot be binary.')
    return variable.but(levels=tuple(levels))


def _recorded(variable: Variable, column: pd.Series) -> np.ndarray:
    cells = pd.Series(column.dropna().unique(), dtype=column.dtype)
    return cells[~holds(cells, variable.missing_codes)].to_numpy()


def _scale_of(keys: list[str]) -> tuple[str, ...]:
    return next((scale for scale in _SCALES if set(keys) <= set(scale)), ())


def _in_order(levels: list[Level]) -> list[Level]:
    scale = _scale_of([level_key(level.value) for level in levels])

    def position(level: Level) -> tuple[float, str]:
        key = level_key(level.value)
        number = scale.index(key) if scale else as_number(key)
        return (np.inf if number is None else number), key

    return sorted(levels, key=position)
