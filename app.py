"""Navigation and the page frame."""

from pathlib import Path

import streamlit as st

from pages.widgets import frame, visit

LOGO = str(Path(__file__).parent / "assets" / "logo.svg")
PAGES = ("Start", "Data", "Recipe", "Selection", "Models", "Patient", "Validate", "Report")

st.set_page_config(page_title="Cardio Workbench", page_icon=LOGO, layout="wide")
st.logo(LOGO, size="large")

titles = ("Patient",) if visit.calculator_only() else PAGES
first = "Patient" if visit.calculator_only() or visit.launched_model() else "Start"
pages = [st.Page(frame.path_of(title), title=title, default=title == first) for title in titles]
frame.show(st.navigation(pages, position="top" if len(pages) > 1 else "hidden"))
