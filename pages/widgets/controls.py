"""Widgets that change what is stored."""

import mimetypes
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import streamlit as st

from pages.widgets import place
from pages.widgets.frame import explained
from pages.widgets.mending import deferred


def attempt(action: Callable[..., object], *arguments: Any) -> None:
    """For callbacks: a refusal is shown at the top of the page."""
    try:
        action(*arguments)
    except Exception as error:
        st.session_state["problem"] = explained(error)


def act(label: str, action: Callable[..., object], *arguments: Any, **options: Any) -> None:
    """A button that acts on what the user saw."""
    st.button(label, on_click=attempt, args=(action, *arguments), **options)


def submit(label: str, action: Callable[..., object], *arguments: Any, **options: Any) -> None:
    """A button that acts on the fields above it. A callback would miss an edit that arrives with the click."""
    if st.button(label, **options):
        attempt(action, *arguments)
        st.rerun()


def bound(
    widget: Callable[..., Any], label: str, key: str, value: Any, save: Callable[[Any], object], /, **options: Any
) -> None:
    """Shows the stored `value` and saves each change alone, so two tabs cannot undo each other's."""
    st.session_state[key] = value
    widget(label, key=key, on_change=lambda: attempt(save, st.session_state[key]), **options)


def clearable(widget: Callable[..., Any], label: str, key: str, value: Any, **options: Any) -> Any:
    """A choice or number that starts at `value`. Given that as its default, Streamlit would not let it be emptied."""
    st.session_state.setdefault(key, value)
    return widget(
        label, key=key, persist_state="session", **{"index" if "options" in options else "value": None}, **options
    )


def named(labels: Mapping[Any, str]) -> dict[str, Any]:
    """The options of a choice, with their labels. Streamlit tells options apart by label, so repeats are numbered."""
    shown: dict[Any, str] = {}
    taken: set[str] = set()
    for at, (value, label) in enumerate(labels.items(), 1):
        shown[value] = f"{label} ({at})" if label in taken else label
        taken.add(shown[value])
    return {"options": list(shown), "format_func": lambda value: shown.get(value, str(value))}


def variables_named(variables: Iterable[Any]) -> dict[str, Any]:
    return named({variable.name: variable.label for variable in variables})


def levels_named(variable: Any) -> dict[str, Any]:
    return named({level.value: level.label for level in variable.levels})


def lazy_tabs(key: str, bodies: Mapping[str, Callable[[], object]]) -> None:
    """Only the open tab is computed. It is open again after another page or a reload."""
    last = st.session_state.setdefault("last tabs", {})
    if st.session_state.get(key) not in bodies:
        st.session_state[key] = next(one for one in (place.here().tab, last.get(key), *bodies) if one in bodies)
    last[key] = st.session_state[key]
    tabs = st.tabs(list(bodies), key=key, on_change=lambda: place.move(tab=st.session_state[key]))
    for tab, body in zip(tabs, bodies.values(), strict=True):
        if tab.open:
            with tab:
                body()


def download(label: str, content: bytes | str | Callable[[], bytes | str], name: str, **options: Any) -> None:
    mime = mimetypes.guess_type(name)[0] or "application/octet-stream"
    data = deferred(content, mime, name) if callable(content) else content
    options.setdefault("icon", ":material/download:")
    st.download_button(label, data, name, mime, on_click="ignore", **options)
