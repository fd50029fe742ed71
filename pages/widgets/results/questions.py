"""The two questions that need further fits: does a marker add anything, and does the model hold in each centre?"""

import streamlit as st

from cardio_core.errors import InputError
from cardio_core.reporting.analysed import Analysed
from cardio_core.reporting.exhibits import centres
from cardio_core.reporting.manuscript import added_exhibits, added_sentence
from cardio_core.scores import SCORES
from cardio_core.statistics.centres import Centres, likely_centre
from cardio_core.study.runs import StoredRun
from cardio_core.validation.side_analyses import SideAnalysis
from pages.widgets import progress
from pages.widgets.controls import act, bound, named, variables_named
from pages.widgets.results.view import View
from pages.widgets.server import jobs
from pages.widgets.showing import show_all
from pages.widgets.text import plain

_MODEL, _LIST = "the model", "a list"


def _is_fitted(run: StoredRun, request: SideAnalysis | None) -> bool:
    """Otherwise it is started, and followed."""
    if request is None or run.finished(task := run.side_task(request)):
        return True
    if problem := jobs.problems.get((run.folder, task)):
        st.warning(plain(problem))
        act("Try again", jobs.submit, run.folder, task, key=f"again {task}")
        return False
    jobs.submit(run.folder, task, urgent=True)
    if not run.finished(task):
        progress.follow(run, task)
    return run.finished(task)


def added_value(run: StoredRun, analysed: Analysed, view: View) -> None:
    st.subheader("Does a marker add anything?", anchor=False)
    own, options = view.analysis, variables_named(analysed.run.cohort.state.predictors)
    scored = {name: score.label for name, score in SCORES.items() if score.label not in view.comparators()[1]}
    bases = {_MODEL: "The model's other variables", _LIST: "A list of variables"} | (
        scored if own.score_columns else {}
    )
    base = own.base_score or (_LIST if own.base_variables or st.session_state.get("base") == _LIST else _MODEL)

    def choose_base(chosen: str) -> None:
        view.choose(base_score=chosen if chosen in SCORES else None, base_variables=())

    with st.grid(3, min_column_width=260):
        view.ask(st.multiselect, "Markers", "markers", list(own.markers), max_selections=5, **options)
        bases |= {base: SCORES[base].label} if base in SCORES else {}
        bound(st.selectbox, "Added to", "base", base, choose_base, **named(bases))
        if base == _LIST:
            view.ask(st.multiselect, "The list", "base_variables", list(own.base_variables), **options)
    if base == _LIST and not own.base_variables:
        st.caption("While the list is empty, the base is the model's other variables.")
    if not own.markers:
        st.caption("Choose a marker and its base. To add it to GRACE or TIMI, first confirm their inputs below.")
    elif _is_fitted(run, request := analysed.added_request):
        key = "added", repr(request), view.limits
        sentence, exhibits = view.made(lambda: (added_sentence(analysed), added_exhibits(analysed)), *key)
        st.container(border=True).markdown(plain(sentence))
        show_all(exhibits)
        st.caption('The cut-offs are those under "Is it useful?".')


def ask_centre(view: View, column: str | None) -> None:
    st.subheader("Does it hold in every hospital?", anchor=False)
    cohort = view.evidence.cohort
    variables = [one for one in cohort.state.variables.values() if one.role not in {"outcome", "id"}]
    offered = (one for one in variables if one.role == "centre" or len(one.levels) > 1 or one.name == column)
    options = variables_named(sorted(offered, key=lambda one: one.role != "centre"))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view.ask(st.selectbox, "The centre", "centre", column, index=None, width=400, placeholder="None", **options)
        if column is None and (likely := likely_centre(cohort)):
            label = plain(f"Leave out each {cohort.state.variables[likely].label} in turn")
            act(label, lambda: view.choose(centre=likely), type="primary")


def show_centres(view: View, found: Centres | None) -> None:
    if found:
        st.container(border=True).markdown("\n".join(f"- {plain(one)}" for one in centres.sentences(found)))
        show_all(centres.exhibits(found, view.evidence))


def centres_left_out(run: StoredRun, analysed: Analysed, view: View) -> None:
    ask_centre(view, analysed.centre)
    if analysed.centre is None:
        st.caption("The model is built again without each centre, and judged on that centre's patients.")
    elif _is_fitted(run, analysed.centres_request):
        try:
            show_centres(view, view.made(lambda: analysed.centres, "centres", analysed.centre))
        except InputError as error:
            st.warning(plain(error))
