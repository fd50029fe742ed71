"""What surrounds every page."""

import logging
import runpy
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st
from pydantic import ValidationError

from cardio_core.errors import InputError, first_problem, missing_library, whereabouts
from pages.widgets import mending, place, server, visit
from pages.widgets.text import plain

_TITLES = ("Start", "Data", "Recipe", "Selection", "Models", "Patient", "Validate", "Report")
# The second click of a double click is dropped, wherever the first has moved the buttons to.
_ONE_CLICK = """window.oneClick ??= !addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button[data-testid^=stBaseButton]")) {
    event.stopPropagation();
    event.preventDefault();
  }
}, true);"""
# A box gives up its text only as it loses the focus, so the first download after typing waits for the page to catch up.
_FRESH_DOWNLOADS = """window.freshDownloads ??= !addEventListener("click", async (event) => {
  const button = event.target.closest("[data-testid=stDownloadButton] button");
  if (!button || !window.hasTyped) return;
  event.stopPropagation();
  do await new Promise((resolve) => setTimeout(resolve, 400));
  while (document.querySelector("[data-test-script-state=running]"));
  window.hasTyped = false;
  button.click();
}, true);
document.oninput = () => { window.hasTyped = true; };"""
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
    if isinstance(error, InputError):
        return str(st.session_state.get("wording", str)(str(error)))
    if isinstance(error, ValidationError):
        return first_problem(error)
    if missing := missing_library(error):
        return missing
    log.error("%s", whereabouts(error))
    return f"Something went wrong here ({type(error).__name__}). Your work is saved."


@contextmanager
def guarded() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        st.error(plain(explained(error)))


def _settle(title: str) -> None:
    """Load what the page needs, and fix which study and run it is about."""
    st.session_state["wording"] = str
    if title != "Start":
        if not visit.calculator_only():
            server.jobs.warm()
        server.wait_until_loaded()
    if not visit.calculator_only():
        place.follow_address()
        if title != "Start":
            st.session_state.pop("starting", None)
            import_module("pages.widgets.working").settle(in_labels=title not in {"Patient", "Validate"})


def show(page: Any) -> None:
    mending.mend()
    with guarded():
        _settle(page.title)
        # Always there, so that a message does not shift, and so reset, the rest of the page.
        with st.container():
            scripts = () if visit.calculator_only() else (visit.cookie_script(), place.address_script(page.title))
            st.html(f"<script>{_ONE_CLICK}{_FRESH_DOWNLOADS}{''.join(scripts)}</script>", unsafe_allow_javascript=True)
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
        place.move(file="", tab="")
        st.switch_page(path_of(title))
