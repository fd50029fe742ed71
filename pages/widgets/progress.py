"""Work that is under way: how far it has come, and how to stop it."""

from collections.abc import Callable

import streamlit as st

from cardio_core.events import Event, Progress
from cardio_core.study.runs import StoredRun, Task
from cardio_core.study.study import Study
from pages.widgets.controls import act
from pages.widgets.frame import guarded
from pages.widgets.server import jobs


def is_active(run: StoredRun, task: Task = "run") -> bool:
    return not run.finished(task) and (jobs.place(run.folder, task) is not None or run.being_worked_on(task))


def active_run(study: Study) -> StoredRun | None:
    return next(filter(is_active, (StoredRun(study.run_folder(one)) for one in study.run_ids())), None)


def follow(run: StoredRun, task: Task = "run", draw: Callable[[list[Event]], None] | None = None) -> None:
    """Show progress, and whatever `draw` makes of the events, until the work ends."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        bar = st.empty()
        # A click within a fragment waits for the page's script to end, and is lost if that ends with `st.stop`.
        act("Cancel", jobs.cancel, run.folder, key=f"cancel {task}", disabled=jobs.place(run.folder, task) is None)

    @st.fragment(run_every=0.4)
    def refresh() -> None:
        if not is_active(run, task):
            st.rerun()
        with guarded():
            events, turn = run.events(task), jobs.place(run.folder, task)
            share = max((event.share for event in events if isinstance(event, Progress)), default=0)
            doing = "Finishing" if share == 1 else f"Running: {share:.0%}"
            bar.progress(min(share, 1), f"Waiting for the processors: number {turn} in the queue" if turn else doing)
            if draw:
                draw(events)

    refresh()


def show_progress(study: Study) -> None:
    if run := active_run(study):
        follow(run)
