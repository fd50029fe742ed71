"""Navigation and the page frame. Run with plain Python, it installs what it needs and starts `cardio`."""

import sys
from pathlib import Path

if "streamlit" not in sys.modules:
    from cardio_core.bootstrap import run_installed

    sys.exit(run_installed(["-m", "cardio_core", *sys.argv[1:]]))

import streamlit as st

from pages.widgets import frame

LOGO = str(Path(__file__).parent / "assets" / "logo.svg")

st.set_page_config(page_title="Cardio Workbench", page_icon=LOGO, layout="wide")
st.logo(LOGO, size="large")
frame.show(frame.navigation())
