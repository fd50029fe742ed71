"""Uploading a cohort, and seeing how it was read."""

import numpy as np
import pandas as pd
import streamlit as st

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.editing import edited, with_saved_steps
from cardio_core.cohort.encoding import encode
from cardio_core.cohort.opening import cohort_from
from cardio_core.cohort.reading import ReadOptions, Table, read_table
from cardio_core.cohort.spelling import as_text
from cardio_core.cohort.steps import STEP_LIST
from cardio_core.errors import counted
from cardio_core.study.study import Study
from pages.widgets import studies, visit
from pages.widgets.controls import attempt, download, submit
from pages.widgets.reading import FORMATS, read_upload, reading_options
from pages.widgets.showing import remember
from pages.widgets.text import plain

_MOST_CELLS_SHOWN = 40_000


def _create(table: Table, name: str, content: bytes, options: ReadOptions, title: str = "") -> None:
    cohort = edited(cohort_from(table, name))
    study = Study.create(
        visit.store(), cohort, content, title, options=options.but(sheet=table.sheet), sheets=table.sheets
    )
    visit.open_study(study.id)


def upload() -> None:
    uploads = st.session_state.get("uploads", 0)
    file = st.file_uploader(f"A table with one row for each patient: {FORMATS}", key=f"cohort file {uploads}")
    if file and (reading := read_upload(file)):
        with st.spinner("Checking the data…"):
            _create(reading[0], file.name, file.getvalue(), reading[1])
        st.session_state.update(uploads=uploads + 1, readings={})
        st.rerun()


def _read_again(study: Study, options: ReadOptions) -> None:
    assert study.original
    content, untouched = (
        study.original.read_bytes(),
        all(step.automatic for step in study.state.steps) and not study.run_ids(),
    )
    card = visit.card()
    _create(read_table(content, options), study.cohort().source.name, content, options, card.name if card else "")
    if untouched:
        studies.delete(visit.store(), study.id)


def steps_file(study: Study, cohort: Cohort) -> None:
    key = f"steps file {cohort.fingerprint}"

    def apply() -> None:
        if upload := st.session_state[key]:
            study.change_cohort(lambda now: with_saved_steps(now, upload.getvalue()))

    with st.popover("Steps file", icon=":material/description:"):
        download("Save these steps", lambda: STEP_LIST.dump_json(cohort.steps, indent=1), "steps.json")
        st.file_uploader("Open saved steps, in place of these", key=key, on_change=attempt, args=(apply,))


def _with_labels(cells: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """Codes as the labels that they stand for."""
    labelled = {}
    for variable in cohort.editable.variables.values():
        if any(level.label != level.value for level in variable.levels):
            places, written = encode(variable, cells).values, cells[variable.name]
            labels = np.array([*(level.label for level in variable.levels), None], dtype=object)
            own = labels[np.nan_to_num(places, nan=-1).astype(int)]
            unlabelled = np.isnan(places) & written.notna().to_numpy()
            own[unlabelled] = [as_text(cell) for cell in written.to_numpy()[unlabelled]]
            labelled[variable.name] = own
    return pd.DataFrame({name: labelled.get(name, cells[name]) for name in cells}, index=cells.index)


def preview(study: Study, cohort: Cohort) -> None:
    table = cohort.editable.table
    first = table.head(max(_MOST_CELLS_SHOWN // table.shape[1], 20))
    shown = remember(lambda: _with_labels(first, cohort), study.id, cohort.fingerprint, "rows")
    headings = {name: st.column_config.Column(variable.title) for name, variable in cohort.state.variables.items()}
    st.dataframe(
        shown.set_axis(shown.index + 1), column_config=headings, height=390, placeholder="", alt="The file's rows"
    )
    st.caption(
        plain(
            f"Cells as read, with labels for codes: {len(shown):,} of {counted(len(table), 'row')}. "
            f"{cohort.source.credit}"
        )
    )
    if notes := cohort.source.notes:
        with st.expander(
            f"What the reader did ({len(notes)})", expanded=any(note.lost or not note.column for note in notes)
        ):
            st.markdown("\n".join(f"- {plain(note.text)}" for note in notes[:200]))
    if study.original:
        with st.expander("Not read right? Choose another sheet, separator or header"):
            options = reading_options(study.id, study.state.options, study.state.sheets)
            submit(
                "Read again",
                _read_again,
                study,
                options,
                help="A study that you have worked on is kept beside the new one.",
            )
