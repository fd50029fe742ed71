"""What is wrong with a cohort. The audit acts only on what is certain, and otherwise asks.

Its work depends on the user's steps alone, and is done again after each edit. So the order of edits does not matter.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from cardio_core.cohort.audit import blanks, identity, leaks, redundancy, values
from cardio_core.cohort.audit.questions import Choice, Question, ask
from cardio_core.cohort.audit.subject import Subject
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.draft import Draft
from cardio_core.cohort.steps import ChooseOutcome, EditVariables, KeepEligible, Step
from cardio_core.cohort.steps.base import Phase, Severity
from cardio_core.cohort.steps.columns import usual_stand_in
from cardio_core.cohort.variable import MOMENTS
from cardio_core.errors import counted

Check = Callable[[Subject], Iterator[Question]]


def which_event(subject: Subject) -> Iterator[Question]:
    """A two-valued outcome without an event. Nothing can be run until this is answered."""
    outcome = subject.cohort.state.outcome
    assert outcome
    column = subject.column(outcome.column)
    if not outcome.events and len(column.variable.levels) == 2:
        choices = [
            Choice(
                level.value,
                f"{level.label} ({counted(int((column.values == at).sum()), 'patient')})",
                ChooseOutcome(outcome=outcome.but(events=[level.value])),
            )
            for at, level in enumerate(column.variable.levels)
        ]
        message = f"Which value of {column.title} is the event whose risk you want?"
        yield ask("event", "serious", [column.name], message, *choices)


# Each check sees the cohort as those before it left it. These see every row of the file.
_VALUE_CHECKS: tuple[Check, ...] = (
    identity.personal_details,
    identity.centres,
    identity.identifiers,
    blanks.declared_unknown,
    blanks.ticks,
    blanks.words_among_numbers,
    blanks.codes,
    blanks.frequent_values,
    values.implausible_values,
    values.implausible_results,
    values.unreadable_cells,
)
# These see the patients who are analysed.
_OUTCOME_CHECKS: tuple[Check, ...] = (
    blanks.other_outcomes,
    which_event,
    leaks.leaks,
    leaks.made_from_leaks,
    redundancy.empty_columns,
    redundancy.duplicate_columns,
    leaks.telling_blanks,
)
_LAST_CHECKS: tuple[Check, ...] = (
    identity.repeated_rows,
    identity.repeated_patients,
    redundancy.unusable_columns,
    redundancy.rare_levels,
    redundancy.rare_text,
)


@dataclass(frozen=True)
class _Review:
    subject: Subject
    questions: tuple[Question, ...] = ()

    def then(self, *steps: Step) -> _Review:
        return replace(self, subject=self.subject.after(self.subject.cohort.then(*steps))) if steps else self

    def checked(self, checks: Sequence[Check]) -> _Review:
        review = self
        for check in checks if self.subject.cohort.analysed.any() else ():
            found = tuple(check(review.subject))
            review = _Review(review.subject, review.questions + found)
            review = review.then(*(question.taken for question in found if question.taken))
        return review


def _following(state: Draft, filters: Sequence[Step]) -> Iterator[Step]:
    """The steps that keep what was derived in line with later edits of its sources."""
    filtered = {
        source for step in filters if isinstance(step, KeepEligible) for source in state.stand_ins_behind(step.column)
    }
    known_at = {name: variable.known_at for name, variable in state.variables.items()}
    for derivation in state.derivations:
        name, source = derivation.name, derivation.sources[0]
        if not state.is_stated(name, "known_at"):
            known_at[name] = max((known_at[source] for source in derivation.sources), key=MOMENTS.index)
            if known_at[name] != state.variables[name].known_at:
                yield EditVariables(changes={name: {"known_at": known_at[name]}}, automatic=True, answer="follow")
        if derivation.formula == "not-applicable":
            value = usual_stand_in(state, source)
            summary = f'Where "{source}" does not apply, models take it as {value:g}'
            yield EditVariables(changes={source: {"stand_in": value}}, summary=summary, automatic=True, answer="follow")
            # A stand-in is no value, so it meets no condition.
            if source in filtered:
                yield KeepEligible(column=name, levels=("0",), automatic=True, answer="follow")


def _reviewed(cohort: Cohort, steps: Sequence[Step]) -> tuple[Cohort, tuple[Question, ...]]:
    own = sorted((step for step in steps if not step.provisional), key=lambda step: step.phase)
    if (last := cohort.memo.get("review")) and last[0] == own:
        return last[1]
    early = [step for step in own if step.phase <= Phase.VARIABLES]
    late = [step for step in own if step.phase >= Phase.SPARSE_COLUMNS]
    middle = own[len(early) : len(own) - len(late)]
    if (last := cohort.memo.get("values")) and last[0] == early:
        review = _Review(Subject(last[1]), last[2])
    else:
        review = _Review(Subject(cohort.with_steps(early))).checked(_VALUE_CHECKS)
        cohort.memo["values"] = early, review.subject.cohort, review.questions
    review = review.then(*_following(review.subject.cohort.state, middle), *middle)
    review = review.checked(_OUTCOME_CHECKS if review.subject.cohort.state.outcome else ())
    review = review.then(*late).checked(_LAST_CHECKS)
    result = review.subject.cohort, review.questions
    cohort.memo["review"] = own, result
    return result


def audited(cohort: Cohort, steps: Sequence[Step]) -> Cohort:
    """The cohort that the user's steps define: they are put in their phases, with the audit's own among them."""
    return _reviewed(cohort, steps)[0]


def audit(cohort: Cohort) -> list[Question]:
    """Every finding: open questions first, and the worst first within those."""
    questions = [Question(step.finding, taken=step) for step in cohort.steps if step.finding and not step.provisional]
    in_force = {step.model_dump_json() for step in cohort.steps if step.provisional}
    for question in _reviewed(cohort, cohort.steps)[1]:
        roles = {cohort.state.variables[name].role for name in question.finding.columns}
        if roles == {"excluded"} and question.open and not question.taken and question.finding.code != "flag":
            continue  # the values of a column that was then left out
        # A study stored by an earlier release keeps its steps until it is edited, so there this is only asked.
        pending = question.taken is not None and question.taken.model_dump_json() not in in_force
        questions.append(replace(question, taken=None, certain=False) if pending else question)
    return sorted(questions, key=lambda one: (not one.open, get_args(Severity).index(one.finding.severity)))
