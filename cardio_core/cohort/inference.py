"""A first guess at each column's kind and levels, from its values."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cardio_core.cohort.dates import DATE
from cardio_core.cohort.encoding import holds, is_numeric, numbers_in
from cardio_core.cohort.spelling import as_number, as_text, level_key, words_of
from cardio_core.cohort.units import split_unit
from cardio_core.cohort.variable import MOST_LEVELS, Kind, Level, Variable
from cardio_core.errors import InputError, listing

_MOST_ORDINAL_LEVELS = 10
_MOST_GUESSED_LEVELS = 60
_SCALES = (
    ("0", "i", "ii", "iii", "iv", "v", "vi"),
    ("none", "normal", "trivial", "mild", "moderate", "severe"),
    ("low", "medium", "intermediate", "high"),
)
_BAND = re.compile(
    r"(?:(?P<below>[<≤]=?|under)|(?P<above>[>≥]=?|over))? ?(?P<start>\d+(?:[.,]\d+)?) ?%?"
    r"(?P<rest> ?(?:-|–|to) ?<?\d+(?:[.,]\d+)?| ?\+| or (?:more|over))? ?[a-z%/]{0,6}"
)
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
    label, in_label = split_unit(label)
    unit = unit or in_label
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
    if len(cells) and np.mean([bool(DATE.fullmatch(cell)) for cell in cells[:200]]) > 0.8:
        return "date"
    if len(cells) <= 2:
        return "binary"
    if len(cells) > min(_MOST_GUESSED_LEVELS, max(column.count() / 2, 6)):
        return "text"
    return "ordinal" if places_on_a_scale([level_key(cell) for cell in cells]) else "nominal"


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
    kept = [v for v in variable.levels if any(level_key(value) in found for value in v.values)]
    covered = {level_key(value) for level in kept for value in level.values}
    # 0 and 1 read as no and yes, except for sex, where only the file's owner knows.
    flag = set(found) == {"0", "1"} and not _SEX.search(words_of(f"{variable.name} {variable.label}"))
    labels = {"0": "no", "1": "yes"} if flag else {}
    added = [Level(value=value, label=labels.get(key, value)) for key, value in found.items() if key not in covered]
    levels = in_order([*kept, *added]) if added else kept
    if variable.kind == "binary" and len(levels) > 2:
        values = listing([level.value for level in levels])
        raise InputError(
            f'"{variable.label}" holds {values}, so it cannot be binary. '
            "Correct any stray value, or make it a missing code."
        )
    return variable.but(levels=tuple(levels))


def _recorded(variable: Variable, column: pd.Series) -> np.ndarray:
    cells = pd.Series(column.dropna().unique(), dtype=column.dtype)
    return cells[~holds(cells, variable.missing_codes)].to_numpy()


def places_on_a_scale(keys: Sequence[str]) -> list[float] | None:
    """Where each level lies, if all are numbers, bands such as "<50" and "50-59", or words of one known scale."""
    numbers = [number for key in keys if (number := as_number(key)) is not None]
    if len(numbers) == len(keys):
        return numbers
    if scale := next((scale for scale in _SCALES if set(keys) <= set(scale)), None):
        return [scale.index(key) for key in keys]
    bands = [band for key in keys if (band := _BAND.fullmatch(key))]
    if len(bands) < len(keys) or not any(band["below"] or band["above"] or band["rest"] for band in bands):
        return None
    return [
        float(band["start"].replace(",", ".")) + 1e-6 * (bool(band["above"]) - bool(band["below"])) for band in bands
    ]


def in_order(levels: Sequence[Level]) -> list[Level]:
    """Along their scale if they have one; otherwise numbers first, and then words by the alphabet."""
    keys = [level_key(level.value) for level in levels]
    places = places_on_a_scale(keys) or [np.inf if (number := as_number(key)) is None else number for key in keys]
    return [levels[at] for at in sorted(range(len(levels)), key=lambda at: (places[at], keys[at]))]


def with_kind_of_values(variable: Variable, column: pd.Series) -> Variable:
    """A variable whose missing codes have changed, with the kind that its remaining values have."""
    if not variable.usable:
        return variable
    merged = tuple(value for level in variable.levels for value in level.merged)
    kind = guess_kind(variable.but(missing_codes=variable.missing_codes + merged), column)
    if kind not in {"binary", "ordinal", "nominal", "continuous"} or {kind, variable.kind} == {"ordinal", "nominal"}:
        return variable
    # Levels that nobody labelled are labelled afresh: without the 9, 0 and 1 are no and yes.
    return variable.but(kind=kind, levels=[one for one in variable.levels if one.label != one.value or one.merged])
