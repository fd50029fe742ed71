"""Established scores for the patient on the form."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from cardio_core.errors import InputError
from cardio_core.records import Array
from cardio_core.risk.patient import Entered, typed_number
from cardio_core.scores import ITEMS, SCORES
from cardio_core.scores.mapping import in_formula_unit, serves, suggest_columns, supplied, units_of
from pages.widgets.controls import named
from pages.widgets.frame import guarded
from pages.widgets.model_choice import Chosen
from pages.widgets.text import plain


def _from_form(chosen: Chosen, entered: Entered | None) -> dict[str, tuple[str, Array]]:
    """Each input that the form supplies in full, with its field's label."""
    model = chosen.model
    table = entered.table if entered else pd.DataFrame({field.name: [None] for field in model.fields})
    confirmed = chosen.run.score_columns() if chosen.run else {}
    score_columns = confirmed or suggest_columns(model.fields, lambda name: model.profiles[name].median)
    whole = {
        item: one
        for item, one in score_columns.items()
        if all(serves(score, item, one) for score in SCORES.values() if item in score.items)
    }
    fields = {item: model.inputs.variables[one.column] for item, one in whole.items() if one.column in table}
    return {item: (field.label, supplied(item, score_columns[item], field, table)) for item, field in fields.items()}


def _ask(item: str) -> Array:
    label, shared = (
        ITEMS[item].label,
        dict[str, Any](key=f"score {item}", placeholder="Unknown", persist_state="session"),
    )
    if not (units := units_of(item)):
        choices = {1: "I", 2: "II", 3: "III", 4: "IV"} if item == "killip" else {0: "no", 1: "yes"}
        return np.array([st.selectbox(label, index=None, **shared, **named(choices))], dtype=float)
    with st.container(horizontal=True, wrap=False, gap="xxsmall", vertical_alignment="bottom"):
        typed = st.text_input(label if len(units) > 1 else f"{label} ({units[0]})", None, autocomplete="off", **shared)
        unit = (
            st.selectbox(
                f"Unit of {label}",
                units,
                label_visibility="collapsed",
                width=108,
                key=f"unit of {item}",
                persist_state="session",
            )
            if len(units) > 1
            else units[0]
        )
    value = np.array([np.nan])
    with guarded():
        if typed and np.isnan(value := in_formula_unit(item, np.array([typed_number(typed, label)]), unit))[0]:
            raise InputError(f'{label} of "{typed}" {unit} is not possible.')
    return value


def show_scores(chosen: Chosen, entered: Entered | None) -> None:
    form, results = _from_form(chosen, entered), st.container(horizontal=True)
    inputs = {item: values for item, (_, values) in form.items()}
    labels = named({name: score.label for name, score in SCORES.items()})
    with st.expander("Complete GRACE or TIMI"):
        wanted = SCORES[st.selectbox("Score", key="which score", persist_state="session", **labels)]
        with st.grid(2, min_column_width=200, vertical_alignment="bottom"):
            inputs |= {item: _ask(item) for item in wanted.items if item not in form}
        taken = [form[item][0] for item in wanted.items if item in form and not np.isnan(inputs[item][0])]
        lacking = [
            form[item][0] if item in form else ITEMS[item].label for item in wanted.items if np.isnan(inputs[item][0])
        ]
        st.caption(
            plain(
                f"Taken from the form: {', '.join(taken) or 'nothing'}. "
                f"Still unknown: {', '.join(lacking) or 'nothing'}."
            )
        )
    for score in SCORES.values():
        if inputs.keys() >= set(score.items) and not np.isnan(points := score.points(inputs)[0]):
            value = f"{score.risk(inputs)[0]:.1%}" if score.risk else f"{points:.2f}"
            with results.container(border=True, gap=None, width="stretch"):
                st.markdown(
                    f"{score.label}: **{value}**" + (f" ({points:.0f} points)" if "index" not in score.label else "")
                )
                st.caption(f"For {score.built_for}.")
