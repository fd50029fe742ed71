"""Asking for the labels that a paper still lacks."""

import pandas as pd
import streamlit as st

from cardio_core.cohort.editing import relabelled
from cardio_core.errors import counted
from cardio_core.reporting.analysed import Analysed
from cardio_core.reporting.cover_note import in_the_paper, unlabelled
from cardio_core.study.study import Study
from pages.widgets.controls import attempt


def ask_labels(study: Study, analysed: Analysed) -> None:
    known = study.cohort().state.variables
    if not (names := [one.name for one in unlabelled(in_the_paper(analysed)) if one.name in known]):
        return
    key = f"labels {hash(tuple(names))}"

    def save() -> None:
        typed = {
            names[int(row)]: (cells.get("Label") or "").strip()
            for row, cells in st.session_state[key]["edited_rows"].items()
        }
        if labels := {name: label for name, label in typed.items() if label}:
            study.change_cohort(lambda now: relabelled(now, labels))

    title = (
        f"{counted(len(names), 'variable has', 'variables have')} no label yet, so the paper would show "
        "the column's name"
    )
    with st.expander(title, expanded=True, icon=":material/label:"), st.form("labels", border=False):
        table = pd.DataFrame({"Column": names, "Label": ""})
        st.data_editor(table, hide_index=True, disabled=["Column"], key=key, height=35 * min(len(names), 6) + 38)
        st.form_submit_button("Use these labels", on_click=attempt, args=(save,), help="They need no new run.")
