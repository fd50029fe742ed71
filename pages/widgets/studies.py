"""The list of studies."""

from datetime import datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import streamlit as st

from cardio_core.errors import counted
from cardio_core.study.access import expiry_hours
from cardio_core.study.links import links_within
from cardio_core.study.store import STUDY_FILE, Card, Store
from pages.widgets import place, server, visit
from pages.widgets.controls import act, bound, download
from pages.widgets.frame import guarded, path_of
from pages.widgets.text import plain


def delete(store: Store, study: str) -> None:
    server.jobs.cancel(store.path(study))
    store.delete(study)
    server.forget()
    for link in links_within(store.path(study)):
        link.withdraw()
    if place.here().study == study:
        place.move(study="", run="", model="")


def _archive() -> Any:
    """It needs the data libraries, which this page opens without."""
    server.wait_until_loaded()
    return import_module("cardio_core.study.archive")


def _packed(folder: Path) -> bytes:
    return bytes(_archive().pack_study(_archive().Study(folder)))


def open_study_file() -> None:
    key = f"study file {len(visit.store().cards())}"
    with st.popover("Open a study", width="stretch"):
        upload = st.file_uploader("A study that was saved as one file", key=key)
    if upload:
        with guarded():
            visit.open_study(_archive().unpack_study(visit.store(), upload.getvalue()))
            st.switch_page(path_of("Data"))


def show_studies() -> None:
    store = visit.store()
    if visit.is_anonymous():
        st.caption(
            "This server is shared. Only this browser sees your studies, "
            f"and they are deleted after {expiry_hours():g} idle hours. A shared calculator lasts as long "
            "as you choose."
        )
    if cards := store.cards():
        st.subheader("Your studies")
        for card in cards:
            _row(store, card)


def _row(store: Store, card: Card) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{plain(card.name)}** :gray[· {counted(card.rows, 'row')} · "
            f"{datetime.fromtimestamp(card.opened):%d %b %Y, %H:%M}]",
            width="stretch",
        )
        if st.button("Open", key=f"open {card.id}"):
            visit.open_study(card.id)
            st.switch_page(path_of("Models" if any(store.path(card.id).glob("runs/*")) else "Data"))
        with st.popover("More", key=f"more {card.id}"):
            bound(st.text_input, "Name", f"name {card.id}", card.name, partial(store.touch, card.id))
            act("Duplicate", store.duplicate, card.id, key=f"duplicate {card.id}", icon=":material/content_copy:")
            download(
                "Save as one file, with its patients",
                partial(_packed, store.path(card.id)),
                STUDY_FILE,
                key=f"save {card.id}",
            )
            sure = st.checkbox("Delete its data and results for good", key=f"sure {card.id}")
            act("Delete", delete, store, card.id, key=f"delete {card.id}", icon=":material/delete:", disabled=not sure)
