"""The audit's questions, and what it did unasked."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from cardio_core.cohort.audit import audit
from cardio_core.cohort.audit.questions import Question, by_kind
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dictionary import largest_changes
from cardio_core.cohort.editing import answered
from cardio_core.errors import counted, listing
from cardio_core.study.study import Study
from pages.widgets.controls import act
from pages.widgets.showing import remember
from pages.widgets.text import plain

_BADGES = {"serious": ":red-badge[Serious]", "check": ":orange-badge[Check]", "note": ":gray-badge[Note]"}
_MOST_FIRST = 3
_MOST_OF_A_KIND = 3
_MOST_ONE_BY_ONE = 60


def questions_of(study: Study, cohort: Cohort) -> list[Question]:
    return remember(lambda: audit(cohort), study.id, cohort.fingerprint, len(cohort.steps), "audit")


def serious_questions(study: Study, cohort: Cohort) -> list[Question]:
    return [one for one in questions_of(study, cohort) if one.open and one.finding.severity == "serious"]


def _groups(questions: Sequence[Question]) -> list[list[Question]]:
    """Each question alone, unless many are alike."""
    kinds = by_kind(questions)
    return [group for kind in kinds for group in ([kind] if len(kind) > _MOST_OF_A_KIND else ([one] for one in kind))]


def _first(study: Study, cohort: Cohort) -> list[list[Question]]:
    return _groups(serious_questions(study, cohort))[:_MOST_FIRST]


def ask_first(study: Study, cohort: Cohort) -> None:
    """The few questions that matter most, and a count of the rest."""
    questions, first = questions_of(study, cohort), _first(study, cohort)
    for group in first:
        _card(study, cohort, group, "first")
    waiting = sum(question.open for question in questions) - sum(map(len, first))
    changes = sum(question.certain for question in questions)
    parts = [
        counted(waiting, "more question" if first else "question") if waiting else "",
        f"{counted(changes, 'change')} made unasked" if changes else "",
    ]
    if any(parts):
        st.caption(f"Under **Checks**: {', and '.join(filter(None, parts))}.")


def show_checks(study: Study, cohort: Cohort) -> None:
    questions = questions_of(study, cohort)
    if cohort.state.outcome is None:
        st.info("Leaks are looked for once the outcome is chosen.")
    if not questions:
        st.success("The checks found nothing wrong.")
    if changes := remember(lambda: largest_changes(cohort), study.id, cohort.fingerprint, "dictionary"):
        st.info(plain(" ".join(changes)), title="What the dictionary changed")
    first = [question for group in _first(study, cohort) for question in group]
    sections: dict[str, list[Question]] = {"Questions": [], "Changed unasked": [], "Your answers": [], "Remarks": []}
    for one in (one for one in questions if one not in first):
        changed = one.taken is not None and one.taken.automatic
        title = (
            "Questions" if one.open else "Changed unasked" if changed else "Your answers" if one.taken else "Remarks"
        )
        sections[title].append(one)
    for title, own in sections.items():
        if own:
            st.markdown(f"**{title}**")
        for group in _groups(own):
            _card(study, cohort, group, "all")


def _card(study: Study, cohort: Cohort, group: Sequence[Question], place: str) -> None:
    """One question; or the first of many alike, with answers for them all."""
    question, *others = group
    taken = question.taken.describe() if question.taken else ""
    key = f"{place} {question.finding.name} {question.finding.code} {taken}"
    with st.container(border=True, gap="xsmall"):
        example = f" For example: {question.example}." if question.example else ""
        action = f"  \n:gray[{plain(cohort.in_labels(question.action))}]" if question.action else ""
        badge = _BADGES[question.finding.severity] if question.open else ""
        st.markdown(f"{badge} {plain(cohort.in_labels(question.finding.message) + example)}{action}")
        if others:
            labels = [cohort.state.variables[one.finding.columns[0]].label for one in others]
            st.caption(plain(f"The same goes for {listing(labels, 8)}."))
        if question.alternatives or question.answered or others:
            with st.container(horizontal=True, vertical_alignment="center"):
                _buttons(study, cohort, group, key)
                apart = bool(others) and st.toggle("One by one", key=f"apart {key}")
            for one in group[:_MOST_ONE_BY_ONE] if apart else ():
                _card(study, cohort, [one], "apart")


def _buttons(study: Study, cohort: Cohort, group: Sequence[Question], key: str) -> None:
    question = group[0]
    button = partial(act, size="small")
    if question.answered and question.taken and question.taken.active and len(group) == 1:
        button("Undo", study.undo, cohort, question.taken, key=f"undo {key}")
    for choice in question.alternatives:
        if all(choice.key in {own.key for own in one.choices} for one in group):
            answers = dict.fromkeys((one.finding.name for one in group), choice.key)
            label = choice.label if len(group) == 1 else f"{choice.label} (all {len(group)})"
            button(plain(label), study.change_cohort, partial(answered, answers=answers), key=f"{choice.key} {key}")
