"""Does it hold in another hospital?"""

import streamlit as st

from cardio_core.reporting.exhibits import clinical
from cardio_core.reporting.html import report_html
from cardio_core.reporting.spreadsheets import csv_file
from cardio_core.reporting.validation_report import external_centres, external_document
from cardio_core.risk.external import MODEL, needed_fields, validate_file
from cardio_core.statistics.centres import likely_centre
from cardio_core.validation.analysis import Analysis
from pages.widgets.controls import download, lazy_tabs
from pages.widgets.frame import guarded, heading
from pages.widgets.mapping import ask_matches
from pages.widgets.model_choice import need_model
from pages.widgets.reading import kept, kept_upload
from pages.widgets.results import evidence, questions, scores
from pages.widgets.results.view import View, ask_time
from pages.widgets.showing import show
from pages.widgets.text import plain

chosen = need_model(heading("Validate"))
model = chosen.model
st.markdown(plain(model.description))
upload = kept_upload("Other patients, with their outcomes", "validation file")
if not upload or not (matched := ask_matches(model, needed_fields(model), upload, f"validate {chosen.key}")):
    st.stop()
file, matches, key = matched
model = model.at(ask_time(model.target.usual_times, model.target.horizon, "Judge the risks by", "validated by"))
rate = None
if model.target.kind.has_event:
    rate = st.number_input(
        "If this is a case-control or enriched sample, its population rate (%)",
        0.01,
        99.99,
        None,
        format="%g",
        width=480,
        key=f"rate {upload.file_id}",
        persist_state="session",
    )

key = f"{upload.file_id} {key} {rate} {model.target.horizon}"
with st.spinner("Scoring…"):
    external = kept("validated", key, lambda: validate_file(model, file, matches, rate and rate / 100))
if external.warning:
    st.error(plain(external.warning))
if external.remarks:
    st.info("\n".join(f"- {plain(remark)}" for remark in external.remarks))
choices = f"analysis {upload.file_id} {chosen.key}"
analysis = st.session_state.get(choices, Analysis(cut_offs=model.cut_offs))


def choose(**changes: object) -> None:
    st.session_state[choices] = analysis.but(**changes)


view = View(external.evidence, key, MODEL, analysis, choose, model.target.rates)


def where_it_holds() -> None:
    if view.has_event:
        questions.ask_centre(view, analysis.centre or likely_centre(external.evidence.cohort))
        with guarded():
            questions.show_centres(
                view, view.made(lambda: external_centres(external, analysis), "centres", analysis.centre)
            )
    evidence.subgroups(view)


def keep() -> None:
    download("Validation report", lambda: report_html(external_document(external, analysis)), "validation.html")
    download("Each patient's risk", lambda: csv_file(external.table()), "predictions.csv")
    if refusal := model.export_refusal:
        st.info(refusal)
        return
    slope = st.radio(
        "Update for these patients",
        [False, True],
        format_func=[
            "The intercept: risks were too high or too low",
            "The intercept and slope: they were also too extreme or too cautious",
        ].__getitem__,
    )
    download("Updated model", lambda: external.updated(slope).export(), "updated.cardio")
    st.caption("The update is a new model. Its calibration on these patients is apparent, so test it on others.")


evidence.show_verdict(view)
tabs = {
    "How well does it do?": lambda: evidence.overview(view),
    "Are these patients alike?": lambda: show(clinical.case_mix(model, external.profiles)),
    "Are its risks right?": lambda: evidence.calibration(view),
    "Is it useful?": lambda: evidence.usefulness(view),
    **({"GRACE and TIMI": lambda: scores.established_scores(view)} if view.has_event else {}),
    "Does it hold everywhere?": where_it_holds,
    "Report and update": keep,
}
lazy_tabs("validate tab", tabs)
