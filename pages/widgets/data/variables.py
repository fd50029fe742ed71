"""The editable table of variables."""

import copy

import numpy as np
import streamlit as st

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dictionary import apply_dictionary, dictionary_of, edits_from, variables_table
from cardio_core.cohort.editing import check_labels, edited
from cardio_core.cohort.variable import DIRECTIONS, KINDS, MOMENTS, ROLES
from cardio_core.reporting.spreadsheets import csv_file
from cardio_core.study.study import Study
from pages.widgets.controls import attempt, download
from pages.widgets.data.directions import suggest_directions
from pages.widgets.showing import remember
from pages.widgets.text import plain

_COLUMNS = {
    "column": st.column_config.TextColumn("Column", disabled=True, pinned=True),
    "label": st.column_config.TextColumn("Label", width="medium"),
    "unit": st.column_config.TextColumn("Unit"),
    "kind": st.column_config.SelectboxColumn("Kind", options=KINDS, required=True),
    "role": st.column_config.SelectboxColumn("Role", options=ROLES, required=True),
    "known_at": st.column_config.SelectboxColumn("Known at", options=MOMENTS, required=True),
    "direction": st.column_config.SelectboxColumn(
        "Direction", options=DIRECTIONS, required=True, help="What a higher value, or a later level, may do to the risk"
    ),
    "levels": st.column_config.TextColumn("Levels, in order", width="medium", help="Such as: 1=mild; 2=severe"),
    "missing_codes": st.column_config.TextColumn("Missing codes", help="Such as: 999; -9"),
    "low": st.column_config.TextColumn("Lowest plausible"),
    "high": st.column_config.TextColumn("Highest plausible"),
    "blanks": st.column_config.NumberColumn("Blanks", disabled=True),
}


def _forget_edits() -> None:
    st.session_state["refused"] = st.session_state.get("refused", 0) + 1


def edit_variables(study: Study, cohort: Cohort) -> None:
    state, key = cohort.state, f"variables {study.id} {st.session_state.get('refused', 0)}"
    table = variables_table(cohort)
    blanks = remember(
        lambda: [int(np.isnan(state.encoded(name).values).sum()) for name in state.variables],
        study.id,
        cohort.fingerprint,
        "blanks",
    )

    def save() -> None:
        # The editor keeps its place only while it keeps its key, and then it reports all its edits so far.
        rows, done = st.session_state[key]["edited_rows"], st.session_state.get(f"saved {key}", {})
        st.session_state[f"saved {key}"] = copy.deepcopy(rows)
        new = {
            row: {field: cell for field, cell in cells.items() if (field, cell) not in done.get(row, {}).items()}
            for row, cells in rows.items()
        }
        entries = [{"column": table["column"][int(row)]} | cells for row, cells in new.items() if cells]
        try:
            if (step := edits_from(entries, cohort.editable, clearing=True)).changes:
                check_labels(edited(cohort, step), [name for name, own in step.changes.items() if own.get("label")])
                study.change_cohort(lambda now: edited(now, step))
                # Levels that were not typed are added, which the editor shows only if it starts afresh.
                now = study.cohort().state.variables
                typed = {name: own["levels"] for name, own in step.changes.items() if "levels" in own}
                if any(len(levels) != len(now[name].levels) for name, levels in typed.items()):
                    _forget_edits()
        except ValueError:
            _forget_edits()
            raise

    def with_dictionary(now: Cohort) -> Cohort:
        applied = apply_dictionary(now, st.session_state["dictionary"].getvalue())
        st.session_state["dictionary did"] = applied.remarks
        return applied.cohort

    def apply_file() -> None:
        if st.session_state["dictionary"]:
            _forget_edits()
            study.change_cohort(with_dictionary)

    if key not in st.session_state:
        st.session_state.pop(f"saved {key}", None)
    if remarks := st.session_state.pop("dictionary did", None):
        st.info("\n".join(f"- {plain(remark)}" for remark in remarks))
    st.data_editor(
        table.assign(blanks=blanks),
        hide_index=True,
        column_config=_COLUMNS,
        height=500,
        key=key,
        on_change=attempt,
        args=(save,),
    )
    st.caption("Double-click a cell to change it. Only predictors known by the moment of prediction are used.")
    suggest_directions(study, cohort)
    with st.container(horizontal=True):
        download(
            "Save as a dictionary",
            csv_file(dictionary_of(cohort)),
            "dictionary.csv",
        )
        with st.popover("Apply a dictionary", icon=":material/upload:"):
            st.file_uploader(
                "A saved dictionary",
                key="dictionary",
                on_change=lambda: attempt(apply_file),
            )
