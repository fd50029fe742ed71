"""The audit's findings, each with its remedy."""

from functools import partial

import streamlit as st

from cardio_core.cohort.audit import Entry, audit, remedy
from cardio_core.cohort.cohort import Cohort
from cardio_core.study.study import Study
from pages.widgets.controls import act
from pages.widgets.showing import remember
from pages.widgets.text import plain

_BADGES = {"serious": ":red-badge[Serious]", "check": ":orange-badge[Check]", "note": ":gray-badge[Note]"}
_MOST_SHOWN = 60


def entries_of(study: Study, cohort: Cohort) -> list[Entry]:
    return remember(
        lambda: audit(cohort), study.id, cohort.fingerprint, tuple(step.active for step in cohort.steps), "audit"
    )


def summarise(study: Study, cohort: Cohort) -> None:
    entries = entries_of(study, cohort)
    serious = sum(entry.finding.severity == "serious" and not entry.applied for entry in entries)
    if entries:
        fixed = sum(entry.applied for entry in entries)
        text = f"Findings: {len(entries)}. Remedied: {fixed}. Serious and open: {serious}. See **Checks** below."
        (st.warning if serious else st.info)(text)


def show_checks(study: Study, cohort: Cohort) -> None:
    entries = entries_of(study, cohort)
    if cohort.state.outcome is None:
        st.info("Leaks are looked for once the outcome is chosen.")
    if not entries:
        st.success("The checks found nothing wrong.")
    if len(entries) > _MOST_SHOWN and not st.toggle(f"Show all {len(entries)}"):
        entries = entries[:_MOST_SHOWN]
    for at, entry in enumerate(entries):
        words, button = st.container(border=True).columns([9, 1], vertical_alignment="center")
        with button:
            action = f"  \n:{'green' if entry.applied else 'gray'}[{plain(entry.action)}]" if entry.action else ""
            words.markdown(f"{_BADGES[entry.finding.severity]} {plain(entry.finding.message)}{action}")
            key = f"remedy {at} {cohort.fingerprint}"
            if entry.applied:
                act("Undo", study.change_seen, cohort, partial(Cohort.undo, position=entry.position or 0), key=key)
            elif entry.remedy:
                act("Apply", study.change_seen, cohort, partial(remedy, entry=entry), key=key, type="primary")
