"""What a model asks of a patient, and how the answers become its predictors."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from cardio_core.cohort.derivations import Derivation
from cardio_core.cohort.draft import Draft
from cardio_core.cohort.encoding import encode
from cardio_core.cohort.variable import Direction, Variable
from cardio_core.records import Array, Record

# For some variables, another "label" or "unit".
Labels = Mapping[str, Mapping[str, str]]


class Inputs(Record):
    """`names` are the predictors. `variables` also holds whatever the derived ones are computed from."""

    names: tuple[str, ...]
    variables: dict[str, Variable]
    derivations: tuple[Derivation, ...] = ()

    @classmethod
    def of(cls, state: Draft | Inputs, names: Iterable[str]) -> Self:
        names = tuple(names)
        needed = dict.fromkeys(names)
        for derivation in reversed(state.derivations):
            if derivation.name in needed:
                needed |= dict.fromkeys(derivation.sources)
        return cls(
            names=names,
            variables={name: state.variables[name] for name in needed},
            derivations=tuple(derivation for derivation in state.derivations if derivation.name in needed),
        )

    @cached_property
    def predictors(self) -> list[Variable]:
        return [self.variables[name] for name in self.names]

    @property
    def directions(self) -> dict[str, Direction]:
        return {one.name: one.direction for one in self.predictors if one.direction and one.direction != "free"}

    @property
    def stand_ins(self) -> dict[str, str]:
        """For each measurement that may not apply, a sentence on what the model then takes."""
        sentences = {}
        for own in (one for one in self.variables.values() if one.not_applicable is not None):
            cut_offs = (
                one for one in self.derivations if one.sources == (own.name,) and one.not_applicable is not None
            )
            unmet = "".join(f', but {self.variables[one.name].label} as "no"' for one in cut_offs)
            sentences[own.name] = f"Where {own.label} does not apply, it counts as {own.describe(own.stand_in)}{unmet}."
        return sentences

    def labelled(self, labels: Labels) -> Self:
        return self.but(variables={name: one.but(**labels.get(name, {})) for name, one in self.variables.items()})

    def fields(self, order: Sequence[str] | None = None) -> list[Variable]:
        """The columns of a file, or the fields of a form, that supply the predictors in `order`."""
        sources = {derivation.name: derivation.sources for derivation in self.derivations}

        def recorded(name: str) -> list[str]:
            return [field for source in sources[name] for field in recorded(source)] if name in sources else [name]

        return [
            self.variables[name] for name in dict.fromkeys(f for name in order or self.names for f in recorded(name))
        ]

    def completed(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.copy(deep=False)
        for derivation in self.derivations:
            table[derivation.name] = derivation.compute(self.variables, table)
        return table

    def matrix(self, table: pd.DataFrame) -> Array:
        table = self.completed(table)
        return np.column_stack([encode(variable, table).values for variable in self.predictors])
