"""A table of patients with its variables, and the steps that define who and what is analysed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from cardio_core.cohort.draft import Draft
from cardio_core.cohort.reading.table import ReadNote
from cardio_core.cohort.steps import Step
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.records import Array, Record


class Source(Record):
    """What was read, before any step. `digest` identifies the cells."""

    name: str
    digest: str
    variables: tuple[Variable, ...]
    notes: tuple[ReadNote, ...] = ()
    credit: str = ""
    simulated: bool = False


class FlowStage(Record):
    reason: str
    removed: int
    patients: int
    events: int | None


@dataclass(frozen=True, eq=False)
class Cohort:
    """Immutable: each change gives a new cohort. `state` is the source after all active steps."""

    source: Source
    cells: pd.DataFrame
    steps: tuple[Step, ...]
    state: Draft

    @classmethod
    def replay(cls, source: Source, cells: pd.DataFrame, steps: Sequence[Step] = ()) -> Self:
        return cls(source, cells, (), Draft(cells, {v.name: v for v in source.variables})).then(*steps)

    def then(self, *steps: Step) -> Self:
        state = self.state.copy()
        for step in steps:
            if step.active:
                step.apply(state)
                state.recompute()
        return type(self)(self.source, self.cells, (*self.steps, *steps), state)

    def with_steps(self, steps: Sequence[Step]) -> Self:
        return self.replay(self.source, self.cells, steps)

    def undo(self, position: int) -> Self:
        step = self.steps[position]
        kept = [step.but(active=False)] if step.automatic else []
        try:
            return self.with_steps([*self.steps[:position], *kept, *self.steps[position + 1 :]])
        except InputError as error:
            raise InputError(f"A later step depends on this one, so undo that first. {error}") from error

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the cells or the steps do."""
        parts = [self.source.digest, *(step.model_dump_json() for step in self.steps if step.active)]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]

    @cached_property
    def classes(self) -> Array:
        """Each row's class, or NaN. Without an outcome all are NaN."""
        if self.state.outcome is None:
            return np.full(len(self.cells), np.nan)
        return self.state.outcome.classes(self.state.variables, self.state.table)

    @cached_property
    def exclusions(self) -> tuple[tuple[str, Array], ...]:
        """The steps' exclusions, then the rows whose outcome is not known."""
        state = self.state.copy()
        if outcome := state.outcome:
            state.exclude("Dropped rows without an outcome", np.isnan(outcome.status(state.variables, state.table)))
            if outcome.days:
                state.exclude(f"Not followed for {outcome.days:g} days, so the outcome is open", np.isnan(self.classes))
        return tuple(
            item for at, item in enumerate(state.exclusions) if at < len(self.state.exclusions) or item[1].any()
        )

    @cached_property
    def analysed(self) -> Array:
        included = self.state.included
        return included & ~np.isnan(self.classes) if self.state.outcome else included

    def values(self, name: str) -> Array:
        """A variable's encoded values in the analysed rows."""
        return self.state.encoded(name).values[self.analysed]

    def median(self, name: str) -> float:
        values = self.values(name)
        return np.nan if np.isnan(values).all() else float(np.nanmedian(values))

    def flow(self) -> list[FlowStage]:
        remaining = np.ones(len(self.cells), dtype=bool)
        stages = []
        for reason, rows in (("In the file", ~remaining), *self.exclusions):
            remaining = remaining & ~rows
            binary = self.state.outcome is not None and self.state.outcome.events
            events = int((self.classes[remaining] == 1).sum()) if binary else None
            stages.append(FlowStage(reason=reason, removed=rows.sum(), patients=remaining.sum(), events=events))
        return stages
