"""What do I put in the paper?"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from cardio_core.cohort.steps import STEP_LIST
from cardio_core.errors import InputError
from cardio_core.reporting.analysed import Analysed
from cardio_core.reporting.calculator import calculator_html
from cardio_core.reporting.document import Document
from cardio_core.reporting.html import report_html
from cardio_core.reporting.manuscript import run_document
from cardio_core.reporting.methods import methods
from cardio_core.reporting.pack import manuscript, manuscript_pack, tables_workbook
from cardio_core.reporting.spreadsheets import csv_file
from cardio_core.study import links
from cardio_core.study.archive import pack_study
from cardio_core.study.store import STUDY_FILE
from pages.widgets import controls, sharing, visit, working
from pages.widgets.frame import go_first, heading
from pages.widgets.labels import ask_labels
from pages.widgets.showing import remember
from pages.widgets.take_away import downloads
from pages.widgets.text import plain

heading("Report")
if not ((current := working.current_run(working.current_study())) and current.finished()):
    sharing.show_links()
study = working.need_study()
stored = working.need_result(study)
analysed = working.analysed(stored)
with st.spinner("Preparing this model…"):
    run, model, take_away = analysed.run, analysed.model, analysed.take_away
ask_labels(study, analysed)
download = partial(controls.download, width="stretch")


def as_saved() -> Analysed:
    """Another tab may have changed the choices since this page was drawn."""
    return replace(analysed, analysis=stored.analysis.but(model=analysed.name))


def written(write: Callable[[Document], bytes | str]) -> Callable[[], bytes | str]:
    return lambda: write(run_document(as_saved()))


def publish(hours: float, token: str) -> None:
    served = take_away.additive if take_away.has_calculator else model
    page = calculator_html(served, take_away.note) if take_away.has_calculator else None
    links.publish(study.folder, served_title, served.export(), page, hours, token)


served_label = "Compact model" if take_away.note and take_away.has_calculator else model.label
served_title = f"{served_label} · {model.target.name} · {run.cohort.source.name}, run {study.run_numbers()[stored.id]}"
can_share = visit.is_shared() and (take_away.has_calculator or not model.export_refusal)
offer = (served_title, publish) if can_share else None
journal, colleague, again = st.columns(3)
with journal, st.card("For a journal", icon=":material/article:"):
    st.markdown(
        "A short paper, its supplement, and a cover note with the TRIPOD+AI checklist. No patient's row is in them."
    )
    papers = st.container()
with colleague, st.card("For a colleague", icon=":material/share:"):
    downloads(take_away, width="stretch")
    if take_away.note:
        st.caption(plain(take_away.note))
    if refusal := model.export_refusal:
        st.info(plain(refusal))
    else:
        st.markdown(plain(f"{model.label}, with its variables and validated performance. No patient's row is in it."))
        download("Model file", lambda: as_saved().model.export(), "model.cardio", type="primary")
    if offer:
        sharing.share(offer)
    elif take_away.has_calculator and not model.export_refusal:
        st.caption("To show it on the audience's phones, start with `cardio model.cardio --calculator --share`.")
with again, st.card("To run it again", icon=":material/replay:"):
    st.markdown("With the same file, the recipe and the cohort's steps give the same numbers.")
    download("Recipe", run.summary.recipe.to_toml(), "recipe.toml")
    download("Choices on Models", lambda: as_saved().analysis.to_json(), "analysis.json")
    download("Cohort's steps", STEP_LIST.dump_json(run.cohort.steps, indent=1), "steps.json")
    download("Held-out predictions", lambda: csv_file(run.predictions.table()), "predictions.csv")
    download("The whole study, with patients", lambda: pack_study(study), STUDY_FILE, icon=":material/warning:")
    st.caption("The last two have a row for each patient, and the steps hold any cell that you corrected.")

sharing.show_links(offer)
try:
    with papers, st.spinner("Fitting what you asked for on Models…"):
        paragraphs = remember(lambda: methods(analysed), stored.key, analysed.analysis.to_json(), "methods")
except InputError as error:
    with papers:
        go_first(f"The paper cannot be written until a choice on Models is changed. {error}", "Models")
with papers:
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
st.subheader("Methods, as run", anchor=False)
for title, paragraph in paragraphs.items():
    st.markdown(f"**{title}.** {plain(paragraph)}")
