"""What a check sees."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cardio_core.cohort.audit.questions import Choice, edit
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.measurements import MEASUREMENTS, Measured, measured_in, named_measurement, stated_unit
from cardio_core.cohort.spelling import as_number, words_of
from cardio_core.cohort.steps import EditVariables
from cardio_core.cohort.variable import Variable
from cardio_core.records import Array

# With fewer distinct values than this, a column holds codes or grades rather than measurements.
MANY_VALUES = 12


class Column:
    """A variable with its encoded values in the analysed rows."""

    def __init__(self, variable: Variable, values: Array, formula: str = "") -> None:
        self.variable = variable
        self.name = variable.name
        self.title = f'"{variable.label}"'
        self.values = values
        self.blank = np.isnan(values)
        self.distinct, self.counts = np.unique(values[~self.blank], return_counts=True)
        self.recorded = int(self.counts.sum())
        self._formula = formula

    @cached_property
    def _words(self) -> set[str]:
        return {words_of(self.name), words_of(self.variable.label)}

    def named(self, pattern: str) -> bool:
        """Whether the name or label has these whole words."""
        return any(re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", words) for words in self._words)

    @cached_property
    def numbers(self) -> Array:
        """What each of `distinct` is as a number; empty unless all are numbers."""
        if self.variable.kind == "continuous":
            return self.distinct
        levels = self.variable.levels
        numbers = np.array([as_number(levels[int(at)].value) for at in self.distinct if levels], dtype=float)
        return numbers[:0] if np.isnan(numbers).any() else numbers

    def holding(self, number: float) -> Array:
        return np.isin(self.values, self.distinct[self.numbers == number]) if len(self.numbers) else self.blank & False

    def quantile(self, share: float, among: Array | slice = slice(None)) -> float:
        """A quantile of the numbers; `among` picks which distinct ones count."""
        numbers, counts = self.numbers[among], self.counts[: len(self.numbers)][among]
        order = np.argsort(numbers, kind="stable")
        running = np.cumsum(counts[order])
        return float(numbers[order][np.searchsorted(running, share * running[-1])]) if len(running) else np.nan

    @property
    def many_valued(self) -> bool:
        return self.variable.kind == "continuous" and len(self.distinct) >= MANY_VALUES

    @cached_property
    def whole(self) -> bool:
        return len(self.numbers) > 0 and bool((self.numbers % 1 == 0).all())

    @cached_property
    def measured(self) -> Measured | None:
        """The known measurement that this is, if its name and its values agree."""
        derived = (one for one in MEASUREMENTS if one.key == self._formula)
        measurement = next(derived, None) or named_measurement(self.variable)
        if measurement is None or not (self.variable.kind == "continuous" or measurement.key == "killip"):
            return None
        return measured_in(measurement, stated_unit(self.variable), self.quantile(0.5, self.numbers != 0))

    def leave_out(self, why: str, label: str = "Leave it out", key: str = "out", role: str = "excluded") -> Choice:
        return edit(key, label, f"Left out {self.title} ({why})", self.name, role=role)

    def use(self, label: str = "Use it") -> Choice:
        return edit("use", label, f"Kept {self.title} as a predictor")


class Subject:
    """A cohort under audit. Columns are encoded once, and again only when a step changes them."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        self._columns: dict[str, Column] = {}

    def after(self, cohort: Cohort) -> Subject:
        """The subject of a cohort with further steps, none of which changed a cell."""
        subject, derived = Subject(cohort), {one.name for one in cohort.state.derivations}
        if np.array_equal(cohort.analysed, self.cohort.analysed):
            subject._columns = {name: column for name, column in self._columns.items() if name not in derived}
        return subject

    def column(self, name: str) -> Column:
        state = self.cohort.state
        if name not in self._columns or self._columns[name].variable is not state.variables[name]:
            formula = next((one.formula for one in state.derivations if one.name == name), "")
            self._columns[name] = Column(state.variables[name], self.cohort.recorded(name), formula)
        return self._columns[name]

    def columns(self, *roles: str) -> Iterator[Column]:
        """The columns with these roles that hold anything."""
        columns = (self.column(one.name) for one in self.cohort.state.variables.values() if one.role in roles)
        return (column for column in columns if column.recorded)

    def predictors(self) -> list[Column]:
        return [self.column(variable.name) for variable in self.cohort.state.predictors]

    @cached_property
    def _answered(self) -> set[tuple[str, str]]:
        answered = set()
        for step in self.cohort.steps:
            if step.finding and not step.provisional:
                answered |= {(name, step.finding.topic) for name in step.finding.columns or ("",)}
            if isinstance(step, EditVariables) and not step.active:
                answered |= {(name, "role" if "role" in own else "as_written") for name, own in step.changes.items()}
        return answered

    def settled(self, name: str, *topics: str) -> bool:
        """Whether the user has answered one of these questions about a column, or set one of these fields."""
        return self.cohort.state.is_stated(name, *topics) or any((name, topic) in self._answered for topic in topics)

    @cached_property
    def classes(self) -> Array:
        """A competing event counts as no event."""
        classes, outcome = self.cohort.classes[self.cohort.analysed].astype(int), self.cohort.state.outcome
        return classes % 2 if outcome and outcome.competing else classes

    @cached_property
    def event(self) -> Array:
        """Who had the event. With several classes, that is being outside the largest."""
        y = self.classes
        return np.asarray(y == 1 if y.max(initial=0) <= 1 else y != np.bincount(y).argmax())

    @property
    def has_a_usual_outcome(self) -> bool:
        """Whether one class stands for "nothing happened", as it does not among diagnoses."""
        return bool(self.classes.max(initial=0) <= 1 or self.event.mean() < 0.5)
