"""The open study and its run: starting it, following it, and saying what it was made from."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from datetime import datetime
from functools import partial

import streamlit as st

from cardio_core.cohort.opening import open_example, open_public
from cardio_core.errors import InputError
from cardio_core.events import Event, Progress
from cardio_core.recipe import Recipe
from cardio_core.reporting.analysed import Analysed
from cardio_core.risk.card import BIASED
from cardio_core.risk.model import RiskModel
from cardio_core.sampling import SAMPLERS
from cardio_core.scores.mapping import suggest_for
from cardio_core.selection import SELECTORS
from cardio_core.study.runs import StoredRun, Task, model_task
from cardio_core.study.study import Study, timing_of
from cardio_core.validation.side_analyses import SideAnalysis, SideResult
from pages.widgets import visit
from pages.widgets.controls import act
from pages.widgets.frame import go_first, guarded
from pages.widgets.server import jobs
from pages.widgets.showing import remember
from pages.widgets.text import plain


def current_study() -> Study | None:
    card = visit.card()
    return Study(visit.store().path(card.id)) if card else None


def need_study() -> Study:
    return current_study() or go_first("Open the worked example, or upload a cohort, first.", "Start")


def start_example(follow_up: bool = False) -> None:
    cohort = open_example(follow_up=follow_up)
    study = Study.create(visit.store(), cohort, confirmed=timing_of(cohort), score_columns=suggest_for(cohort))
    visit.open_study(study.id)
    jobs.submit(study.new_run())


def start_public(name: str) -> None:
    visit.open_study(Study.create(visit.store(), open_public(name)).id)


def current_run(study: Study | None) -> StoredRun | None:
    run = study.state.run if study else None
    return StoredRun(study.run_folder(run)) if study and run else None


def is_active(run: StoredRun, task: Task = "run") -> bool:
    return not run.finished(task) and (jobs.place(run.folder, task) is not None or run.being_worked_on(task))


def run_title(run: StoredRun) -> str:
    recipe: Recipe = run.request.recipe
    methods = [
        *(SELECTORS[name].label for name in recipe.selectors),
        *(SAMPLERS[name].label for name in recipe.samplers),
    ]
    what = ", ".join(methods) if len(methods) <= 3 else f"{len(recipe.cells)} cells"
    return (
        f"Run {run.study.run_ids().index(run.id) + 1} ({what}; "
        f"{datetime.fromtimestamp(int(run.id) / 1e9):%d %b, %H:%M})"
    )


def follow(run: StoredRun, task: Task = "run", draw: Callable[[list[Event]], None] | None = None) -> None:
    """Show progress, and whatever `draw` makes of the events, until the work ends."""

    @st.fragment(run_every=0.4)
    def refresh() -> None:
        if not is_active(run, task):
            st.rerun()
        with guarded():
            events, place = run.events(task), jobs.place(run.folder, task)
            share = max((event.share for event in events if isinstance(event, Progress)), default=0)
            doing = "Finishing" if share == 1 else f"Running: {share:.0%}"
            with st.container(horizontal=True, vertical_alignment="bottom"):
                st.progress(
                    min(share, 1), f"Waiting for the processors: number {place} in the queue" if place else doing
                )
                act("Cancel", jobs.cancel, run.folder, key=f"cancel {task}", disabled=place is None)
            if draw:
                draw(events)

    refresh()


def show_progress(study: Study | None) -> None:
    if (run := current_run(study)) and is_active(run):
        follow(run)


def need_result(study: Study, draw: Callable[[StoredRun, list[Event]], None] | None = None) -> StoredRun:
    """The finished run. Until there is one, the page ends here."""
    run = current_run(study) or go_first("Nothing has been run yet. Choose a recipe and press Run.", "Recipe")
    if is_active(run):
        follow(run, draw=(lambda events: draw(run, events)) if draw else None)
        st.stop()
    if not run.finished():
        reason = jobs.problems.get((run.folder, "run"), "It was interrupted.")
        st.warning(plain(f"{reason} {run.finished_fits()} finished fits are kept."), title="This run did not finish")
        with st.container(horizontal=True):
            act("Resume", jobs.submit, run.folder, type="primary")
            act("Discard this run", study.delete_run, run.id)
        st.stop()
    card, changed = visit.card(), []
    now = study.cohort()
    changed += ["data"] * remember(lambda: now.differs_from(study.cohort(run.request.steps)), run.key, now.fingerprint)
    changed += ["recipe"] * (run.request.recipe != study.state.recipe)
    st.caption(plain(f"{card.name if card else ''} · {run.summary.target.name} · {run_title(run)}"))
    if run.summary.target.dropped_the_censored:
        st.warning(f"{BIASED} Running again uses every patient.", title="This run is from an earlier release")
        act("Run again", _run_again, study, run, type="primary")
    elif changed:
        st.warning(
            f"The {' and '.join(changed)} changed after this run. Run again to bring it up to date.",
            title="An earlier result",
        )
    return run


def _run_again(study: Study, run: StoredRun) -> None:
    study.update(recipe=run.request.recipe)
    jobs.submit(study.new_run())


def picked_model(run: StoredRun) -> str:
    return run.analysis.model or run.summary.assessment.best


def _wait_for(run: StoredRun, task: Task) -> None:
    if not run.finished(task):
        jobs.submit(run.folder, task, urgent=True)
        while is_active(run, task):
            time.sleep(0.03)
        if not run.finished(task):
            raise InputError(jobs.problems.get((run.folder, task), "It could not be prepared. Try again."))


def wait_for_model(run: StoredRun, name: str) -> RiskModel:
    """A run's model. The worker makes any but the best when it is first used."""
    _wait_for(run, model_task(name))
    return run.model(name)


def analysed(run: StoredRun) -> Analysed:
    def side(request: SideAnalysis) -> SideResult:
        _wait_for(run, task := run.side_task(request))
        return run.side_result(task)

    return Analysed(run.run(), run.analysis, partial(wait_for_model, run), side, run.leakage())


def model_of(run: StoredRun, name: str) -> RiskModel:
    with nullcontext() if run.finished(model_task(name)) else st.spinner("Preparing this model…"):
        return run.analysis.applied_to(wait_for_model(run, name))
