"""Looking at the cohort before modelling."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from cardio_core.cohort.cohort import Cohort
from cardio_core.reporting.exhibits import Exhibit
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
    view = st.segmented_control(
        "View",
        ["Table 1", "One variable", "Correlations", "Blanks"],
        default="Table 1",
        required=True,
        label_visibility="collapsed",
        key="view",
    )
    if view == "Table 1":
        show(made(exhibits.table_one))
        show(made(exhibits.outcome_counts))
    elif view == "One variable":
        usable = [one for one in cohort.state.variables.values() if one.usable and one.role != "id"]
        name = st.selectbox("Variable", width=400, **variables_named(usable))
        side_by_side([made(exhibits.distribution, name), made(exhibits.outcome_counts, name)])
    elif exhibit := made(exhibits.correlations if view == "Correlations" else exhibits.blanks):
        show(exhibit)
    else:
        st.info("No predictor has blanks." if view == "Blanks" else "Correlations need two ordered predictors.")
