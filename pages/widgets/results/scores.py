"""Established scores: confirming their inputs, and the comparison."""

import streamlit as st

from cardio_core.cohort.cohort import Cohort
from cardio_core.reporting.exhibits import performance
from cardio_core.scores import ITEMS
from cardio_core.scores.mapping import ScoreColumn, score_inputs, suggest_for, units_of, usual_yes
from pages.widgets.controls import clearable, levels_named, submit, variables_named
from pages.widgets.results.view import View
from pages.widgets.showing import show


def _ask(item: str, cohort: Cohort, usual: ScoreColumn | None, key: str) -> ScoreColumn | None:
    measured = bool(ITEMS[item].unit)
    variables = (one for one in cohort.state.variables.values() if one.usable and one.role != "outcome")
    options = variables_named(
        one for one in variables if one.categorical != measured or (ITEMS[item].threshold and len(one.levels) == 2)
    )
    suggested = usual.column if usual and usual.column in options["options"] else None
    column = clearable(st.selectbox, ITEMS[item].label, key, suggested, placeholder="Not recorded", **options)
    if column is None:
        return None
    usual, key = usual if usual and usual.column == column else None, f"{key} {column}"
    variable = cohort.state.variables[column]
    if variable.categorical and item != "killip":
        label = f"{ITEMS[item].threshold.capitalize() or 'Yes'} when"
        yes = usual.yes if usual else () if measured else usual_yes(variable)
        return ScoreColumn(column=column, yes=st.multiselect(label, default=yes, key=key, **levels_named(variable)))
    if len(units := units_of(item)) > 1:
        unit = clearable(st.selectbox, "In", key, usual and usual.unit, options=units, placeholder="Choose its unit")
        return ScoreColumn(column=column, unit=unit or "")
    return ScoreColumn(column=column, unit=ITEMS[item].unit)


def established_scores(view: View) -> None:
    st.subheader("Is it better than GRACE and TIMI?", anchor=False)
    cohort, saved = view.evidence.cohort, view.analysis.score_columns
    if saved:
        show(performance.scores_table(view.evidence, view.name, *view.comparators()))
    else:
        st.info(
            "The scores' inputs were suggested by their names and values. Open them, check their units, and confirm."
        )
    fold = st.expander(
        "Inputs of the scores",
        key=f"inputs {bool(saved)}",
        on_change="rerun",
    )
    if not fold.open:
        return
    usual = saved or view.made(lambda: suggest_for(cohort), "suggested")
    key = f"score_column {view.key} {hash(repr(saved))}"  # the form starts afresh if another run changes the inputs
    with fold:
        grid, score_columns = st.grid(4), {}
        for item in ITEMS:
            with grid.container():
                if score_column := _ask(item, cohort, usual.get(item), f"{key} {item}"):
                    score_columns[item] = score_column

        def confirm() -> None:
            score_inputs(cohort, score_columns)
            view.choose(score_columns=score_columns)

        submit("Confirm these inputs", confirm, type="primary", disabled=not (score_columns or saved))
