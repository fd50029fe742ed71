"""The recipe's settings that are folded away."""

import streamlit as st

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


def _limits(editor: Editor) -> None:
    st.markdown("**Cap a variable at set limits**")
    limits, path = editor.recipe.preprocessing.limits, ("preprocessing", "limits")
    measurements = {one.name: one.title for one in editor.cohort.state.predictors if not one.categorical}
    with st.grid(4, vertical_alignment="bottom"):
        name = st.selectbox("Variable to cap", index=None, **named(measurements))
        pair = [st.number_input(label, value=None, format="%g") for label in ("Lower limit", "Upper limit")]
        submit("Cap it", editor.save, (*path, name), pair, disabled=name is None or None in pair)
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
