"""The recipe's settings that are folded away."""

from typing import Any

import streamlit as st

from cardio_core.errors import InputError
from cardio_core.recipe import DECISIONS
from pages.widgets.controls import act, named, submit
from pages.widgets.recipe.editor import Editor
from pages.widgets.text import plain


def expert_choices(editor: Editor) -> None:
    with st.grid(2, min_column_width=320):
        editor.field(st.number_input, "Seed", "seed", min_value=0, max_value=2**31 - 1)
        editor.field(st.selectbox, "Rule for sensitivity and accuracy", "decision", **named(DECISIONS))
        editor.field(st.checkbox, "Tune each model within the folds", "tune")
        editor.field(st.checkbox, "Keep to the variables' directions", "directions")
        editor.field(st.checkbox, "Sample before selecting, within each fold", "sample_first")
    shown = None
    for method, parameter in editor.settings(main=False):
        if method is not shown:
            st.markdown(f"**{method.label}**")
            shown, grid = method, st.grid(4, min_column_width=270, vertical_alignment="bottom")
        with grid:
            editor.setting(method, parameter)
    _limits(editor)


def _cap(editor: Editor, name: str, limits: list[Any]) -> None:
    if None in limits:
        raise InputError("Give both limits. To cap one end only, give the other a value that no patient passes.")
    values = editor.cohort.recorded(name)
    if limits[0] < limits[1] and not ((values > limits[0]).any() and (values < limits[1]).any()):
        raise InputError("Those limits would give every patient the same value. Check their unit.")
    editor.save(("preprocessing", "limits", name), limits)


def _limits(editor: Editor) -> None:
    st.markdown("**Cap a variable at set limits**")
    limits, path = editor.recipe.preprocessing.limits, ("preprocessing", "limits")
    measurements = {one.name: one.title for one in editor.cohort.state.predictors if not one.categorical}
    with st.grid(4, vertical_alignment="bottom"):
        name = st.selectbox("Variable to cap", index=None, **named(measurements))
        pair = [st.number_input(label, value=None, format="%g") for label in ("Lower limit", "Upper limit")]
        submit("Cap it", _cap, editor, name, pair, disabled=name is None)
    for name, (low, high) in limits.items():
        others = {other: own for other, own in limits.items() if other != name}
        act(
            plain(f"{measurements.get(name, name)}: {low:g} to {high:g}"),
            editor.save,
            path,
            others,
            key=f"limit {name}",
            icon=":material/close:",
        )
