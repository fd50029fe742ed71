"""The state of a cohort that its steps change."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from cardio_core.cohort.derivations import Derivation
from cardio_core.cohort.encoding import Encoded, encode
from cardio_core.cohort.outcome import Outcome
from cardio_core.cohort.variable import MOMENTS, Moment, Variable
from cardio_core.errors import not_found
from cardio_core.records import Array


@dataclass
class Draft:
    """`table` keeps every row of the file; each exclusion names the rows that it leaves out.

    Attributes
    ----------
    words
        For each column of numbers, the words that were in it and their rows.
    stated
        For each column, the fields that the user or a dictionary has set. The audit leaves those alone.
    unpooled
        This state before rare levels were pooled, which is the one that the user edits.
    """

    table: pd.DataFrame
    variables: dict[str, Variable]
    outcome: Outcome | None = None
    moment: Moment = "admission"
    derivations: tuple[Derivation, ...] = ()
    exclusions: tuple[tuple[str, Array], ...] = field(default=())
    words: Mapping[str, Mapping[str, tuple[int, ...]]] = field(default_factory=dict)
    stated: dict[str, frozenset[str]] = field(default_factory=dict)
    unpooled: Draft | None = None

    def copy(self) -> Self:
        return replace(
            self, table=self.table.copy(deep=False), variables=dict(self.variables), stated=dict(self.stated)
        )

    @property
    def included(self) -> Array:
        return np.all([np.ones(len(self.table), dtype=bool), *(~rows for _, rows in self.exclusions)], axis=0)

    @property
    def predictors(self) -> list[Variable]:
        """The variables that a model may use at the chosen moment."""
        taken = {self.outcome.column, self.outcome.follow_up} if self.outcome else set()
        return [
            variable
            for variable in self.variables.values()
            if variable.role == "predictor"
            and variable.usable
            and variable.name not in taken
            and MOMENTS.index(variable.known_at) <= MOMENTS.index(self.moment)
        ]

    @property
    def identifiers(self) -> list[Variable]:
        return [variable for variable in self.variables.values() if variable.role == "id"]

    @property
    def patient_id(self) -> str:
        """The identifier that repeats most, since the others number visits; "" if there is none."""
        names = [variable.name for variable in self.identifiers]
        return min(names, key=lambda name: self.table[name].nunique() / (self.table[name].count() or 1), default="")

    def variable(self, name: str) -> Variable:
        if name not in self.variables:
            raise not_found("column", name, list(self.variables))
        return self.variables[name]

    def encoded(self, name: str) -> Encoded:
        return encode(self.variable(name), self.table)

    def not_applicable(self, name: str) -> Array:
        """The rows in which a variable holds a stand-in, or is computed from one."""
        rows = (self.encoded(source).not_applicable for source in self.stand_ins_behind(name))
        return np.asarray(np.any([np.zeros(len(self.table), dtype=bool), *rows], axis=0))

    def stand_ins_behind(self, name: str) -> set[str]:
        """The measurements whose stand-ins a variable holds, or is computed from."""
        found = {name} if self.variable(name).not_applicable is not None else set()
        for one in self.derivations:
            if one.name == name and one.formula != "not-applicable" and one.not_applicable is None:
                found = found.union(*map(self.stand_ins_behind, one.sources))
        return found

    def is_stated(self, name: str, *fields: str) -> bool:
        return not self.stated.get(name, frozenset()).isdisjoint(fields)

    def exclude(self, reason: str, rows: Array) -> None:
        self.exclusions += ((reason, rows & self.included),)

    def recompute(self) -> None:
        """Derived columns follow any correction of their sources."""
        for derivation in self.derivations:
            self.table[derivation.name] = derivation.compute(self.variables, self.table)
