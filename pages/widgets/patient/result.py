"""One patient's risk, and the reasons for it."""

import pandas as pd
import streamlit as st

from cardio_core.errors import InputError
from cardio_core.reporting.exhibits import Exhibit, survival
from cardio_core.reporting.exhibits import explanation as exhibits
from cardio_core.reporting.html import patient_html
from cardio_core.reporting.plots.patient import icon_array
from cardio_core.risk.bedside import Answer, assess_patient, in_hundred, percent
from cardio_core.risk.explanation import explain
from cardio_core.risk.model import RiskModel
from cardio_core.risk.patient import Entered, Patient, read_patient
from pages.widgets.controls import variables_named
from pages.widgets.showing import show, show_all
from pages.widgets.text import plain

_COLOURS = {"Low": "blue", "Intermediate": "orange", "High": "red", "Very high": "red"}
_PINNED = """<style>
div:has(> .st-key-pinned) { display: none; }
@media (max-width: 640px) {
  div:has(> .st-key-pinned) { display: block; position: fixed; inset: auto 0 0; z-index: 99; padding: .6rem 1rem;
    background: Canvas; border-top: 1px solid #8a9099; }
}
</style>"""


def _pin(text: str) -> None:
    """On a phone the result is below the form, so its gist stays at the foot of the screen."""
    st.html(_PINNED)
    st.container(key="pinned").markdown(text)


def check(model: RiskModel, patient: Patient, units: dict[str, str]) -> Entered | None:
    if any(value is not None for value in patient.values()):
        try:
            return read_patient(model, patient, units)
        except InputError as error:
            _pin(f":red[{plain(str(error))}]")
            raise
    more = "Any field may stay unknown." if model.allows_unknown else "This model needs every field."
    st.info(f"Enter what you know about the patient, or press an example. {more}", title=plain(model.target.name))
    return None


def show_result(model: RiskModel, entered: Entered, event: int) -> Answer:
    answer, explanation = assess_patient(model, entered, event), explain(model, model.predictor, entered.X)
    badge = f":{_COLOURS[answer.group] if answer.is_risk else 'gray'}-badge[{answer.group} {answer.measure}]"
    _pin(f"**{percent(answer.risk)}** {badge} {plain(answer.outcome)}")
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
            with st.container(width=235, gap="xxsmall"):
                st.metric(plain(answer.outcome), percent(answer.risk))
                st.markdown(f"{in_hundred(answer.risk).capitalize()} {badge}")
            st.image(icon_array(answer.risk), width=270, alt=f"{in_hundred(answer.risk)} figures are marked")
        st.markdown("\n".join(f"- {plain(sentence)}" for sentence in answer.context()))
        for sentence in answer.unusual:
            st.warning(plain(sentence))
    if not model.target.kind.has_event:
        table = pd.DataFrame(
            {"Class": model.target.classes, "Probability": explanation.risks[0], "Average": model.target.rates}
        )
        show(
            Exhibit(
                "Every class", "They add up to 100%.", table=table, formats={"Probability": ".1%", "Average": ".1%"}
            )
        )
    if model.target.horizon:
        show_all(survival.patient_over_time(model, entered.X))
    show(exhibits.waterfall(model, explanation, event))
    page = patient_html(model, entered.typed, answer, explanation, event)
    st.download_button(
        "Printable summary", page, "risk-summary.html", "text/html", on_click="ignore", icon=":material/print:"
    )
    return answer


def what_if(model: RiskModel, entered: Entered, answer: Answer, event: int) -> None:
    if (fold := st.expander("What if a value were different?", key="what if", on_change="rerun")).open:
        with fold:
            name = st.selectbox("Vary", width=400, **variables_named(model.fields))
            show(exhibits.what_if(model, entered, name, answer.risk, event))
