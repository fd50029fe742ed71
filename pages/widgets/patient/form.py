"""The form that a model's fields make."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from cardio_core.cohort.spelling import as_text
from cardio_core.cohort.variable import Variable
from cardio_core.errors import counted
from cardio_core.risk.bedside import example_patients
from pages.widgets.controls import levels_named
from pages.widgets.model_choice import Chosen
from pages.widgets.showing import remember
from pages.widgets.text import plain

_FIELDS_IN_SIGHT = 12
# Streamlit's number box drops a decimal comma, so numbers are typed as text. This still brings up a phone's keypad.
_KEYPAD = """<script>
document.onpointerdown = ({target}) => {
  if (target.matches("[class*=st-key-field-amount] input")) target.inputMode = "decimal";
};
</script>"""


def _key(chosen: Chosen, field: Variable) -> str:
    # Models of one cohort share what was typed, so that they can be compared on a patient.
    kind = "amount" if not field.categorical and chosen.model.profiles[field.name].low >= 0 else "other"
    return f"field {kind} {chosen.run.study.id if chosen.run else chosen.key} {field.name} {hash(field.levels)}"


def _fill(chosen: Chosen, patient: Mapping[str, Any]) -> None:
    for key in [key for key in st.session_state if str(key).startswith(("field ", "score "))]:
        st.session_state[key] = None
    for field in chosen.model.fields:
        value = patient.get(field.name)
        st.session_state[_key(chosen, field)] = None if value is None else as_text(value)
        if measured := chosen.model.measured(field.name):
            st.session_state[f"unit {_key(chosen, field)}"] = measured.unit


def _ask(chosen: Chosen, field: Variable, units: dict[str, str]) -> str | None:
    key, measured = _key(chosen, field), chosen.model.measured(field.name)
    shared: dict[str, Any] = {
        "key": key,
        "placeholder": "Unknown" if chosen.model.allows_unknown else "Needed",
        "persist_state": "session",
    }
    if field.categorical:
        return st.selectbox(plain(field.label), index=None, **shared, **levels_named(field))
    shared |= {"value": None, "autocomplete": "off"}
    if not measured or not measured.other_units:
        return st.text_input(plain(field.title + field.hint), **shared) or None
    with st.container(horizontal=True, wrap=False, gap="xxsmall", vertical_alignment="bottom"):
        typed = st.text_input(plain(field.label + field.hint), **shared)
        units[field.name] = st.selectbox(
            plain(f"Unit of {field.label}"),
            list(measured.other_units),
            key=f"unit {key}",
            label_visibility="collapsed",
            width=108,
            persist_state="session",
        )
    return typed or None


def ask_patient(chosen: Chosen, event: int) -> tuple[dict[str, str | None], dict[str, str]]:
    """Each field as typed, and the units chosen. They live in this browser session's memory, and nowhere else."""
    model, patient, units = chosen.model, dict[str, str | None](), dict[str, str]()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption("Made-up examples:", width="content")
        for title, example in remember(lambda: example_patients(model, event), chosen.key, "examples", event).items():
            st.button(title, on_click=_fill, args=(chosen, example), size="small")
        st.button("Reset", on_click=_fill, args=(chosen, {}), icon=":material/restart_alt:", size="small")
    first, rest = model.fields[:_FIELDS_IN_SIGHT], model.fields[_FIELDS_IN_SIGHT:]
    with st.grid(2, min_column_width=210, vertical_alignment="bottom"):
        patient |= {field.name: _ask(chosen, field, units) for field in first}
    if rest:
        with (
            st.expander(counted(len(rest), "more field"), expanded=not model.allows_unknown),
            st.grid(2, min_column_width=200, vertical_alignment="bottom"),
        ):
            patient |= {field.name: _ask(chosen, field, units) for field in rest}
    st.html(_KEYPAD, unsafe_allow_javascript=True)
    return patient, units
