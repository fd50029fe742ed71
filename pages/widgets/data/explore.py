"""Looking at the cohort before modelling."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from cardio_core.cohort.cohort import Cohort
from cardio_core.reporting.exhibits import Exhibit, survival
from cardio_core.reporting.exhibits import cohort as exhibits
from cardio_core.study.study import Study
from pages.widgets.controls import variables_named
from pages.widgets.showing import remember, show, side_by_side


def explore(study: Study, cohort: Cohort) -> None:
    def made(make: Callable[..., Exhibit | None], *arguments: Any) -> Exhibit | None:
        return remember(lambda: make(cohort, *arguments), study.id, cohort.fingerprint, make.__name__, *arguments)

    if cohort.state.outcome is None:
        st.info("Choose the outcome first.")
        return
    timed = bool(cohort.state.outcome.follow_up)
    usable = [one for one in cohort.state.variables.values() if one.usable and one.role != "id"]
    view = st.segmented_control(
        "View",
        ["Table 1", *["Over time"] * timed, "One variable", "Correlations", "Blanks"],
        default="Table 1",
        required=True,
        label_visibility="collapsed",
        key=f"view {timed}" if timed else "view",
    )
    if view == "Table 1":
        show(made(exhibits.table_one))
        show(made(survival.over_time if timed else exhibits.outcome_counts))
    elif view == "Over time":
        by = variables_named(one for one in usable if one.name not in cohort.state.outcome.columns)
        show(made(survival.over_time, st.selectbox("By", index=None, placeholder="All patients", width=400, **by)))
    elif view == "One variable":
        name = st.selectbox("Variable", width=400, **variables_named(usable))
        side_by_side(
            [made(exhibits.distribution, name), made(survival.over_time if timed else exhibits.outcome_counts, name)]
        )
    elif exhibit := made(exhibits.correlations if view == "Correlations" else exhibits.blanks):
        show(exhibit)
    else:
        st.info("No predictor has blanks." if view == "Blanks" else "Correlations need two ordered predictors.")
