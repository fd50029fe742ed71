"""What is this patient's risk, and why?"""

import os

import streamlit as st

from cardio_core.risk.card import DISCLAIMER
from pages.widgets import serving, sharing, take_away, visit
from pages.widgets.controls import lazy_tabs
from pages.widgets.frame import guarded, heading
from pages.widgets.model_choice import need_model
from pages.widgets.patient import cohort, form, result, scores
from pages.widgets.preloading import preload_plots
from pages.widgets.results.view import ask_class, ask_time
from pages.widgets.text import plain

top = heading("Patient")
chosen = need_model(top)
with top:
    take_away.downloads(take_away.take_away_of(chosen), only="calculator.html")
    if os.environ.get("CARDIO_CALCULATOR"):
        sharing.code_button(sharing.addresses("calculator" if "/calculator" in serving.routes else "./"), "code")
title = st.empty()
model = chosen.model
model = model.at(ask_time(model.target.usual_times, model.target.horizon, "Risk by", "risk by"))
if visit.calculator_only():
    title.title(plain(model.target.name), anchor=False)
event = ask_class(model.target, chosen.run)


def one_patient() -> None:
    left, right = st.columns([5, 6], gap="large")
    with left:
        patient, units = form.ask_patient(chosen, event)
    with right, guarded():
        entered = result.check(model, patient, units)
        answer = entered and result.show_result(model, entered, event)
        if model.target.kind.has_event:
            with left:
                scores.show_scores(chosen, entered)
        if entered and answer:
            result.what_if(model, entered, answer, event)


if visit.calculator_only():
    one_patient()
else:
    lazy_tabs(
        "patient tab",
        {
            "One patient": one_patient,
            "What drives the model": lambda: cohort.show_cohort(chosen, model, event),
            "Each variable's curve": lambda: cohort.show_curves(chosen, model, event),
            "Nomogram and point score": lambda: take_away.show_take_away(chosen),
            "Score a file": lambda: cohort.score_a_file(chosen, model),
        },
    )
st.caption(plain(f"{chosen.model.description} What is typed here is not stored. {DISCLAIMER}"))
preload_plots()
