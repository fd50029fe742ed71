"""The calculator, the nomogram and the card of points."""

from functools import partial
from typing import Any

import streamlit as st

from cardio_core.recipe import POINTS
from cardio_core.reporting.exhibits import model as exhibits
from cardio_core.reporting.nomogram import nomogram_svg
from cardio_core.reporting.take_away import TakeAway
from pages.widgets import working
from pages.widgets.controls import download
from pages.widgets.model_choice import Chosen
from pages.widgets.showing import remember, side_by_side
from pages.widgets.text import plain

_LABELS = {"calculator.html": "Offline calculator", "nomogram.svg": "Nomogram", "points.html": "Point score card"}


def take_away_of(chosen: Chosen) -> TakeAway:
    if chosen.run is None:
        return TakeAway(chosen.model)
    has_points = POINTS in chosen.run.summary.assessment.performance
    return TakeAway(chosen.model, partial(working.wait_for_model, chosen.run), has_points)


def downloads(take_away: TakeAway, only: str = "", **options: Any) -> None:
    for name, write in take_away.writers().items():
        if only in {"", name}:
            download(
                _LABELS[name], write, name, key=f"take {only} {name}", help=plain(take_away.note) or None, **options
            )


def show_take_away(chosen: Chosen) -> None:
    take_away = take_away_of(chosen)
    if take_away.note:
        st.info(plain(take_away.note))
    if not take_away.has_calculator:
        return
    st.markdown("The calculator is one file. It works offline on a phone, and can sit on any web server.")
    with st.container(horizontal=True):
        downloads(take_away)
    with st.spinner("Drawing the nomogram…"):
        svg = remember(lambda: nomogram_svg(take_away.additive), chosen.key, "nomogram")
    st.image(svg, width=900, alt="The nomogram")
    if take_away.has_points:
        with st.spinner("Preparing the point score…"):
            tables = remember(lambda: exhibits.point_tables(take_away.points), chosen.key, "points")
        side_by_side(tables)
