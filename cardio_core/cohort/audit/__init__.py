"""What is wrong with a cohort, and the remedies that are safe to apply unasked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import get_args

from cardio_core.cohort.audit import hidden_blanks, identity, leaks, redundancy, values
from cardio_core.cohort.audit.subject import Problem, Subject
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.steps import Step
from cardio_core.cohort.steps.base import Finding, Severity

Check = Callable[[Subject], Iterator[Problem]]

# Each check sees the cohort as the remedies before it left it.
_CHECKS: tuple[Check, ...] = (
    identity.personal_details,
    identity.identifiers,
    hidden_blanks.flags,
    hidden_blanks.sentinel_codes,
    hidden_blanks.sentinel_codes,  # for a second code in one column
    identity.site_codes,
    hidden_blanks.zero_codes,
    hidden_blanks.prefilled_rows,
    values.mangled_numbers,
    values.mixed_units,
    values.implausible_values,
    identity.repeated_rows,
)
_OUTCOME_CHECKS: tuple[Check, ...] = (
    leaks.known_afterwards,
    leaks.gives_outcome_away,
    leaks.copies_of_leaks,
    redundancy.empty_columns,
    redundancy.duplicate_columns,
)
_OUTCOME_CODES = {"known-later", "leak", "copied-leak", "constant", "mostly-blank", "duplicate-column"}
_ADVICE: tuple[Check, ...] = (
    values.unreadable_cells,
    values.misnamed_columns,
    identity.repeated_patients,
    leaks.unusable_columns,
    leaks.telling_blanks,
    redundancy.rare_levels,
)
_NEED_OUTCOME = {leaks.known_afterwards, leaks.gives_outcome_away, leaks.telling_blanks}


@dataclass(frozen=True)
class Entry:
    """A finding with what was or can be done. `position` is that of its step, once there is one."""

    finding: Finding
    remedy: Step | None
    position: int | None = None

    @property
    def applied(self) -> bool:
        return self.position is not None and self.remedy is not None and self.remedy.active

    @property
    def action(self) -> str:
        if self.remedy is None:
            return ""
        return f"{'Done' if self.applied else 'Not done'}: {self.remedy.describe()}."


def _problems(check: Check, subject: Subject) -> list[Problem]:
    skipped = not subject.cohort.analysed.any() or (check in _NEED_OUTCOME and subject.cohort.state.outcome is None)
    return [] if skipped else list(check(subject))


def follows_from_outcome(step: Step) -> bool:
    """Whether a step is an automatic remedy that must be worked out again when the outcome changes."""
    return step.automatic and step.active and step.finding is not None and step.finding.code in _OUTCOME_CODES


def with_safe_remedies(cohort: Cohort, only_outcome: bool = False) -> Cohort:
    subject = Subject(cohort)
    for check in (*(() if only_outcome else _CHECKS), *(_OUTCOME_CHECKS if cohort.state.outcome else ())):
        found = _problems(check, subject)
        if remedies := [problem.remedy.but(automatic=True) for problem in found if problem.clear and problem.remedy]:
            subject.advance(subject.cohort.then(*remedies))
    return subject.cohort


def audit(cohort: Cohort) -> list[Entry]:
    """Every finding, remedied or not, worst first."""
    entries = [Entry(step.finding, step, at) for at, step in enumerate(cohort.steps) if step.finding]
    subject = Subject(cohort)
    for check in dict.fromkeys((*_CHECKS, *_OUTCOME_CHECKS, *_ADVICE)):
        entries += [Entry(problem.finding, problem.remedy) for problem in _problems(check, subject)]
    return sorted(entries, key=lambda entry: (get_args(Severity).index(entry.finding.severity), entry.applied))


def remedy(cohort: Cohort, entry: Entry) -> Cohort:
    """Apply an entry's remedy, or apply it again after it was undone."""
    assert entry.remedy is not None
    others = [step for at, step in enumerate(cohort.steps) if at != entry.position]
    return (cohort if entry.position is None else cohort.with_steps(others)).then(entry.remedy.but(active=True))
