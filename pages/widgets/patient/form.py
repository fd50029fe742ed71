"""The form that a model's fields make."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from cardio_core.cohort.variable import Variable
from cardio_core.risk.bedside import example_patients
from pages.widgets.controls import levels_named
from pages.widgets.model_choice import Chosen
from pages.widgets.showing import remember
from pages.widgets.text import plain

_FIELDS_IN_SIGHT = 12
_EITHER_UNIT = {"creatinine", "cholesterol", "hdl", "ldl", "glucose", "haemoglobin"}


def _key(chosen: Chosen, field: Variable) -> str:
    # Models of one cohort share what was typed, so that they can be compared on a patient.
    return f"field {chosen.run.study.id if chosen.run else chosen.key} {field.name} {hash(field.levels)}"


def _fill(chosen: Chosen, patient: Mapping[str, Any]) -> None:
    for key in [key for key in st.session_state if str(key).startswith(("field ", "score "))]:
        st.session_state[key] = None
    for field in chosen.model.fields:
        st.session_state[_key(chosen, field)] = patient.get(field.name)
        if measured := chosen.model.measured(field.name):
            st.session_state[f"unit {_key(chosen, field)}"] = measured.unit


def _ask(chosen: Chosen, field: Variable) -> float | str | None:
    key, measured = _key(chosen, field), chosen.model.measured(field.name)
    shared: dict[str, Any] = {
        "key": key,
        "placeholder": "Unknown" if chosen.model.allows_unknown else "Needed",
        "persist_state": "session",
    }
    if field.categorical:
        return st.selectbox(plain(field.label), index=None, **shared, **levels_named(field))
    shared |= {"value": None, "format": "%g", "step": 1.0 if chosen.model.profiles[field.name].spread > 3 else 0.1}
    if not measured or measured.measurement.key not in _EITHER_UNIT:
        return st.number_input(plain(field.title), **shared)
    units = sorted(measured.measurement.units, key=lambda unit: unit != measured.unit)
    with st.container(horizontal=True, wrap=False, gap="xxsmall", vertical_alignment="bottom"):
        value = st.number_input(plain(field.label), **shared)
        unit = st.selectbox(
            plain(f"Unit of {field.label}"),
            units,
            key=f"unit {key}",
            label_visibility="collapsed",
            width=108,
            persist_state="session",
        )
    return None if value is None else value * measured.factor_from(unit)


def ask_patient(chosen: Chosen, event: int) -> dict[str, float | str | None]:
    """What is typed lives in this browser session's memory, and nowhere else."""
    model, patient = chosen.model, dict[str, float | str | None]()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption("Made-up examples:", width="content")
        for title, example in remember(lambda: example_patients(model, event), chosen.key, "examples", event).items():
            st.button(title, on_click=_fill, args=(chosen, example), size="small")
        st.button("Reset", on_click=_fill, args=(chosen, {}), icon=":material/restart_alt:", size="small")
    first, rest = model.fields[:_FIELDS_IN_SIGHT], model.fields[_FIELDS_IN_SIGHT:]
    with st.grid(2, min_column_width=210, vertical_alignment="bottom"):
        patient |= {field.name: _ask(chosen, field) for field in first}
    if rest:
        with (
            st.expander(f"{len(rest)} more fields", expanded=not model.allows_unknown),
            st.grid(2, min_column_width=200, vertical_alignment="bottom"),
        ):
            patient |= {field.name: _ask(chosen, field) for field in rest}
    return patient
