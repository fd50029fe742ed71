"""What a check sees, and what it returns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.measurements import Measured, identify
from cardio_core.cohort.spelling import words_of
from cardio_core.cohort.steps import EditVariables, Step
from cardio_core.cohort.steps.base import Finding, Severity
from cardio_core.cohort.variable import Variable
from cardio_core.errors import listing
from cardio_core.records import Array


@dataclass(frozen=True)
class Problem:
    """A finding with its remedy. A `clear` one is remedied by default."""

    finding: Finding
    remedy: Step | None = None
    clear: bool = False


class Column:
    """A variable with its encoded values in the analysed rows."""

    def __init__(self, variable: Variable, values: Array) -> None:
        self.variable, self.values = variable, values
        self.name, self.label = variable.name, variable.label
        self.blank = np.isnan(values)
        self.distinct, self.counts = np.unique(values[~self.blank], return_counts=True)
        self.recorded = int(self.counts.sum())

    @cached_property
    def _words(self) -> set[str]:
        return {words_of(self.name), words_of(self.label)}

    def named(self, pattern: str) -> bool:
        return any(re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", words) for words in self._words)

    def quantile(self, share: float, among: Array | slice = slice(None)) -> float:
        """`among` picks which distinct values count."""
        running = np.cumsum(self.counts[among])
        return float(self.distinct[among][np.searchsorted(running, share * running[-1])]) if len(running) else np.nan

    @cached_property
    def whole(self) -> bool:
        return bool((self.distinct == np.round(self.distinct)).all())

    @cached_property
    def measured(self) -> Measured | None:
        return identify(self.variable, self.quantile(0.5, self.distinct != 0))


class Subject:
    """A cohort under audit. Columns are encoded once, and again only when a remedy changes them."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        self._columns: dict[str, Column] = {}

    def advance(self, cohort: Cohort) -> None:
        if not np.array_equal(cohort.analysed, self.cohort.analysed):
            self._columns.clear()
        for derivation in cohort.state.derivations:
            self._columns.pop(derivation.name, None)
        self.cohort = cohort

    def column(self, name: str) -> Column:
        variable = self.cohort.state.variables[name]
        if name not in self._columns or self._columns[name].variable is not variable:
            self._columns[name] = Column(variable, self.cohort.values(name))
        return self._columns[name]

    def unanswered(self, code: str, variables: Iterable[Variable]) -> Iterator[Column]:
        """The columns on which this kind of finding has been neither remedied nor declined."""
        findings = [step.finding for step in self.cohort.steps if step.finding and step.finding.code == code]
        answered = {name for finding in findings for name in finding.columns}
        return (self.column(variable.name) for variable in variables if variable.name not in answered)

    def predictors(self, code: str) -> Iterator[Column]:
        return (column for column in self.unanswered(code, self.cohort.state.predictors) if column.recorded)

    def measurements(self, code: str) -> Iterator[Column]:
        return (column for column in self.predictors(code) if column.variable.kind == "continuous")

    def suspects(self, code: str) -> Iterator[Column]:
        """The predictors that nobody has vouched for by setting their role."""
        edits = [step.changes for step in self.cohort.steps if isinstance(step, EditVariables) and step.active]
        vouched = {name for changes in edits for name, fields in changes.items() if fields.get("role") == "predictor"}
        return (column for column in self.predictors(code) if column.name not in vouched)

    @property
    def y(self) -> Array:
        return self.cohort.classes[self.cohort.analysed].astype(int)


def problem(
    code: str,
    severity: Severity,
    columns: Iterable[Column],
    message: str,
    remedy: Step | None = None,
    clear: bool = False,
) -> Problem:
    """`{columns}` at the start of the message, or after its first words, becomes the columns' labels."""
    columns = list(columns)
    message = message.replace("{columns}", listing([column.label for column in columns]), 1)
    finding = Finding(code=code, severity=severity, columns=tuple(c.name for c in columns), message=message)
    return Problem(finding, remedy and remedy.but(finding=finding), clear)
