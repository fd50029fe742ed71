"""Steps that change cells."""

from typing import ClassVar, Literal

import numpy as np

from cardio_core.cohort.draft import Draft
from cardio_core.cohort.encoding import holds, is_numeric
from cardio_core.cohort.inference import fit_levels, guess_kind
from cardio_core.cohort.spelling import as_number, level_key
from cardio_core.cohort.steps.base import BaseStep, Phase
from cardio_core.cohort.variable import Level
from cardio_core.errors import InputError
from cardio_core.records import optional

POOLED = "other (rare)"


class CorrectCell(BaseStep):
    """`row` counts the file's patients from 1. An empty `value` makes the cell blank.

    `file` is the digest of the file that it was made for, in which alone that row is the same patient.
    """

    phase: ClassVar[Phase] = Phase.CELLS

    step: Literal["correct"] = "correct"
    row: int
    column: str
    value: str
    file: str = optional("")

    def apply(self, draft: Draft) -> None:
        variable, column = draft.variable(self.column), draft.table[self.column].copy()
        if not 1 <= self.row <= len(column):
            raise InputError(f"There is no row {self.row}; the rows run from 1 to {len(column):,}.")
        if any(derivation.name == self.column for derivation in draft.derivations):
            raise InputError(f'"{self.column}" is computed. Correct the column that it is computed from.')
        text = self.value.strip()
        text = next((level.value for level in variable.levels if level.label == text), text)
        value = as_number(text) if is_numeric(column) else text or None
        if text and value is None:
            raise InputError(f'"{variable.label}" holds numbers, and "{text}" is not one. Use a decimal point.')
        column.iloc[self.row - 1] = np.nan if value is None else value
        draft.table[self.column] = column
        if variable.categorical and "binary" in {variable.kind, kind := guess_kind(variable, column)}:
            variable = variable.but(kind=kind)
        draft.variables[self.column] = fit_levels(variable, column)

    def describe(self) -> str:
        # The value stays out, since steps are printed in reports.
        return f'Corrected one cell of "{self.column}", in row {self.row}'


class ReadWord(BaseStep):
    """Give a word that stood among a column's numbers, such as "ND", a number."""

    phase: ClassVar[Phase] = Phase.WORDS

    step: Literal["word"] = "word"
    column: str
    word: str
    number: float

    def apply(self, draft: Draft) -> None:
        variable, column = draft.variable(self.column), draft.table[self.column].copy()
        column.iloc[list(draft.words.get(self.column, {}).get(self.word, ()))] = self.number
        draft.table[self.column] = column
        variable = variable.but(word_values=variable.word_values | {level_key(self.word): self.number})
        draft.variables[self.column] = fit_levels(variable, column)

    def describe(self) -> str:
        return f'Read "{self.word}" in "{self.column}" as {self.number:g}'


class PoolLevels(BaseStep):
    """Replace free text that few patients hold, so that nothing made from the cohort can name it.

    `places` count through the column's levels and the values merged into them; the step itself holds no text.
    """

    phase: ClassVar[Phase] = Phase.POOLING

    step: Literal["pool"] = "pool"
    column: str
    places: tuple[int, ...]

    def rare_values(self, draft: Draft) -> list[str]:
        values = [value for level in draft.variable(self.column).levels for value in level.values]
        return [values[at] for at in self.places]

    def apply(self, draft: Draft) -> None:
        draft.unpooled = draft.unpooled or draft.copy()
        variable, column, rare = draft.variable(self.column), draft.table[self.column], self.rare_values(draft)
        levels = {}
        for level in variable.levels:
            kept = [value for value in level.values if value not in rare]
            # A level that the user made by merging keeps its name and its patients.
            value, *merged = kept or [level.label if level.merged else POOLED]
            levels[value] = Level(value=value, label=level.label if kept else value, merged=merged)
            column = column.mask(holds(column, tuple(set(level.values) - set(kept))), value)
        draft.table[self.column] = column
        draft.variables[self.column] = variable.but(levels=sorted(levels.values(), key=lambda one: one.value == POOLED))

    def describe(self) -> str:
        return f'Pooled the rare levels of "{self.column}"'
