"""Odds ratios, in units and against levels that the user chooses."""

from functools import partial

import streamlit as st

from cardio_core.reporting.analysed import Analysed
from cardio_core.reporting.exhibits import clinical
from cardio_core.reporting.exhibits.model import predictors_table
from cardio_core.risk.effects import equal_steps
from cardio_core.statistics.odds import ratio_name, usual_reference, usual_step
from pages.widgets.controls import bound, levels_named, variables_named
from pages.widgets.model_choice import Chosen
from pages.widgets.patient.cohort import explained
from pages.widgets.results.view import View
from pages.widgets.showing import show, show_all
from pages.widgets.text import plain


def _contrasts(analysed: Analysed, view: View) -> None:
    cohort, own, stepped = analysed.run.patients, view.analysis, equal_steps(analysed.model)

    def save(field: str, name: str, value: object) -> None:
        others = {key: one for key, one in getattr(own, field).items() if key != name}
        view.choose(**{field: others | ({name: value} if value else {})})

    for variable in map(cohort.state.variable, analysed.ratio_variables):
        name, values, key = variable.name, cohort.values(variable.name), f"contrast {variable.name}"
        if variable.categorical:
            level = own.references.get(
                name, None if name in stepped else variable.levels[usual_reference(variable, values)].value
            )
            label, keep = plain(f"{variable.label}, against"), partial(save, "references", name)
            bound(st.selectbox, label, key, level, keep, index=None, placeholder="Per level", **levels_named(variable))
        else:
            label, step = plain(f"{variable.title}, per"), own.steps.get(name, usual_step(values))
            bound(st.number_input, label, key, step, partial(save, "steps", name), min_value=1e-12, format="%g")


def show_odds(analysed: Analysed, view: View, chosen: Chosen) -> None:
    view.ask_class()
    model, summary = analysed.model.at(view.analysis.days), analysed.run.summary
    table = partial(predictors_table, model, analysed.run.patients, event=view.event)
    show(view.made(lambda: table(explained(chosen, model)), "predictors"))
    st.subheader(f"{ratio_name(summary.target)}s without shrinkage", anchor=False)
    options = variables_named(analysed.run.cohort.state.variables[name] for name in summary.candidates)
    view.ask(st.multiselect, "Variables", "ratios", list(analysed.ratio_variables), **options)
    if (fold := st.expander("Units and reference levels", key="contrasts", on_change="rerun")).open:
        with fold, st.grid(4):
            _contrasts(analysed, view)
    if analysed.ratio_variables:
        with st.spinner("Fitting…"):
            own = view.analysis
            odds = view.made(lambda: analysed.ratios, "odds", repr((own.ratios, own.steps, own.references)))
        show_all(clinical.odds_exhibits(odds, analysed.ratios_are_selected, summary.target, view.event))
