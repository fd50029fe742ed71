"""Who is visiting, and which study they have open."""

import os
from pathlib import Path

import streamlit as st

from cardio_core.study import access
from cardio_core.study.links import LIFETIMES
from cardio_core.study.store import Card, Store
from pages.widgets.place import here, move

_COOKIE = "cardio_visitor"


def is_shared() -> bool:
    return access.is_shared(st.get_option("server.address"), st.get_option("server.allowedHosts"), st.context.headers)


def is_anonymous() -> bool:
    return is_shared() and access.signed_in_store(st.context.headers) is None


def store() -> Store:
    if not is_shared():
        return access.owner_store()
    return access.signed_in_store(st.context.headers) or access.visitor_store(_token())


def _token() -> str:
    if "visitor" not in st.session_state:
        sent = st.context.cookies.get(_COOKIE)
        st.session_state["visitor"] = sent if access.is_token(sent) else access.new_token()
    return str(st.session_state["visitor"])


def cookie_script() -> str:
    """A cookie, unlike an address, is not shown on a projector. It lasts while there may be something to delete."""
    if not is_anonymous():
        return ""
    seconds = round(3600 * (access.expiry_hours() + max(LIFETIMES)))
    secure = 'location.protocol === "https:" ? "; Secure" : ""'
    return f'document.cookie = "{_COOKIE}={_token()}; Path=/; SameSite=Strict; Max-Age={seconds}" + ({secure});'


def card() -> Card | None:
    """The study of this tab. A tab that has none yet takes the one opened last."""
    own = store()
    found = own.card(here().study) if here().study else next(iter(own.cards()), None)
    if found and not here().study and not launched_model():
        move(study=found.id)
    return found


def open_study(study: str) -> None:
    move(study=study, run="", model="", file="", tab="")
    for key in ("uploading", "kept uploads", "last tabs"):
        st.session_state.pop(key, None)
    store().touch(study)


def opened_models() -> Path:
    """Where the model files that this visitor opened are kept, so that they survive a reload."""
    return store().folder / ".models"


def launched_model() -> Path | None:
    return Path(os.environ["CARDIO_MODEL"]) if os.environ.get("CARDIO_MODEL") else None


def calculator_only() -> bool:
    return "calculator" in st.query_params or bool(os.environ.get("CARDIO_CALCULATOR"))
