"""Does it hold in another hospital?"""

import streamlit as st

from cardio_core.reporting.document import external_document
from cardio_core.reporting.exhibits import clinical
from cardio_core.reporting.html import report_html
from cardio_core.reporting.spreadsheets import csv_file
from cardio_core.risk.external import MODEL, needed_fields, validate_file
from pages.widgets.controls import lazy_tabs
from pages.widgets.frame import heading
from pages.widgets.mapping import ask_matches
from pages.widgets.model_choice import need_model
from pages.widgets.reading import FORMATS, kept
from pages.widgets.results import evidence, scores
from pages.widgets.results.view import View, ask_time
from pages.widgets.showing import download, show
from pages.widgets.text import plain

chosen = need_model(heading("Validate"))
model = chosen.model
st.markdown(plain(model.description))
upload = st.file_uploader(
    f"Other patients, with their outcomes: {FORMATS}. The file is not stored.", key="validation file"
)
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
    )

key = f"{upload.file_id} {key} {rate} {model.target.horizon}"
with st.spinner("Scoring…"):
    external = kept("validated", key, lambda: validate_file(model, file, matches, rate and rate / 100))
if external.warning:
    st.error(plain(external.warning))
if external.remarks:
    st.info("\n".join(f"- {plain(remark)}" for remark in external.remarks))
inputs_key = f"score_columns {upload.file_id}"
score_columns = st.session_state.get(inputs_key, {})
view = View(external.evidence, key, MODEL, score_columns)


def keep() -> None:
    download("Validation report", lambda: report_html(external_document(external, score_columns)), "validation.html")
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
lazy_tabs(
    "validate tab",
    {
        "Performance": lambda: evidence.overview(view),
        "Case mix": lambda: show(clinical.case_mix(model, external.profiles)),
        "How sure": lambda: evidence.uncertainty(view),
        "Calibration": lambda: evidence.calibration(view),
        "Usefulness": lambda: evidence.usefulness(view, model.target.rates[1] if model.target.kind.has_event else None),
        "GRACE and TIMI": lambda: scores.established_scores(
            view, lambda own: st.session_state.update({inputs_key: own})
        ),
        "Subgroups": lambda: evidence.subgroups(view),
        "Report and update": keep,
    },
)
