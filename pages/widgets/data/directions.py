"""The directions that are suggested."""

from collections.abc import Mapping

import streamlit as st

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.directions import usual_direction
from cardio_core.cohort.editing import edited
from cardio_core.cohort.steps import EditVariables
from cardio_core.reporting.exhibits.model import directions_in_words
from cardio_core.study.study import Study
from pages.widgets.controls import act
from pages.widgets.text import plain


def suggest_directions(study: Study, cohort: Cohort) -> None:
    """The directions that nobody has declared, in force for death and on offer otherwise."""
    state = cohort.state
    usual = {one.name: way for one in state.predictors if not one.direction and (way := usual_direction(one))}
    if not usual or not (state.outcome and state.outcome.events):
        return

    def declare(directions: Mapping[str, str]) -> None:
        step = EditVariables(changes={name: {"direction": way} for name, way in directions.items()})
        study.change_cohort(lambda now: edited(now, step))

    words = directions_in_words(usual, state.variables)
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        if state.outcome.is_like_death(state.variables):
            st.markdown(plain(f"Suggested for death, and in force ({words})."), width="stretch")
            act("Make these free", declare, dict.fromkeys(usual, "free"))
        else:
            st.markdown(plain(f"If the event is death or like it, these are undisputed ({words})."), width="stretch")
            act("Use these directions", declare, usual)
