"""Navigation and the page frame."""

from pathlib import Path

import streamlit as st

from pages.widgets import frame

LOGO = str(Path(__file__).parent / "assets" / "logo.svg")

st.set_page_config(page_title="Cardio Workbench", page_icon=LOGO, layout="wide")
st.logo(LOGO, size="large")
frame.show(frame.navigation())
