"""What this tab is looking at. It is carried in the address, and holds no patient's data."""

import json
from dataclasses import asdict, dataclass, fields, replace
from urllib.parse import urlencode

import streamlit as st

# A switch of page first clears the query, which Streamlit would make a step in the history.
_ONE_STEP_FOR_A_PAGE = """window.pushPage ??= history.pushState.bind(history);
history.pushState = (state, _, to) =>
  new URL(to, location).pathname === location.pathname || pushPage(state, "", to);"""


@dataclass(frozen=True)
class Place:
    """A study's id, one of its runs and one of that run's models; or an opened model `file`; and a page's `tab`."""

    study: str = ""
    run: str = ""
    model: str = ""
    file: str = ""
    tab: str = ""

    @property
    def address(self) -> str:
        return urlencode({key: value for key, value in asdict(self).items() if value})


def here() -> Place:
    place: Place = st.session_state.get("place", Place())
    return place


def move(**changes: str) -> None:
    st.session_state["place"] = replace(here(), **changes)


def follow_address() -> None:
    """Go where the address says, as after a reload or Back. One that the browser merely repeats says nothing."""
    asked = Place(**{one.name: st.query_params.get(one.name, "") for one in fields(Place)})
    known = st.session_state.get("address seen"), st.session_state.get("address written")
    if asked != Place() and asked not in known:
        st.session_state["place"] = asked
    st.session_state["address seen"] = asked


def address_script(page: str) -> str:
    """`st.query_params` would add a step to the history on every page, and so trap the Back button."""
    st.session_state["address written"] = here()
    query = json.dumps(f"?{here().address}" if here().address else "")
    return f"/* {page} */ {_ONE_STEP_FOR_A_PAGE} history.replaceState(history.state, '', location.pathname + {query});"
