"""Steps that leave out patients."""

from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from cardio_core.cohort.dates import as_days
from cardio_core.cohort.derivations import condition_met, measured
from cardio_core.cohort.draft import Draft
from cardio_core.cohort.repeats import original_rows
from cardio_core.cohort.spelling import as_number
from cardio_core.cohort.steps.base import BaseStep, Phase
from cardio_core.errors import InputError, listing
from cardio_core.records import Array, optional


class _Exclusion(BaseStep):
    phase: ClassVar[Phase] = Phase.ELIGIBILITY

    def left_out(self, draft: Draft) -> Array:
        raise NotImplementedError

    def apply(self, draft: Draft) -> None:
        draft.exclude(self.describe(), self.left_out(draft))
        if not draft.included.any():
            raise InputError(f"No patient would be left after this step: {self.describe()}.")


class KeepEligible(_Exclusion):
    """Keep patients who hold one of `levels`, or lie from `low` to `high`. Nobody qualifies with a blank."""

    step: Literal["eligible"] = "eligible"
    column: str
    levels: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None

    @property
    def conditions(self) -> list[tuple[str, tuple[str, ...]]]:
        return [(self.column, self.levels)]

    def apply(self, draft: Draft) -> None:
        blank = np.isnan(draft.encoded(self.column).values) & draft.included
        if blank.any() and (self.levels or self.low is not None or self.high is not None):
            draft.exclude(KeepEligible(column=self.column).describe(), blank)
        super().apply(draft)

    def left_out(self, draft: Draft) -> Array:
        variable = draft.variable(self.column)
        if self.levels and variable.categorical:
            return np.asarray(condition_met(variable, self.levels, draft.table) != 1)
        values = measured(variable, draft.table)
        if self.levels:
            return ~np.isin(values, [as_number(level) or 0 for level in self.levels])
        return ~(values >= (-np.inf if self.low is None else self.low)) | (
            values > (np.inf if self.high is None else self.high)
        )

    def describe(self) -> str:
        limits = [f"{word} {x:g}" for word, x in (("at least", self.low), ("at most", self.high)) if x is not None]
        condition = listing(self.levels, 10) if self.levels else " and ".join(limits) or "recorded"
        return f'Kept patients whose "{self.column}" is {condition}'


class ById(_Exclusion):
    """A step about the identifier in `column`, by default the first."""

    column: str = optional("")

    def ids(self, draft: Draft) -> Array:
        if not draft.identifiers:
            raise InputError('No column has the role "id". Give it to the column that identifies patients.')
        return draft.encoded(self.column or draft.identifiers[0].name).values

    @property
    def naming_the_id(self) -> str:
        return f' (the ID is "{self.column}")' if self.column else ""


class RequireId(ById):
    step: Literal["require-id"] = "require-id"

    def left_out(self, draft: Draft) -> Array:
        return np.asarray(np.isnan(self.ids(draft)))

    def describe(self) -> str:
        return f"Dropped rows without an ID{self.naming_the_id}"


class KeepLastRecord(ById):
    """Keep one row for each ID: the last by `order`, or the last in the file."""

    phase: ClassVar[Phase] = Phase.LAST_RECORD

    step: Literal["last-record"] = "last-record"
    order: str | None = None

    def left_out(self, draft: Draft) -> Array:
        ids = pd.Series(self.ids(draft))[draft.included].dropna()
        if self.order:
            when = pd.Series(as_days(draft.variable(self.order), draft.table))[ids.index]
            ids = ids[when.sort_values(kind="stable", na_position="first").index]
        return np.asarray(draft.table.index.isin(ids.index[ids.duplicated(keep="last")]))

    def describe(self) -> str:
        return "Kept each patient's last record" + (f' by "{self.order}"' if self.order else "") + self.naming_the_id


class DropSparseRows(_Exclusion):
    phase: ClassVar[Phase] = Phase.SPARSE_ROWS

    step: Literal["sparse-rows"] = "sparse-rows"
    share: float = Field(ge=0, lt=1)

    def left_out(self, draft: Draft) -> Array:
        blank = [np.isnan(draft.encoded(variable.name).values) for variable in draft.predictors]
        return np.asarray(np.mean(blank, axis=0) > self.share)

    def describe(self) -> str:
        return f"Dropped rows more than {self.share:.0%} blank"


class DropDuplicateRows(_Exclusion):
    phase: ClassVar[Phase] = Phase.DUPLICATES

    step: Literal["duplicate-rows"] = "duplicate-rows"

    def left_out(self, draft: Draft) -> Array:
        return np.asarray(original_rows(draft) != np.arange(len(draft.table)))

    def describe(self) -> str:
        return "Dropped rows that repeat another row exactly"
