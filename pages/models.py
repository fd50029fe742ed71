"""Which model is best, how sure is that, and is it useful?"""

import streamlit as st

from cardio_core.reporting.exhibits.model import disputes
from cardio_core.reporting.exhibits.performance import optimism_table
from pages.widgets import working
from pages.widgets.controls import lazy_tabs
from pages.widgets.frame import guarded, heading, next_page
from pages.widgets.model_choice import Chosen
from pages.widgets.results import evidence, odds, questions, runs, scores
from pages.widgets.results.view import times_named
from pages.widgets.showing import show
from pages.widgets.text import plain

top = heading("Models")
run = working.need_result(working.need_study(), runs.live_table)
summary, analysed = run.summary, working.analysed(run)
view = runs.view_of(run, analysed)
with top:
    runs.pick(run, view)
    next_page("Patient", "Score a patient")
if len(times := analysed.run.predictions.times) > 1:
    days = view.analysis.days or summary.target.horizon
    view.ask(st.segmented_control, "Judge the risks by", "days", days, required=True, **times_named(times))
evidence.show_verdict(view)
for dispute in disputes(summary, view.name, view.evidence.cohort.state.variables):
    st.warning(plain(f"{dispute} Check how it was recorded, or make it free."))


def which_is_best() -> None:
    evidence.overview(view, summary)
    if view.name in summary.optimism:
        show(optimism_table(summary, view.name))


def what_it_adds() -> None:
    with guarded():
        questions.added_value(run, analysed, view)
    scores.established_scores(view)


def where_it_holds() -> None:
    if view.has_event:
        questions.centres_left_out(run, analysed, view)
    evidence.subgroups(view)


def other_runs() -> None:
    runs.show_experiment(run, view)
    runs.show_leakage(run)


tabs = {
    "Which is best?": which_is_best,
    "Are its risks right?": lambda: evidence.calibration(view, sampled=summary.cells[view.name].sampler != "none"),
    "Is it useful?": lambda: evidence.usefulness(view),
    "Markers and GRACE": what_it_adds,
    "Does it hold everywhere?": where_it_holds,
    "What raises the risk?": lambda: odds.show_odds(analysed, view, Chosen.of(run, view.name)),
    "Other runs and leakage": other_runs,
}
lazy_tabs("models tab", {title: body for title, body in tabs.items() if view.has_event or body is not what_it_adds})
