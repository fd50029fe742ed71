"""A doubt about the data, with its evidence and its answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from cardio_core.cohort.steps import EditVariables, Step
from cardio_core.cohort.steps.base import Finding, Severity
from cardio_core.errors import not_found


@dataclass(frozen=True)
class Choice:
    """One answer: `key` on the command line, `label` on a button, and the step that it takes."""

    key: str
    label: str
    step: Step


@dataclass(frozen=True)
class Question:
    """A finding, and what can be done about it. Without `choices` it is a remark.

    Attributes
    ----------
    taken
        The step that is in force: the user's answer, or the side that the audit takes meanwhile.
    certain
        The evidence leaves no doubt, so the audit's step needs no answer, though it can be reversed.
    example
        A patient's cell that shows the problem. It is for the screen, and is never stored or exported.
    """

    finding: Finding
    choices: tuple[Choice, ...] = ()
    taken: Step | None = None
    certain: bool = False
    example: str = ""

    @property
    def answered(self) -> bool:
        return self.taken is not None and not self.taken.provisional

    @property
    def open(self) -> bool:
        return bool(self.choices) and not self.certain

    @property
    def alternatives(self) -> list[Choice]:
        """The answers worth offering: for what is certain, those that reverse it."""
        return [one for one in self.choices if not (self.certain and self.taken and one.key == self.taken.answer)]

    @property
    def action(self) -> str:
        if self.taken is None:
            return "Nothing is changed meanwhile." if self.open else ""
        state = "Undone" if not self.taken.active else "Meanwhile" if self.open else "Done"
        return f"{'Answered' if self.answered and not self.taken.automatic else state}: {self.taken.describe()}."

    def choice(self, key: str) -> Choice:
        if found := [one for one in self.choices if one.key == key]:
            return found[0]
        raise not_found(f'answer to "{self.finding.name}" called', key, [one.key for one in self.choices])


def by_kind(questions: Iterable[Question]) -> list[list[Question]]:
    """Questions that differ only in their column, together."""
    kinds: dict[object, list[Question]] = {}
    for one in questions:
        finding, taken = one.finding, one.taken
        kinds.setdefault((finding.code, finding.value, one.open, taken and (taken.answer or id(taken))), []).append(one)
    return list(kinds.values())


def ask(
    code: str,
    severity: Severity,
    columns: Sequence[str],
    message: str,
    *choices: Choice,
    assume: str = "",
    certain: bool = False,
    example: str = "",
    value: str = "",
) -> Question:
    """A question whose answers each carry its finding. The answer `assume` is in force until the user gives one."""
    finding = Finding(code=code, severity=severity, columns=columns, message=message, value=value)
    own = tuple(Choice(one.key, one.label, one.step.but(finding=finding, answer=one.key)) for one in choices)
    taken = next((one.step.but(automatic=True) for one in own if one.key == assume), None)
    return Question(finding, own, taken, certain, example)


def edit(key: str, label: str, summary: str, column: str = "", **fields: Any) -> Choice:
    """An answer that sets fields of one variable, or, without any, only records the decision."""
    return Choice(key, label, EditVariables(changes={column: fields} if fields else {}, summary=summary))
