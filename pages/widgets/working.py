"""The open study and its run: starting it, following it, and saying what it was made from."""

import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial

import streamlit as st

from cardio_core.cohort.opening import open_example, open_public
from cardio_core.errors import InputError, counted
from cardio_core.events import Event
from cardio_core.reporting.analysed import Analysed
from cardio_core.risk.building import library_versions
from cardio_core.risk.card import BIASED
from cardio_core.risk.model import RiskModel
from cardio_core.scores.mapping import suggest_for
from cardio_core.study.runs import StoredRun, Task, model_task
from cardio_core.study.study import Study, timing_of
from cardio_core.validation.side_analyses import SideAnalysis, SideResult
from pages.widgets import place, visit
from pages.widgets.controls import act
from pages.widgets.frame import go_first
from pages.widgets.preloading import preload_model
from pages.widgets.progress import active_run, follow, is_active
from pages.widgets.run_choice import ask_to_delete, choose_run, run_title
from pages.widgets.server import jobs
from pages.widgets.showing import remember
from pages.widgets.text import plain


def current_study() -> Study | None:
    card = visit.card()
    return Study(visit.store().path(card.id)) if card else None


def need_study() -> Study:
    gone = "That study is no longer here. " if place.here().study else ""
    return current_study() or go_first(f"{gone}Open the worked example, or upload a cohort, first.", "Start")


def settle(in_labels: bool) -> None:
    """Fix this tab's run and model, so that another tab's choices do not move it."""
    if (study := current_study()) is None or not place.here().study:
        return

    def wording(message: str) -> str:
        with suppress(InputError):
            return study.cohort().in_labels(message)
        return message

    st.session_state["wording"] = wording if in_labels else str
    with suppress(InputError):  # a damaged study's own page says so
        if (run := current_run(study)) and run.id != place.here().run:
            place.move(run=run.id, model="")
        if run and run.finished():
            place.move(model=picked_model(run))


def _once(what: str, create: Callable[[], Study]) -> Study:
    """An impatient second click interrupts the script that the first began, and finds its study here."""
    made = st.session_state.setdefault("starting", {"lock": threading.Lock()})
    with made["lock"]:
        if what not in made or not made[what].folder.exists():
            made[what] = create()
    visit.open_study(made[what].id)
    study: Study = made[what]
    return study


def start_example(follow_up: bool = False) -> None:
    store = visit.store()

    def create() -> Study:
        cohort = open_example(follow_up=follow_up)
        study = Study.create(store, cohort, confirmed=timing_of(cohort), score_columns=suggest_for(cohort))
        jobs.submit(study.new_run())
        return study

    _once(f"example {follow_up}", create)


def start_public(name: str) -> None:
    store = visit.store()
    _once(name, lambda: Study.create(store, open_public(name)))


def start_run(study: Study, memory: float = 0) -> None:
    """Unless one is under way."""
    if (run := active_run(study)) is None:
        jobs.submit((run := StoredRun(study.new_run())).folder, memory=memory)
    place.move(study=study.id, run=run.id, model="", file="")


def current_run(study: Study | None) -> StoredRun | None:
    """This tab's or, if that is gone, the one chosen last."""
    if study is None:
        return None
    runs = study.run_ids()
    run = next((one for one in (place.here().run, study.state.run, *runs[-1:]) if one in runs), None)
    return StoredRun(study.run_folder(run)) if run else None


def need_result(study: Study, draw: Callable[[StoredRun, list[Event]], None] | None = None) -> StoredRun:
    """The finished run. Until there is one, the page ends here."""
    run = current_run(study) or go_first("Nothing has been run yet. Choose a recipe and press Run.", "Recipe")
    card, outcome = visit.card(), f" · {run.summary.target.name}" if run.finished() else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        title = f" · {run_title(run)}" if len(study.run_ids()) == 1 else ""
        st.caption(plain(f"{card.name if card else ''}{outcome}{title}"), width="content")
        choose_run(run)
    if is_active(run):
        follow(run, draw=(lambda events: draw(run, events)) if draw else None)
        st.stop()
    if not run.finished():
        reason = jobs.problems.get((run.folder, "run"), "It was interrupted.")
        st.warning(
            plain(f"{reason} {counted(run.finished_fits(), 'finished fit is', 'finished fits are')} kept."),
            title="This run did not finish",
        )
        with st.container(horizontal=True):
            act("Resume", jobs.submit, run.folder, type="primary")
            with st.popover("Discard this run"):
                ask_to_delete(run, "discard")
        st.stop()
    if run.finished(model_task(name := picked_model(run))):
        preload_model(partial(run.model, name), f"{run.key} {name}")
    changed = []
    now = study.cohort()
    changed += ["data"] * remember(lambda: now.differs_from(study.cohort(run.request.steps)), run.key, now.fingerprint)
    changed += ["recipe"] * (run.request.recipe != study.state.recipe)
    if upgrades := run.summary.upgrades(library_versions()):
        st.caption(upgrades)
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
    start_run(study)


def picked_model(run: StoredRun) -> str:
    own = place.here().model if place.here().run == run.id else ""
    return own if own in run.summary.assessment.performance else run.analysis.model or run.summary.assessment.best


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


def analysed(run: StoredRun, name: str = "") -> Analysed:
    """With this tab's model, unless another is named."""

    def side(request: SideAnalysis) -> SideResult:
        _wait_for(run, task := run.side_task(request))
        return run.side_result(task)

    return run.analysed(name or picked_model(run), partial(wait_for_model, run), side)


def model_of(run: StoredRun, name: str) -> RiskModel:
    with nullcontext() if run.finished(model_task(name)) else st.spinner("Preparing this model…"):
        return run.analysis.applied_to(wait_for_model(run, name))
