"""Choosing the outcome and the moment of prediction."""

from typing import Any

import streamlit as st

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import outcome_sentence, target_of
from cardio_core.cohort.editing import choose_outcome, edited
from cardio_core.cohort.outcome import MOST_CLASSES, Outcome
from cardio_core.cohort.steps import ChooseMoment
from cardio_core.cohort.variable import MOMENTS, distinct_labels
from cardio_core.errors import InputError, counted
from cardio_core.study.study import Study
from pages.widgets.controls import bound, levels_named, named
from pages.widgets.data import follow_up
from pages.widgets.data.checks import serious_questions
from pages.widgets.showing import remember
from pages.widgets.text import plain


def choose(study: Study, cohort: Cohort) -> bool:
    """Whether the cohort is ready for a recipe."""
    state, outcome = cohort.editable, cohort.state.outcome

    def set_outcome(chosen: str | Outcome) -> None:
        study.change_cohort(lambda now: choose_outcome(now, chosen))

    def set_moment(moment: Any) -> None:
        study.change_cohort(lambda now: edited(now, ChooseMoment(moment=moment)))

    few = remember(
        lambda: (state.table.head(5000).nunique() <= MOST_CLASSES).to_dict(), study.id, cohort.fingerprint, "few values"
    )
    choices = named(distinct_labels([one for one in state.variables.values() if few[one.name]]))
    first, second, third = st.columns([3, 4, 2])
    with first:
        bound(
            st.selectbox,
            "Outcome",
            "outcome",
            outcome and outcome.column,
            set_outcome,
            placeholder="Choose what to predict",
            **choices,
        )
    if outcome is None:
        return False
    undecided = any(question.finding.code == "event" for question in serious_questions(study, cohort))
    with second:
        bound(
            st.multiselect,
            "Values that count as the event",
            "events",
            [level.value for level in state.variables[outcome.column].levels if level.value in outcome.events],
            lambda events: set_outcome(
                outcome.but(events=events, label="", competing=[one for one in outcome.competing if one not in events])
            ),
            placeholder="Choose the event" if undecided else "None: each value is a class",
            **levels_named(state.variables[outcome.column]),
        )
    with third:
        bound(st.selectbox, "Predict from what is known at", "moment", state.moment, set_moment, options=MOMENTS[:-1])
    if outcome.events:
        follow_up.ask(study, cohort, outcome)
    _details(study, outcome)
    return not undecided and _say_ready(study, cohort)


def _details(study: Study, outcome: Outcome) -> None:
    def save(**changes: object) -> None:
        study.change_cohort(lambda now: choose_outcome(now, (now.state.outcome or outcome).but(**changes)))

    with st.expander("Name the outcome, or give a population rate", key="outcome details"), st.grid(4):
        bound(
            st.text_input,
            "Name",
            "outcome name",
            outcome.label,
            lambda label: save(label=label.strip()),
            placeholder="Death in hospital",
        )
        bound(
            st.number_input,
            "Population rate (%)",
            "population rate",
            outcome.population_rate and 100 * outcome.population_rate,
            lambda rate: save(population_rate=rate and rate / 100),
            value=None,
            min_value=0.01,
            max_value=99.99,
            format="%g",
            help="For a case-control or enriched sample.",
        )


def _say_ready(study: Study, cohort: Cohort) -> bool:
    try:
        target = remember(lambda: target_of(cohort), study.id, cohort.fingerprint, "target")
    except InputError as error:
        st.warning(plain(error))
        return False
    sentences = [
        f"{cohort.analysed.sum():,} patients and {counted(len(cohort.state.predictors), 'predictor')}.",
        outcome_sentence(cohort),
    ]
    if target.prevalence_weighted:
        sentences.append(f"Risks are weighted to a population rate of {target.rates[1]:.1%}.")
    st.markdown(f"**{plain(target.name)}**: {plain(' '.join(sentences))}")
    return True
