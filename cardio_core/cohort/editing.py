"""A user's changes to a cohort. After each, the audit's own steps are worked out again."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from pydantic import ValidationError

from cardio_core.cohort.audit import audit, audited
from cardio_core.cohort.audit.leaks import LEAKS, is_a_stay
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.consistency import consistent
from cardio_core.cohort.directions import directions_of
from cardio_core.cohort.encoding import encode
from cardio_core.cohort.outcome import Outcome, certain_event
from cardio_core.cohort.steps import (
    STEP_LIST,
    ChooseMoment,
    ChooseOutcome,
    CorrectCell,
    Derive,
    EditVariables,
    KeepLastRecord,
    MergeLevels,
    NotApplicable,
    Step,
)
from cardio_core.errors import InputError, UnsettledError, first_problem, listing, not_found


def edited(cohort: Cohort, *steps: Step) -> Cohort:
    """The cohort with further steps, unless they break it. A new outcome, moment or last record replaces the old."""
    kept = list(cohort.steps)
    for step in steps:
        if isinstance(step, ChooseMoment | KeepLastRecord):
            kept = [one for one in kept if not isinstance(one, type(step))]
        elif isinstance(step, ChooseOutcome):
            kept = _making_way_for(step.outcome, cohort, kept)
        elif isinstance(step, NotApplicable) and cohort.editable.variable(step.column).not_applicable is not None:
            raise InputError(f'"{step.column}" has a code for "not applicable" already, and takes only one.')
    tied = (step.but(file=cohort.source.digest[:16]) if isinstance(step, CorrectCell) else step for step in steps)
    result = consistent(cohort, [*kept, *tied])
    for step in steps:
        if isinstance(step, Derive):
            check_labels(result, [step.derivation.name])
        elif isinstance(step, MergeLevels):
            labels = [level.label for level in result.editable.variables[step.column].levels]
            if labels.count(step.label) > 1:
                raise InputError(f'Another level is called "{step.label}". Merge that too, or give another name.')
    return result


def _making_way_for(outcome: Outcome, cohort: Cohort, steps: Sequence[Step]) -> list[Step]:
    """The steps without their outcome. One of another column stays, inactive, so that its setup is not lost."""
    former = [one for one in cohort.former_outcomes if one.column != outcome.column]
    if (before := cohort.state.outcome) and before.column != outcome.column:
        former.append(before)
        steps = [step for step in steps if not _is_about_the_outcome(step)]
    others = [step for step in steps if not isinstance(step, ChooseOutcome)]
    return [*others, *(ChooseOutcome(outcome=one, active=False) for one in former)]


def relabelled(cohort: Cohort, labels: Mapping[str, str]) -> Cohort:
    """The cohort in other words alone: a direction that the new labels would suggest or lose stays as it was."""
    changes: dict[str, dict[str, str]] = {name: {"label": label} for name, label in labels.items()}
    before, after = directions_of(cohort.state), edited(cohort, EditVariables(changes=changes))
    check_labels(after, labels)
    held = {
        name: {"direction": before[name]} for name, way in directions_of(after.state).items() if way != before[name]
    }
    summary = f"Kept the directions of {listing(list(held))} as they were"
    return edited(after, EditVariables(changes=held, summary=summary)) if held else after


def check_labels(cohort: Cohort, names: Iterable[str]) -> None:
    """Refuse these variables' labels if a reader could not tell them from another's."""
    variables = cohort.state.variables
    for own in (variables[name] for name in names):
        if any(one.label == own.label for one in variables.values() if one is not own):
            raise InputError(f'Two variables would both be called "{own.label}". Give each a label of its own.')


def undone(cohort: Cohort, step: Step) -> Cohort:
    """The cohort without one of the user's steps. That opens an answer's question, or brings back the last outcome."""
    if isinstance(step, ChooseOutcome) and not step.finding and cohort.former_outcomes:
        with suppress(InputError):  # later edits may have broken it
            return edited(cohort, ChooseOutcome(outcome=cohort.former_outcomes[-1]))
    at = cohort.steps.index(step)
    declined = [step.but(active=False)] if step.automatic and step.active else []
    try:
        return consistent(cohort, [*cohort.steps[:at], *declined, *cohort.steps[at + 1 :]])
    except InputError as error:
        raise InputError(f"A later step depends on this one, so undo that first. {error}") from error


def _is_about_the_outcome(step: Step) -> bool:
    finding = step.finding
    return finding is not None and (bool(finding.outcome) or (step.automatic and finding.code in LEAKS))


def answered(cohort: Cohort, answers: Mapping[str, str], strict: bool = True) -> Cohort:
    """The cohort with questions answered by name. Unless `strict`, a question that it lacks is passed over."""
    waiting = dict(answers)
    while waiting:
        questions = {question.finding.name: question for question in audit(cohort)}
        if not (ready := [name for name in waiting if name in questions]):
            if strict:
                raise not_found(
                    "question", next(iter(waiting)), [name for name, one in questions.items() if one.choices]
                )
            break
        earlier = (questions[name].taken for name in ready if questions[name].answered)
        if again := next(earlier, None):
            if again.finding and waiting[again.finding.name] == again.answer:
                del waiting[again.finding.name]
            else:
                cohort = consistent(cohort, [step for step in cohort.steps if step != again])
            continue
        cohort = edited(cohort, *(questions[name].choice(waiting.pop(name)).step for name in ready))
    return cohort


def keeping(columns: Sequence[str]) -> EditVariables:
    """The step that makes predictors of columns, with their values as written, whatever the audit finds."""
    changes = {name: {"role": "predictor", "known_at": "admission", "as_written": True} for name in columns}
    return EditVariables(changes=changes, summary=f"Kept {listing(columns)} as written, to predict from")


def choose_outcome(cohort: Cohort, outcome: str | Outcome, events: Sequence[str] = ()) -> Cohort:
    """Replace the outcome. A column alone gets its last setup, or else a certain event, or a class for each value."""
    if isinstance(outcome, str):
        current = cohort.state.outcome
        if current and current.column == outcome and set(events) in (set(), set(current.events)):
            return edited(cohort)
        for former in (one for one in cohort.former_outcomes if one.column == outcome and not events):
            with suppress(InputError):  # later edits may have broken it
                return edited(cohort, ChooseOutcome(outcome=former))
        variable = cohort.editable.variable(outcome)
        if not events and not any(step.provisional for step in cohort.steps):
            variable = audited(cohort, cohort.steps).editable.variable(outcome)
        event = (
            certain_event(variable, encode(variable, cohort.editable.table).values)
            if len(variable.levels) == 2
            else None
        )
        outcome = Outcome(column=outcome, events=tuple(events) or tuple(filter(None, [event])))
    return edited(cohort, ChooseOutcome(outcome=outcome))


def require_event(cohort: Cohort) -> None:
    """Refuse a two-valued outcome whose event is still open."""
    for question in audit(cohort):
        if question.open and question.finding.code == "event":
            values = " or ".join(f'"{choice.key}", which is {choice.label}' for choice in question.choices)
            raise UnsettledError(f"{question.finding.message} It is {values}.", "--event VALUE")


def likely_follow_up(cohort: Cohort) -> list[str]:
    """The columns that seem to hold follow-up times, while a yes/no outcome ignores time. The longest comes first."""
    outcome = cohort.state.outcome
    if outcome is None or not outcome.events or outcome.follow_up:
        return []
    found = (one for one in audit(cohort) if one.finding.code == "follow-up" and not one.answered)
    names = [
        one.finding.columns[0] for one in found if cohort.state.variables[one.finding.columns[0]].role == "excluded"
    ]
    return sorted(
        (name for name in names if not is_a_stay(cohort.state.variables[name])), key=lambda name: -cohort.median(name)
    )


def with_saved_steps(cohort: Cohort, content: bytes) -> Cohort:
    """The cohort that a steps file defines, in place of its own steps."""
    try:
        steps = STEP_LIST.validate_json(content.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        raise InputError(f"That is not a file of steps. {first_problem(error)}") from error
    columns = {*cohort.cells, *(step.derivation.name for step in steps if isinstance(step, Derive))}

    def here(step: Step) -> Step:
        if isinstance(step, CorrectCell):
            return step.but(active=cohort.source.digest.startswith(step.file))
        if isinstance(step, EditVariables) and len(step.changes) > 1:  # a dictionary may name more than a file has
            return step.but(changes={name: own for name, own in step.changes.items() if name in columns})
        return step

    return consistent(cohort.with_steps(()), [here(step) for step in steps])


def skipped_corrections(cohort: Cohort) -> list[str]:
    return [
        f'Skipped the correction of "{step.column}" in row {step.row}, which was made for another file.'
        for step in cohort.steps
        if isinstance(step, CorrectCell) and not step.active
    ]
