"""The list of studies."""

from datetime import datetime
from functools import partial

import streamlit as st

from cardio_core.study.access import expiry_hours
from cardio_core.study.store import Card, Store
from pages.widgets import server, visit
from pages.widgets.controls import act, bound
from pages.widgets.frame import path_of
from pages.widgets.text import plain


def delete(store: Store, study: str) -> None:
    server.jobs.cancel(store.path(study))
    store.delete(study)
    server.forget()
    if st.session_state.get("study") == study:
        del st.session_state["study"]


def show_studies() -> None:
    store = visit.store()
    if visit.is_anonymous():
        st.caption(
            "This server is shared. Only this browser sees your studies, "
            f"and they are deleted after {expiry_hours():g} idle hours."
        )
    if cards := store.cards():
        st.subheader("Your studies")
        for card in cards:
            _row(store, card)


def _row(store: Store, card: Card) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{plain(card.name)}** :gray[· {card.rows:,} rows · "
            f"{datetime.fromtimestamp(card.opened):%d %b %Y, %H:%M}]",
            width="stretch",
        )
        if st.button("Open", key=f"open {card.id}"):
            visit.open_study(card.id)
            st.switch_page(path_of("Models" if any(store.path(card.id).glob("runs/*")) else "Data"))
        with st.popover("More", key=f"more {card.id}"):
            bound(st.text_input, "Name", f"name {card.id}", card.name, partial(store.touch, card.id))
            act("Duplicate", store.duplicate, card.id, key=f"duplicate {card.id}", icon=":material/content_copy:")
            sure = st.checkbox("Delete its data and results for good", key=f"sure {card.id}")
            act("Delete", delete, store, card.id, key=f"delete {card.id}", icon=":material/delete:", disabled=not sure)
