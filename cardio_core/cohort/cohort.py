"""A table of patients with its variables, and the steps that define who and what is analysed."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from cardio_core.cohort.directions import directions_of
from cardio_core.cohort.draft import Draft
from cardio_core.cohort.outcome import Outcome
from cardio_core.cohort.reading.table import ReadNote, row_numbers
from cardio_core.cohort.steps import ChooseOutcome, PoolLevels, Step
from cardio_core.cohort.variable import Variable
from cardio_core.records import Array, Record, optional


class Source(Record):
    """What was read, before any step. `digest` identifies the cells; `words` and `skipped` are the table's."""

    name: str
    digest: str
    variables: tuple[Variable, ...]
    notes: tuple[ReadNote, ...] = ()
    credit: str = ""
    simulated: bool = False
    words: dict[str, dict[str, tuple[int, ...]]] = optional({})
    skipped: tuple[int, ...] = optional(())


class FlowStage(Record):
    reason: str
    removed: int
    patients: int
    events: int | None


def _as_read(source: Source, cells: pd.DataFrame) -> Draft:
    return Draft(cells, {variable.name: variable for variable in source.variables}, words=source.words)


@dataclass(frozen=True, eq=False)
class Cohort:
    """The cells as read, and `state`, which is what its active steps make of them in their order. Immutable.

    `then` and `with_steps` replay steps exactly; a user's change goes through `cohort.editing`. `memo` is shared by
    the cohorts of one source, and holds the audit's latest work.
    """

    source: Source
    cells: pd.DataFrame
    steps: tuple[Step, ...]
    state: Draft
    memo: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, source: Source, cells: pd.DataFrame) -> Self:
        return cls(source, cells, (), _as_read(source, cells))

    def then(self, *steps: Step) -> Self:
        state = self.state.copy()
        for step in steps:
            if step.active:
                step.apply(state)
                state.recompute()
        return replace(self, steps=(*self.steps, *steps), state=state)

    def with_steps(self, steps: Sequence[Step]) -> Self:
        return replace(self, steps=(), state=_as_read(self.source, self.cells)).then(*steps)

    @property
    def own_steps(self) -> list[Step]:
        """The steps that define the cohort, without the audit's and the answers to it."""
        return [step for step in self.steps if step.active and not step.finding and not step.automatic]

    @property
    def former_outcomes(self) -> list[Outcome]:
        """The outcomes that were chosen before this one, the latest last."""
        return [step.outcome for step in self.steps if isinstance(step, ChooseOutcome) and not step.active]

    @property
    def editable(self) -> Draft:
        """The state with its rare levels still apart, for the user's own eyes."""
        return self.state.unpooled or self.state

    def for_export(self, sentence: str) -> str:
        """A sentence about a step, in labels, without any level that was pooled for being rare."""
        for step in self.steps:
            for value in step.rare_values(self.editable) if isinstance(step, PoolLevels) else ():
                sentence = sentence.replace(f'"{value}"', "a rare level")
        return self.in_labels(sentence)

    def in_labels(self, sentence: str) -> str:
        """A sentence with labels in place of its quoted columns, and of their quoted levels."""
        named = [one for name, one in self.state.variables.items() if f'"{name}"' in sentence]
        labels = {
            f'"{level.value}"': f'"{level.label}"'
            for one in named
            if len(named) == 1 or one.role == "outcome"
            for level in one.levels
            if not any(f'"{value}"' in sentence for value in level.merged)
        }
        labels |= {f'"{one.name}"': f'"{one.label}"' for one in named}
        return re.sub(r'"[^"]*"', lambda quoted: labels.get(quoted[0], quoted[0]), sentence)

    def differs_from(self, other: Cohort) -> bool:
        """Whether a run would see other data. Labels and units alone change nothing."""

        def substance(cohort: Cohort) -> object:
            state = cohort.state
            variables = {name: one.but(label="", unit="", direction=None) for name, one in state.variables.items()}
            outcomes = cohort.y.tobytes() if state.outcome else None
            return variables, state.outcome, state.moment, directions_of(state), cohort.analysed.tobytes(), outcomes

        same = self.fingerprint == other.fingerprint
        return not (same or (substance(self) == substance(other) and self.state.table.equals(other.state.table)))

    def without(self, reason: str, rows: Array) -> Self:
        """The same cohort less some rows, which no step left out."""
        state = self.state.copy()
        state.exclusions = self.exclusions
        state.exclude(reason, rows)
        return replace(self, state=state)

    @cached_property
    def row_numbers(self) -> Array:
        return row_numbers(len(self.cells), self.source.skipped)

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the cells or the steps do."""
        parts = [self.source.digest, *(step.model_dump_json() for step in self.steps if step.active)]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]

    @cached_property
    def _outcomes(self) -> tuple[Array, Array]:
        state, blank = self.state, np.full(len(self.cells), np.nan)
        if state.outcome is None:
            return blank, blank
        return state.outcome.status(state.variables, state.table), state.outcome.days_followed(
            state.variables, state.table
        )

    @cached_property
    def classes(self) -> Array:
        """Each row's class, at the end of its follow-up if it has one; or NaN. Without an outcome all are NaN."""
        return np.where(np.isnan(self._outcomes[1]), np.nan, self._outcomes[0])

    @cached_property
    def y(self) -> Array:
        """The analysed rows' outcomes, as models take them."""
        assert self.state.outcome
        return self.state.outcome.y(*(part[self.analysed] for part in self._outcomes))

    @cached_property
    def exclusions(self) -> tuple[tuple[str, Array], ...]:
        """The steps' exclusions, then the rows whose outcome is not known."""
        state = self.state.copy()
        for lacking, part in zip(
            ("an outcome", "a follow-up time"), self._outcomes if state.outcome else (), strict=False
        ):
            state.exclude(f"Dropped rows without {lacking}", np.isnan(part))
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

    def recorded(self, name: str) -> Array:
        """The same without stand-ins for "not applicable": what describes the patients."""
        return np.where(self.state.not_applicable(name)[self.analysed], np.nan, self.values(name))

    def median(self, name: str) -> float:
        values = self.recorded(name)
        return np.nan if np.isnan(values).all() else float(np.nanmedian(values))

    def flow(self) -> list[FlowStage]:
        remaining = np.ones(len(self.cells), dtype=bool)
        stages = []
        for reason, rows in (("In the file", ~remaining), *self.exclusions):
            remaining = remaining & ~rows
            binary = self.state.outcome is not None and self.state.outcome.events
            events = int((self.classes[remaining] == 1).sum()) if binary else None
            stages.append(
                FlowStage(reason=self.for_export(reason), removed=rows.sum(), patients=remaining.sum(), events=events)
            )
        return stages
