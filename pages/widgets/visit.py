"""Who is visiting, and which study they have open."""

import os
from pathlib import Path

import streamlit as st

from cardio_core.study import access
from cardio_core.study.store import Card, Store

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


def remember_visitor() -> None:
    """A cookie, unlike an address, is not shown on a projector or passed on in a link."""
    if is_anonymous() and not calculator_only():
        secure = 'location.protocol === "https:" ? "; Secure" : ""'
        script = f'document.cookie = "{_COOKIE}={_token()}; Path=/; SameSite=Strict" + ({secure})'
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def card() -> Card | None:
    """The study open in this tab; after a refresh, the one opened last."""
    own = store()
    found = own.card(st.session_state["study"]) if "study" in st.session_state else next(iter(own.cards()), None)
    if found:
        st.session_state["study"] = found.id
    return found


def open_study(study: str) -> None:
    st.session_state["study"], st.session_state["chose_study"] = study, True
    st.session_state.pop("uploading", None)
    store().touch(study)
    opened_model().unlink(missing_ok=True)


def opened_model() -> Path:
    """Where a model file that this visitor opened is kept, so that it survives a refresh."""
    return store().folder / ".opened"


def launched_model() -> Path | None:
    return Path(os.environ["CARDIO_MODEL"]) if os.environ.get("CARDIO_MODEL") else None


def calculator_only() -> bool:
    return "calculator" in st.query_params or bool(os.environ.get("CARDIO_CALCULATOR"))
