"""Which variables matter?"""

import streamlit as st

from cardio_core.events import Event, SearchPoint, Selected
from cardio_core.recipe import selection_label
from cardio_core.reporting.exhibits import selection
from cardio_core.study.runs import StoredRun
from pages.widgets import working
from pages.widgets.ahead import prepare_run
from pages.widgets.controls import named
from pages.widgets.frame import heading, next_page
from pages.widgets.showing import remember, show, side_by_side


def live(run: StoredRun, events: list[Event]) -> None:
    points = [event for event in events if isinstance(event, SearchPoint)]
    done = [event for event in events if isinstance(event, Selected) and event.fold is None]
    if searches := [event.selection for event in events if isinstance(event, SearchPoint) or event in done]:
        # Several may be searching at once, so the page stays with the earliest until it ends.
        ended = {one.selection for one in done}
        name = next((one for one in searches if one not in ended), searches[-1])
        st.caption(f"{selection_label(name)}, on all patients. It is then repeated within each fold.")
        variables = run.study.cohort(run.request.steps).state.variables
        rankings = [selection.ranking(one, variables) for one in done if one.selection == name]
        side_by_side([*selection.curves(points, name), *rankings])


top = heading("Selection")
run = working.need_result(working.need_study(), live)
with top:
    next_page("Models", "Compare the models")

summary, variables = run.summary, run.run().cohort.state.variables
selections = {one.selection: one for one in summary.final.selections}
if not selections:
    st.info(f"This run selected nothing: its models use all {len(summary.candidates)} variables.")
    st.stop()
name = next(iter(selections))
if len(selections) > 1:
    name = st.selectbox("Selector", width=400, **named({one: selection_label(one) for one in selections}))
side_by_side(
    remember(
        lambda: [
            *selection.curves(summary.final.points, name),
            selection.ranking(selections[name], variables),
            selection.stability(summary, selections[name], variables),
        ],
        run.study.id,
        run.id,
        name,
        "selection",
    )
)
if len(selections) > 1:
    show(selection.side_by_side(summary.final.selections, variables))
    show(selection.selection_times(summary))
prepare_run(run)
