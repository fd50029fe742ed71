"""Which variables matter?"""

from functools import partial

import streamlit as st

from cardio_core.events import Event, SearchPoint, Selected
from cardio_core.recipe import selection_label
from cardio_core.reporting.exhibits import Exhibit, selection
from cardio_core.study.runs import StoredRun
from pages.widgets import working
from pages.widgets.controls import named
from pages.widgets.frame import heading, next_page
from pages.widgets.showing import remember, show, side_by_side
from pages.widgets.text import plain


def live(run: StoredRun, events: list[Event]) -> None:
    points = [event for event in events if isinstance(event, SearchPoint)]
    done = [event for event in events if isinstance(event, Selected) and event.fold is None]
    searches = dict.fromkeys(event.selection for event in events if isinstance(event, SearchPoint) or event in done)
    variables = run.study.cohort(run.request.steps).state.variables
    # Several may be searching at once, so the page stays with the earliest until it ends. Projection is over at once.
    others, ended = [one for one in searches if one != "projection"], {one.selection for one in done}
    shown = [next((one for one in others if one not in ended), others[-1])] if others else []
    for name in (*shown, *searches.keys() & {"projection"}):
        st.caption(f"{selection_label(name)}, on all patients. It is then repeated within each fold.")
        rankings = [selection.ranking(one, variables) for one in done if one.selection == name]
        side_by_side([*selection.curves(points, name), *rankings], name)


top = heading("Selection")
run = working.need_result(working.need_study(), live)
with top:
    next_page("Models", "Compare the models")

summary, variables = run.summary, run.run().cohort.state.variables
selections = {one.selection: one for one in summary.final.selections}
if not selections:
    st.info(f"This run selected nothing: its models use all {len(summary.candidates)} variables.")
    st.stop()
shown = list(selections)
if len(selections) > 2:
    shown = [st.selectbox("Selector", width=400, **named({one: selection_label(one) for one in selections}))]


def exhibits(name: str) -> list[Exhibit]:
    ranking = selection.ranking(selections[name], variables)
    return [
        *selection.curves(summary.final.points, name),
        ranking,
        selection.stability(summary, selections[name], variables),
    ]


for name in shown:
    if len(shown) > 1:
        users = [cell.label for cell in summary.cells.values() if cell.selection == name]
        st.subheader(selection_label(name), anchor=False)
        st.caption(f"For: {', '.join(users)}." if len(users) < 8 else f"For {len(users)} models.")
    st.markdown(f"**Chosen:** {plain('; '.join(variables[one].label for one in selections[name].chosen))}.")
    side_by_side(remember(partial(exhibits, name), run.key, name, "selection"), name)
if len(selections) > 1:
    show(selection.side_by_side(summary.final.selections, variables))
    show(selection.selection_times(summary))
