"""What is loaded while the user reads, so that a first click need not wait for it."""

import threading
from collections.abc import Callable
from contextlib import suppress

import streamlit as st

from cardio_core.reporting.plots.style import GREY, figure, line
from cardio_core.risk.model import RiskModel
from pages.widgets.showing import remember


def preload_plots() -> None:
    """The browser takes a second or two over its first plot, so it draws an unseen one."""
    if st.session_state.get("plotted"):
        return
    st.html("<style>div:has(> .st-key-preloaded) { position: fixed; visibility: hidden; }</style>")
    st.container(key="preloaded").plotly_chart(
        figure([line([0, 1], [0, 1], "", GREY)], {}, {}, 50), config={"staticPlot": True}
    )


def preload_model(load: Callable[[], RiskModel], key: str) -> None:
    """XGBoost lets the pages run while it reads a model's trees."""

    def quietly() -> None:
        with suppress(Exception):  # the page that needs the model says what is wrong
            load()

    remember(lambda: threading.Thread(target=quietly, daemon=False).start(), key, "preloaded")
