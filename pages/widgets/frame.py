"""What surrounds every page."""

import logging
import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st
from pydantic import ValidationError

from cardio_core.errors import InputError, first_problem
from pages.widgets import server, visit
from pages.widgets.text import plain

_TITLES = ("Start", "Data", "Recipe", "Selection", "Models", "Patient", "Validate", "Report")
_framed = ContextVar("framed", default=False)

log = logging.getLogger(__name__)


def path_of(title: str) -> Path:
    return Path(__file__).parents[1] / f"{title.lower()}.py"


def navigation() -> Any:
    titles = ("Patient",) if visit.calculator_only() else _TITLES
    first = "Patient" if visit.calculator_only() or visit.launched_model() else "Start"
    pages = [st.Page(path_of(title), title=title, default=title == first) for title in titles]
    return st.navigation(pages, position="top" if len(pages) > 1 else "hidden")


def heading(title: str) -> Any:
    """Every page starts here. The row that holds the title has room for buttons."""
    if not _framed.get():
        # A fresh server's first request for a page runs that page without app.py.
        runpy.run_path(str(Path(__file__).parents[2] / "app.py"))
        st.stop()
    row = st.container(horizontal=True, vertical_alignment="bottom")
    if not visit.calculator_only():
        row.title(title, anchor=False)
    return row


def explained(error: Exception) -> str:
    """An unforeseen error's message may quote a patient's value, so only where it happened is logged."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, ValidationError):
        return first_problem(error)
    log.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return f"Something went wrong here ({type(error).__name__}). Your work is saved."


@contextmanager
def guarded() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        st.error(plain(explained(error)))


def show(page: Any) -> None:
    with guarded():
        if page.title != "Start":
            if not visit.calculator_only():
                server.jobs.warm()
            server.wait_until_loaded()
        # Always there, so that a message does not shift, and so reset, the rest of the page.
        with st.container():
            visit.remember_visitor()
            if problem := st.session_state.pop("problem", None):
                st.error(plain(problem), title="Nothing was changed")
                st.toast(plain(problem), duration="long")
        outside = _framed.set(True)
        try:
            page.run()
        finally:
            _framed.reset(outside)
    server.start()
    if page.title == "Start":
        server.jobs.warm()


def go_first(message: str, title: str) -> NoReturn:
    """An empty page says what to do first."""
    st.info(plain(message))
    st.page_link(path_of(title), label=f"Go to {title}", icon=":material/arrow_forward:")
    st.stop()


def next_page(title: str, label: str) -> None:
    if st.button(label, type="primary", icon=":material/arrow_forward:", icon_position="right"):
        st.switch_page(path_of(title))
