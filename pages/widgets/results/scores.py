"""Established scores: confirming their inputs, and the comparison."""

from collections.abc import Callable

import streamlit as st

from cardio_core.cohort.cohort import Cohort
from cardio_core.exhibits import performance
from cardio_core.scores import ITEMS
from cardio_core.scores.mapping import Supply, score_inputs, suggest_for, units_of, usual_yes
from pages.widgets.controls import act, levels_named, variables_named
from pages.widgets.results.view import View
from pages.widgets.showing import show


def _ask(item: str, cohort: Cohort, usual: Supply | None, key: str) -> Supply | None:
    measured = bool(ITEMS[item].unit)
    options = variables_named(
        one for one in cohort.state.variables.values() if one.usable and one.categorical != measured
    )
    index = options["options"].index(usual.column) if usual and usual.column in options["options"] else None
    column = st.selectbox(ITEMS[item].label, index=index, placeholder="Not recorded", key=key, **options)
    if column is None:
        return None
    usual, key = usual if usual and usual.column == column else None, f"{key} {column}"
    if len(units := units_of(item)) > 1:
        unit = st.selectbox(
            "In", units, units.index(usual.unit) if usual else None, placeholder="Choose its unit", key=key
        )
        return Supply(column=column, unit=unit or "")
    if measured or item == "killip":
        return Supply(column=column, unit=ITEMS[item].unit)
    variable = cohort.state.variables[column]
    return Supply(
        column=column,
        yes=st.multiselect(
            "Yes when", default=usual.yes if usual else usual_yes(variable), key=key, **levels_named(variable)
        ),
    )


def established_scores(view: View, save: Callable[[dict[str, Supply]], None]) -> None:
    cohort = view.evidence.cohort
    if not view.binary:
        st.info("Established scores need a yes/no outcome.")
        return
    if view.supplies:
        show(performance.scores_table(view.evidence, view.name, *view.rivals()))
    else:
        st.info("These columns were suggested by their names and values. Check them and their units, then confirm.")
    fold = st.expander(
        "Inputs of the scores", expanded=not view.supplies, key=f"inputs {bool(view.supplies)}", on_change="rerun"
    )
    if not fold.open:
        return
    usual = view.supplies or view.made(lambda: suggest_for(cohort), "suggested")
    with fold:
        grid, supplies = st.grid(4), {}
        for item in ITEMS:
            with grid.container():
                if supply := _ask(item, cohort, usual.get(item), f"supply {view.key} {item}"):
                    supplies[item] = supply

        def confirm() -> None:
            score_inputs(cohort, supplies)
            save(supplies)

        act("Confirm these inputs", confirm, type="primary", disabled=not supplies)
