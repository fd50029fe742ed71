"""The server that `cardio` starts: the pages, and calculators as plain files that need no session."""

from collections.abc import Mapping
from pathlib import Path

import streamlit as st
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from cardio_core.study.links import find_link
from pages.widgets import mending

_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}
# What this server adds to the pages, which `streamlit run` does not.
routes: set[str] = set()


def _shared(request: Request) -> Response:
    if (link := find_link(request.path_params["token"])) is None:
        return PlainTextResponse("This calculator is no longer shared.", 404, _HEADERS)
    if page := link.page:
        return HTMLResponse(page.read_bytes(), headers=_HEADERS)
    return RedirectResponse(f"../?calculator={link.token}", headers=_HEADERS)


def serve(script: Path, settings: Mapping[str, object], calculator: str | None) -> None:
    """`calculator` is the page of the model that it was started with."""
    own = [Route("/calculator/{token}", _shared)]
    if calculator:
        own.append(Route("/calculator", lambda _: HTMLResponse(calculator, headers=_HEADERS)))
    routes.update(route.path for route in own)
    mending.mend()
    st.App(script, routes=own).run(config=settings)
