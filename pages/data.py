"""Did it read my file right? What is the outcome? What is wrong with my data?"""

from functools import partial

import streamlit as st

from pages.widgets import progress, visit, working
from pages.widgets.controls import lazy_tabs
from pages.widgets.data import checks, explore, file, outcome, steps, variables
from pages.widgets.frame import heading, next_page
from pages.widgets.text import plain

top = heading("Data")
study, card = working.current_study(), visit.card()
if study is None or card is None or st.session_state.get("uploading"):
    file.upload()
    if card:
        st.button(
            plain(f"Back to {card.name}"),
            on_click=st.session_state.pop,
            args=("uploading",),
            icon=":material/arrow_back:",
        )
    st.stop()

with top:
    st.button(
        "Upload another file", on_click=st.session_state.update, args=({"uploading": True},), icon=":material/upload:"
    )
cohort = study.cohort()
st.caption(
    plain(
        f"{card.name} · {len(cohort.cells):,} rows and {cohort.cells.shape[1]:,} "
        f"columns{' · no real patients' * cohort.source.simulated}"
    )
)
steps.stop_if_broken(study, cohort)
with st.container():
    progress.show_progress(study)
    if outcome.choose(study, cohort):
        with top:
            next_page("Recipe", "Choose a recipe")
    checks.ask_first(study, cohort)

tabs = {
    "Rows": file.preview,
    "Checks": checks.show_checks,
    "Variables": variables.edit_variables,
    "Define the cohort": steps.define_cohort,
    "Explore": explore.explore,
}
lazy_tabs("data tab", {title: partial(body, study, cohort) for title, body in tabs.items()})
