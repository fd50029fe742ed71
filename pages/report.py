"""What do I put in the paper?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from cardio_core.cohort.steps import STEP_LIST
from cardio_core.reporting.document import Document
from cardio_core.reporting.html import report_html
from cardio_core.reporting.manuscript import run_document
from cardio_core.reporting.methods import methods
from cardio_core.reporting.pack import manuscript, manuscript_pack, tables_workbook
from cardio_core.reporting.spreadsheets import csv_file
from cardio_core.study import access
from pages.widgets import showing, visit, working
from pages.widgets.controls import act
from pages.widgets.frame import heading
from pages.widgets.labels import ask_labels
from pages.widgets.take_away import downloads
from pages.widgets.text import plain

heading("Report")
study = working.need_study()
stored = working.need_result(study)
analysed = working.analysed(stored)
with st.spinner("Preparing this model…"):
    run, model, take_away = analysed.run, analysed.model, analysed.take_away
ask_labels(study, analysed)
download = partial(showing.download, width="stretch")


def written(write: Callable[[Document], bytes | str]) -> Callable[[], bytes | str]:
    return lambda: write(run_document(analysed))


journal, colleague, again = st.columns(3)
with journal, st.card("For a journal", icon=":material/article:"):
    st.markdown(
        "A short paper, its supplement, and a cover note with the TRIPOD+AI checklist. No patient's row is in them."
    )
    download(
        "Manuscript pack",
        written(manuscript_pack),
        "manuscript.zip",
        type="primary",
        help="All below, with each figure as SVG and PNG.",
    )
    download("HTML report", written(report_html), "report.html")
    download("The paper, in Word", written(manuscript), "manuscript.docx")
    download("Tables for Excel", written(tables_workbook), "tables.xlsx")
    st.caption("Drawing the figures for Word takes several seconds.")
with colleague, st.card("For a colleague", icon=":material/share:"):
    downloads(take_away, width="stretch")
    if take_away.note:
        st.caption(plain(take_away.note))
    if refusal := model.export_refusal:
        st.info(plain(refusal))
    else:
        st.markdown(plain(f"{model.label}, with its variables and validated performance. No patient's row is in it."))
        download("Model file", lambda: model.export(), "model.cardio", type="primary")
        if not visit.is_shared():
            st.caption("To show it on the audience's phones, start with `cardio model.cardio --calculator --share`.")
        elif token := access.published_token(study.folder):
            st.code(
                f"{str(st.context.url or '').removesuffix('report')}?calculator={token}", language=None, wrap_lines=True
            )
            act("Stop sharing", access.withdraw_calculator, study.folder, width="stretch")
        else:
            act(
                "Share as a calculator",
                lambda: access.publish_calculator(study.folder, model.export()),
                width="stretch",
            )
with again, st.card("To run it again", icon=":material/replay:"):
    st.markdown("With the same file, the recipe and the cohort's steps give the same numbers.")
    download("Recipe", run.summary.recipe.to_toml(), "recipe.toml")
    download("Choices on Models", analysed.analysis.to_json(), "analysis.json")
    download("Cohort's steps", STEP_LIST.dump_json(run.cohort.steps, indent=1), "steps.json")
    download("Held-out predictions", lambda: csv_file(run.predictions.table()), "predictions.csv")
    st.caption("The predictions have a row for each patient, and the steps hold any cell that you corrected.")

st.subheader("Methods, as run", anchor=False)
with st.spinner("Fitting what you asked for on Models…"):
    for title, paragraph in methods(analysed).items():
        st.markdown(f"**{title}.** {plain(paragraph)}")
