"""What is loaded while the user reads, so that a first click need not wait for it."""

import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import streamlit as st

from cardio_core.reporting.plots.style import GREY, figure, line
from cardio_core.risk.bedside import intervals
from cardio_core.risk.model import RiskModel
from pages.widgets.showing import remember


def preload_plots() -> None:
    """The browser takes a second or two over its first plot, so it draws an unseen one."""
    st.html("<style>div:has(> .st-key-preloaded) { position: fixed; visibility: hidden; }</style>")
    st.container(key="preloaded").plotly_chart(
        figure([line([0, 1], [0, 1], "", GREY)], {}, {}, 50), config={"staticPlot": True}
    )


def preload_model(load: Callable[[], RiskModel], key: str) -> None:
    """XGBoost takes up to a second to read the refits behind a first interval, and lets the pages run meanwhile."""

    def first_interval() -> None:
        with suppress(Exception):  # the page that needs the model says what is wrong
            model = load()
            intervals(model, model.predictor.copula.typical[None], np.array([0.5]), 1)

    remember(lambda: threading.Thread(target=first_interval, daemon=False).start(), key, "preloaded")
