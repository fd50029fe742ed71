"""Odds ratios, in units and against levels that the user chooses."""

import streamlit as st

from cardio_core.reporting.exhibits import clinical
from cardio_core.statistics.odds import OddsRatios, odds_ratios, usual_reference, usual_step
from cardio_core.validation.results import RunSummary
from pages.widgets.controls import levels_named, variables_named
from pages.widgets.results.view import View, ask_class
from pages.widgets.showing import show_all
from pages.widgets.text import plain

_MOST_AT_FIRST = 25


def _odds(view: View, names: list[str], steps: dict[str, float], references: dict[str, str], event: int) -> OddsRatios:
    key = repr((names, steps, references))
    return view.made(lambda: odds_ratios(view.evidence.cohort, names, steps, references, event), "odds", event, key)


def _usual_variables(view: View, summary: RunSummary) -> list[str]:
    return list(summary.variables(view.name)[:_MOST_AT_FIRST])


def usual_odds(view: View, summary: RunSummary) -> OddsRatios:
    """What the tab opens with."""
    return _odds(view, _usual_variables(view, summary), {}, {}, 1)


def show_odds(view: View, summary: RunSummary) -> None:
    cohort, event = view.evidence.cohort, ask_class(summary.target)
    own = _usual_variables(view, summary)
    options = variables_named(cohort.state.variables[name] for name in summary.candidates)
    names = st.multiselect("Variables", default=own, key=f"odds {view.key} {view.name}", **options)
    steps, references = dict[str, float](), dict[str, str]()
    with st.expander("Units and reference levels"), st.grid(4):
        for variable in map(cohort.state.variable, names):
            values, key = cohort.values(variable.name), f"contrast {view.key} {variable.name}"
            if variable.categorical:
                index = usual_reference(variable, values)
                level = st.selectbox(
                    plain(f"{variable.label}, against"), index=index, key=key, **levels_named(variable)
                )
                references |= {variable.name: level} if level != variable.levels[index].value else {}
            else:
                usual = usual_step(values)
                step = st.number_input(plain(f"{variable.title}, per"), 1e-12, None, usual, format="%g", key=key)
                steps |= {variable.name: step} if step != usual else {}
    selected = bool(set(summary.recipe.selectors) - {"none", "list"})
    if names:
        with st.spinner("Fitting…"):
            odds = _odds(view, names, steps, references, event)
        show_all(clinical.odds_exhibits(odds, selected))
