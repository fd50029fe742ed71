"""Which preprocessing, selector, sampler and models? How long will it take?"""

import streamlit as st

from pages.widgets import progress, working
from pages.widgets.data.checks import serious_questions
from pages.widgets.frame import go_first, heading
from pages.widgets.preloading import preload_plots
from pages.widgets.recipe.editor import Editor
from pages.widgets.recipe.expert import expert_choices
from pages.widgets.recipe.launch import launch
from pages.widgets.recipe.presets import choose_preset

heading("Recipe")
study = working.need_study()
cohort = study.cohort()
if cohort.state.outcome is None:
    go_first("Choose the outcome first.", "Data")
if any(question.finding.code == "event" for question in serious_questions(study, cohort)):
    go_first("Say which value of the outcome is the event first.", "Data")
with st.container():
    progress.show_progress(study)

with st.container(horizontal=True, vertical_alignment="bottom"):
    choose_preset(study)
    rare = st.toggle("Offer the papers' rarer methods", key="rare", persist_state="session")
    several = st.toggle("Compare several selectors or samplers", key="several", persist_state="session")

editor = Editor(study, cohort)
editor.main_choices(rare, several)
if (expert := st.expander("Expert settings", key="expert", on_change="rerun")).open:
    with expert:
        expert_choices(editor)
launch(study, cohort, editor.recipe, editor.emptied)
preload_plots()
